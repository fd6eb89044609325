"""A session's figures now. Reading them changes nothing."""

from brake._core import Ledger, Prices
from brake.base.clock import now_ms
from brake.base.money import to_usd, usd_text
from brake.base.text import printable
from brake.config.model import Config
from brake.state.session import SessionState
from brake.thermostat.alert import Measurement, cache_drop
from brake.thermostat.cooldown import totals
from brake.thermostat.figures import (
    CAVEAT,
    SessionFigures,
    hit_rate,
    hours,
    short_count,
    window_now,
)
from brake.thermostat.notes import MUTED, turn_log
from brake.thermostat.report import TokenWindow, Totals, mode_label, token_totals
from brake.thermostat.settings import ThermostatSettings
from brake.thermostat.transcript import (
    MOST_REQUESTS_IN_A_HOOK,
    count_turns,
    read_latest,
    read_whole,
)


class Status(Totals):
    turns: int
    age_seconds: int
    cost_setpoint_usd: float | None
    last_turn_cache_hit_percent: int | None
    primary_model: str
    window: TokenWindow | None
    alerts: int
    last_alert_turn: int | None
    muted: bool
    warnings: list[str]


_WINDOW_SCAN_MS = 5000


def status_for(
    ledger: Ledger, prices: Prices, config: Config, session_id: str, ceiling: int | None
) -> Status | None:
    """None for a session with no request."""
    settings, now = ThermostatSettings(config), now_ms()
    figures = SessionFigures(ledger, prices, settings, session_id)
    session = ledger.session(session_id)
    if not session or not figures.usage:
        return None
    state = SessionState(ledger, session_id)
    log = turn_log(state)
    reading = Measurement(figures, settings, ceiling, now)
    if figures.requests > MOST_REQUESTS_IN_A_HOOK:
        turns = read_latest(ledger, prices, session_id, session.transcript).turns()
        reading.turn = log["turn"] or count_turns(session.transcript, figures.started_ms)
    else:
        turns = read_whole(session.transcript, ledger.requests(session_id, prices)).turns()
        reading.turn = len(turns) or log["turn"]
    if turns and reading.turn > 1:
        reading.turn_hit = hit_rate(call.request for call in turns[-1])
    window = window_now(ledger, prices, settings, now, _WINDOW_SCAN_MS)
    return {
        **totals(session_id, figures, settings),
        "turns": reading.turn,
        "age_seconds": reading.age_sec,
        "total_cost_usd": to_usd(figures.cost),
        "cost_setpoint_usd": to_usd(reading.cost_setpoint) or None,
        "last_turn_cache_hit_percent": reading.turn_hit,
        "primary_model": figures.model,
        "window": {"seconds": settings.window_sec, "tokens": window} if window else None,
        "alerts": log["alert_count"],
        "last_alert_turn": log["alerts"][-1]["turn"] if log["alerts"] else None,
        "muted": settings.disable or bool(state.get(MUTED)),
        "warnings": _warnings(reading),
    }


def _warnings(reading: Measurement) -> list[str]:
    figures = reading.figures
    warnings = [cache_drop(reading)]
    if figures.hit < 50 and reading.turn >= 3:
        warnings.append("Under half the input comes from the cache: avoid pauses and switches.")
    if figures.context > 80_000:
        warnings.append("The context is large, and every request pays for it: consider /compact.")
    return list(filter(None, warnings))


def status_text(status: Status) -> str:
    hit = f"{status['cache_hit_percent']}%"
    if status["last_turn_cache_hit_percent"] is not None:
        hit += f" (last turn {status['last_turn_cache_hit_percent']}%)"
    alerts = str(status["alerts"])
    alerts += f" (last in turn {status['last_alert_turn']})" if status["alerts"] else ""
    alerts += ", muted" if status["muted"] else ""
    setpoint = status["cost_setpoint_usd"]
    rows = [
        ("Turns", str(status["turns"])),
        ("Age", f"{status['age_seconds'] // 60:,} min"),
        ("Cost", f"{usd_text(status['total_cost_usd'])} ({mode_label(status['cost_mode'])})"),
        ("Setpoint", usd_text(setpoint) if setpoint else "off"),
        ("Context", f"{short_count(status['context_tokens'])} tokens"),
        ("Cache hit", hit),
        ("Model", status["primary_model"]),
        ("Alerts", alerts),
        ("Tokens", token_totals(status["tokens"].values())),
    ]
    if status["estimated_models"]:
        rows.append(("Estimated", "the price of " + ", ".join(status["estimated_models"])))
    if window := status["window"]:
        span = f"{short_count(window['tokens'])} tokens in {hours(window['seconds'])}"
        rows.append(("Window", f"{span} ({CAVEAT})"))
    lines = [f"thermostat · session {status['session_id'][:8]}"]
    lines += [f"  {name:<10} {value}" for name, value in rows]
    return "\n".join(map(printable, lines + status["warnings"]))
