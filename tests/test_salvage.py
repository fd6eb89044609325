"""A damaged ledger gives up every row that can still be read."""

import os
import random
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from brake._core import Ledger, Prices
from brake.base.clock import now_ms
from brake.state.ledger import (
    back_up,
    backup_path,
    ledger_in_memory,
    ledger_path,
    open_ledger,
    rebuild_ledger,
)
from support.cases import CASES, lay_out
from support.places import REPOSITORY
from support.replies import stops

PAGE = 2048
DAY = 86_400
PRICES = Prices()
WITH_COPIES = [
    *(CASES / "accounting" / name for name in ("forked-session", "resumed-history", "iterations")),
    *(CASES / "claude-code" / name for name in ("forked", "interrupted")),
]


def trees():
    with closing(sqlite3.connect(":memory:")) as database:
        for migration in sorted((REPOSITORY / "rust" / "src" / "ledger").glob("migrations/*.sql")):
            database.executescript(migration.read_text(encoding="utf-8"))
        return [n for [n] in database.execute("SELECT name FROM sqlite_schema WHERE rootpage")]


def sql(statement):
    with closing(sqlite3.connect(ledger_path())) as database:
        return database.execute(statement).fetchall()


def root_of(name):
    return sql(f"SELECT rootpage FROM sqlite_schema WHERE name = '{name}'")[0][0]


def last_child_of(name):
    start = (root_of(name) - 1) * PAGE
    with open(ledger_path(), "rb") as file:
        file.seek(start)
        header = file.read(12)
    assert header[0] in (2, 5), "the table has several pages"
    return int.from_bytes(header[8:])


def spoil(*pages):
    with open(ledger_path(), "r+b") as file:
        for page in pages:
            file.seek((page - 1) * PAGE)
            file.write(b"\xa5" * PAGE)


def dollars(rows):
    return round(sum(row.cost + row.side_cost for row in rows) / 10**12, 6)


def total():
    """By every way of adding up, which must agree, in a ledger that is sound."""
    ledger = open_ledger()
    by_request = dollars(ledger.usage_by_session(PRICES))
    assert by_request == dollars(ledger.usage_since(0, PRICES))
    assert by_request == dollars(ledger.usage_by_period(PRICES))
    assert ledger.problems() == []
    ledger.close()
    return by_request


def lay_down(machine, requests, *, with_backup):
    """$450: 100 and 200 with no transcript, before and after the backup, and 50 and 100 with."""
    ledger = open_ledger()
    kept = machine.transcript("kept")
    for name, usd, days_ago in (("old", 100, 3), ("new", 200, 1)):
        gone, at = machine.transcript(name), time.time() - days_ago * DAY
        for session, amount in ((gone, usd), (kept, usd / 2)):
            for index in range(requests):
                output = int(amount * 100_000 / requests)
                session.request(output=output, at=at + index, gitBranch="main")
            ledger.read_paths([str(session.path)])
            ledger.see_session(session.session_id, str(session.path), str(machine.project), 1)
        gone.path.unlink()
        if with_backup and name == "old":
            back_up(ledger, now_ms())
    ledger.close()
    return kept


@pytest.mark.parametrize(
    ("requests", "with_backup"),
    [(2, False), (2, True), (100, False)],
    ids=["one page", "an older backup", "many pages"],
)
@pytest.mark.parametrize("tree", ["the schema", *trees()])
def test_one_bad_page_costs_no_dollar_and_counts_none_twice(machine, tree, requests, with_backup):
    kept = lay_down(machine, requests, with_backup=with_backup)
    spoil(1 if tree == "the schema" else root_of(tree))

    assert "The ledger was damaged" in rebuild_ledger()

    assert total() == 450
    ledger, roots = open_ledger(), [str(machine.project)]
    assert dollars(ledger.usage_since(0, PRICES, roots)) == 450
    assert dollars(ledger.branch_usage("main", PRICES, roots)) == 450
    for name, usd in (("old", 100), ("new", 200), ("kept", 150)):
        assert dollars(ledger.session_usage(name, PRICES)) == usd
    assert ledger.thread("kept", "", PRICES).requests == 2 * requests
    kept.spend(1)
    ledger.read_paths([str(kept.path)])
    assert back_up(ledger, now_ms() + 10_000)
    ledger.close()
    os.unlink(ledger_path())
    assert total() == 451


