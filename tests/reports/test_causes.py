"""`cost` by cause, session and project, and on the whole machine."""

import time

import pytest

from brake.base.errors import BrakeError
from brake.state.ledger import open_ledger
from support.cases import EVERY_CASE, lay_out
from support.in_process import as_json, at, printed

NOON = at("2026-03-02 12:00")
PAUSE, MISS = "written again after a pause", "other cache misses"


def costs(*arguments):
    groups = as_json("cost", *arguments)["groups"]
    return {g["name"]: round(g["total_cost_usd"], 6) for g in groups if g["total_cost_usd"]}


def test_every_token_has_its_cause(machine):
    main = machine.transcript()
    main.request(output=1000, cache_write_5m=100_000, at=NOON)
    main.request(input=500, cache_read=100_000, cache_write_5m=20_000, at=NOON + 60)
    main.request(cache_read=20_000, cache_write_5m=104_000, at=NOON + 600)
    main.subagent("a1").request(cache_write_5m=40_000, at=NOON + 610)
    main.request(cache_write_5m=124_000, at=NOON + 620)

    assert costs("--by", "cause") == {
        "first requests": 0.35,
        MISS: 0.31,
        PAUSE: 0.25,
        "new input": 0.061,
        "cache reads": 0.024,
        "output": 0.01,
    }
    assert max(map(len, printed("cost", "--by", "cause").splitlines())) <= 80


@pytest.mark.parametrize(
    ("lifetime", "minutes", "then", "cause"),
    [
        ("5m", 6, {}, PAUSE),
        ("5m", 4, {}, MISS),
        ("1h", 30, {}, MISS),
        ("1h", 61, {}, PAUSE),
        pytest.param("5m", 6, {"model": "claude-opus-5"}, MISS, id="another model"),
        pytest.param("5m", 6, {"cache_write_5m": 30_000}, MISS, id="compacted"),
    ],
)
def test_a_pause_is_the_cause_only_where_it_outlasted_a_useful_cache(
    machine, lifetime, minutes, then, cause
):
    main, written = machine.transcript(), {f"cache_write_{lifetime}": 100_000}
    main.request(**written, at=NOON)
    main.request(**written | then, at=NOON + 60 * minutes)
    assert set(costs("--by", "cause")) == {"first requests", cause}


def test_the_request_before_the_first_day_still_counts_as_the_one_before(machine):
    main = machine.transcript()
    for day in (0, 1, 2):
        main.request(cache_write_5m=100_000, at=NOON + day * 86_400)
    assert costs("--by", "cause", "-s", "20260303", "-u", "20260303") == {PAUSE: 0.25}


@pytest.mark.parametrize("case", EVERY_CASE)
def test_groups_add_up_to_the_total(machine, case):
    lay_out(case, machine.projects)
    whole = as_json("cost", machine.projects)
    whole["unfinished_requests"] = as_json("cost", "--all")["unfinished_requests"]

    for kind in ("cause", "session", "project"):
        split = as_json("cost", "--all", "--by", kind)
        assert split["tokens"] == whole["tokens"]
        for field in ("total_cost_usd", "requests", "web_searches", "unfinished_requests"):
            assert sum(group[field] for group in split["groups"]) == pytest.approx(whole[field])
    for session in as_json("cost", "--all", "--by", "session")["groups"]:
        own, causes = (as_json("cost", session["name"], *by) for by in ((), ("--by", "cause")))
        assert causes["covered_cost_usd"] == own["total_cost_usd"]


@pytest.fixture
def two_projects(machine):
    titled = machine.transcript("7c1e90ab-0000")
    titled.append("custom-title", customTitle="Fix the cart")
    titled.spend(3)
    titled.subagent("a1").spend(1)
    (inner := machine.project / "src").mkdir()
    machine.transcript("inner", inner).spend(2)
    machine.transcript("far", machine.home / "other").spend(8)


@pytest.mark.usefixtures("two_projects")
def test_all_is_the_whole_machine(machine):
    assert costs("--by", "session") == {"7c1e90ab-0000": 4, "inner": 2}
    assert costs("--by", "cause") == {"output": 6}
    assert costs("--all", "--by", "cause") == {"output": 14}
    assert costs("--all", "--by", "project") == {
        str(machine.home / "other"): 8,
        str(machine.project): 6,
    }
    assert "7c1e90ab project: Fix the cart" in printed("cost", "--by", "session")
    assert "7c1e90ab Fix the cart" in printed("replay", "--session", 1)
    with pytest.raises(BrakeError, match="whole machine"):
        printed("cost", "--all", ".")


@pytest.mark.usefixtures("two_projects")
@pytest.mark.parametrize("kind", ["session", "project", "cause", "model", "agent", "tool"])
def test_on_a_plan_the_groups_have_points_that_add_up(kind):
    assert "plan_5h_points" not in as_json("cost", "--by", kind)["groups"][0]
    now = int(time.time() * 1000)
    rise = {
        "at_ms": now,
        "window": "plan_5h",
        "points": 10,
        "laid": 7,
        "rounding": [0, 0],
        "is_first": False,
    }
    rise["costs"] = {"7c1e90ab-0000": {"": 3, "a1": 1}, "inner": {"": 2}, "far": {"": 8}}
    open_ledger().set_note("", f"rise:{now}", rise)

    here, everywhere = as_json("cost", "--by", kind), as_json("cost", "--all", "--by", kind)

    assert sum(group["plan_5h_points"] for group in here["groups"]) == here["plan_5h_points"] == 3
    assert sum(group["plan_5h_points"] for group in everywhere["groups"]) == 7
    assert everywhere["elsewhere"] == {"plan_5h_points": 3, "plan_7d_points": 0}
    assert "(elsewhere)" in printed("cost", "--all", "--by", kind)
