"""Replay recorded sessions past many ceilings: how often is one crossed, and how much is unused?

Each session runs against 81 ceilings, 10% to 90% of its cost. The first refusal ends a run, and
requests in flight are billed.

Usage: python tests/bench/traces.py TRACES.json
"""

import json
import statistics
import sys
from bisect import bisect_right
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))

from brake._core import Prices
from brake.budget import estimate as rule
from brake.money import DOLLAR

KINDS = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h")


def load(path):
    traces, prices = json.loads(Path(path).read_text(encoding="utf-8")), Prices()
    sessions = []
    for session in traces["sessions"]:
        rows = [
            SimpleNamespace(**dict(zip(traces["columns"], row, strict=True)))
            for row in session["requests"]
        ]
        for row in rows:
            row.rates = prices.rates(row.model, 0)
            row.cost = sum(getattr(row, kind) * getattr(row.rates, kind) for kind in KINDS)
        sessions.append(rows)
    return sessions


def estimates(rows):
    """From what a hook sees: the results' sizes, but not the attachments'."""
    previous, lifetimes, wrote_1h = {}, {}, set()
    for row in rows:
        new_tokens = int(row.new_bytes / rule.BYTES_PER_TOKEN) + rule.IMAGE_TOKENS * row.new_images
        hour_cache = row.agent in wrote_1h or (row.agent == 0 and 0 not in lifetimes)
        if before := previous.get(row.agent):
            expired = rule.has_expired(
                lifetimes.get(row.agent, 0), (row.start_s - before.end_s) * 1000
            )
            yield rule.next_request(
                row.rates,
                context=rule.context_of(before),
                previous_output=before.output,
                new_tokens=new_tokens,
                hour_cache=hour_cache,
                cold=expired or row.tools_loaded or row.model != before.model,
                opens_turn=row.after_prompt,
            )
        else:
            yield rule.opening_request(row.rates, hour_cache=hour_cache, new_tokens=new_tokens)
        previous[row.agent] = row
        if row.cache_write_5m or row.cache_write_1h:
            lifetimes[row.agent] = 300_000 if row.cache_write_5m else 3_600_000
        if row.cache_write_1h:
            wrote_1h.add(row.agent)


def runs(rows, lookahead):
    """Each ceiling with what was billed under it."""
    needed, billed, in_flight = [0], [0], []
    for row, estimate in zip(rows, estimates(rows), strict=True):
        hold = estimate.under(lookahead)
        in_flight = [(r, h) for r, h in in_flight if r.end_s > row.start_s and r.agent != row.agent]
        projected = billed[-1] + sum(held - other.cost for other, held in in_flight) + hold
        needed.append(max(needed[-1], projected))
        billed.append(billed[-1] + row.cost)
        in_flight.append((row, hold))
    for percent in range(10, 91):
        ceiling = billed[-1] * percent // 100
        yield ceiling, billed[bisect_right(needed, ceiling) - 1]


def figures(sessions, lookahead, least_usd):
    """The number of runs, how many crossed, and the median share left unused."""
    found = [
        run for rows in sessions for run in runs(rows, lookahead) if run[0] >= least_usd * DOLLAR
    ]
    unused = statistics.median(max(0, 1 - billed / ceiling) for ceiling, billed in found)
    return len(found), sum(billed > ceiling for ceiling, billed in found), unused


if __name__ == "__main__":
    recorded = load(sys.argv[1])
    print("| Look-ahead | Ceilings from | Runs | Crossed | Median unused |\n|---|---|---|---|---|")
    for name in ("safe", "tight", "off"):
        for least in (1, 5):
            count, crossed, unused = figures(recorded, name, least)
            print(f"| `{name}` | ${least} | {count:,} | {crossed / count:.1%} | {unused:.1%} |")
