"""`init --managed` binds the real CLI. The system folders are those of a private namespace."""

import json
import tempfile
from decimal import Decimal
from pathlib import Path

import pytest

from rig.harness import BRAKE
from support.cycles_double import CyclesDouble
from support.machine import Machine
from support.manual import recipe
from support.system import OTHER_USER, System
from support.team import DOLLAR, USD

CEILING = Decimal("0.5")
FREE = {"claude-sonnet-5": dict.fromkeys(("input", "output", "cache_read", "cache_write"), 0)}
THEIRS = "/etc/claude-code/managed-settings.json"


@pytest.fixture
def system(tmp_path):
    return System(tmp_path / "system")


def brake(rig, wrap, *arguments, code=0, env=None):
    done = rig.machine.run(*arguments, command=[*wrap, *BRAKE], env=rig.env | (env or {}))
    assert done.returncode == code, done.stdout + done.stderr
    return done


def findings(rig, wrap):
    """From source, `managed` rightly fails where other users cannot reach this Python."""
    done = rig.machine.run("doctor", "--json", command=[*wrap, *BRAKE], env=rig.env)
    return {each["check"]: each for each in json.loads(done.stdout)["checks"]}


def runaway(rig, wrap, **options):
    """Returns the protection under which it stopped."""
    outcome = rig.run("runaway", lifelike=True, max_requests=40, wrap=wrap, **options)
    assert Decimal("0.05") < outcome.billed <= CEILING, outcome.stdout[-2000:] + outcome.stderr
    return rig.receipts()[-1]["protection"]


def test_no_flag_or_setting_of_a_user_loosens_it(rig, machine, system):
    system.write(THEIRS, '{"allowManagedHooksOnly": true, "disableSideloadFlags": true}')
    brake(rig, system.wrap, "init", "--managed", "--session", CEILING, "--max-raise", 0)
    for flag in ("--bare", "--safe-mode"):
        assert runaway(rig, system.wrap, args=[flag]) == "capped"

    loose = {"session": 100, "mode": "warn", "lookahead": "off", "prices": FREE, "max_raise": 9}
    machine.configure(**loose)
    home = machine.root / "elsewhere"
    home.mkdir()
    (home / "config.json").write_text(json.dumps(loose))
    table = json.loads(rig.brake("prices", "--json").stdout)
    for model in table["models"].values():
        model |= {name: 0 for name, rate in model.items() if isinstance(rate, int | float)}
    (home / "prices.json").write_text(json.dumps({"version": 1} | table))
    env = {"BRAKE_HOME": str(home), "BRAKE_SESSION": "none", "BRAKE_MODE": "warn"}
    settings = {"disableAllHooks": True, "enabledPlugins": {"brake-mod@brake-managed": False}}
    assert runaway(rig, system.wrap, env=env, settings=settings) == "capped"
    assert "forbids raises" in brake(rig, system.wrap, "raise", 5, code=1, env=env).stderr

    run = [*system.wrap, *BRAKE, "run", "--budget", "0.4", "--"]
    outcome = rig.run("runaway", lifelike=True, max_requests=40, wrap=run, args=["--bare"])
    assert outcome.exit_code == 3, outcome.stderr
    assert 0 < outcome.billed <= Decimal("0.4")


def test_a_users_mod_is_gated_under_the_guard_until_the_install_is_managed(rig, system):
    system.write(THEIRS, '{"cleanupPeriodDays": 30}')
    before = system.files()
    brake(rig, system.wrap, "init", "--session", CEILING)
    assert runaway(rig, system.wrap) == "gated"
    assert "guard" in findings(rig, system.wrap)["protection"]["message"]

    brake(rig, system.wrap, "init", "--managed", "--session", 25)
    assert runaway(rig, system.wrap) == "capped"
    assert findings(rig, system.wrap)["protection"]["message"].startswith("Every request capped")

    brake(rig, system.wrap, "off", "--managed")
    assert runaway(rig, system.wrap) == "gated"
    assert system.files().keys() - before.keys() == {"etc/brake", "etc/brake/config.json"}
    assert system.files().items() >= before.items()


