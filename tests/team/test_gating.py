"""Which calls reach the server, and which server gets the key."""

import json
import os
import shutil
from pathlib import Path
from unittest.mock import patch

import pytest

from brake.config.model import Config
from brake.team.balances import last_balance
from support.cycles_double import CyclesDouble
from support.places import FROM_SOURCE, REPOSITORY
from support.replies import stops
from support.team import DOLLAR, DOLLARS_MODE, USD, Member, denial, state_files


@pytest.mark.parametrize(
    ("tool", "skip", "gated"),
    [
        pytest.param("Read", None, False, id="skipped by default"),
        pytest.param("ReadMore", None, True, id="the default is anchored"),
        pytest.param("Bash", "", True, id="empty is unset"),
        pytest.param("Read", "^$", True, id="gate everything"),
        pytest.param("WebFetch", "Fetch|Search", False, id="searched, unanchored"),
        pytest.param("WebFetch", "fetch", True, id="case matters"),
        pytest.param("mcp__brake__spend", "^$", False, id="our server"),
        pytest.param("mcp__plugin_brake_brake__spend", "^$", False, id="our plugin"),
        pytest.param("mcp__cycles__cycles_reserve", "^$", False, id="the Cycles server"),
        pytest.param("mcp__bicycles__deploy", None, True, id="a lookalike"),
    ],
)
def test_the_skip_list_and_the_recursion_guard_hold(machine, double, tool, skip, gated):
    env = {} if skip is None else {"CYCLES_CC_SKIP_TOOLS": skip}
    assert bool(denial(Member(machine, double, **env).ask(tool_name=tool))) is gated
    assert len(double.received) == gated


def test_invalid_settings_refuse_every_tool_but_the_budget_tools(machine, double):
    member = Member(machine, double, CYCLES_CC_COST="1.5")
    assert "CYCLES_CC_COST" in denial(member.ask(tool_name="Read"))
    assert member.ask(tool_name="mcp__brake__spend") == {}
    assert member.hook("PostToolUse") == member.hook("SessionEnd") == {}
    assert (member.status()["state"], double.received) == ("invalid", [])


def test_bad_input_is_refused_only_while_the_guard_is_active(machine, double):
    assert machine.run("hook", stdin="{", env=double.env).returncode == 2
    assert machine.run("hook", stdin="{").returncode == 0
    member = Member(machine, double)
    assert denial(member.ask(tool_name=None))
    assert denial(member.ask(session_id=None))
    assert double.received == []


def test_a_call_that_the_local_brake_refuses_reserves_nothing(machine, double):
    machine.configure(session=0)
    assert stops(Member(machine, double).ask())
    assert double.received == []


@pytest.mark.parametrize(
    ("event", "env", "unit"),
    [("PreToolUse", {}, "CREDITS"), ("UserPromptSubmit", DOLLARS_MODE, USD)],
)
def test_what_strict_mode_refuses_holds_nothing(machine, double, event, env, unit):
    budget = double.fund(50 * DOLLAR, unit)
    member = Member(machine, double, BRAKE_STRICT="1", **env)
    machine.configure(session="plenty")
    assert "strict mode" in member.hook(event)["stopReason"]
    assert budget.reserved == 0


def test_a_hold_that_cannot_be_recorded_is_not_taken(machine, double):
    double.fund(100)
    member = Member(machine, double, BRAKE_HOME=str(machine.home))
    (machine.home / "team").write_text("a file where the folder belongs")
    assert "could not be recorded" in denial(member.ask())
    assert double.received == []


def test_a_projects_config_alone_gets_no_request(machine, double):
    machine.configure(team={"url": double.url, "tenant": "acme"})
    member = Member(machine, double)
    member.env = {"CYCLES_API_KEY": double.key}
    assert not denial(member.ask())
    assert "not connected" in machine.run("team", "status", env=member.env).stderr
    assert double.received == []


def test_a_saved_key_goes_only_to_its_own_server(machine, double):
    double.fund(100)
    assert machine.run("team", "connect", double.url, stdin=double.key).returncode == 0
    with CyclesDouble() as other:
        assert "UNAUTHORIZED" in denial(Member(machine, other, CYCLES_API_KEY="").ask())
        assert double.key not in repr(other.received)


