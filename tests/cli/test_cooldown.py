import os
import shutil
import time
from pathlib import Path

import pytest

from brake.base import paths
from brake.hooks import thermostat as steps
from brake.state.ledger import ledger_path
from support.places import REPOSITORY
from support.sessions import Talk, bash, read


def wasteful(machine, **options):
    talk = Talk(machine, **options).turn(*[read()] * 3, tokens=10_000)
    return talk.turn(*[bash()] * 4, tokens=40_000)


def test_it_reports_on_the_projects_latest_session_with_no_init(machine):
    old, talk = wasteful(machine), wasteful(machine)
    os.utime(old.transcript.path, (1, 1))
    talk.transcript.subagent("helper").spend(1)
    wasteful(machine, project=machine.home / "project-two")
    report = machine.json("cooldown")
    assert report["session_id"] == talk.id
    assert [item["kind"] for item in report["suggestions"]] == ["repeated_command", "reread"]
    cost = machine.json("cost", "--session-id", talk.id)
    assert (report["total_cost_usd"], report["tokens"]) == (cost["total_cost_usd"], cost["tokens"])
    assert machine.json("cooldown", "--session-id", old.id[:8])["session_id"] == old.id


def test_markdown_has_the_headings_that_scripts_look_for(machine):
    machine.configure(thermostat={"window_tokens": 1})
    talk = wasteful(machine)
    lines = machine.run("cooldown", "--markdown").stdout.splitlines()
    assert [line for line in lines if line.startswith("#")] == [
        f"# Cooldown report — {talk.id}",
        "## Cost-reduction suggestions for next session",
        "### Prompt patterns",
        "### New skills to consider",
        "## Subscription-window approximation — caveats",
        "## Review with Claude",
        "## Tool histogram",
    ]
    assert lines[-2:] == ["| Bash | 4 |", "| Read | 3 |"]


def test_a_report_outlives_its_transcript_and_the_ledger(machine):
    talk = wasteful(machine)
    report = machine.json("cooldown")
    talk.transcript.path.unlink()
    for path in Path(ledger_path()).parent.glob("ledger.db*"):
        path.unlink()
    assert machine.json("cooldown", "--session-id", talk.id) == report


def test_with_neither_report_nor_transcript_the_requests_still_tell(machine):
    talk = Talk(machine, start=100_000, began=time.time() - 2000).turns(5)
    talk.go_cold(400).turn().go_cold(400).turn()
    machine.json("daily")
    talk.transcript.path.unlink()
    report = machine.json("cooldown", "--session-id", talk.id)
    assert not report["has_transcript"]
    assert [item["kind"] for item in report["suggestions"]] == ["cache_expiry"]


def test_a_report_of_format_1_still_opens(machine):
    os.makedirs(paths.state("cooldown"))
    stored = REPOSITORY / "tests" / "formats" / "v1" / "cooldown.json"
    shutil.copy(stored, paths.state("cooldown", "session-1.json"))
    assert "`/p/notes.md` 3 times" in machine.run("cooldown", "--session-id", "session-1").stdout


def test_subscription_mode_leaves_cache_reads_out_and_says_so(machine):
    talk = Talk(machine, start=100_000).turns(2, output=0)
    env = {"CLAUDE_THERMOSTAT_COST_MODE": "subscription"}
    assert machine.json("cooldown")["total_cost_usd"] == pytest.approx(0.27)
    report = machine.json("cooldown", "--session-id", talk.id, env=env)
    assert (report["total_cost_usd"], report["suggestions"]) == (0.25, [])
    assert "subscription mode" in machine.run("cooldown", env=env).stdout


def test_hostile_names_stay_text(machine):
    name = "<b>\x1b[2J|`"
    Talk(machine, model=name).turn(*[read(name)] * 3, (name, {}), tokens=10_000)
    assert "\x1b" not in machine.run("cooldown").stdout
    text = machine.run("cooldown", "--markdown").stdout
    assert "| \\<b\\>\ufffd\\[2J\\|\\` | 1 |" in text
    assert "Read `<b>\ufffd[2J|'` 3 times" in text
    assert "(estimated)" in text


def test_fresh_prints_only_a_session_that_just_ran(machine):
    talk = wasteful(machine)
    assert machine.run("cooldown", "--fresh").stdout == ""
    machine.hook("SessionEnd", talk.transcript)
    assert talk.id in machine.run("cooldown", "--fresh").stdout
    assert machine.json("cooldown", env={"CLAUDE_COOLDOWN_MAX_AGE": "0"}) is None


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        pytest.param([], 0, "no session", id="no sessions"),
        pytest.param(["--session-id", "../x"], 1, 'No session has the id "../x"', id="unknown id"),
        pytest.param(["--json", "--markdown"], 2, "not both", id="two formats"),
    ],
)
def test_it_says_what_is_missing(machine, arguments, code, said):
    done = machine.run("cooldown", *arguments)
    assert (done.returncode, said in done.stdout + done.stderr) == (code, True)


@pytest.mark.parametrize(
    ("settings", "sessions", "play", "advice"),
    [
        pytest.param({"cost": 0.02}, 3, {"output": 2000}, "`thermostat.cost` to", id="too early"),
        pytest.param({"turns": 3}, 4, {"start": 100_000}, "context_k` to 90", id="large contexts"),
        pytest.param({"min_waste": 0}, 5, {"tools": [read()] * 3}, "were waste", id="habits"),
        pytest.param({"turns": 1, "cooldown_turns": 1}, 3, {}, "cooldown_turns", id="too often"),
    ],
)
def test_tuning_follows_from_enough_sessions(machine, settings, sessions, play, advice):
    machine.configure(thermostat=settings)
    for count in range(1, sessions + 1):
        talk = Talk(machine, play.get("start", 10_000))
        for _ in range(3):
            talk.turn(*play.get("tools", ()), output=play.get("output", 100))
            talk.step(steps.after_turn, "Stop")
        if count >= sessions - 1:
            tips = machine.json("cooldown", "--session-id", talk.id)["tuning"]
            assert any(advice in tip for tip in tips) is (count == sessions)


def test_a_session_hidden_by_the_age_variable_is_not_called_missing(machine):
    Talk(machine).turn()
    done = machine.run("cooldown", env={"CLAUDE_COOLDOWN_MAX_AGE": "120"})
    assert "within CLAUDE_COOLDOWN_MAX_AGE" in done.stdout
