"""The cooldown report: what a session cost, and what would have been cheaper."""

import os
from collections import Counter
from datetime import datetime
from itertools import islice
from typing import cast

from brake._core import VERSION, Ledger, Prices
from brake.base.clock import DAY, SECOND, now_ms
from brake.base.money import to_usd
from brake.claude.folders import transcript_folders
from brake.config.model import Config
from brake.reports.read_only import state_is_read_only
from brake.state.session import SessionState
from brake.state.summary import summarise
from brake.thermostat import archive
from brake.thermostat.cost_parts import cost_parts, largest_cost
from brake.thermostat.figures import Figures
from brake.thermostat.notes import END_REASON, INDEXED
from brake.thermostat.report import Report, Suggestion, Totals, Window
from brake.thermostat.rows import newest_rows, row_ms
from brake.thermostat.settings import Settings
from brake.thermostat.suggestions import suggestions
from brake.thermostat.transcript import read_whole
from brake.thermostat.tuning import tuning
from brake.thermostat.window import counted_tokens, window_start

_RULES = 2  # Raised when the rules change, so that stored advice is worked out again.
_TRANSCRIPTS_LAST = 30 * DAY  # Then Claude Code deletes them, by default.


def report_for(ledger: Ledger, prices: Prices, config: Config, session_id: str) -> Report | None:
    """None for a session with no request. The ledger must have read it. Nothing is stored."""
    record = _record(ledger, prices, Settings(config), session_id)
    return record["report"] if record else None


def advice_for(ledger: Ledger, prices: Prices, config: Config, session_id: str) -> list[Suggestion]:
    report = report_for(ledger, prices, config, session_id)
    return report["suggestions"] if report else []


def leave_report(ledger: Ledger, prices: Prices, config: Config, session_id: str) -> Report | None:
    """Like `report_for`, and stored; that of a session that has ended goes in the index too."""
    settings = Settings(config)
    record = _record(ledger, prices, settings, session_id)
    return _leave(ledger, record, settings.report_file) if record else None


def current_record(
    ledger: Ledger, prices: Prices, settings: Settings, session_id: str, *, build: bool
) -> archive.Record | None:
    """The stored record, first brought up to date if `build` allows."""
    record = archive.load(session_id)
    basis = _basis(Figures(ledger, prices, settings, session_id), settings)
    if record and record["basis"] == basis:
        return record
    if not build:
        return None
    if record := _record(ledger, prices, settings, session_id):
        archive.save(record)
    return record


def make_up_for_lost(ledger: Ledger, prices: Prices, config: Config) -> None:
    """Leave the reports that a killed hook or a crash did not, while their transcripts last."""
    if state_is_read_only():
        return
    now = now_ms()
    for session in reversed(ledger.sessions(now - _TRANSCRIPTS_LAST)):
        is_over = session.ended or session.seen_ms < now - DAY
        is_lost = archive.saved_ms(session.id) < session.seen_ms
        if is_over and is_lost and os.path.isfile(session.transcript):
            ledger.read_session(session.transcript, session.id)
            if record := _record(ledger, prices, Settings(config), session.id):
                _leave(ledger, record, copy_to="")


def totals(session_id: str, figures: Figures, settings: Settings) -> Totals:
    """The fields of `brake cost`, with dollars in the cost mode, and the main thread's figures."""
    by_model = sorted(figures.by_model.items(), key=lambda item: -item[1])
    return {
        **cast("Totals", summarise(figures.usage)),
        "version": 1,
        "session_id": session_id,
        "cost_mode": settings.cost_mode,
        "total_cost_usd": to_usd(figures.counted),
        "side_cost_usd": to_usd(figures.cost - figures.counted),
        "cost_by_model_usd": {model: to_usd(cost) for model, cost in by_model},
        "cache_hit_percent": figures.hit,
        "context_tokens": figures.context,
    }


def _leave(ledger: Ledger, record: archive.Record, copy_to: str) -> Report:
    report = record["report"]
    archive.save(record)
    session = ledger.session(report["session_id"])
    state = SessionState(ledger, report["session_id"])
    if session and session.ended and state.once(INDEXED, str(report["requests"])):
        archive.announce(report, copy_to)
    return report


def _record(
    ledger: Ledger, prices: Prices, settings: Settings, session_id: str
) -> archive.Record | None:
    session = ledger.session(session_id)
    figures = Figures(ledger, prices, settings, session_id)
    has_transcript = bool(session and os.path.isfile(session.transcript))
    if not has_transcript and (stored := archive.load(session_id)):
        return stored
    if not session or not figures.usage:
        return None
    conversation = read_whole(session.transcript, ledger.requests(session_id, prices))
    conversation.project = session.project
    started = figures.began_ms()
    ended = max(*map(row_ms, islice(newest_rows(session.transcript), 1)), figures.last_ms, started)
    turns = conversation.turns()
    reason = SessionState(ledger, session_id).get(END_REASON)
    parts = cost_parts(
        conversation, prices, figures.counted, figures.delegated, prices_reads=settings.prices_reads
    )
    report: Report = {
        **totals(session_id, figures, settings),
        "project": session.project,
        "started_at": _local(started),
        "ended_at": _local(ended),
        "end_reason": (reason or None) if session.ended else None,
        "duration_minutes": (ended - started) // (60 * SECOND),
        "has_transcript": has_transcript,
        "turns": len(turns),
        "cost_by_part_usd": {name: to_usd(cost) for name, cost in parts.items()},
        "largest_cost": largest_cost(conversation, parts),
        "overhead_tokens": conversation.overhead,
        "compactions": conversation.compactions,
        "window": _window(ledger, prices, settings, ended),
        "suggestions": suggestions(
            conversation, prices, figures.counted, prices_reads=settings.prices_reads
        ),
        "tuning": tuning(ledger, prices, settings),
        "tools": dict(Counter(tool.name for tool in conversation.tools).most_common()),
    }
    return {
        "version": archive.VERSION,
        "basis": _basis(figures, settings),
        "turns_ms": [turn[0].request.at_ms for turn in turns],
        "report": report,
    }


def _basis(figures: Figures, settings: Settings) -> str:
    return f"{VERSION} {_RULES} {settings.cost_mode} {figures.requests} {figures.cost}"


def _window(ledger: Ledger, prices: Prices, settings: Settings, end_ms: int) -> Window | None:
    if not settings.window_tokens:
        return None
    since = window_start(settings, end_ms)
    ledger.read_paths(transcript_folders(), since_ms=since, within_ms=500)
    by_model: Counter[str] = Counter()
    for row in ledger.usage_by_session(prices, since, end_ms + 1):
        by_model[row.model] += counted_tokens(row, settings)
    return {
        "seconds": settings.window_sec,
        "tokens": by_model.total(),
        "by_model": dict(by_model.most_common()),
    }


def _local(at_ms: int) -> str:
    return datetime.fromtimestamp(at_ms // SECOND).astimezone().isoformat()
