import json
import re
import shlex
from decimal import Decimal

import pytest

from rig.harness import BRAKE, find_claude
from rig.scenarios import bash, runaway, script

THRICE = ["sh", "-c", 'for i in 1 2 3; do "$@"; done', "sh"]
# The mock's requests cost $0.004, far under what look-ahead keeps back for a real one.
AT_THE_CEILING = {"BRAKE_LOOKAHEAD": "off"}


@pytest.fixture
def run(rig):
    """Gives the outcome and the run's receipt."""

    def under_budget(model, budget, via=(), **options):
        path = rig.machine.root / "receipt.json"
        wrap = [*BRAKE, "run", "--budget", budget, "--receipt", path, "--", *via]
        outcome = rig.run(model, wrap=wrap, **options)
        receipt = json.loads(path.read_bytes())
        assert not outcome.hit_cap
        assert receipt["total_cost_usd"] == pytest.approx(float(outcome.billed))
        assert receipt["exit_code"] == outcome.exit_code
        return outcome, receipt

    return under_budget


@pytest.mark.parametrize("model", ["runaway", "runaway-fanout"])
def test_a_runaway_ends_inside_the_budget_with_exit_3_and_no_init(rig, run, model):
    outcome, receipt = run(model, 2, lifelike=True)
    assert (outcome.exit_code, receipt["stopped"]) == (3, True)
    assert Decimal("1.4") <= outcome.billed <= 2
    assert "run budget" in outcome.stderr
    assert list(rig.machine.home.rglob("settings*.json")) == []


def test_work_that_fits_is_untouched(run):
    outcome, receipt = run("five-commands", 5)
    assert (outcome.exit_code, len(outcome.requests), outcome.tools_run) == (0, 6, 5)
    assert (receipt["stopped"], receipt["told_to_wrap_up"]) == (False, False)


def test_work_that_was_wrapped_up_is_unfinished_though_not_stopped(run):
    outcome, receipt = run("cooperative", 1.5, lifelike=True)
    assert (outcome.exit_code, receipt["told_to_wrap_up"], receipt["stopped"]) == (5, True, False)
    assert "partial results" in outcome.final_text


def test_so_is_work_wrapped_up_at_another_limit_but_not_in_the_run_that_finishes_it(run):
    first, _ = run("cooperative", 50, lifelike=True, env={"BRAKE_SESSION": "1.5"})
    second, _ = run(script(), 50, resume=first.session_id)
    assert (first.exit_code, second.exit_code) == (5, 0)


def test_one_budget_covers_a_shell_loop(run):
    outcome, receipt = run("five-commands", 0.036, THRICE, env=AT_THE_CEILING)
    assert (outcome.exit_code, outcome.billed) == (3, Decimal("0.036"))
    assert [(s["cost_usd"], s["stopped"]) for s in receipt["sessions"]] == [
        (0.024, False),
        (0.012, True),
        (0, True),
    ]


def test_sessions_at_once_share_the_budget(run):
    together = ["sh", "-c", '"$@" & "$@" & "$@" & wait', "sh"]
    outcome, receipt = run("runaway", 2, together, lifelike=True)
    assert (outcome.exit_code, len(receipt["sessions"])) == (3, 3)
    assert Decimal("1.4") <= outcome.billed <= 2


def test_claude_by_its_full_path_and_with_its_own_settings_is_covered(rig, run):
    by_path = ["sh", "-c", f'shift; exec {shlex.quote(str(find_claude()))} "$@"', "sh"]
    theirs = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}}
    outcome, _ = run("runaway", 0.012, by_path, settings=theirs, env=AT_THE_CEILING)
    assert (outcome.exit_code, outcome.billed) == (3, Decimal("0.012"))
    assert (rig.machine.project / "ran").exists()


def test_beside_init_nothing_counts_twice_and_the_lower_ceiling_holds(rig, run):
    rig.brake("init", "--session", "0.02", "--lookahead", "off")
    settings = rig.machine.project / ".claude" / "settings.local.json"
    before = settings.read_bytes()
    for budget, billed in (("0.012", "0.012"), ("5", "0.02")):
        outcome, _ = run("runaway", budget)
        assert (outcome.exit_code, outcome.billed) == (3, Decimal(billed))
    assert settings.read_bytes() == before


@pytest.mark.parametrize("fork", [False, True])
def test_what_a_resumed_session_spent_before_is_not_this_runs(rig, run, fork):
    earlier = rig.run("five-commands")
    outcome, _ = run("runaway", 0.012, resume=earlier.session_id, fork=fork, env=AT_THE_CEILING)
    assert (outcome.exit_code, outcome.billed) == (3, Decimal("0.012"))


def test_a_session_that_the_agent_starts_is_covered_and_the_agent_cannot_loosen_it(rig, run):
    inner = "claude -p Inner --model claude-sonnet-5 --permission-mode manual --allowedTools Bash"
    outer = script(bash(f"env -u BRAKE_RUN {inner}"), bash(f"touch started; {inner} </dev/null"))

    def model(chat):
        return (runaway if (rig.machine.project / "started").exists() else outer)(chat)

    outcome, receipt = run(model, 0.02, env=AT_THE_CEILING)
    assert (outcome.exit_code, outcome.billed) == (3, Decimal("0.02"))
    assert len(receipt["sessions"]) == 2
    assert outcome.heard("Only a person")


def test_the_mod_counts_a_session_that_keeps_no_transcript(rig, run):
    outcome, receipt = run("runaway", 0.012, args=["--no-session-persistence"], env=AT_THE_CEILING)
    assert (outcome.exit_code, outcome.billed, receipt["escaped"]) == (3, Decimal("0.012"), [])
    assert list(rig.machine.projects.rglob("*.jsonl")) == []


def test_under_wait_it_says_why_agents_are_parked_and_they_go_on_after_a_raise(rig):
    rig.machine.configure(day=0.008, lookahead="off", at_limit="wait")
    session = rig.start("five-commands", wrap=[*BRAKE, "run", "--"])
    stderr = session.launch.folder / "stderr.txt"
    session.wait_until(lambda: "parked" in stderr.read_text(), "word of the parking")
    assert len(session.requests) == 2
    rig.brake("set", "day", 1)
    outcome = session.finish()
    assert (outcome.exit_code, outcome.tools_run) == (0, 5)
    parked = r"brake: Agents are parked at the day ceiling until \w+ 00:00 or"
    assert re.match(parked, outcome.stderr)
    assert outcome.stderr.count("parked") == 1
