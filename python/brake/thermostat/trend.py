"""Cost by local day, and the kinds of waste that recur. Each dollar counts on the day it went."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Literal, NotRequired, TypedDict

from brake._core import Ledger, Prices
from brake.base.clock import SECOND, now_ms
from brake.base.money import to_usd
from brake.claude.folders import transcript_folders
from brake.config.model import Config
from brake.thermostat.archive import Record
from brake.thermostat.cooldown import current_record
from brake.thermostat.report import Suggestion
from brake.thermostat.settings import Settings

MOST_DAYS = 3660


class Tally(TypedDict):
    kind: NotRequired[str]
    category: NotRequired[str]
    sessions: int
    saving_usd: float | None


class Day(TypedDict):
    date: str
    sessions: int
    cost_usd: float
    turns: int
    categories: list[Tally]
    kinds: list[Tally]


class Trend(TypedDict):
    version: int
    since: str
    complete: bool
    cost_mode: str
    estimated_models: list[str]
    days: list[Day]
    sessions: int
    total_cost_usd: float
    week_ceiling_usd: float | None
    turns: int
    categories: list[Tally]
    kinds: list[Tally]


def trend_for(
    ledger: Ledger, prices: Prices, config: Config, days: int, deadline_ms: int | None = None
) -> Trend:
    """Sessions that there was no time to examine count for cost alone, and `complete` is false."""
    settings = Settings(config)
    dates = [date.today() - timedelta(back) for back in range(days)]
    within = None if deadline_ms is None else max(0, deadline_ms - now_ms())
    scan = ledger.read_paths(transcript_folders(), since_ms=_start_ms(dates[-1]), within_ms=within)
    complete = scan.complete
    records: dict[str, Record | None] = {}
    rows: list[Day] = []
    found, total, estimated = [], 0, set()
    for day in dates:
        start, end = _start_ms(day), _start_ms(day + timedelta(1))
        if not (usage := ledger.usage_by_session(prices, start, end)):
            continue
        sessions = sorted({row.session_id for row in usage})
        today = []
        # Days run backwards, so a session's advice lands on its last day.
        for session_id in (s for s in sessions if s not in records):
            in_time = deadline_ms is None or now_ms() < deadline_ms
            record = current_record(ledger, prices, settings, session_id, build=in_time)
            complete &= in_time or record is not None
            records[session_id] = record
            today.append(record["report"]["suggestions"] if record else [])
        known = filter(None, map(records.get, sessions))
        turns = (at for record in known for at in record["turns_ms"])
        cost = sum(r.cost - (0 if settings.prices_reads else r.cache_read_cost) for r in usage)
        estimated |= {row.model for row in usage if row.estimated}
        found += today
        total += cost
        rows.append(
            {
                "date": day.isoformat(),
                "sessions": len(sessions),
                "cost_usd": to_usd(cost),
                "turns": sum(start <= at < end for at in turns),
                "categories": _tally(today, "category"),
                "kinds": _tally(today, "kind"),
            }
        )
    return {
        "version": 1,
        "since": dates[-1].isoformat(),
        "complete": complete,
        "cost_mode": settings.cost_mode,
        "estimated_models": sorted(estimated),
        "days": rows,
        "sessions": len(records),
        "total_cost_usd": to_usd(total),
        "week_ceiling_usd": None if config.machine.week is None else to_usd(config.machine.week),
        "turns": sum(row["turns"] for row in rows),
        "categories": _tally(found, "category"),
        "kinds": _tally(found, "kind"),
    }


def _tally(reports: Iterable[list[Suggestion]], key: Literal["kind", "category"]) -> list[Tally]:
    """Each name counts once in a report. The commonest first, then the costliest."""
    sessions: Counter[str] = Counter()
    savings: dict[str, float] = {}
    for suggestions in reports:
        sessions.update({item[key] for item in suggestions})
        for item in suggestions:
            if item["saving_usd"] is not None:
                savings[item[key]] = savings.get(item[key], 0) + item["saving_usd"]
    names = sorted(sessions, key=lambda name: (-sessions[name], -savings.get(name, 0), name))
    tallies: list[Tally] = []
    for name in names:
        tallies.append({"sessions": sessions[name], "saving_usd": savings.get(name)})
        tallies[-1][key] = name
    return tallies


def _start_ms(day: date) -> int:
    return round(datetime.combine(day, time()).timestamp() * SECOND)
