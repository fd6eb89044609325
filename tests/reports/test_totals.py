"""Every report adds up to what `brake cost` says."""

import csv
import shutil

import pytest

from support.cases import EVERY_CASE, lay_out
from support.in_process import as_json, printed

LISTS = {
    "daily": "daily",
    "weekly": "weekly",
    "monthly": "monthly",
    "session": "sessions",
    "blocks": "blocks",
}


@pytest.mark.parametrize("case", EVERY_CASE)
def test_every_report_equals_cost_on_every_case(machine, case):
    expected = lay_out(case, machine.projects)
    cost = as_json("cost", machine.projects)
    dollars = pytest.approx(cost["total_cost_usd"], abs=1e-9)

    for command, key in LISTS.items():
        report = as_json(command, "--timezone", "Asia/Kathmandu")
        lines = csv.DictReader(printed(command, "--csv", "--breakdown").splitlines())

        assert report["totals"] == {field: cost[field] for field in report["totals"]}
        assert sum(entry["total_cost_usd"] for entry in report[key]) == dollars
        assert sum(float(line["total_cost_usd"]) for line in lines) == dollars
    if expected.get("session_id"):
        session = as_json("session", "--id", expected["session_id"])["totals"]
        assert session["total_cost_usd"] == pytest.approx(expected["total_cost_usd"], abs=1e-9)


@pytest.mark.parametrize("command", LISTS)
def test_history_outlives_its_transcripts(machine, command):
    main = machine.transcript()
    main.spend(1)
    main.subagent("a1").spend(2)
    printed("daily", "--since", "20990101")
    shutil.rmtree(machine.projects)
    machine.transcript().spend(4)

    assert as_json(command)["totals"]["total_cost_usd"] == 7


@pytest.mark.parametrize("command", LISTS)
def test_a_machine_with_no_history_gets_an_empty_report(command):
    assert as_json(command)[LISTS[command]] == []
    assert printed(command) == "No spend found.\n"
    assert len(printed(command, "--csv").splitlines()) == 1
