import sys
import time

import pytest

from support.in_process import as_json, at
from support.places import BRAKE

KEYS = {"daily": "date", "weekly": "week", "monthly": "month"}


def spend_at(machine, *moments):
    """$1 at the first moment, $2 at the second, $4 at the third, so that sums name their parts."""
    main = machine.transcript()
    for power, moment in enumerate(moments):
        main.spend(2**power, at(moment))


def costs(command, *flags):
    entries = as_json(command, *flags)[command]
    return {entry[KEYS[command]]: entry["total_cost_usd"] for entry in entries}


@pytest.mark.parametrize(
    ("zone", "day", "begins", "hours"),
    [
        pytest.param("UTC", "2026-06-10", "2026-06-10 00:00", 24, id="UTC"),
        pytest.param("Asia/Kathmandu", "2026-06-10", "2026-06-09 18:15", 24, id="offset 5:45"),
        pytest.param("America/New_York", "2026-03-08", "2026-03-08 05:00", 23, id="spring"),
        pytest.param("America/New_York", "2026-11-01", "2026-11-01 04:00", 25, id="autumn"),
        pytest.param("America/Havana", "2025-03-09", "2025-03-09 05:00", 23, id="no midnight"),
        pytest.param("America/Havana", "2025-11-02", "2025-11-02 04:00", 25, id="two midnights"),
    ],
)
def test_a_day_runs_from_midnight_to_midnight_in_its_zone(machine, zone, day, begins, hours):
    main, end = machine.transcript(), at(begins) + hours * 3600
    for usd, moment in ((1, at(begins) - 0.001), (2, at(begins)), (4, end - 0.001), (8, end)):
        main.spend(usd, moment)
    only_that_day = ("--since", day, "--until", day)

    assert list(costs("daily", "-z", zone).values()) == [1, 6, 8]
    assert costs("daily", "-z", zone, *only_that_day) == {day: 6}
    assert as_json("session", "-z", zone, *only_that_day)["totals"]["total_cost_usd"] == 6
    if sys.platform != "win32":
        (local,) = machine.json("daily", *only_that_day, env={"TZ": zone})["daily"]
        assert (local["date"], local["total_cost_usd"]) == (day, 6)


def test_zones_work_on_a_system_that_has_no_zone_files(machine):
    spend_at(machine, "2026-06-10 20:00")

    report = machine.json("daily", "-z", "asia/tokyo", env={"PYTHONTZPATH": ""}, command=BRAKE)

    assert (report["timezone"], report["daily"][0]["date"]) == ("Asia/Tokyo", "2026-06-11")


@pytest.mark.parametrize(
    ("command", "flags", "expected"),
    [
        ("weekly", [], {"2025-12-22": 3, "2025-12-29": 12}),
        ("weekly", ["-w", "Sunday"], {"2025-12-21": 1, "2025-12-28": 14}),
        ("monthly", [], {"2025-12": 7, "2026-01": 8}),
        ("monthly", ["--order", "desc"], {"2026-01": 8, "2025-12": 7}),
        ("monthly", ["-s", "20251228", "-u", "20251229"], {"2025-12": 6}),
        ("monthly", ["-s", "2025/12/29", "-u", " 2026-1-1 "], {"2025-12": 4, "2026-01": 8}),
        ("monthly", ["-s", "00010101", "-u", "99991231", "-O"], {"2025-12": 7, "2026-01": 8}),
    ],
)
def test_days_add_up_to_weeks_and_months(machine, command, flags, expected):
    spend_at(
        machine, "2025-12-27 12:00", "2025-12-28 12:00", "2025-12-29 12:00", "2026-01-01 12:00"
    )

    assert list(costs(command, "-z", "UTC", *flags).items()) == list(expected.items())


def test_last_counts_back_from_today(machine, monkeypatch):
    spend_at(
        machine, "2026-04-30 12:00", "2026-05-01 12:00", "2026-06-09 12:00", "2026-06-10 01:00"
    )
    monkeypatch.setattr(time, "time_ns", lambda: int(at("2026-06-10 12:00")) * 10**9)

    assert costs("daily", "-z", "UTC", "--last", 1) == {"2026-06-10": 8}
    assert costs("monthly", "-z", "UTC", "--last", 2) == {"2026-05": 2, "2026-06": 12}
    assert len(costs("monthly", "-z", "UTC", "--last", 100_000)) == 3


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--since", "01/02/2026"], "Write it as 20261225"),
        (["--until", "20260230"], "'20260230' is not a date"),
        (["--since", "20260202", "--until", "20260201"], "is after the last"),
        (["--timezone", "Europe/Berln"], "such as Europe/Berlin"),
        (["--timezone", "../../x"], "is not a time zone"),
        (["--timezone", "Europe"], "is not a time zone"),
        (["--json", "--csv"], "not both"),
        (["--last", "2", "--since", "20260101"], "not both"),
    ],
)
def test_a_bad_flag_is_a_usage_error_that_names_the_way_out(machine, flags, words):
    done = machine.run("daily", *flags)

    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
