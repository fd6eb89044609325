import re
from datetime import UTC, date
from zoneinfo import ZoneInfo

import pytest

from brake import api
from support.in_process import as_json, at
from support.places import REPOSITORY


@pytest.fixture
def main(machine):
    transcript = machine.transcript()
    transcript.spend(1, at("2026-06-01 12:00"))
    transcript.spend(2, at("2026-06-02 12:00"))
    return transcript


def test_cost_is_what_the_command_prints(machine, main, monkeypatch):
    expected = as_json("cost")
    monkeypatch.chdir(machine.root)

    assert expected["total_cost_usd"] == 3
    assert api.cost(project=machine.project) == api.cost(main.path) == expected
    assert api.cost(session_id=main.session_id[:8])["session_id"] == main.session_id


@pytest.mark.usefixtures("main")
@pytest.mark.parametrize("kind", ["daily", "weekly", "monthly", "session", "blocks"])
def test_a_report_is_what_its_command_prints(machine, kind):
    report = api.report(kind, since=date(2026, 6, 2), timezone="UTC", project=machine.project)

    assert report["totals"]["total_cost_usd"] == 2
    assert report == as_json(kind, "-s", "20260602", "-z", "UTC")


def test_receipts_are_read_from_any_folder_of_the_project(machine, main):
    assert api.receipts() == []
    machine.configure(session=1)
    machine.hook("PreToolUse", main)
    (machine.project / "src").mkdir()

    assert [receipt["total_cost_usd"] for receipt in api.receipts("src")] == [3]


@pytest.mark.parametrize(
    "call",
    [
        lambda: api.cost("missing"),
        lambda: api.receipts("missing"),
        lambda: api.report("hourly"),
        lambda: api.report("daily", since="last spring"),
    ],
)
def test_bad_input_raises_the_one_error(call):
    with pytest.raises(api.BrakeError):
        call()


@pytest.mark.usefixtures("main")
def test_the_example_in_the_docs_runs(capsys):
    page = (REPOSITORY / "docs" / "reference" / "reports.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"(?s)```python\n(.*?)```", page)

    exec(example, {})

    assert "2026-06-02 2.0" in capsys.readouterr().out


@pytest.mark.parametrize("zone", [UTC, ZoneInfo("Asia/Tokyo")])
def test_a_zone_object_and_a_numeric_day_are_taken_as_typed(zone):
    report = api.report("daily", since=20260101, timezone=zone)
    assert (report["since"], report["timezone"]) == ("2026-01-01", str(zone))
