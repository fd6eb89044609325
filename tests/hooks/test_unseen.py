"""Responses whose cost no transcript shows."""

import os
import threading
import time
from pathlib import Path

import pytest

from brake._core import Ledger
from brake.base import paths
from brake.config.load import load_config
from brake.hooks import unseen
from brake.state.session import BLIND
from brake.state.spend import OfSession, spent
from support.claude_code import call_for
from support.replies import only_receipt, stops
from support.transcripts import MODEL

# 30,000 tokens read from the cache, 3,000 written to it for an hour, and 2,000 of output.
FIRST_ESTIMATE = 0.038


class Session:
    """Runs the step in this process."""

    def __init__(self, machine):
        self.machine, self.main, self.ledger = machine, machine.transcript(), Ledger(None)
        self.main.prompt()

    def meet(self, name="PostToolBatch", agent=None, **fields):
        """Returns whether brake said that it is blind."""
        time.sleep(0.002)
        config = load_config(str(self.machine.project), os.environ)
        self.call = call_for(
            (agent or self.main).event(name, **fields), self.ledger, config, within_ms=2**40
        )
        event = self.call.event
        self.ledger.see_session(event.session_id, event.transcript_path, config.root, 1)
        self.ledger.read_session(event.transcript_path, event.session_id)
        unseen.account_for(self.call, event)
        return bool(self.call.reply.failures)

    def lose_response(self, agent=None):
        (agent or self.main).tool_use_id = f"toolu_{time.time_ns()}"
        return self.meet(agent=agent)

    def estimates(self, agent_id=""):
        thread = self.ledger.thread(self.main.session_id, agent_id, self.call.prices)
        return thread.estimates if thread else 0

    @property
    def spend(self):
        return spent(self.ledger, self.call.prices, OfSession(self.main.session_id))


@pytest.fixture
def session(machine, monkeypatch):
    monkeypatch.setattr(unseen, "_LATEST_WRITE_MS", 0)
    machine.configure(session=5)
    return Session(machine)


def test_a_transcript_that_stands_still_is_estimated_until_it_moves(session):
    session.main.request(output=1000)
    assert not session.meet()
    assert [session.lose_response() for _ in range(3)] == [False, True, True]
    assert (session.meet(), session.estimates()) == (True, 3)
    assert session.call.state.get(BLIND)
    session.main.request(output=1000)
    assert not session.meet()
    assert not session.call.state.get(BLIND)
    assert session.spend.total - session.spend.estimated == 2 * 10**10
    assert session.estimates() == 3
    assert list(Path(paths.state("misses")).iterdir()) == []


def test_true_figures_replace_the_estimates(session):
    for _ in range(3):
        session.main.request(output=1000)
        written = session.main.path.read_bytes()
        session.main.path.write_bytes(b"")
        session.meet()
        assert session.spend.counted == session.spend.estimated
        session.main.path.write_bytes(written)
    assert session.estimates() == 3
    session.meet("UserPromptSubmit")
    assert (session.spend.total, session.spend.estimated) == (3 * 10**10, 0)


def test_writes_that_are_always_one_response_late_get_no_estimate(session):
    for _ in range(5):
        assert not session.lose_response()
        session.main.request(output=1000)
    assert session.estimates() == 0


def test_a_write_that_is_two_responses_late_is_waited_for(session, monkeypatch):
    monkeypatch.setattr(unseen, "_LATEST_WRITE_MS", 60_000)
    session.lose_response()
    writer = threading.Timer(0.2, session.main.request, kwargs={"output": 1000})
    writer.start()
    assert not session.lose_response()
    writer.join()
    assert session.estimates() == 0


def test_requests_that_are_reported_otherwise_get_no_estimate(session):
    session.main.path.unlink()
    for _ in range(3):
        session.ledger.observe_request(
            session.main.session_id,
            "",
            directory="/",
            at_ms=time.time_ns() // 10**6,
            model=MODEL,
            output=9,
        )
        assert not session.lose_response()


def test_zero_tokens_are_estimated_for_every_agent_and_for_answers(session):
    for _ in range(2):
        session.main.request()
        session.meet()
    agent = session.main.subagent("a1")
    agent.request(tool=None)
    assert session.meet("SubagentStop", agent, last_assistant_message="Done.")
    assert (session.estimates(), session.estimates("a1")) == (2, 1)


def test_a_subagent_that_is_counted_under_another_name_is_not_estimated(session):
    agent = session.main.subagent("a1", "agent-other.jsonl")
    for _ in range(3):
        agent.request(output=10)
        assert not session.meet(agent=agent)


def test_a_model_priced_at_0_stays_free(session, machine):
    rates = dict.fromkeys(("input", "output", "cache_read", "cache_write"), 0)
    Path(paths.user_config()).parent.mkdir(parents=True)
    Path(paths.user_config()).write_text(str({"prices": {MODEL: rates}}).replace("'", '"'))
    assert not any(session.lose_response() for _ in range(3))


def test_estimates_outlive_a_ledger_that_cannot_be_written(session):
    for _ in range(4):
        session.ledger = Ledger(None)
        session.lose_response()
    assert session.estimates() == 4


def test_estimates_stop_the_agent_with_one_warning_and_are_marked_in_the_receipt(machine):
    machine.configure(session=0.07, lookahead="off", transcript_wait_ms=0)
    main = machine.transcript()
    first = machine.hook("PostToolBatch", main)
    assert "estimated" in first["systemMessage"]
    assert not stops(first)
    main.tool_use_id = "toolu_next"
    second = machine.hook("PostToolBatch", main)
    assert stops(second)
    assert "cannot be counted" not in second.get("systemMessage", "")
    receipt = only_receipt(machine)
    assert receipt["estimated_cost_usd"] == receipt["total_cost_usd"]
    assert receipt["total_cost_usd"] == pytest.approx(2 * FIRST_ESTIMATE, abs=0.001)
