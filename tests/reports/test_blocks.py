import time

import pytest

from support.in_process import as_json, at, printed


@pytest.fixture(autouse=True)
def history(machine, monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: int(at("2026-06-10 10:30")) * 10**9)
    main = machine.transcript()
    main.spend(1, at("2026-06-01 20:47"))
    main.spend(2, at("2026-06-02 00:59:59"))
    main.spend(4, at("2026-06-02 01:00"))
    machine.transcript(project=machine.home / "other").spend(8, at("2026-06-10 08:30"))
    main.spend(16, at("2026-06-10 10:00"))


def blocks(*flags):
    entries = as_json("blocks", "-z", "UTC", *flags)["blocks"]
    return {entry["start"][5:16]: entry["total_cost_usd"] for entry in entries}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        pytest.param([], {"06-01T20:00": 3, "06-02T01:00": 4, "06-10T08:00": 24}, id="all"),
        pytest.param(["-n", "8"], {"06-01T20:00": 7, "06-10T08:00": 24}, id="longer"),
        pytest.param(["--active"], {"06-10T08:00": 24}, id="active"),
        pytest.param(["--recent"], {"06-10T08:00": 24}, id="recent"),
        pytest.param(["-u", "20260601"], {"06-01T20:00": 3}, id="whole though it passes midnight"),
        pytest.param(
            ["-s", "20260602", "-u", "20260602"], {"06-02T01:00": 4}, id="not moved by since"
        ),
        pytest.param(["-a", "-p", "."], {"06-10T08:00": 16}, id="opened by another project"),
    ],
)
def test_a_block_begins_on_the_hour_of_its_first_request(flags, expected):
    assert blocks(*flags) == expected


def test_the_active_block_is_projected_at_its_pace_so_far():
    *over, active = as_json("blocks", "-z", "UTC")["blocks"]

    assert [(block["active"], block["projected_usd"]) for block in over] == [(False, None)] * 2
    assert (active["end"], active["minutes_left"]) == ("2026-06-10T13:00:00+00:00", 150)
    assert (active["per_hour_usd"], active["projected_usd"]) == (12, 54)
    assert "active for 2h 30m more" in printed("blocks", "--active")


def test_it_says_when_no_block_is_active():
    assert printed("blocks", "--active", "-n", "1", "-p", "other") == "No block is active.\n"


def test_the_pace_runs_from_the_first_request_whatever_its_model(machine):
    late = machine.transcript(project=machine.home / "late")
    late.spend(1, at("2026-06-10 10:15"))
    late.spend(2, at("2026-06-10 10:29"), model="claude-opus-5")

    (active,) = as_json("blocks", "--active", "-p", "late")["blocks"]

    assert active["per_hour_usd"] == 4 * active["total_cost_usd"]
