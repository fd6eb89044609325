"""Reports of what the real Claude Code wrote, held against the mock API's bill."""

import pytest


def test_reports_equal_the_bill_before_any_init(rig, machine):
    inner = machine.project / "src"
    inner.mkdir()
    outcome = rig.run("three-subagents", cwd=inner)
    billed = pytest.approx(float(outcome.billed), abs=1e-9)

    assert rig.json("cost")["total_cost_usd"] == billed
    assert rig.json("daily", "--project", ".")["totals"]["total_cost_usd"] == billed
    assert rig.json("blocks", "--active")["totals"]["requests"] == len(outcome.requests)
    (running,) = rig.json("top")["sessions"]
    assert (running["session_id"], running["spent_usd"]) == (outcome.session_id, billed)
    assert [agent["state"] for agent in running["subagents"]] == ["finished"] * 3
    assert "general-purpose: Checks for worker-1" in rig.brake("report", "--html", "-").stdout


def test_top_shows_a_watched_session_with_its_ceiling_until_it_ends(rig):
    rig.brake("init", "--session", "4")
    terminal = rig.terminal("five-commands")
    terminal.enter("Run the checks.")

    (running,) = rig.json("top")["sessions"]
    outcome = terminal.finish()

    assert running["ceiling_usd"] == 4
    assert 0 < running["spent_usd"] <= float(outcome.billed) + 1e-9
    assert rig.json("top")["sessions"] == []
