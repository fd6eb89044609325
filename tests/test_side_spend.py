"""What Claude Code's own total has beyond the usage lines, and when it is not believed."""

import json
import os
import time

import pytest

from brake._core import Ledger, Prices, total
from brake.base.clock import DAY, HOUR, now_ms
from brake.base.money import from_usd, to_usd
from brake.state.reported import CLEARED, record_total
from brake.state.session import SessionState
from brake.state.spend import OfSession, spent
from support.in_process import as_json, printed
from support.transcripts import MODEL

ARN = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/x1y2z3"


def priced(model, input, output):
    rates = {"input": input, "output": output, "cache_read": 0, "cache_write": input}
    return Prices(None, json.dumps({model: rates}).encode())


def end(transcript, usd, model=MODEL, **tokens):
    """The line that Claude Code writes as it exits."""
    usage = {f"{kind}Tokens": count for kind, count in tokens.items()}
    by_model = {model: usage | {"costUSD": usd}} if tokens else {}
    transcript.append("cost-state", totalCostUSD=usd, modelUsage=by_model)


class Books:
    def __init__(self, machine):
        self.ledger, self.main, self.prices = Ledger(None), machine.transcript(), Prices()
        self.id = self.main.session_id

    def read(self):
        self.ledger.read_session(str(self.main.path), self.id)

    def status(self, usd, model=MODEL):
        self.read()
        record_total(self.ledger, self.prices, self.id, from_usd(usd), now_ms(), model)

    def since(self, ms):
        rows = self.ledger.usage_since(ms, self.prices, [str(self.main.project)])
        return to_usd(sum(row.cost + row.side_cost for row in rows))

    def total(self):
        """The session's, which the hour and the month must agree with."""
        self.read()
        usd = to_usd(spent(self.ledger, self.prices, OfSession(self.id)).total)
        assert self.since(now_ms() - HOUR) == self.since(now_ms() - 30 * DAY) == usd
        return usd


@pytest.fixture
def books(machine):
    return Books(machine)


@pytest.mark.parametrize("tokens", [{}, {"input": 250_000, "output": 100_000}])
def test_the_last_line_counts_beside_the_transcripts_total(books, tokens):
    books.main.spend(1)
    end(books.main, 1.5, **tokens)
    assert books.total() == 1.5
    for figures in (as_json("cost"), as_json("daily")["totals"], as_json("session")["sessions"][0]):
        assert (figures["total_cost_usd"], figures["side_cost_usd"]) == (1, 0.5)
    assert "$0.50 more" in printed("daily")


def test_writes_that_only_the_last_line_has_keep_their_lifetime(books):
    """As those of an attempt that broke off. They cost $4 a million, and the others $2.50."""
    books.main.request(cache_write_1h=100_000)
    written = {"cacheCreationInput": 500_000, "cacheCreationEphemeral1hInput": 300_000}
    end(books.main, 1.7, **written)
    assert books.total() == 1.7
    assert as_json("cost")["side_cost_usd"] == 1.3


def test_a_last_line_without_lifetimes_adds_nothing_to_writes_of_an_hour(books):
    books.main.request(cache_write_1h=100_000)
    end(books.main, 0.4, cacheCreationInput=100_000)
    assert books.total() == 0.4


def test_subagents_that_are_read_after_that_line_do_not_count_twice(books):
    books.main.spend(1)
    end(books.main, 3.5)
    assert books.total() == 3.5
    books.main.subagent("a1").spend(2, at=time.time() - 5)
    assert books.total() == 3.5


@pytest.mark.parametrize("read_between", [True, False])
def test_a_resumed_session_spends_on_top_and_its_past_stays_in_the_past(books, read_between):
    then = time.time() - 3 * 86_400
    books.main.spend(1, at=then)
    end(books.main, 1.5)
    os.utime(books.main.path, (then, then))
    if read_between:
        books.read()
    books.main.spend(2)
    books.read()
    assert (books.since(0), books.since(now_ms() - HOUR)) == (3.5, 2)


def test_a_forks_last_line_is_not_believed(books):
    books.main.spend(1, requestSessionId="parent")
    books.main.spend(2)
    end(books.main, 9)
    books.read()
    assert spent(books.ledger, books.prices, OfSession(books.id)).side == 0
    assert sum(row.side_cost for row in total([str(books.main.path)], books.prices)[0]) == 0


def test_a_status_line_that_is_ahead_is_not_counted_twice(books):
    books.main.spend(1)
    books.status(2.25)
    assert books.total() == 2.25
    books.main.spend(1)
    assert books.total() == 2.25


@pytest.mark.parametrize("how", ["status line", "last line"])
@pytest.mark.parametrize(
    ("model", "rates", "theirs", "ours"),
    [("glm-4.6", (0.6, 2.2), 25, 2.2), (MODEL, (1, 5), 10, 5), (MODEL, (0, 0), 10, 0)],
)
def test_the_users_own_price_stands(books, how, model, rates, theirs, ours):
    books.prices = priced(model, *rates)
    books.main.request(output=1_000_000, model=model)
    if how == "status line":
        books.status(theirs, model)
    else:
        end(books.main, theirs, model, output=1_000_000)
    assert books.total() == ours


def test_side_spend_is_scaled_as_the_users_price_is(books):
    books.prices = priced(MODEL, 1, 5)
    books.main.spend(1)
    books.status(3)
    assert books.total() == 1.5


def test_the_last_lines_tokens_count_and_not_its_price_for_them(books):
    books.main.spend(1)
    end(books.main, 8, output=110_000)
    assert books.total() == 1.1


@pytest.mark.parametrize(("before", "after"), [(3.9, 4.4), (None, 4.4), (0, 0.5), (None, 0.5)])
def test_a_total_carried_over_clear_is_not_the_new_sessions(books, before, after):
    books.ledger.see_session("earlier", "", "", now_ms(), ended=True)
    record_total(books.ledger, books.prices, "earlier", from_usd(3.9), now_ms())
    SessionState(books.ledger, books.id).once(CLEARED)
    if before is not None:
        books.status(before)
    books.main.spend(0.4)
    books.status(after)
    assert spent(books.ledger, books.prices, OfSession(books.id)).total == from_usd(0.5)


def test_a_profile_arn_is_priced_as_the_model_that_answered(books):
    books.main.request(output=100_000, requestedModel=ARN)
    books.status(2, ARN)
    assert books.total() == 1
    end(books.main, 2, ARN, output=100_000)
    assert books.total() == 1


def test_a_request_stamped_in_the_future_counts_when_its_file_was_written(books):
    books.main.spend(1, at=time.time() + 5 * 86_400)
    then = time.time() - 7200
    os.utime(books.main.path, (then, then))
    books.read()
    assert (books.since(0), books.since(now_ms() - HOUR)) == (1, 0)


def test_a_request_stored_while_the_clock_ran_ahead_is_in_no_current_period(books):
    place = {"directory": str(books.main.project), "model": MODEL}
    books.ledger.observe_request(books.id, "", at_ms=now_ms() + 3 * HOUR, output=9, **place)
    assert books.ledger.usage_since(now_ms() - HOUR, books.prices) == []


def test_cost_reads_the_folders_beside_one_named_subagents(machine, books):
    books.main.spend(1)
    machine.transcript(project=machine.home / "other").spend(2)
    (machine.projects / "subagents").mkdir()
    assert as_json("cost", machine.projects)["total_cost_usd"] == 3
