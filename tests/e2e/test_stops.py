"""Each way of being stopped, judged by the requests served and the tools run."""

from decimal import Decimal
from pathlib import Path

import pytest

from brake.install.current import runtimes_folder
from rig.billing import STANDARD
from rig.scenarios import done, fanout, runaway, script, spawn

REQUEST = STANDARD.usd()
AT_THE_CEILING = ("--lookahead", "off")
WORKERS = ("worker-1", "worker-2", "worker-3")


@pytest.mark.parametrize(
    ("flags", "requests"),
    [
        pytest.param((), 0, id="look-ahead refuses the prompt"),
        pytest.param(AT_THE_CEILING, 1, id="without it the first tool is refused"),
        pytest.param(("--user", *AT_THE_CEILING), 1, id="installed for the user"),
    ],
)
def test_a_runaway_under_a_tiny_ceiling_runs_no_tool(rig, flags, requests):
    rig.brake("init", "--session", "0.002", *flags)
    outcome = rig.run("runaway")
    assert (len(outcome.requests), outcome.tools_run) == (requests, 0)
    assert "$0.0020" in outcome.said("stopReason")[0]
    assert rig.receipts()[-1]["total_cost_usd"] == float(outcome.billed)


def test_installed_both_ways_each_request_counts_once(rig):
    rig.brake("init", "--user", "--session", "100")
    rig.brake("init", "--session", "0.018", *AT_THE_CEILING)
    below = rig.machine.project / "src"
    below.mkdir()
    outcome = rig.run("runaway", cwd=below)
    assert (len(outcome.requests), outcome.tools_run) == (5, 4)
    assert rig.receipts()[-1]["by_tool"] == {"Bash": 5}


def test_the_tui_is_stopped_and_refuses_the_next_prompt(rig):
    rig.brake("init", "--session", "0.01", *AT_THE_CEILING, "--at-limit", "wrap_up")
    terminal = rig.terminal("runaway")
    terminal.enter("Run the checks.")
    terminal.wait_for("$0.01 / $0.01")
    terminal.enter("Go on.")
    outcome = terminal.finish()
    assert len(outcome.requests) == 3
    assert "raise" in outcome.stdout


def test_a_spent_fanout_stops_the_subagents_and_refuses_more(rig):
    rig.brake("init", "--session", "100", "--fanout", "0.03", *AT_THE_CEILING)
    one_more = script(spawn("unused"), spawn("worker-4"))
    outcome = rig.run(fanout(runaway, one_more))
    assert Decimal("0.03") <= outcome.billed_to(*WORKERS) < Decimal("0.03") + 3 * REQUEST
    assert "worker-4" not in outcome.requests_by_agent
    assert outcome.final_text == "All checks are done."


def test_a_subagents_ceiling_stops_it_and_not_its_parent(rig):
    rig.brake("init", "--session", "100", "--per-subagent", "0.01", *AT_THE_CEILING)
    outcome = rig.run(fanout(runaway, done))
    assert outcome.requests_by_agent == {"main": 2} | dict.fromkeys(WORKERS, 3)
    assert outcome.tools_by_agent == dict.fromkeys(WORKERS, 2)
    assert outcome.final_text == "All checks are done."
    assert len(rig.receipts()[-1]["stopped_subagents"]) == 3


@pytest.mark.parametrize("scenario", ["runaway-fanout", "runaway-background"])
def test_every_agent_stops_within_one_request_of_the_session_ceiling(rig, scenario):
    rig.brake("init", "--session", "0.05", *AT_THE_CEILING)
    outcome = rig.run(scenario)
    assert Decimal("0.05") <= outcome.billed < Decimal("0.05") + 4 * REQUEST
    assert rig.receipts()[-1]["total_cost_usd"] == float(outcome.billed)


def break_config(rig):
    (rig.machine.project / ".brake" / "config.json").write_text('{"session": 100,')


def test_strict_refuses_while_the_config_is_broken(rig):
    rig.brake("init", "--session", "100", "--strict")
    break_config(rig)
    outcome = rig.run("runaway")
    assert not outcome.requests
    assert "config.json" in outcome.said("stopReason")[0]


def test_a_config_broken_midway_keeps_its_ceiling_and_says_so_once(rig):
    def careless(chat):
        break_config(rig)
        return runaway(chat)

    rig.brake("init", "--session", "0.018", *AT_THE_CEILING)
    outcome = rig.run(careless)
    assert len(outcome.requests) == 5
    assert sum("config.json" in text for text in outcome.said("systemMessage")) == 1


@pytest.mark.parametrize(
    ("flags", "requests", "tools"),
    [pytest.param(["--strict"], 1, 0, id="strict stops"), pytest.param([], 6, 5, id="else open")],
)
def test_a_hook_that_cannot_start(rig, flags, requests, tools):
    rig.brake("init", "--session", "100", *flags)
    Path(runtimes_folder(), "current", "brake").chmod(0o600)
    outcome = rig.run("five-commands")
    assert (len(outcome.requests), outcome.tools_run) == (requests, tools)


def test_warn_mode_says_what_it_would_stop_and_stops_nothing(rig):
    rig.brake("init", "--session", "0.002", "--mode", "warn")
    outcome = rig.run("five-commands")
    assert (len(outcome.requests), outcome.tools_run) == (6, 5)
    assert any("would" in text for text in outcome.said("systemMessage"))
    assert not outcome.heard("wrap up")


def test_pause_stops_running_sessions_until_resume(rig):
    rig.brake("init", "--session", "100")
    sessions = [rig.start("runaway", max_requests=2000) for _ in range(2)]
    for session in sessions:
        session.wait_until(lambda session=session: session.requests)
    rig.brake("pause")
    so_far = [len(session.requests) for session in sessions]
    for session, before in zip(sessions, so_far, strict=True):
        outcome = session.finish()
        assert len(outcome.requests) <= before + 1
        assert "resume" in outcome.said("stopReason")[0]
    assert not rig.run("answer").requests
    rig.brake("resume")
    assert len(rig.run("answer").requests) == 1


def test_a_loop_is_told_and_then_stopped_long_before_the_money_is_gone(rig):
    rig.brake("init", "--session", 25, "--repeats", 4)
    outcome = rig.run("looping")
    assert ["stopped at 4" in r.chat.newest for r in outcome.requests] == [
        False,
        False,
        True,
        False,
    ]
    assert (outcome.exit_code, outcome.result["terminal_reason"]) == (0, "hook_stopped")
