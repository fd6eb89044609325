"""The alarm when request after request misses the cache."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from brake._core import Request, Thread
from brake.base.clock import HOUR
from brake.base.money import CENT, dollars, to_usd
from brake.base.text import printable
from brake.budget.estimate import SHORT_CACHE_MS, context_of
from brake.budget.facts import Facts
from brake.context import Call
from brake.notify import notify
from brake.state.session import HAS_SPOKEN, Note

_TOLD_MS: Note[int] = Note("cache_misses")
"""When the user last heard of them."""

_RUNNING = 3
# A smaller context costs little either way, and may be too short to be cached at all.
_LEAST_CONTEXT = 20_000
_LEAST_LOSS = 3 * CENT
# Other agents' requests lie between an agent's own.
_LOOKED_AT = 100


def misses_running(call: Call, thread: Thread | None) -> Sequence[Request]:
    """The agent's last requests if each missed the cache, after the one before them; else none."""
    if not thread or thread.estimates or thread.requests <= _RUNNING:
        return ()
    if not _missed(thread.latest, thread.latest):
        return ()
    latest = call.ledger.requests(call.session_id, call.prices, _LOOKED_AT)
    own = [each for each in latest if each.agent_id == thread.agent_id and not each.aside]
    own = own[-_RUNNING - 1 :]
    return own if len(own) > _RUNNING and all(_missed(*pair) for pair in pairwise(own)) else ()


def sound_alarm(call: Call, facts: Facts) -> None:
    """At once, and again after an hour if it goes on."""
    thread, state = facts.request.thread, call.state
    if not (isinstance(thread, Thread) and (requests := misses_running(call, thread))):
        return
    has_paused = any(
        after.at_ms - before.at_ms >= (thread.cache_ttl_ms or SHORT_CACHE_MS)
        for before, after in pairwise(requests)
    )
    if has_paused and facts.request.opens_turn:
        return  # A person's own breaks, of which the thermostat tells.
    misses = requests[1:]
    each = sum(request.cost for request in misses) // _RUNNING
    loss = sum(_loss(call, *pair) for pair in pairwise(requests)) // _RUNNING
    if loss < _LEAST_LOSS:
        return
    with call.ledger.transaction():
        if facts.now_ms - (state.get(_TOLD_MS) or 0) < HOUR:
            return
        state.set(_TOLD_MS, facts.now_ms)
        state.set(HAS_SPOKEN, True)
    whose = "a subagent's" if call.event.agent_id else "the"
    text = (
        f"brake: {whose} last {_RUNNING} requests all missed the cache. Each cost about "
        f"{dollars(each)}, where a hit would cost {dollars(max(CENT, each - loss))}. "
        f"{_likely_cause(requests, call.event.env, has_paused=has_paused)}"
    )
    call.reply.tell_user(text)
    amounts = dict.fromkeys(("ceiling_usd", "spent_usd", "held_usd"))
    notify(call, "warning", text, {"limit": "cache", **amounts, "next_request_usd": to_usd(each)})


def _missed(before: Request, request: Request) -> bool:
    """After a compaction the context is smaller, and there is nothing to read."""
    context = context_of(before)
    return _LEAST_CONTEXT <= context <= context_of(request) and request.cache_read < context // 2


def _loss(call: Call, before: Request, request: Request) -> int:
    """What a request paid for the context that it could have read."""
    rates = call.prices.rates(
        request.model,
        request.at_ms,
        fast=request.fast,
        region=request.region,
        prompt=context_of(request),
    )
    rate = rates.input
    if request.cache_write_1h or request.cache_write_5m:
        is_hour = request.cache_write_1h > request.cache_write_5m
        rate = rates.cache_write_1h if is_hour else rates.cache_write_5m
    return (context_of(before) - request.cache_read) * (rate - rates.cache_read)


def _likely_cause(requests: Sequence[Request], env: Mapping[str, str], *, has_paused: bool) -> str:
    misses = requests[1:]
    if not any(each.cache_read or each.cache_write_5m or each.cache_write_1h for each in misses):
        if off := [name for name in env if name.startswith("DISABLE_PROMPT_CACHING") and env[name]]:
            return f"Nothing is cached, likely because {printable(off[0])} is set."
        return "Nothing is cached: likely a gateway or the provider drops the cache markers."
    if len({(each.model, each.fast) for each in misses}) > 1:
        return "The likely cause is the changing model or speed: each has a cache of its own."
    if has_paused:
        return "The likely cause is that the waits between requests outlast the cache."
    if any(each.cache_read for each in misses):
        return (
            "Only their start is read from it, so likely a hook, a plugin or a resumed session "
            "changes the conversation each time. Try `/clear`, or update Claude Code."
        )
    gateway = ", or the gateway changes accounts" * bool(env.get("ANTHROPIC_BASE_URL"))
    return f"Likely the system prompt or an MCP server's tools change each time{gateway}."
