"""Facts and gauges for `decide`, in dollars and seconds."""

import inspect
from types import SimpleNamespace

from brake._core import Prices
from brake.base.money import from_usd
from brake.budget.estimate import NextRequest
from brake.budget.facts import Facts
from brake.budget.gauge import Ceiling, Policy
from support.transcripts import MODEL

NOW = 1_800_000_000_000
PRICES = Prices()


def thread(context=100_000, output=0, idle_s=1, ttl_s=3600, has_missed=False):
    latest = SimpleNamespace(model=MODEL, fast=False, region="", at_ms=NOW - idle_s * 1000)
    vars(latest).update(input=0, output=output, cache_read=context)
    vars(latest).update(model_id=MODEL, cache_write_5m=0, cache_write_1h=0)
    return SimpleNamespace(
        latest=latest, cache_ttl_ms=ttl_s * 1000, hour_cache=ttl_s == 3600, has_missed=has_missed
    )


def facts(kind="request", lookahead="safe", **known):
    """Takes the keywords of both `NextRequest` and `Facts`."""
    sizes = {
        key: known.pop(key) for key in known.keys() & inspect.signature(NextRequest).parameters
    }
    request = NextRequest(**{"models": [MODEL], "thread": thread()} | sizes)
    known = {"checkpoint": "here", "can_wait": True} | known
    return Facts(kind, request, Policy(PRICES, lookahead), NOW, **known)


def session(ceiling, spent, lookahead="safe", holds=(), mode="enforce", **options):
    policy, amounts = Policy(PRICES, lookahead, mode), map(from_usd, (ceiling, spent))
    return Ceiling(
        "session", policy, *amounts, str, title="session ceiling", holds=holds, **options
    )


def held(usd, agent_id="a1", at="before", ends_ms=60_000):
    ends = NOW + ends_ms
    return SimpleNamespace(agent_id=agent_id, checkpoint=at, expires_ms=ends, amount=from_usd(usd))
