import os

import jsonschema
import pytest

from brake.base.money import DOLLAR
from brake.config.keys import THERMOSTAT_KEYS, config_schema
from brake.config.load import load_config
from brake.config.thermostat import resolve
from brake.thermostat.settings import ThermostatSettings

COST = "CLAUDE_THERMOSTAT_COST_CENTS"


@pytest.fixture
def config_env(machine):
    path = machine.home / ".claude" / "thermostat" / "config.env"
    path.parent.mkdir(parents=True)
    return path


def test_the_file_beats_the_environment_which_beats_project_and_user(config_env):
    user = {"thermostat": {"cost": 1, "turns": 1, "context_k": 1, "time_sec": 1}}
    project = {"thermostat": {"cost": 2, "turns": 2, "context_k": 2}, "alert": "ask"}
    env = {COST: "300", "CLAUDE_THERMOSTAT_TURNS": "3"}
    config_env.write_text(f"{COST}=400\n")
    expected = {"cost": 4 * DOLLAR, "turns": 3, "context_k": 2, "time_sec": 1, "alert": "ask"}
    assert resolve(user, project, env) == (expected, [])


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(f"{COST}=2000    # alert at $20\n".encode(), id="comment"),
        pytest.param(f'export {COST}="2000"'.encode(), id="export and quotes"),
        pytest.param(f"\ufeff{COST}=2000\r\n\r\n".encode(), id="BOM and CRLF"),
        pytest.param(f"#!/bin/sh\n\n  {COST.lower()} = '2000'\n".encode(), id="case and spaces"),
        pytest.param(f"# caf\xe9\n{COST}=2000\n".encode("cp1252"), id="Windows comment"),
    ],
)
def test_config_env_is_read_as_people_save_it(config_env, saved):
    config_env.write_bytes(saved)
    assert resolve({}, {}, {}) == ({"cost": 20 * DOLLAR}, [])


@pytest.mark.parametrize(
    ("saved", "named"),
    [
        pytest.param(f"{COST}=$(touch ran)".encode(), COST, id="command"),
        pytest.param(f"{COST}=`touch ran`".encode(), COST, id="backticks"),
        pytest.param(b"touch ran\n", "touch ran", id="shell line"),
        pytest.param(f"{COST}=$20".encode(), "in cents", id="dollars for cents"),
        pytest.param(f"{COST}=-1".encode(), "negative", id="negative"),
        pytest.param(f"{COST}=2000".encode("utf-16"), "UTF-8", id="UTF-16"),
        pytest.param(b"CLAUDE_THERMOSTAT_COST_CENT=5", "cost_cents", id="misspelt"),
        pytest.param(b"CLAUDE_THERMOSTAT_COST=5", "cost_cents", id="the config's name"),
        pytest.param(b"COST_CENTS=5", COST, id="no prefix"),
        pytest.param(b"CLAUDE_THERMOSTAT_CONTEXT_K=120000", "write 120,", id="tokens for K"),
        pytest.param(b"CLAUDE_THERMOSTAT_AUTODELEGATE_K=150000", "write 150,", id="delegating"),
        pytest.param(b"#" * 2_000_000, "1 MiB", id="huge"),
    ],
)
def test_a_bad_line_is_named_and_never_run(machine, config_env, saved, named):
    config_env.write_bytes(saved)
    values, [warning] = resolve({}, {}, {})
    assert values is None
    assert named in warning
    assert not (machine.project / "ran").exists()


@pytest.mark.parametrize(
    ("variable", "value", "expected"),
    [
        ("COST_CENTS", "0", {"cost": 0}),
        ("COST_MODE", "claude-code", {"cost_mode": "subscription"}),
        ("SUBAGENT_MODEL", "claude-haiku-4-5-20251001", {"subagent_model": "haiku"}),
        ("WINDOW_TOKENS", "20000000", {"window_tokens": 20_000_000}),
        ("WINDOW_COUNT_CACHED", "0", {"window_count_cached": False}),
        ("CONTEXT_K", "120K", {"context_k": 120}),
        ("DISABLE", "1", {"disable": True}),
        ("TURNS", "", None),
    ],
)
def test_variables_mean_what_they_do_in_claude_thermostat(variable, value, expected):
    assert resolve({}, {}, {f"CLAUDE_THERMOSTAT_{variable}": value}) == (expected, [])


def test_the_file_can_be_moved_or_turned_off(machine, config_env):
    config_env.write_text(f"{COST}=100")
    other = machine.home / "other.env"
    other.write_text(f"{COST}=200")
    assert resolve({}, {}, {"CLAUDE_THERMOSTAT_CONFIG": str(other)})[0] == {"cost": 2 * DOLLAR}
    assert resolve({}, {}, {"CLAUDE_THERMOSTAT_CONFIG": "/dev/null"}) == (None, [])


def test_a_project_cannot_choose_a_file_to_overwrite():
    values, [warning] = resolve({}, {"thermostat": {"report_file": "~/.bashrc"}}, {})
    assert values is None
    assert "unknown" in warning


def test_an_edit_of_the_file_applies_to_the_next_call(machine, config_env):
    assert ThermostatSettings(load_config(str(machine.project), os.environ)).turns == 0
    config_env.write_text("CLAUDE_THERMOSTAT_TURNS=7")
    assert ThermostatSettings(load_config(str(machine.project), os.environ)).turns == 7


def test_the_schema_accepts_every_default():
    names = THERMOSTAT_KEYS.keys() - {"cost", "min_waste"}
    jsonschema.validate(
        {"thermostat": {name: getattr(ThermostatSettings, name) for name in names}}, config_schema()
    )
