"""Replay recorded sessions past many ceilings: how often is one crossed, and how much is unused?

Each session runs against 81 ceilings, 10% to 90% of its cost. The first refusal or wait ends a
run, and requests in flight are billed.

Usage: python tests/bench/traces.py TRACES.json
"""

import json
import statistics
import sys
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))

from brake._core import Prices
from brake.base.money import DOLLAR
from brake.budget.decide import decide
from brake.budget.estimate import BYTES_PER_TOKEN, NextRequest
from brake.budget.facts import Facts
from brake.budget.gauge import Ceiling, Policy
from brake.budget.outcome import Go
from brake.budget.past_thread import thread_after
from brake.claude.models import output_limit

KINDS = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h")
PRICES = Prices()
IMAGE_TOKENS = 1_600
"""The most that an image had on the recorded models."""
PROTECTIONS = {
    "capped": lambda limit: {"output_limit": limit, "has_mod": True},
    "gated": lambda limit: {"fixed_output": limit, "has_mod": True},
    "hooks": lambda limit: {"fixed_output": limit},
}


def load(path):
    traces = json.loads(Path(path).read_text(encoding="utf-8"))
    return [
        [row(**dict(zip(traces["columns"], values, strict=True))) for values in session["requests"]]
        for session in traces["sessions"]
    ]


def row(**columns):
    """Shaped like the ledger's requests."""
    made = SimpleNamespace(**columns, fast=False, region="")
    rates = PRICES.rates(made.model, 0)
    made.model, made.agent_id = rates.model, f"a{made.agent}" if made.agent else ""
    made.model_id = made.model
    made.at_ms = round(made.end_s * 1000)
    made.cost = sum(getattr(made, kind) * getattr(rates, kind) for kind in KINDS)
    return made


def checkpoints(rows, lookahead, protection, *, overlapping):
    """Before each request: the facts that a hook has, which leave out attachments, then what is
    billed, what of that is in the transcripts, and the holds."""
    policy, threads, billed, in_flight = Policy(PRICES, lookahead), {}, 0, []
    for one in rows:
        request = NextRequest(
            [one.model],
            threads.get(one.agent),
            main=not one.agent,
            new_tokens=int(one.new_bytes / BYTES_PER_TOKEN) + one.new_images * IMAGE_TOKENS,
            loaded_tools=bool(one.tools_loaded),
            opens_turn=bool(one.after_prompt),
        )
        at_ms, output = round(one.start_s * 1000), PROTECTIONS[protection](output_limit(one.model))
        facts = Facts("request", request, policy, at_ms, has_worked=billed > 0, **output)
        in_flight = [(r, h) for r, h in in_flight if r.end_s > one.start_s and r.agent != one.agent]
        yield facts, billed, billed - sum(r.cost for r, _ in in_flight), [h for _, h in in_flight]
        billed += one.cost
        threads[one.agent] = thread_after(threads.get(one.agent), one)
        if overlapping:
            in_flight.append((one, decide(facts, ()).hold))


def runs(
    rows, lookahead, least_usd, ends=lambda _: False, *, protection="capped", overlapping=True
):
    """Each ceiling, with what was billed and the outcome when its run ended."""
    total = sum(one.cost for one in rows)
    ceilings = [total * percent // 100 for percent in range(10, 91)]
    ceilings = [ceiling for ceiling in ceilings if ceiling >= least_usd * DOLLAR]
    points = checkpoints(rows, lookahead, protection, overlapping=overlapping)
    for facts, billed, spent, holds in points:
        # What the lowest ceiling admits, so does every higher one.
        while ceilings:
            gauge = Ceiling("session", facts.policy, ceilings[0], spent, str, title="", holds=holds)
            outcome = decide(facts, [gauge])
            if isinstance(outcome, Go) and not ends(outcome):
                break
            yield ceilings.pop(0), billed, outcome
    yield from ((ceiling, total, None) for ceiling in ceilings)


def figures(sessions, lookahead, least_usd, protection="capped"):
    """The number of runs, how many crossed, and the median share left unused."""
    found = [
        run for rows in sessions for run in runs(rows, lookahead, least_usd, protection=protection)
    ]
    unused = statistics.median(max(0, 1 - billed / ceiling) for ceiling, billed, _ in found)
    return len(found), sum(billed > ceiling for ceiling, billed, _ in found), unused


def landings(sessions, least_usd):
    """Under `safe`, with requests one after another: the share of runs that are asked to wrap up
    before their stop, and the median share of the ceiling that is unused then."""
    found = [
        run
        for rows in sessions
        for run in runs(rows, "safe", least_usd, lambda go: go.wrap_up, overlapping=False)
    ]
    unused = [1 - billed / ceiling for ceiling, billed, end in found if isinstance(end, Go)]
    return len(unused) / len(found), statistics.median(unused)


if __name__ == "__main__":
    recorded = load(sys.argv[1])
    print("| Look-ahead | Ceilings from | Runs | Crossed | Median unused |\n|---|---|---|---|---|")
    for name in ("safe", "tight", "off"):
        for least in (1, 5):
            count, crossed, unused = figures(recorded, name, least)
            print(f"| `{name}` | ${least} | {count:,} | {crossed / count:.1%} | {unused:.1%} |")
    asked, unused = landings(recorded, 1)
    print(f"\nFrom $1, {asked:.1%} are asked to wrap up in time, with {unused:.1%} unused.")
