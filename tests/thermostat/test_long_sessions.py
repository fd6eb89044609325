"""The process that answers hooks lives long, so it never holds a long session in memory."""

import tracemalloc

import pytest

from brake._core import Ledger, Prices
from brake.base.clock import MINUTE, now_ms
from brake.config.model import Config
from brake.thermostat.status import status_for
from brake.thermostat.trend import trend_for
from support.sessions import read

TURNS = 3000


@pytest.fixture
def ledger(machine):
    main, ledger = machine.transcript("long"), Ledger(None)
    for turn in range(TURNS):
        main.prompt()
        main.request(input=turn + 1, output=100, tool=read(f"/p/{turn}.md"))
        main.result()
    ledger.read_paths([str(main.path)])
    return ledger


def with_peak(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_status_counts_the_turns_that_no_hook_saw_in_little_memory(ledger):
    status, peak = with_peak(lambda: status_for(ledger, Prices(), Config(), "long", None))
    assert status["turns"] == TURNS
    assert peak < 1 << 20


def test_a_hook_leaves_its_advice_to_the_command(ledger):
    def trend(deadline_ms):
        found = trend_for(ledger, Prices(), Config(), 2, deadline_ms)
        return found["complete"], found["turns"]

    in_hook, peak = with_peak(lambda: trend(now_ms() + MINUTE))
    assert in_hook == (False, 0)
    assert peak < 1 << 20
    assert trend(None) == (True, TURNS)
    assert trend(now_ms() + MINUTE) == (True, TURNS)