def test_doctor_and_show_know_it_and_see_when_the_servers_settings_hide_it(rig, machine, system):
    flags = ("init", "--managed", "--day", 50, "--strict")
    printed = json.loads(brake(rig, system.wrap, *flags, "--print").stdout)
    assert not system.files()
    brake(rig, system.wrap, *flags)
    written = system.files()
    for path, content in printed.items():
        data = written[path.lstrip("/")]
        assert content == (data.decode() if isinstance(content, str) else json.loads(data))
    brake(rig, system.wrap, "init", "--managed")
    assert system.files() == written

    found = findings(rig, system.wrap)
    assert [f for n, f in found.items() if f["status"] != "ok" and n != "managed"] == []
    assert "brake init" not in brake(rig, system.wrap, "show").stdout

    (machine.home / ".claude").mkdir(exist_ok=True)
    (machine.home / ".claude" / "remote-settings.json").write_text('{"model": "sonnet"}')
    assert "remote-settings.json" in findings(rig, system.wrap)["managed"]["message"]
    assert "managedSourcesBehavior" in brake(rig, system.wrap, "init", "--managed").stderr


def test_a_second_user_is_covered_and_cannot_undo_it(new_rig, system):
    become = ["setpriv", f"--reuid={OTHER_USER}", f"--regid={OTHER_USER}", "--clear-groups"]
    other = [*system.wrap, *become]
    if not system.can(*become, "env", *BRAKE, "--version"):
        pytest.skip("needs root, and a brake that another user can run")
    brake(new_rig(), system.wrap, "init", "--managed", "--session", CEILING)
    with tempfile.TemporaryDirectory() as folder:
        rig = new_rig(Machine(Path(folder)))
        own = ["sh", "-c", f'chown -Rh {OTHER_USER} "$0" && exec "$@"', folder, *other]
        assert runaway(rig, own, args=["--bare"]) == "capped"
        assert "administrator" in brake(rig, other, "off", "--managed", code=1).stderr
        assert findings(rig, other)["managed"]["status"] == "ok"


def test_it_puts_brake_on_everyones_path_until_it_is_taken_off(rig, system):
    on_path = [*system.wrap, "env", "PATH=/usr/local/bin:/usr/bin:/bin", "brake"]
    command = system.root / "usr/local/bin/brake"
    assert "/usr/local/bin/brake" in brake(rig, system.wrap, "init", "--managed", "--day", 7).stdout
    assert "$7.00" in rig.machine.run("show", command=on_path, env=rig.env).stdout
    done = rig.machine.run("off", "--managed", command=on_path, env=rig.env)
    assert (done.returncode, command.is_symlink()) == (0, False), done.stderr


def test_it_leaves_another_program_named_brake_alone(rig, system):
    system.write("/usr/local/bin/brake", "another program")
    assert "not put on PATH" in brake(rig, system.wrap, "init", "--managed").stderr
    brake(rig, system.wrap, "off", "--managed")
    assert system.files()["usr/local/bin/brake"] == b"another program"


def test_a_policy_helper_hides_it_until_the_helper_prints_its_settings(rig, system):
    def helper_prints(settings):
        system.write("/opt/helper", f'#!/bin/sh\necho "{{\\"managedSettings\\": {settings}}}"\n')
        (system.root / "opt" / "helper").chmod(0o755)

    system.write(THEIRS, '{"policyHelper": {"path": "/opt/helper"}}')
    helper_prints('{\\"cleanupPeriodDays\\": 30}')
    done = brake(rig, system.wrap, "init", "--managed", "--session", CEILING)
    assert ("not yet on" in done.stdout, "policyHelper" in done.stderr) == (True, True)
    assert rig.run("runaway", lifelike=True, max_requests=25, wrap=system.wrap).billed > CEILING
    assert "policyHelper" in findings(rig, system.wrap)["managed"]["message"]
    assert "policyHelper" in brake(rig, system.wrap).stdout

    helper_prints("$(cat /etc/claude-code/managed-settings.d/50-brake.json)")
    assert runaway(rig, system.wrap) == "capped"
    found = findings(rig, system.wrap)
    assert "policyHelper" not in found["managed"]["message"]
    assert found["hooks"]["status"] == "ok"


def test_the_manuals_team_follows_a_budget_in_dollars(rig, system):
    config = json.loads(recipe("reference/configuration.md", "json", '"{user}"'))
    with CyclesDouble(config["team"]["tenant"]) as server:
        budget = server.fund(DOLLAR, USD)
        config["team"]["url"] = server.url
        system.write("/etc/brake/config.json", json.dumps(config))
        brake(rig, system.wrap, "init", "--managed")
        env = {"CYCLES_API_KEY": server.key}
        outcome = rig.run("runaway", lifelike=True, wrap=system.wrap, env=env)
    assert outcome.tools_run > 0
    assert 0 < budget.spent == outcome.billed * DOLLAR <= DOLLAR


def test_it_holds_for_a_user_with_a_time_zone(rig, system):
    brake(rig, system.wrap, "init", "--managed", "--day", CEILING)
    assert runaway(rig, system.wrap, env={"TZ": "Asia/Tokyo"}) == "capped"
