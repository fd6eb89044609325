"""Requests that the ledger hears of from elsewhere than a transcript."""

import random
import sqlite3
import time

import pytest

from brake._core import Ledger, Prices
from support.transcripts import MODEL, Transcript, folder_name

PRICES = Prices()
CENT = 10**10


class Books:
    def __init__(self, folder):
        self.project = folder / "shop"
        self.path = folder / "ledger.db"
        self.ledger = Ledger(str(self.path))
        self.main = Transcript(folder / folder_name(self.project) / "s.jsonl", "s", self.project)

    def observe(self, agent="", **fields):
        fields = {"at_ms": int(time.time() * 1000), "model": MODEL, **fields}
        self.ledger.observe_request("s", agent, directory=str(self.project), **fields)

    def read(self):
        self.ledger.read_session(str(self.main.path), "s")

    def thread(self, agent=""):
        return self.ledger.thread("s", agent, PRICES)

    def cents(self):
        """Every kind of total must agree."""
        totals = {
            sum(row.cost for row in rows)
            for rows in (
                self.ledger.session_usage("s", PRICES),
                self.ledger.usage_since(0, PRICES, [str(self.project)]),
                self.ledger.usage_by_period(PRICES),
                self.ledger.usage_by_session(PRICES),
            )
        }
        assert len(totals) == 1
        return totals.pop() / CENT


@pytest.fixture
def books(tmp_path):
    return Books(tmp_path)


def test_with_no_transcript_it_counts_and_ends_the_hold(books):
    now = int(time.time() * 1000)
    hold = {"checkpoint": "c", "amount": 1, "share": 1, "expires_ms": now + 60_000, "pid": 0}
    books.ledger.take_hold("s", "a1", until_requests=1, taken_ms=0, **hold)
    books.observe("a1", output=1000, aside=True)
    assert books.ledger.holds(now)
    books.observe("a1", output=2000)
    thread = books.thread("a1")
    assert (books.cents(), books.ledger.holds(now)) == (3, [])
    assert (thread.requests, thread.latest.output, thread.settled) == (1, 2000, True)


@pytest.mark.parametrize("seed", range(20))
def test_equal_requests_count_once_each_in_any_order(books, seed):
    dice = random.Random(seed)
    files = {"": books.main, "a1": books.main.subagent("a1", "agent-scout-a1.jsonl")}
    steps = [(how, agent) for how in ("observe", "write") for agent in files] * 3
    dice.shuffle(steps)
    for how, agent in steps:
        if how == "observe":
            books.observe(agent, input=5000, output=1000)
        else:
            files[agent].request(input=5000, output=1000)
        if dice.random() < 0.6:
            books.read()
    books.read()
    assert books.cents() == 12
    assert (books.thread().requests, books.thread("scout-a1").requests) == (3, 3)


def test_the_record_wins_and_leaves_no_false_cache_miss(books):
    books.observe(cache_write=100_000, output=100)
    assert books.thread().latest.cache_write_1h == 100_000
    books.main.request(cache_write_5m=100_000, output=100)
    books.read()
    thread = books.thread()
    assert (books.cents(), thread.has_missed, thread.hour_cache) == (25.1, False, False)


def test_a_measured_output_beats_a_placeholder(books):
    usage = {"input_tokens": 5000, "output_tokens": 1}
    books.main.append("assistant", message={"id": "m", "model": MODEL, "usage": usage})
    books.read()
    books.observe(input=5000, output=3000)
    assert (books.cents(), books.thread().settled) == (4, True)


def test_a_request_id_decides_whatever_the_counts_and_however_often_it_comes(books):
    request_id = books.main.request(input=5000, output=1000)["requestId"]
    for _ in range(2):
        books.observe(output=3000, request_id=request_id)
    assert books.cents() == 3
    books.read()
    books.observe(output=3000, request_id=request_id)
    assert books.cents() == 2


def test_an_earlier_request_with_the_same_counts_is_another(books):
    books.main.request(output=1000, at=time.time() - 60)
    books.read()
    books.observe(output=1000, sent_ms=int(time.time() * 1000) - 1000)
    assert books.cents() == 2


@pytest.mark.parametrize("known_by", ["time", "tool call"])
def test_an_estimate_gives_way_to_its_own_response_only(books, known_by):
    at = time.time() - 100
    books.main.request(output=1000, at=at if known_by == "time" else None)
    span = {"sent_ms": int(at * 1000) - 500, "at_ms": int(at * 1000) + 500}
    tool_use_id = books.main.tool_use_id if known_by == "tool call" else "other"
    books.observe(output=7000, estimated=True, tool_use_id=tool_use_id, **span)
    books.observe(output=5000, estimated=True, **{key: ms + 2000 for key, ms in span.items()})
    assert (books.cents(), books.thread().estimates) == (12, 2)
    books.main.request(output=2000)
    books.read()
    (row,) = books.ledger.session_usage("s", PRICES)
    assert (books.cents(), row.unseen_cost) == (8, 5 * CENT)


def test_a_record_that_an_older_brake_took_in_replaces_it_too(books):
    books.observe(output=1000)
    with sqlite3.connect(books.path) as db:
        db.execute("CREATE TEMP TABLE kept AS SELECT * FROM provisional")
        db.execute("DELETE FROM provisional")
        db.commit()
        books.main.request(output=1000)
        books.read()
        db.execute("INSERT INTO provisional SELECT * FROM kept")
    db.close()
    books.main.request(input=5000)
    books.read()
    assert books.cents() == 2
