import statistics
from types import SimpleNamespace

import pytest

from bench import traces
from brake._core import Ledger
from brake.base.money import DOLLAR
from brake.budget.gauge import Policy
from brake.budget.headroom import Headroom
from brake.budget.past_thread import thread_after
from brake.budget.replay import Period, Replay
from support import synthetic_traces
from support.places import SHARED, needs_shared


def recorded():
    return traces.load(SHARED / "design" / "request-traces.json")


def in_ledger(machine, rows):
    ledger, main = Ledger(None), machine.transcript()
    for row in rows:
        agent = main.subagent(row.agent_id) if row.agent else main
        counts = [getattr(row, kind) for kind in traces.KINDS]
        agent.request(*counts, model=row.model, at=1.7e9 + row.end_s)
    ledger.read_session(str(main.path), main.session_id)
    return ledger, main.session_id


@needs_shared
@pytest.mark.parametrize(("least_usd", "most_unused"), [(0, 0.34), (1, 0.22), (5, 0.16)])
def test_safe_never_crosses_on_recorded_sessions(least_usd, most_unused):
    _, crossed, unused = traces.figures(recorded(), "safe", least_usd)
    assert crossed == 0
    assert unused <= most_unused


def test_safe_never_crosses_on_synthetic_sessions_where_tight_does():
    sessions = synthetic_traces.sessions()
    count, crossed, unused = traces.figures(sessions, "safe", 1)
    assert (count > 1000, crossed, unused < 0.3) == (True, 0, True)
    assert traces.figures(sessions, "tight", 1)[1] > 0


SOURCES = [synthetic_traces.sessions, pytest.param(recorded, marks=needs_shared)]


@pytest.mark.parametrize("source", SOURCES)
def test_nearly_every_session_is_asked_to_wrap_up_before_its_stop(source):
    assert traces.landings(source(), 1)[0] >= (0.98 if source is recorded else 0.9)


@pytest.mark.parametrize("source", SOURCES)
def test_safe_never_crosses_when_sessions_are_replayed_from_transcripts(machine, source):
    unused = []
    for rows in source():
        ledger, session_id = in_ledger(machine, rows)
        requests = ledger.requests(session_id, traces.PRICES)
        for percent in range(10, 91, 4):
            ceiling = sum(row.cost for row in rows) * percent // 100
            [played] = Replay([requests], Policy(traces.PRICES)).play({"session": ceiling}, ())
            spent = played.spent
            assert spent <= ceiling
            if ceiling >= DOLLAR:
                unused.append(1 - spent / ceiling)
    assert statistics.median(unused) <= (0.22 if source is recorded else 0.3)


def test_a_replay_knows_of_a_thread_what_the_ledger_does(machine):
    for rows in synthetic_traces.sessions(8):
        ledger, session_id = in_ledger(machine, rows)
        threads = {}
        for request in ledger.requests(session_id, traces.PRICES):
            threads[request.agent_id] = thread_after(threads.get(request.agent_id), request)
        for agent_id, replayed in threads.items():
            kept = ledger.thread(session_id, agent_id, traces.PRICES)
            for field in ("requests", "cache_ttl_ms", "hour_cache", "has_missed"):
                assert getattr(replayed, field) == getattr(kept, field)


@pytest.mark.parametrize("lookahead", ["safe", "tight", "off"])
@pytest.mark.parametrize("source", SOURCES)
def test_passing_over_requests_far_from_a_ceiling_changes_nothing(monkeypatch, source, lookahead):
    ordered = sorted(source(), key=lambda rows: -len({row.agent for row in rows}))
    sessions = [
        sorted((SimpleNamespace(**vars(row), aside=False) for row in rows), key=lambda r: r.at_ms)
        for rows in ordered[:6] + ordered[-12:]
    ]
    total = sum(row.cost for rows in sessions for row in rows)

    def played():
        replay, found = Replay(sessions, Policy(traces.PRICES, lookahead)), []
        for usd, share in ((3, 1), (8, 4), (30, 3)):
            ceilings = {"session": usd * DOLLAR, "fanout": usd * DOLLAR // 2}
            ceilings["per_subagent"] = usd * DOLLAR // 6
            hour = Period("hour", total // share, lambda at_ms: at_ms - 3_600_000)
            found += [
                (one.spent, one.stopped_at_ms, one.stopped_subagents, one.wrap_ups)
                for one in replay.play(ceilings, [hour])
            ]
        return found

    quickly = played()
    monkeypatch.setattr(Headroom, "under", lambda *_: -1)

    assert quickly == played()
    assert {bool(stopped_at) for _, stopped_at, _, _ in quickly} == {True, False}
