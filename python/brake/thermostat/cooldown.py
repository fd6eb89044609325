"""The cooldown report: what a session cost, and what would have been cheaper."""

import os
from collections import Counter
from datetime import datetime
from itertools import islice
from statistics import mean, median
from typing import cast

from brake._core import VERSION, Ledger, Prices, Session
from brake.base.clock import DAY, SECOND, now_ms
from brake.base.money import to_usd
from brake.claude.folders import transcript_folders
from brake.claude.transcripts import newest_main_entries, time_ms
from brake.config.model import Config
from brake.state.ledger import state_is_read_only
from brake.state.session import SessionState
from brake.state.summary import summarise
from brake.thermostat import archive
from brake.thermostat.advice import suggestions
from brake.thermostat.conversation import Conversation
from brake.thermostat.figures import SessionFigures, counted_tokens, window_start
from brake.thermostat.notes import END_REASON, INDEXED, Alert, turn_log
from brake.thermostat.report import (
    CooldownReport,
    Suggestion,
    TokenWindow,
    Totals,
    cost_parts,
    largest_cost,
)
from brake.thermostat.settings import ThermostatSettings
from brake.thermostat.transcript import read_whole

_RULES = 2  # Raised when the rules change, so that stored advice is worked out again.
_TRANSCRIPTS_LAST = 30 * DAY  # Then Claude Code deletes them, by default.
_TUNED_SESSIONS = 10


def report_for(
    ledger: Ledger, prices: Prices, config: Config, session_id: str
) -> CooldownReport | None:
    """None for a session with no request. The ledger must have read it. Nothing is stored."""
    record = _record(ledger, prices, ThermostatSettings(config), session_id)
    return record["report"] if record else None


def advice_for(ledger: Ledger, prices: Prices, config: Config, session_id: str) -> list[Suggestion]:
    """That part of `report_for`, whose rest would read every other session's transcript."""
    settings, session = ThermostatSettings(config), ledger.session(session_id)
    if not (session and os.path.isfile(session.transcript)):
        report = report_for(ledger, prices, config, session_id)
        return report["suggestions"] if report else []
    figures = SessionFigures(ledger, prices, settings, session_id)
    if not figures.usage:
        return []
    conversation = _conversation(ledger, prices, session)
    return suggestions(conversation, prices, figures.counted, prices_reads=settings.prices_reads)


def leave_report(
    ledger: Ledger, prices: Prices, config: Config, session_id: str
) -> CooldownReport | None:
    """Like `report_for`, and stored; that of a session that has ended goes in the index too."""
    settings = ThermostatSettings(config)
    record = _record(ledger, prices, settings, session_id)
    return _leave(ledger, record, settings.report_file) if record else None


def current_record(
    ledger: Ledger, prices: Prices, settings: ThermostatSettings, session_id: str, *, build: bool
) -> archive.StoredReport | None:
    """The stored record, first brought up to date if `build` allows."""
    record = archive.load(session_id)
    basis = _basis(SessionFigures(ledger, prices, settings, session_id), settings)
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
            if record := _record(ledger, prices, ThermostatSettings(config), session.id):
                _leave(ledger, record, copy_to="")


def totals(session_id: str, figures: SessionFigures, settings: ThermostatSettings) -> Totals:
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


def _leave(ledger: Ledger, record: archive.StoredReport, copy_to: str) -> CooldownReport:
    report = record["report"]
    archive.save(record)
    session = ledger.session(report["session_id"])
    state = SessionState(ledger, report["session_id"])
    if session and session.ended and state.once(INDEXED, str(report["requests"])):
        archive.announce(report, copy_to)
    return report


def _record(
    ledger: Ledger, prices: Prices, settings: ThermostatSettings, session_id: str
) -> archive.StoredReport | None:
    session = ledger.session(session_id)
    figures = SessionFigures(ledger, prices, settings, session_id)
    has_transcript = bool(session and os.path.isfile(session.transcript))
    if not has_transcript and (stored := archive.load(session_id)):
        return stored
    if not session or not figures.usage:
        return None
    conversation = _conversation(ledger, prices, session)
    started = figures.began_ms()
    ended = max(
        *map(time_ms, islice(newest_main_entries(session.transcript), 1)), figures.last_ms, started
    )
    turns = conversation.turns()
    reason = SessionState(ledger, session_id).get(END_REASON)
    parts = cost_parts(
        conversation, prices, figures.counted, figures.delegated, prices_reads=settings.prices_reads
    )
    report: CooldownReport = {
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


def _conversation(ledger: Ledger, prices: Prices, session: Session) -> Conversation:
    conversation = read_whole(session.transcript, ledger.requests(session.id, prices))
    conversation.project = session.project
    return conversation


def _basis(figures: SessionFigures, settings: ThermostatSettings) -> str:
    return f"{VERSION} {_RULES} {settings.cost_mode} {figures.requests} {figures.cost}"


def _window(
    ledger: Ledger, prices: Prices, settings: ThermostatSettings, end_ms: int
) -> TokenWindow | None:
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


def tuning(ledger: Ledger, prices: Prices, settings: ThermostatSettings) -> list[str]:
    logs = {}
    for session in ledger.sessions(1):
        if (log := turn_log(SessionState(ledger, session.id)))["turn"]:
            logs[session.id] = log
        if len(logs) == _TUNED_SESSIONS:
            break
    if len(logs) < 3:
        return []
    alerted = {session_id: log for session_id, log in logs.items() if log["alerts"]}
    alerts = [alert for log in alerted.values() for alert in log["alerts"]]
    costs = [
        (first, to_usd(SessionFigures(ledger, prices, settings, session_id).cost))
        for session_id, log in list(alerted.items())[:6]
        if (first := next((a["usd"] for a in log["alerts"] if "cost" in a["triggers"]), 0))
    ]
    counts = [log["alert_count"] for log in alerted.values()]
    advice = (
        _tune_cost(costs),
        _tune_context(alerts, settings),
        _tune_habits(alerts),
        _tune_frequency(counts),
    )
    return list(filter(None, advice))


def _tune_cost(first_and_final: list[tuple[float, float]]) -> str:
    if len(first_and_final) < 3:
        return ""
    if (ratio := mean(final / first for first, final in first_and_final)) < 1.5:
        return ""
    setpoint = 0.8 * mean(final for _, final in first_and_final)
    return (
        f"Sessions end at {ratio:.1f}x their cost at the first cost alert, so it comes too early: "
        f"set `thermostat.cost` to {setpoint:.2f}."
    )


def _tune_context(alerts: list[Alert], settings: ThermostatSettings) -> str:
    sizes = [alert["context_k"] for alert in alerts]
    large = sum(size >= 100 for size in sizes)
    if len(sizes) < 4 or large < 0.6 * len(sizes) or 0 < settings.context_k <= 90:
        return ""
    return (
        f"Alerts come at a median context of {median(sizes):.0f}K: "
        "set `thermostat.context_k` to 90 to hear sooner."
    )


def _tune_habits(alerts: list[Alert]) -> str:
    triggers = [name for alert in alerts for name in alert["triggers"]]
    if len(triggers) < 5 or (count := triggers.count("antipattern")) < 0.6 * len(triggers):
        return ""
    return (
        f"{count} of {len(triggers)} triggers were waste, not setpoints: "
        "name the habit in CLAUDE.md, or adopt a code index."
    )


def _tune_frequency(counts: list[int]) -> str:
    if len(counts) < 3 or mean(counts) < 3:
        return ""
    return (
        f"Sessions that alert do so {mean(counts):.1f} times: "
        "raise `thermostat.cooldown_turns` or the setpoint."
    )
