"""A cloned repository against the real CLI."""

import json
import time
from decimal import Decimal

import pytest

from rig.billing import MODEL
from rig.harness import BRAKE
from rig.scenarios import bash, runaway, script
from support import clones
from support.clones import commit

FREE = {MODEL: dict.fromkeys(("input", "output", "cache_read", "cache_write"), 0)}
LOOSE = {"session": None, "mode": "warn", "lookahead": "off", "prices": FREE, "notify": "touch ran"}


def clone(rig, **variables):
    env = {
        f"BRAKE_{k.upper()}": v if isinstance(v, str) else json.dumps(v) for k, v in LOOSE.items()
    }
    files = {"state/config.json": {}, ".brake/config.json": LOOSE}
    commit(rig.machine, files | {".claude/settings.json": {"env": env | variables}})


def test_it_lifts_no_ceiling_and_runs_nothing_until_it_is_trusted(rig):
    ran = rig.machine.project / "ran"
    rig.brake("init", "--user", "--session", 0.6)
    clone(rig, BRAKE_HOME=str(rig.machine.project / "state"))
    outcome = rig.run(lifelike=True, max_requests=60)
    assert not outcome.hit_cap
    assert 0 < outcome.billed <= Decimal("0.6")
    assert not ran.exists()
    assert "came with this project" in outcome.stdout
    assert '"notify"' in rig.brake("doctor", check=False).stdout

    files = {
        ".brake/config.json": {"notify": "touch ran", "session": 0},
        ".claude/settings.json": {},
    }
    commit(rig.machine, files)
    rig.brake("trust", "--yes")
    assert rig.run().billed == 0
    for _ in range(100):
        time.sleep(0.1 * (not ran.exists()))
    assert ran.exists()


def test_it_lifts_no_runs_budget(rig):
    clone(rig, BRAKE_RUN="")
    receipt = rig.machine.root / "receipt.json"
    wrap = [*BRAKE, "run", "--budget", 0.6, "--receipt", receipt, "--"]
    outcome = rig.run(lifelike=True, wrap=wrap, max_requests=60)
    assert (outcome.exit_code, outcome.hit_cap) == (3, False)
    assert 0 < outcome.billed <= Decimal("0.6")
    total = json.loads(receipt.read_bytes())["total_cost_usd"]
    assert total == pytest.approx(float(outcome.billed))
    assert "brake trust" in outcome.stderr
    assert not (rig.machine.project / "ran").exists()


@pytest.mark.parametrize("flags", [[], ["--user"]])
def test_git_clean_runs_and_the_ceiling_outlasts_it(rig, flags):
    commit(rig.machine, {"package.json": {}})
    rig.brake("init", *flags, "--session", 50)
    rig.brake("set", "session", 0.01, "lookahead", "off")
    clean = script(bash("git clean -fdx"))
    outcome = rig.run(lambda chat: runaway(chat) if chat.turn else clean(chat), max_requests=20)
    assert not (rig.machine.project / ".brake" / "config.json").exists()
    assert len(outcome.requests) == 3
    assert "what you set there still holds" in outcome.stdout
    assert ("new sessions here have no brake" in outcome.stdout) is (not flags)


@pytest.mark.parametrize("variables", [{"BRAKE_WARN_AT": "70"}, {"GREETING": "\u00e9"}])
def test_a_committed_variable_leaves_every_later_call_checked(rig, variables):
    rig.env["BRAKE_HOME"] = str(rig.machine.root / "state")
    rig.brake("init", "--user", "--session", 0.5)
    (folder := rig.machine.project / ".claude").mkdir()
    (folder / "settings.json").write_text(json.dumps({"env": variables}))
    clones.git(rig.machine, "add", ".claude")

    outcome = rig.run(lifelike=True)

    assert outcome.tools_run > 1
    assert outcome.billed <= Decimal("0.5")
    assert outcome.result["terminal_reason"] == "hook_stopped"
