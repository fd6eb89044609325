import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from brake._core import Ledger, Prices
from brake.base import paths
from brake.state import controls
from brake.state.points import split

V1, V2, V3 = (Path(__file__).parent / version for version in ("v1", "v2", "v3"))


def place(fixture, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(V1 / fixture, target)


def test_a_version_1_ledger_receipt_raise_and_pause_open_whole(machine):
    machine.configure(session=2, fanout=5)
    place("raise.json", paths.state("raises", "session-one", "first.json"))
    place("paused.json", paths.state("paused.json"))
    place("receipt.json", machine.project / ".brake/receipts/20260921T141320Z-session-one.json")
    with closing(sqlite3.connect(paths.state("ledger.db"))) as database:
        database.executescript((V1 / "ledger.sql").read_text(encoding="utf-8"))

    shown = machine.json("show", "--session-id", "session-one")
    assert shown["budgets"]["session"] == {"ceiling_usd": 3.5, "spent_usd": 2.5, "raised_usd": 1.5}
    assert shown["budgets"]["fanout"]["spent_usd"] == 1.25
    assert shown["paused"]
    assert (
        "Refused: $2.50 of the $2.00" in machine.run("show", "--session-id", "session-one").stdout
    )

    machine.hook("SessionEnd", machine.transcript("session-one"))
    rebuilt = machine.json("show")["receipt"]
    for field in ("tokens", "cost_by_model_usd", "by_tool", "refusal", "first_request_at"):
        assert rebuilt[field] == shown["receipt"][field]


def test_a_version_2_ledger_opens_whole(machine):
    Path(paths.state()).mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(paths.state("ledger.db"))) as database:
        database.executescript((V2 / "ledger.sql").read_text(encoding="utf-8"))

    # $2 from the transcript, $0.50 that only the mod saw and $0.25 of side requests.
    shown = machine.json("show", "--session-id", "session-two")
    assert shown["spent_usd"] == 2.75
    assert shown["session_name"].endswith("Fix the login")
    with closing(Ledger(paths.state("ledger.db"))) as ledger:
        usage = ledger.branch_usage("fix-login", Prices(), ["/home/dev/project"])
    assert sum(row.cost for row in usage) == 2.5 * 10**12


def test_a_version_3_ledger_opens_with_its_plan_points(machine):
    Path(paths.state()).mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(paths.state("ledger.db"))) as database:
        database.executescript((V3 / "ledger.sql").read_text(encoding="utf-8"))

    assert machine.json("show", "--session-id", "session-three")["spent_usd"] == 6
    with closing(Ledger(paths.state("ledger.db"))) as ledger:
        points = split(ledger)
    assert (round(points.here.plan_5h), round(points.elsewhere.plan_5h)) == (6, 20)


def test_version_1_raises_of_a_period_and_a_plan_window_are_read(machine):
    scope = controls.period_scope(None)
    for sample in ("raise-period.json", "raise-plan.json"):
        place(sample, paths.state("raises", "periods", sample))
    assert controls.raises(scope) == {"month": 5 * 10**12, "plan_7d": 500}


def test_a_version_1_list_of_claude_folders_is_read(machine):
    place("claude-folders.json", paths.state("claude-folders.json"))
    machine.projects = machine.project / "accounts" / "client" / "projects"
    machine.transcript().spend(1)
    assert machine.json("daily")["totals"]["total_cost_usd"] == 1
