"""Spend that the transcripts do not show, by the real CLI and the mock's bill."""

import shlex
import subprocess
from decimal import Decimal

import pytest

from rig.harness import BRAKE

PRIVATE = ["unshare", "--user", "--map-root-user", "--mount"]


def test_a_gateway_that_reports_no_tokens_is_stopped_by_estimates(rig):
    rig.brake("init", "--session", 0.6)
    outcome = rig.run(lifelike=True, zero_usage=True, max_requests=50)
    (receipt,) = rig.receipts()
    assert not outcome.hit_cap
    assert outcome.billed <= Decimal("0.6")
    assert outcome.stdout.count("estimated by their sizes") == 1
    assert receipt["estimated_cost_usd"] == receipt["total_cost_usd"] > 0
    assert "could not be seen" in rig.brake("doctor", check=False).stdout


def test_on_a_full_disk_a_runaway_stops_doctor_fails_and_pause_works(rig):
    disk = rig.machine.root / "disk"
    disk.mkdir()
    mount = f"mount -t tmpfs -o size=4m tmpfs {shlex.quote(str(disk))}"
    if subprocess.run(
        ["sh", "-c", '"$@"', "sh", *PRIVATE, "sh", "-c", mount], check=False
    ).returncode:
        pytest.skip("needs a private mount namespace")
    # The runtime stays in the usual state folder; the ledger and transcripts go on the small disk.
    rig.brake("init", "--session", 1.5)
    projects, brake = shlex.quote(str(rig.machine.projects)), shlex.join(BRAKE)
    script = f"""
        {mount} && cd "$DISK" && mkdir -p projects brake/misses {projects} && cd "$OLDPWD"
        mount --bind "$DISK/projects" {projects}
        (until [ "$(ls "$RIG_MARKERS" | wc -l)" -ge 3 ]; do sleep 0.05; done
         cat /dev/zero >"$DISK/filler") 2>/dev/null &
        "$@"
        {brake} doctor >&2; {brake} pause >&2; {brake} resume >&2
    """
    env = {"DISK": str(disk), "BRAKE_HOME": str(disk / "brake")}
    outcome = rig.run(
        lifelike=True, wrap=[*PRIVATE, "sh", "-c", script, "sh"], env=env, max_requests=60
    )
    assert not outcome.hit_cap
    assert outcome.billed <= Decimal("1.5")
    assert "The disk with the ledger" in outcome.stderr
    assert "Resumed" in outcome.stderr


def test_goal_checks_count_in_the_receipt_and_beside_the_reports_total(rig):
    rig.brake("init", "--session", 50)
    outcome = rig.run("waiting", prompt="/goal it is past midnight", max_requests=8)
    (receipt,) = rig.receipts()
    totals = rig.json("daily")["totals"]
    assert outcome.billed_to("judge") > 0
    assert receipt["total_cost_usd"] == pytest.approx(float(outcome.billed))
    assert totals["side_cost_usd"] == pytest.approx(float(outcome.billed_to("judge")))
    assert totals["total_cost_usd"] + totals["side_cost_usd"] == pytest.approx(
        float(outcome.billed)
    )


def test_a_chain_of_sessions_ends_at_the_first_ones_ceiling(rig):
    rig.brake("init", "--session", 0.5)
    outcome = rig.run("nested", lifelike=True)
    assert outcome.billed <= Decimal("0.5")
    assert 1 < len(rig.receipts()) < 8
