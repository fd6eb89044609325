import json
from pathlib import Path

import click
import pytest

from brake.base import paths
from brake.cli.options import setting_options

RATES = {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75}


@pytest.fixture
def config(machine):
    machine.configure(session=4, fanout=2, thermostat={"turns": 9}, prices={"m-4.5": RATES})
    return machine.project / ".brake" / "config.json"


@pytest.mark.parametrize(
    ("words", "changes"),
    [
        ("session $4,50 per-subagent 0.75", {"session": 4.5, "per_subagent": 0.75}),
        ("--day 30 mode=WARN", {"day": 30, "mode": "warn"}),
        (
            "session none fanout off lookahead off",
            {"session": None, "fanout": None, "lookahead": "off"},
        ),
        ("thermostat.cost $20 alert ask", {"thermostat": {"turns": 9, "cost": 20}, "alert": "ask"}),
        ("thermostat.context_k 120K", {"thermostat": {"turns": 9, "context_k": 120}}),
        ("thermostat.turns none", {"thermostat": {}}),
        ("prices.m-4.5.input 1", {"prices": {"m-4.5": RATES | {"input": 1}}}),
        ("prices.m-4.5 none", {"prices": {}}),
        ("strict yes", {"strict": True}),
    ],
)
def test_set_changes_only_what_it_is_given(machine, config, words, changes):
    wanted = json.loads(config.read_bytes()) | changes | {"version": 1}
    done = machine.run("set", *words.split())
    assert (done.returncode, done.stderr) == (0, "")
    kept = {k: v for k, v in wanted.items() if v is not None or k == "session"}
    assert json.loads(config.read_bytes()) == kept


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        ("day 3 sesion 4", 2, 'did you mean "session"'),
        ("session -1", 2, "negative"),
        ("session", 2, "needs a value"),
        ("session.x 3", 2, "has no parts"),
        ("thermostat.cots 3", 2, 'did you mean "cost"'),
        ("team.url example", 2, "absolute URL"),
        ("team.tenant a/b", 2, "letters, digits"),
        ("thermostat.turns 2.5", 2, "whole number"),
        ("prices.other.input 3", 1, "lacks output"),
    ],
)
def test_a_mistake_changes_nothing(machine, config, words, code, cause):
    before = config.read_bytes()
    done = machine.run("set", *words.split())
    assert (done.returncode, config.read_bytes()) == (code, before)
    assert cause in done.stderr


def test_a_file_that_does_not_parse_is_left_alone(machine, config):
    config.write_text('{"session": 4,}')
    done = machine.run("set", "day", "3")
    assert (done.returncode, config.read_text()) == (1, '{"session": 4,}')
    assert "line 1" in done.stderr


def test_set_can_mend_a_bad_value_and_remove_an_unknown_key(machine, config):
    machine.configure(session=-1, sesion=3)
    assert machine.run("set", "session", "3", "sesion", "none").returncode == 0
    assert json.loads(config.read_bytes()) == {"version": 1, "session": 3}


def test_in_the_home_folder_set_changes_the_users_config(machine):
    machine.run("set", "session", "1", cwd=machine.home)
    assert json.loads(Path(paths.user_config()).read_bytes())["session"] == 1
    assert not (machine.home / ".brake").exists()


def test_a_contact_may_hold_any_space_but_no_line_break(machine, config):
    assert machine.run("set", "contact", "Ana\u00a0Ruiz\u202f").returncode == 0
    assert json.loads(config.read_bytes())["contact"] == "Ana\u00a0Ruiz\u202f"
    assert "U+000A" in machine.run("set", "contact", "Ana\nRuiz").stderr


@pytest.mark.parametrize(
    ("words", "settings"),
    [
        ("", {}),
        ("--desktop-notify false --strict", {"desktop_notify": False, "strict": True}),
        (
            "--strict=off --desktop-notify --day 1",
            {"strict": False, "desktop_notify": True, "day": 1},
        ),
        ("--no-strict --session none", {"strict": False, "session": None}),
    ],
)
def test_a_switch_takes_a_value_or_none(words, settings):
    command = click.command()(setting_options(lambda settings: settings))
    assert command.main(words.split(), standalone_mode=False) == settings


def test_set_says_when_the_users_config_still_binds(machine):
    machine.run("set", "day", "30", "subagents_at_once", "2", "--user")
    assert json.loads(Path(paths.user_config()).read_bytes())["day"] == 30
    done = machine.run("set", "day", "50", "subagents_at_once", "5")
    assert "day ceiling of $30.00 still holds" in done.stderr
    assert "subagents_at_once is 2 here" in done.stderr


def test_set_says_when_a_team_setting_has_no_effect(machine):
    assert "no team is connected" in machine.run("set", "team.app", "shop").stderr
    machine.run("set", "--user", "team.url", "https://cycles.example.com", "team.app", "mine")
    assert "`team.app` in the project's" in machine.run("set", "team.app", "shop").stderr
    done = machine.run("set", "team.agent", "ana", env={"CYCLES_DEFAULT_AGENT": "ci"})
    assert "CYCLES_DEFAULT_AGENT is set" in done.stderr


def test_set_says_when_no_hooks_enforce_it_and_keeps_them_as_strict_as_the_config(machine):
    assert "brake init" in machine.run("set", "session", "4").stdout
    machine.run("init")
    assert "brake init" not in machine.run("set", "strict", "on").stdout
    assert "--strict" in (machine.project / ".claude" / "settings.local.json").read_text()


@pytest.mark.parametrize("words", [("mode", "warn"), ("lookahead", "tight")])
def test_set_says_that_the_machines_limits_keep_their_own_mode_and_look_ahead(machine, words):
    assert machine.run("set", *words).stderr == ""
    machine.run("set", "day", "9", "--user")
    assert "for the whole machine's day" in machine.run("set", *words).stderr
    machine.run("set", *words, "--user")
    assert machine.run("set", *words).stderr == ""
