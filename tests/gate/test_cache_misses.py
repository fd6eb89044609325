"""When request after request misses the cache, the user hears at once, with the cost and cause."""

import pytest

from support.transcripts import MODEL


def alarms(machine, claude, request, count=6, env=None, apart=1):
    """By the number of the request that it follows. `request` makes one of a context."""
    machine.configure(session=1000)
    claude.clock.sleep(-count * apart * 1000)  # The ledger takes no time from the future.
    main, said = machine.transcript(), {}
    for number in range(count):
        claude.clock.sleep(apart * 1000)
        fields = request(number, 150_000 + 1500 * number)
        main.request(output=300, at=claude.clock.now_ms() / 1000, **fields)
        if text := claude.hook("PostToolBatch", main, env).get("systemMessage"):
            said[number + 1] = text
    return said


def after_the_start(number, context):
    return {"cache_read": 14_000, "cache_write_1h": context - 14_000}


def test_the_third_miss_running_is_told_once_with_its_cost(machine, claude):
    said = alarms(machine, claude, after_the_start)
    assert list(said) == [4]
    assert "Each cost about $0.56, where a hit would cost $0.04." in said[4]
    assert "changes the conversation each time" in said[4]


@pytest.mark.parametrize(
    ("request_", "options", "cause"),
    [
        (lambda _, size: {"cache_write_1h": size}, {}, "system prompt or an MCP server"),
        (lambda _, size: {"input": size}, {}, "gateway"),
        (lambda _, size: {"input": size}, {"env": {"DISABLE_PROMPT_CACHING": "1"}}, "CACHING is"),
        (lambda _, size: {"cache_write_5m": size}, {"apart": 400}, "outlast the cache"),
        (
            lambda n, size: {"cache_write_1h": size, "model": (MODEL, "claude-opus-5")[n % 2]},
            {},
            "changing model",
        ),
    ],
)
def test_the_likely_cause(machine, claude, request_, options, cause):
    assert cause in alarms(machine, claude, request_, count=4, **options)[4]


@pytest.mark.parametrize(
    "request_",
    [
        pytest.param(lambda _, size: {"cache_read": size}, id="hits"),
        pytest.param(
            lambda n, size: {"cache_write_1h" if n % 3 else "cache_read": size}, id="two running"
        ),
        pytest.param(lambda _, size: {"cache_write_1h": size // 20}, id="a small context"),
    ],
)
def test_no_alarm(machine, claude, request_):
    assert alarms(machine, claude, request_) == {}


def test_a_miss_is_then_expected_and_no_reserve_is_not_advised(machine, claude):
    main = machine.transcript()
    for _ in range(4):
        main.request(cache_write_1h=150_000)
    machine.configure(session=2.9, lookahead="tight")
    reason = claude.hook("PostToolBatch", main)["stopReason"]
    assert "could cost $0.66 as the cache keeps missing" in reason
    machine.configure(session=2.9)
    assert "lookahead" not in claude.hook("PostToolBatch", main)["stopReason"]
