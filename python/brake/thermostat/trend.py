"""Cost by local day, and the kinds of waste that recur. Each dollar counts on the day it went."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Literal, NotRequired, TypedDict

from brake._core import Ledger, Prices
from brake.base.clock import SECOND, now_ms
from brake.base.money import to_usd, usd_text
from brake.claude.folders import transcript_folders
from brake.config.model import Config
from brake.reports.table import Column, Row, draw_markdown, draw_plain, paragraphs
from brake.thermostat.archive import StoredReport
from brake.thermostat.cooldown import current_record
from brake.thermostat.report import Suggestion, mode_label
from brake.thermostat.settings import ThermostatSettings
from brake.thermostat.transcript import MOST_REQUESTS_IN_A_HOOK
from brake.thermostat.waste import KINDS, quoted

MOST_DAYS = 3660


class Recurrence(TypedDict):
    kind: NotRequired[str]
    category: NotRequired[str]
    sessions: int
    saving_usd: float | None


class Day(TypedDict):
    date: str
    sessions: int
    cost_usd: float
    turns: int
    categories: list[Recurrence]
    kinds: list[Recurrence]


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
    categories: list[Recurrence]
    kinds: list[Recurrence]


def trend_for(
    ledger: Ledger, prices: Prices, config: Config, days: int, deadline_ms: int | None = None
) -> Trend:
    """Sessions that there was no time to examine count for cost alone, and `complete` is false."""
    settings = ThermostatSettings(config)
    dates = [date.today() - timedelta(back) for back in range(days)]
    within = None if deadline_ms is None else max(0, deadline_ms - now_ms())
    scan = ledger.read_paths(transcript_folders(), since_ms=_start_ms(dates[-1]), within_ms=within)
    complete = scan.complete
    records: dict[str, StoredReport | None] = {}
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
            in_time = deadline_ms is None or (
                now_ms() < deadline_ms
                and _requests(ledger, prices, session_id) <= MOST_REQUESTS_IN_A_HOOK
            )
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


def _requests(ledger: Ledger, prices: Prices, session_id: str) -> int:
    return sum(row.requests for row in ledger.session_usage(session_id, prices))


def _tally(
    reports: Iterable[list[Suggestion]], key: Literal["kind", "category"]
) -> list[Recurrence]:
    """Each name counts once in a report. The commonest first, then the costliest."""
    sessions: Counter[str] = Counter()
    savings: dict[str, float] = {}
    for suggestions in reports:
        sessions.update({item[key] for item in suggestions})
        for item in suggestions:
            if item["saving_usd"] is not None:
                savings[item[key]] = savings.get(item[key], 0) + item["saving_usd"]
    names = sorted(sessions, key=lambda name: (-sessions[name], -savings.get(name, 0), name))
    tallies: list[Recurrence] = []
    for name in names:
        tallies.append({"sessions": sessions[name], "saving_usd": savings.get(name)})
        tallies[-1][key] = name
    return tallies


def _start_ms(day: date) -> int:
    return round(datetime.combine(day, time()).timestamp() * SECOND)


def trend_text(trend: Trend, *, markdown: bool = False) -> str:
    if not trend["days"]:
        return f"No sessions since {trend['since']}."

    def table(rows: Sequence[Sequence[object]], aligns: str) -> str:
        columns = [
            Column(str(text), align == ">") for text, align in zip(rows[0], aligns, strict=True)
        ]
        body = [Row(list(map(str, cells))) for cells in rows[1:]]
        return "\n".join((draw_markdown if markdown else draw_plain)(columns, body))

    days: list[Sequence[object]] = [("Date", "Sessions", "Cost", "Turns", "Top suggestions")]
    days += [
        (d["date"], d["sessions"], usd_text(d["cost_usd"]), d["turns"], _costliest(d["kinds"]))
        for d in trend["days"]
    ]
    days.append(("Total", trend["sessions"], usd_text(trend["total_cost_usd"]), trend["turns"], ""))
    parts = [table(days, "<>>><")]
    if trend["kinds"]:
        kinds: list[Sequence[object]] = [("Recurring suggestions", "Sessions", "Would have saved")]
        for kind in trend["kinds"]:
            saving = "-" if kind["saving_usd"] is None else usd_text(kind["saving_usd"])
            kinds.append((_title(kind), kind["sessions"], saving))
        parts.append(table(kinds, "<>>"))
    parts += [each if markdown else "\n".join(paragraphs([each])[1:]) for each in _remarks(trend)]
    return "\n\n".join(parts)


def _remarks(trend: Trend) -> list[str]:
    days, total, remarks = trend["days"], trend["total_cost_usd"], []
    mean = total / len(days)
    if costly := [day["date"] for day in days if day["cost_usd"] > 2 * mean]:
        remarks.append(f"Over twice the daily mean of {usd_text(mean)}: {', '.join(costly[:5])}.")
    counts = Counter(_title(kind) for day in days for kind in day["kinds"])
    if habits := [name for name, count in counts.most_common() if count >= max(2, len(days) / 2)]:
        remarks.append(f"On at least half the days: {', '.join(habits)}.")
    if trend["week_ceiling_usd"] is not None:
        ceiling = usd_text(trend["week_ceiling_usd"])
        remarks.append(
            f"{usd_text(total)} since {trend['since']}; the ceiling is {ceiling} a week."
        )
    if trend["cost_mode"] != "api":
        remarks.append(f"Costs are in {mode_label(trend['cost_mode'])}.")
    if models := trend["estimated_models"]:
        remarks.append(f"The price of {', '.join(map(quoted, models))} is estimated.")
    if not trend["complete"]:
        remarks.append("There was no time to examine every session: `brake trend` does.")
    return remarks


def _costliest(kinds: list[Recurrence]) -> str:
    return ", ".join(map(_title, sorted(kinds, key=lambda kind: -(kind["saving_usd"] or 0))[:2]))


def _title(tally: Recurrence) -> str:
    """A stored report may have a kind that only a later release knows."""
    kind = tally["kind"]
    return KINDS[kind].title if kind in KINDS else quoted(kind)
