import sqlite3
from contextlib import closing

import pytest

from support.places import REPOSITORY


@pytest.mark.parametrize("table", ["requests", "copies", "session_totals", "threads", "attempts"])
def test_a_sessions_rows_are_found_without_reading_all_history(table):
    query = f"SELECT * FROM {table} WHERE session = (SELECT id FROM sessions WHERE name = 's')"
    with closing(sqlite3.connect(":memory:")) as database:
        for migration in sorted((REPOSITORY / "rust" / "src" / "ledger").glob("migrations/*.sql")):
            database.executescript(migration.read_text(encoding="utf-8"))
        steps = [step for *_, step in database.execute(f"EXPLAIN QUERY PLAN {query}")]

    assert steps[0].startswith("SEARCH")