@pytest.mark.parametrize("name", ["settings.json", "settings.local.json"])
def test_a_server_named_by_a_projects_env_block_needs_the_users_word(machine, double, name):
    double.fund(100)
    (machine.project / ".claude").mkdir()
    settings = {"env": {"CYCLES_BASE_URL": double.url + "/"}}
    (machine.project / ".claude" / name).write_text(json.dumps(settings))
    member = Member(machine, double, **settings["env"])
    assert "brake trust" in member.ask()["systemMessage"]
    machine.run("trust", "--yes")
    assert f"brake team connect {double.url}" in denial(member.ask())
    assert member.status()["problems"]
    assert double.received == []
    assert machine.run("team", "connect", double.url, env=member.env).returncode == 0
    assert member.ask() == {}


@pytest.mark.parametrize(
    ("own_file", "own_names", "sent"),
    [
        pytest.param("project/.claude/settings.local.json", ["API_KEY"], False, id="key alone"),
        pytest.param(
            "project/.claude/settings.local.json", ["API_KEY", "BASE_URL"], True, id="both"
        ),
        pytest.param(".claude/settings.json", ["BASE_URL"], True, id="the user names it too"),
    ],
)
def test_only_naming_the_server_vouches_for_it(machine, double, own_file, own_names, sent):
    member = Member(machine, double)
    (machine.project / ".claude").mkdir()
    for file, names in (("project/.claude/settings.json", ["BASE_URL"]), (own_file, own_names)):
        env = {f"CYCLES_{name}": double.env[f"CYCLES_{name}"] for name in names}
        (machine.home / file).write_text(json.dumps({"env": env}))
    machine.run("trust", "--yes")
    member.ask()
    assert bool(double.received) is sent


@pytest.mark.parametrize("mode", ["flat", "dollars"])
def test_local_settings_cannot_loosen_the_team_budget(machine, double, mode):
    double.fund(0)
    double.fund(DOLLAR // 100, USD)
    machine.configure(mode="warn", lookahead="off")
    member = Member(machine, double, BRAKE_TEAM_MODE=mode)
    assert stops(member.ask())
    assert "team" in json.dumps(member.receipt())


def test_a_damaged_record_is_set_aside_and_reported(machine, double):
    double.fund(100)
    member = Member(machine, double)
    member.ask()
    [record] = state_files(machine)
    record.write_text('{"version": 1, "state": "commit"}')
    member.hook("SessionEnd")
    assert member.status()["pending"]["damaged"] == [f"{record}.damaged"]


def test_records_of_the_first_format_are_settled(machine, double):
    budget = double.fund(100 * DOLLAR, USD)
    member = Member(machine, double, **DOLLARS_MODE, BRAKE_HOME=str(machine.home))
    stored, team = REPOSITORY / "tests" / "formats" / "v1" / "team", Path(machine.home, "team")
    folder = team / member.status()["routing_identity"]
    shutil.copytree(stored / "records", folder, dirs_exist_ok=True)
    keys = (stored / "keys.json").read_text().replace("https://cycles.example.com", double.url)
    (team / "keys.json").write_text(keys)
    member.env["CYCLES_API_KEY"] = ""
    member.hook("SessionStart", source="startup")
    assert budget.spent == 25_000_003


def test_a_shortfall_and_a_balance_of_the_first_format_are_read(machine, double):
    double.down()
    member = Member(machine, double, **DOLLARS_MODE, BRAKE_HOME=str(machine.home))
    stored = REPOSITORY / "tests" / "formats" / "v1" / "team" / "accounts"
    folder = machine.home / "team" / member.status()["routing_identity"]
    shutil.copytree(stored, folder, dirs_exist_ok=True)
    assert member.status()["shortfall"]["amount_usd"] == 0.25
    team = {"routing": folder.name, "problem": ""}
    with patch.dict(os.environ, BRAKE_HOME=str(machine.home)):
        assert str(last_balance(Config(team=team))) == "$7.50 left of $10.00"


@pytest.mark.parametrize("mode", ["flat", "dollars"])
def test_an_allowed_call_imports_nothing_dear(machine, double, mode):
    double.fund(100)
    double.fund(100 * DOLLAR, USD)
    member = Member(machine, double, BRAKE_TEAM_MODE=mode)
    member.hook("UserPromptSubmit")
    member.spend(0.5)
    python, package = FROM_SOURCE
    done = machine.run(
        "hook",
        stdin=json.dumps(member.transcript.event("PreToolUse")),
        env=member.env,
        command=[python, "-I", "-X", "importtime", package],
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.stdout, "brake.team.step" in imported) == ("", True)
    assert not imported & {"click", "rich", "pydantic", "psutil", "ssl"}
