"""Replay recorded sessions past many ceilings: how often is one crossed, and how much is unused?

Each session runs against 81 ceilings, 10% to 90% of its cost. A run ends at the first refusal
or wait, or with an answer that its cap cuts. Requests in flight are billed.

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
from brake.budget.estimate import BYTES_PER_TOKEN, FIRST_CONTEXT, NextRequest, context_of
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
    """Each request, the facts that a hook has, which leave out attachments, what is
    billed, what of that is in the transcripts, and the holds."""
    policy, threads, billed, in_flight = Policy(PRICES, lookahead), {}, 0, []
    for one in rows:
        # The mod measures a first request. Hooks can only assume its size.
        first = FIRST_CONTEXT if protection == "hooks" else max(FIRST_CONTEXT, context_of(one))
        request = NextRequest(
            [one.model],
            threads.get(one.agent),
            main=not one.agent,
            new_tokens=int(one.new_bytes / BYTES_PER_TOKEN) + one.new_images * IMAGE_TOKENS,
            first_tokens=first,
            loaded_tools=bool(one.tools_loaded),
            opens_turn=bool(one.after_prompt),
        )
        at_ms, output = round(one.start_s * 1000), PROTECTIONS[protection](output_limit(one.model))
        facts = Facts("request", request, policy, at_ms, has_worked=billed > 0, **output)
        in_flight = [(r, h) for r, h in in_flight if r.end_s > one.start_s and r.agent != one.agent]
        holds = [hold for _, hold in in_flight]
        yield one, facts, billed, billed - sum(r.cost for r, _ in in_flight), holds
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
    for one, facts, billed, spent, holds in points:
        # What the lowest ceiling admits, so does every higher one.
        while ceilings:
            gauge = Ceiling("session", facts.policy, ceilings[0], spent, str, title="", holds=holds)
            outcome = decide(facts, [gauge])
            if not isinstance(outcome, Go) or ends(outcome):
                yield ceilings.pop(0), billed, outcome
            elif (cut := one.output - (outcome.max_tokens or one.output)) > 0:
                saved = cut * PRICES.rates(one.model, 0).output
                yield ceilings.pop(0), billed + one.cost - saved, None
            else:
                break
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
    print("| Look-ahead | Protection | Ceilings from | Runs | Crossed | Median unused |")
    print("|---|---|---|---|---|---|")
    for name, how in [
        *(("safe", how) for how in PROTECTIONS),
        ("tight", "capped"),
        ("off", "capped"),
    ]:
        for least in (1, 5):
            count, crossed, unused = figures(recorded, name, least, how)
            shares = f"{crossed / count:.1%} | {unused:.1%}"
            print(f"| `{name}` | `{how}` | ${least} | {count:,} | {shares} |")
    asked, unused = landings(recorded, 1)
    print(f"\nFrom $1, {asked:.1%} are asked to wrap up in time, with {unused:.1%} unused.")
