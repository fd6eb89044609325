"""Older versions of the real CLI: they are stopped, or brake says that they will not be."""

from decimal import Decimal

from rig.harness import BRAKE
from support.places import BINARY


def test_a_version_four_months_old_is_stopped(rig, older_claude):
    rig.use_claude(older_claude("2.1.247"))
    assert "2.1.295" in rig.brake("init", "--strict", check=False).stderr
    rig.brake("init", "--session", 0.5)
    outcome = rig.run("runaway", lifelike=True, max_requests=40)
    assert outcome.result["terminal_reason"] == "hook_stopped"
    assert Decimal("0.1") < outcome.billed <= Decimal("0.5")
    assert "2.1.247" in rig.brake("doctor").stdout


def test_before_plugin_folders_a_run_needs_the_hooks_of_init(rig, older_claude):
    rig.use_claude(older_claude("2.1.247"))
    wrap = [*BRAKE, "run", "--budget", "0.5", "--"]
    refused = rig.run("runaway", wrap=wrap)
    assert (refused.exit_code, refused.requests, "2.1.280" in refused.stderr) == (1, [], True)
    rig.brake("init", "--user", "--session", 25)
    outcome = rig.run("runaway", lifelike=True, max_requests=40, wrap=wrap)
    assert outcome.exit_code == 3
    assert Decimal("0.1") < outcome.billed <= Decimal("0.5")


def test_a_version_that_is_too_old_stays_usable_and_doctor_names_it(rig, older_claude):
    rig.brake("init", "--session", 25)
    newest = (rig.bin / "claude").resolve()
    rig.use_claude(older_claude("2.1.138"))
    assert rig.run("five-commands").tools_run == 5
    if BINARY:  # Its bare command is brake. From source it is a Python, which fails harmlessly.
        rig.brake("set", "session", 0.5)
        assert rig.run("runaway", lifelike=True, max_requests=40).billed <= Decimal("0.5")
    assert "2.1.139" in rig.brake("init", check=False).stderr
    rig.use_claude(newest)
    doctor = rig.brake("doctor", check=False)
    assert doctor.returncode == 1
    assert "Claude Code 2.1.138 (cli, last used in" in " ".join(doctor.stdout.split())