@pytest.mark.parametrize("with_backup", [False, True], ids=["no backup", "an older backup"])
@pytest.mark.parametrize("tables", ["requests", "keys", "requests keys"])
def test_a_bad_page_inside_a_table_costs_no_dollar(machine, tables, with_backup):
    lay_down(machine, 100, with_backup=with_backup)
    spoil(*map(last_child_of, tables.split()), last_child_of("requests") - 12)
    rebuild_ledger()
    assert total() == 450


@pytest.mark.parametrize("are_deleted", [False, True], ids=["transcripts", "no transcripts"])
@pytest.mark.parametrize("table", ["requests", "keys", "sessions", "side_spend"])
@pytest.mark.parametrize("case", WITH_COPIES, ids=lambda case: case.name)
def test_copied_requests_and_side_spend_still_count_once(machine, case, table, are_deleted):
    lay_out(case, machine.projects)
    ledger = open_ledger()
    ledger.read_paths([str(machine.projects)])
    ledger.close()
    before = total()
    if are_deleted:
        shutil.rmtree(machine.projects)
    spoil(root_of(table))
    rebuild_ledger()
    assert total() == before


def test_rows_that_only_the_log_has_are_kept(machine):
    lay_down(machine, 2, with_backup=False)
    page = root_of("folders")
    ledger = open_ledger()
    ledger.set_note("kept", "long", "x" * 10_000)
    ledger.observe_request("s", "", directory="/p", at_ms=1, model="claude-sonnet-5", output=10**5)
    del ledger
    assert os.path.getsize(ledger_path() + "-wal")
    spoil(page)
    rebuild_ledger()
    assert open_ledger().note("kept", "long") == "x" * 10_000
    assert total() == 451


@pytest.mark.parametrize("table", ["requests", "provisional", "keys"])
@pytest.mark.parametrize("is_read", [False, True], ids=["unread", "read since the backup"])
def test_a_request_that_the_mod_reported_counts_once(machine, table, is_read):
    main, ledger = machine.transcript("s"), open_ledger()
    seen = {"directory": str(machine.project), "model": "claude-sonnet-5", "output": 10**5}
    ledger.observe_request("s", "", at_ms=now_ms(), **seen)
    ledger.see_session("s", str(main.path), str(machine.project), 1)
    back_up(ledger, now_ms())
    main.request(output=10**5)
    if is_read:
        ledger.read_paths([str(main.path)])
    ledger.close()
    spoil(root_of(table))
    rebuild_ledger()
    assert total() == 1


@pytest.mark.parametrize("seed", range(20))
def test_any_damage_leaves_at_least_the_backups_spend_and_at_most_all(machine, seed):
    lay_down(machine, 40, with_backup=True)
    dice, size = random.Random(seed), os.path.getsize(ledger_path())
    if seed % 2:
        os.truncate(ledger_path(), dice.randrange(1, size))
    else:
        spoil(*dice.sample(range(1, size // PAGE + 1), 12))
    rebuild_ledger()
    assert 250 <= total() <= 450


def test_bytes_that_are_changed_at_random_never_end_the_salvage(machine, tmp_path):
    lay_down(machine, 40, with_backup=False)
    with open(ledger_path(), "rb") as file:
        sound = file.read()
    for seed in range(40):
        dice, data = random.Random(seed), bytearray(sound)
        for _ in range(300):
            data[dice.randrange(len(data))] = dice.randrange(256)
        (tmp_path / "damaged").write_bytes(data)
        ledger = Ledger(None)
        ledger.salvage(str(tmp_path / "damaged"), backup_path())
        assert ledger.problems() == []
        assert ledger.usage_since(0, PRICES)


def test_a_month_is_still_stopped_after_a_bad_page_before_the_first_backup(machine):
    machine.configure(month=400)
    gone = machine.transcript()
    gone.spend(450)
    machine.hook("Stop", gone)
    gone.path.unlink()
    open_ledger().close()
    spoil(root_of("holds"))
    assert dollars(ledger_in_memory().usage_since(0, PRICES)) == 450

    reply = machine.hook("UserPromptSubmit", machine.transcript())

    assert stops(reply)
    assert "$450.00 of the $400.00" in reply["stopReason"]
    assert "No request is lost" in reply["systemMessage"]
