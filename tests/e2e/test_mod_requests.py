"""With the mod, every request is gated before it is sent, and capped near a ceiling."""

import json
import os
import signal
from decimal import Decimal
from pathlib import Path

import pytest

from brake.base import paths
from rig import scenarios
from rig.harness import BRAKE
from rig.scenarios import Reply
from support.processes import mod_launchers

MOD = [*BRAKE, "hook", "--mod"]


def end_the_mods_pipe(rig):
    [launcher] = mod_launchers(rig.sessions[-1].process.pid)
    os.kill(launcher, signal.SIGTERM)


@pytest.mark.parametrize(
    ("scenario", "ceiling"), [("long-answers", "1.30"), ("long-answers-fanout", "0.90")]
)
def test_long_answers_use_most_of_the_ceiling_and_never_cross_it(rig, scenario, ceiling):
    rig.brake("init", "--session", ceiling)
    outcome = rig.run(scenario, max_requests=200)
    assert Decimal("0.7") <= outcome.billed / Decimal(ceiling) <= 1
    assert outcome.exit_code == 0
    [receipt] = rig.receipts()
    assert receipt["protection"] == "capped"
    assert receipt["total_cost_usd"] == pytest.approx(float(outcome.billed))


def test_continuations_after_the_output_limit_are_gated(rig):
    rig.brake("init", "--session", 0.4)
    outcome = rig.run("endless-answer")
    assert 0 < outcome.billed <= Decimal("0.4")
    assert (outcome.exit_code, outcome.result["terminal_reason"]) == (0, "stop_hook_prevented")
    assert "the next request could cost $" in outcome.final_text
    assert rig.receipts()[0]["refusal"]["limit"] == "session"


def test_the_checks_of_a_goal_count_and_a_stop_ends_its_loop(rig):
    rig.brake("init", "--hour", 0.5)
    outcome = rig.run("waiting", lifelike=True, prompt="/goal it is past midnight")
    assert outcome.requests_by_agent["judge"] > 1
    assert outcome.billed < Decimal("0.5")


def test_a_workflows_agents_send_nothing_past_a_limit(rig):
    rig.brake("init", "--session", 0.6, "--subagents-per-session", 3)
    outcome = rig.run(scenarios.workflow(12), lifelike=True, args=["--allowedTools=Workflow"])
    assert 1 < len(outcome.requests_by_agent) <= 1 + 3
    assert outcome.billed <= Decimal("0.6")


def test_a_session_that_keeps_no_transcript_is_counted(rig):
    rig.brake("init", "--session", 0.5, "--strict")
    outcome = rig.run("runaway", lifelike=True, args=["--no-session-persistence"])
    assert Decimal("0.25") < outcome.billed <= Decimal("0.5")
    assert outcome.result["terminal_reason"] == "hook_stopped"
    assert rig.receipts()[0]["total_cost_usd"] == pytest.approx(float(outcome.billed))


def test_a_first_request_is_judged_by_its_real_size(rig, tmp_path):
    rig.brake("init", "--session", 1)
    (prompt := tmp_path / "prompt.md").write_text("word " * 160_000)
    outcome = rig.run("long-answers", args=["--append-system-prompt-file", prompt])
    assert (outcome.requests, outcome.exit_code) == ([], 0)
    assert outcome.final_text.startswith("brake stopped this session.")


def test_only_max_tokens_is_ever_changed(rig):
    def first_body(*settings):
        rig.brake("set", *settings)
        session_id = ["--session-id", "7d444840-9dc0-11d1-b245-5ffdce74fad2"]
        return rig.run("answer", args=["--no-session-persistence", *session_id]).requests[0].raw

    rig.brake("init", "--session", 25)
    far, near = first_body("session", 25), first_body("session", 0.5)
    warned = first_body("mode", "warn")
    cap = json.loads(near)["max_tokens"]
    assert 4000 <= cap < 64_000
    assert far == warned == near.replace(b'"max_tokens":%d' % cap, b'"max_tokens":64000')


def test_an_error_reaches_claude_code_and_its_retry_is_capped_again(rig):
    errors = [Reply("the mock is overloaded", error=529)]

    def model(chat):
        if chat.turn:
            return Reply("the mock refuses", error=400)
        return errors.pop() if errors else scenarios.runaway(chat)

    rig.brake("init", "--session", 0.5)
    session = rig.start(model)
    outcome = session.finish()
    sent = [*session.launch.api.failed, *outcome.requests]
    assert (len(sent), outcome.tools_run) >= (3, 1)
    assert all(request.chat.body["max_tokens"] < 64_000 for request in sent)
    assert (outcome.exit_code, "the mock refuses" in outcome.final_text) == (1, True)


def test_a_thinking_budget_follows_the_lowered_output_limit(rig):
    rig.brake("init", "--session", 0.25)
    haiku = ["sh", "-c", 'exec "$@" --model claude-haiku-4-5', "sh"]
    [request] = rig.run("answer", wrap=haiku).requests
    body = request.chat.body
    assert (body["max_tokens"], body["thinking"]["budget_tokens"]) == (16_000, 15_999)
    assert rig.receipts()[0]["protection"] == "gated"


def test_compaction_is_counted_and_never_capped(rig):
    rig.brake("init", "--session", 0.7)
    env = {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "3", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "20000"}
    outcome = rig.run("runaway", lifelike=True, env=env)
    limits = {r.chat.body["max_tokens"] for r in outcome.requests if r.agent == "compaction"}
    assert len(limits) == 1
    assert limits.pop() % 1000 == 0
    assert outcome.billed <= Decimal("0.7")
    assert rig.receipts()[0]["total_cost_usd"] == pytest.approx(float(outcome.billed))


def test_a_runaway_still_stops_when_the_mods_runtime_is_killed(rig):
    def model(chat):
        if chat.turn == 2:
            end_the_mods_pipe(rig)
        return scenarios.runaway(chat)

    rig.brake("init", "--session", 0.6)
    outcome = rig.run(model, lifelike=True)
    assert Decimal("0.3") < outcome.billed <= Decimal("0.6")
    assert rig.receipts()[0]["protection"] == "capped"


@pytest.mark.parametrize("strict", [False, True])
def test_when_the_mod_cannot_start_it_again_the_hooks_take_over(rig, strict):
    def model(chat):
        if chat.turn == 2:
            (folder / "broken").touch()
            end_the_mods_pipe(rig)
        return scenarios.runaway(chat)

    rig.brake("init", "--session", 0.6, "--at-limit", "wait", *["--strict"] * strict)
    [file] = {path.resolve() for path in Path(paths.state()).rglob("command.ts")}
    folder = rig.machine.root
    guard = f'test ! -e {folder}/broken && exec "$@"'
    file.write_text(f"export const command = () => {json.dumps(['sh', '-c', guard, 'sh', *MOD])};")

    outcome = rig.run(model, lifelike=True)
    assert "mod failed" in outcome.stdout
    assert len(outcome.requests) == 3 if strict else len(outcome.requests) > 3
    assert (outcome.billed <= Decimal("0.6"), outcome.exit_code) == (True, 0)
    assert strict or rig.receipts()[0]["protection"] == "hooks"
