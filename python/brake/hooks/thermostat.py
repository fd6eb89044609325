"""The thermostat at each event, and its slash commands."""

import os

from brake._core import Thread
from brake.base.clock import MINUTE
from brake.base.diagnostics import to_stderr
from brake.base.money import CENT, dollars, to_usd
from brake.base.processes import own_command, start_detached
from brake.budget.estimate import ContextCost
from brake.budget.outcome import Go
from brake.claude.transcripts import compacted_since_last_call, lacks_answer
from brake.context import Call
from brake.events.event import AgentEnd, Prompt, SessionEnd
from brake.gate.check import preview
from brake.state.controls import ceiling
from brake.state.session import HAS_SPOKEN
from brake.thermostat import alert, trend
from brake.thermostat.alert import Measurement, cost_reason, tripped, waste_reason
from brake.thermostat.cooldown import leave_report
from brake.thermostat.figures import (
    SessionFigures,
    hit_rate,
    is_main,
    last_requests,
    short_count,
    window_now,
)
from brake.thermostat.notes import (
    END_REASON,
    EXPIRY_WARNED,
    MUTED,
    ORDER,
    TURN_LOG,
    UNATTENDED,
    set_muted,
    turn_log,
)
from brake.thermostat.report import digest
from brake.thermostat.settings import ThermostatSettings
from brake.thermostat.status import status_for, status_text
from brake.thermostat.transcript import read_latest
from brake.thermostat.trend import trend_text
from brake.thermostat.waste import worth_interrupting

_LARGE_CACHE = 50_000
_LEAST_LOSS = 10 * CENT
_REMEDIES = ("/clear", "/compact")
_FLUSH_MS = 400  # Claude Code writes the answer about 100 ms after it starts this hook.
_LONG_ANSWER = 8000
_MOST_TURN_REQUESTS = 200
_WINDOW_SCAN_MS = 1500
_MOST_ALERTS = 50
_USUAL_WINDOW = 200_000
# A plugin's SessionEnd hook has 1.5 s; a transcript of this size takes a small part of that.
_MOST_BYTES_AT_ONCE = 2 << 20
_WEEK_MS = 10_000


def before_prompt(call: Call, event: Prompt) -> None:
    """Warn that it will rewrite an expired cache, and pass on an order to delegate."""
    settings, session_id = ThermostatSettings(call.config), call.session_id
    if settings.disable or call.reply.stops or event.is_notification:
        return
    if call.state.get(MUTED) or event.text.lstrip().startswith(_REMEDIES):
        return
    thread = call.ledger.thread(session_id, "", call.prices)
    if thread and 0 < thread.cache_ttl_ms < call.clock.now_ms() - thread.latest.at_ms:
        _warn(call, settings, thread)
    if not call.reply.handed_back and (order := call.state.get(ORDER)):
        call.state.set(ORDER, None)
        call.reply.tell_model(order)


def _warn(call: Call, settings: ThermostatSettings, thread: Thread) -> None:

    latest, now, session_id = thread.latest, call.clock.now_ms(), call.session_id
    cost = ContextCost(thread, call.prices, now)
    if (
        cost.tokens < _LARGE_CACHE
        or cost.loss < _LEAST_LOSS
        or compacted_since_last_call(call.event.transcript_path)
        or not call.state.once(EXPIRY_WARNED, str(thread.requests))
    ):
        return
    text = (
        f"thermostat: the prompt cache expired ({(now - latest.at_ms) // MINUTE:,} minutes idle). "
        f"This prompt rewrites {short_count(cost.tokens)} tokens for about {dollars(cost.cold)}"
        f"{' at an estimated price' * cost.estimated}; cached, they cost {dollars(cost.warm)}."
    )
    warnings = list(call.reply.for_user) if call.state.get(HAS_SPOKEN) else []
    # A message shows only once the request is on its way, so a costly prompt is held back.
    costly = settings.hold_prompt and cost.loss >= settings.min_waste
    attended = call.event.interactive and not call.state.get(UNATTENDED)
    if costly and attended and call.config.mode != "warn":
        call.ledger.release_holds(session_id, "")
        if warnings:  # One message, in brake's voice.
            text = " ".join([*warnings, f"The {text.removeprefix('thermostat: the ')}"])
            call.reply.for_user.clear()
        call.reply.handed_back = f"{text} Press Enter to send it anyway, or /clear to start afresh."
    elif not warnings:
        call.reply.tell_user(f"{text} After a break, /clear before a new task avoids that.")


def after_turn(call: Call, event: AgentEnd) -> None:
    """Count it, and alert if a setpoint trips or waste shows."""
    settings = ThermostatSettings(call.config)
    if settings.disable or event.was_sent_back or not event.is_main_answer:
        return
    turn = _EndedTurn(call, event, settings)
    if turn.is_counted():
        return
    turn.read()
    if turn.lacks_answer and turn.answer_matters():
        turn.await_answer()
    turn.finish()


class _EndedTurn:
    def __init__(self, call: Call, event: AgentEnd, settings: ThermostatSettings) -> None:
        self.call, self.event, self.settings = call, event, settings
        self.is_plugins = "CLAUDE_PLUGIN_ROOT" in event.env
        self.session_id = call.session_id
        self.log = log = turn_log(call.state)
        # What trips beside a warning still does at the next turn, and is said then.
        self.muted = bool(call.state.get(MUTED) or call.state.get(HAS_SPOKEN))
        since_alert = log["turn"] + 1 - log["alerts"][-1]["turn"] if log["alerts"] else None
        self.cooling = since_alert is not None and since_alert < settings.cooldown_turns
        self.reasons: list[tuple[str, str]] = []
        self.catch_up()

    def catch_up(self) -> None:
        call, path = self.call, self.event.transcript_path
        live = "CLAUDE_CODE_ENTRYPOINT" in self.event.env and self.event.answer
        self.lacks_answer = bool(live) and lacks_answer(path)
        if live and not self.lacks_answer:
            call.ledger.read_session(path, self.session_id, call.left_ms())
        self.figures = SessionFigures(call.ledger, call.prices, self.settings, self.session_id)
        if live and self.event.prompt_id != self.log["prompt_id"]:
            # After a quick turn even the prompt may be unwritten.
            self.lacks_answer |= self.figures.requests == self.log["requests"]

    def is_counted(self) -> bool:
        """By a second copy of this hook, as when the plugin stands beside `brake init`."""
        this = (self.event.prompt_id, self.figures.requests + self.lacks_answer)
        # With no prompt id, two turns that wrote nothing look alike: only the sender differs.
        log = self.log
        may_be_copy = log["prompt_id"] or log["by_plugin"] != self.is_plugins
        return bool(log["turn"] and may_be_copy) and this == (log["prompt_id"], log["requests"])

    def read(self) -> None:
        call, settings, now = self.call, self.settings, self.call.clock.now_ms()
        limit = ceiling(call.config, self.session_id, "session")
        self.reading = reading = Measurement(self.figures, settings, limit, now)
        reading.turn = self.log["turn"] + 1
        count = self.figures.requests - self.log["requests"]
        # A cold turn is no news to a user who was just told its price.
        foretold = call.state.get(EXPIRY_WARNED, str(self.log["requests"]))
        if self.log["turn"] and 0 < count <= _MOST_TURN_REQUESTS and not foretold:
            requests = last_requests(call.ledger, call.prices, self.session_id, count)
            reading.turn_hit = hit_rate(request for request in requests if is_main(request))
        self.reasons = []
        if self.muted or (self.cooling and not (cost_reason(reading) and self._setpoint_is_new())):
            return
        if settings.window_tokens:
            within = min(_WINDOW_SCAN_MS, call.left_ms())
            reading.window = window_now(call.ledger, call.prices, settings, now, within)
        self.reasons = tripped(reading)

    def answer_matters(self) -> bool:
        """Whether the turn's last request could trip a setpoint, or belongs in an alert."""
        figures, settings, reading = self.figures, self.settings, self.reading
        if self.muted or self.reasons or not figures.requests:
            return not self.muted
        rates = self.call.prices.rates(figures.current_model, figures.last_ms)
        most = figures.context * rates.cache_write_1h + _LONG_ANSWER * rates.output
        if 0 < reading.cost_setpoint <= figures.cost + most and self._setpoint_is_new():
            return True
        could_drop = (
            reading.turn >= 4 and figures.hit > 50 and figures.requests == self.log["requests"]
        )
        watches = settings.context_k or settings.cache_hit_min or settings.window_tokens
        return not self.cooling and bool(could_drop or watches)

    def await_answer(self) -> None:
        call = self.call
        until = call.clock.now_ms() + min(_FLUSH_MS, call.config.transcript_wait_ms, call.left_ms())
        while self.lacks_answer and call.clock.now_ms() < until:
            call.clock.sleep(20)
            self.catch_up()
        self.read()

    def finish(self) -> None:
        call, log, figures = self.call, self.log, self.figures
        after_cost = int(bool(cost_reason(self.reading)))
        self.reasons[after_cost:after_cost] = self._waste()
        with call.ledger.transaction():
            if turn_log(call.state)["turn"] != log["turn"]:
                return
            log["turn"] = turn = self.reading.turn
            log["prompt_id"] = self.event.prompt_id
            log["by_plugin"] = self.is_plugins
            log["requests"] = figures.requests + self.lacks_answer
            if self.reasons:
                names = list(dict.fromkeys(name for name, _ in self.reasons))
                usd, size = to_usd(figures.cost), figures.context // 1000
                log["alert_count"] += 1
                log["alerts"].append(
                    {"turn": turn, "usd": usd, "context_k": size, "triggers": names}
                )
                del log["alerts"][1:-_MOST_ALERTS]
            call.state.set(TURN_LOG, log)
            call.state.set(HAS_SPOKEN, None)
            call.state.set(UNATTENDED, self.event.has_schedule or None)
        if self.reasons:
            reasons = [reason for _, reason in self.reasons]
            _deliver(call, self.event, self.reading, reasons, first=log["alert_count"] == 1)

    def _setpoint_is_new(self) -> bool:
        setpoint = to_usd(self.reading.cost_setpoint)
        return not any("cost" in a["triggers"] and a["usd"] >= setpoint for a in self.log["alerts"])

    def _waste(self) -> list[tuple[str, str]]:
        call, settings = self.call, self.settings
        quiet = self.muted or (self.cooling and not self.reasons)
        if quiet or not settings.antipatterns or self.figures.counted < settings.min_waste:
            return []

        latest = read_latest(call.ledger, call.prices, self.session_id, self.event.transcript_path)
        if not (
            findings := worth_interrupting(latest, call.prices, settings, self.log["reported"])
        ):
            return []

        findings.sort(key=lambda finding: -(finding.saving or 0))
        return [("antipattern", waste_reason(finding)) for finding in findings]


def _deliver(
    call: Call, event: AgentEnd, reading: Measurement, reasons: list[str], *, first: bool
) -> None:
    """As a free message, or as a question that Claude asks."""
    size = event.context_window or _USUAL_WINDOW
    choices = alert.choices(reading, call.prices, call.config.root, size, env=event.env)
    tip = alert.rules_tip(call.config.root, env=event.env) if first else ""
    # Claude Code always says how it was started; a script that tries the hook need not.
    may_ask = event.interactive or "CLAUDE_CODE_ENTRYPOINT" not in event.env
    if reading.settings.alert == "ask" and may_ask and isinstance(preview(call), Go):
        call.reply.follow_up = alert.as_question(reading, reasons, choices, tip)
        return
    call.reply.tell_user(alert.as_message(reading, reasons, choices, tip))
    # Claude never sees a message, so the order waits for the next prompt.
    if order := alert.delegation_order(reading):
        call.state.set(ORDER, order)


def hand_over(call: Call, event: SessionEnd) -> None:
    """Runs before the transcripts are read, since that alone can outlast the hook's timeout."""
    if not (size := _size(event.transcript_path)):
        return
    call.state.set(END_REASON, event.reason[:40])
    if size > _MOST_BYTES_AT_ONCE:
        session_id, root = event.session_id, call.config.root
        call.ledger.see_session(
            session_id, event.transcript_path, root, call.clock.now_ms(), ended=True
        )
        start_detached(
            [*own_command(), "cooldown", f"--session-id={session_id}", "--json"],
            b"",
            event.launch_dir,
            call.config.env,
        )


def after_session(call: Call, event: SessionEnd) -> None:
    """Leave its cooldown report."""
    if not 0 < _size(event.transcript_path) <= _MOST_BYTES_AT_ONCE:
        return

    if report := leave_report(call.ledger, call.prices, call.config, call.session_id):
        to_stderr(digest(report))


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def status(call: Call, words: list[str]) -> str:
    session_id = call.session_id
    match [word.lower() for word in words]:
        case []:
            limit = ceiling(call.config, session_id, "session")
            found = status_for(call.ledger, call.prices, call.config, session_id, limit)
            return status_text(found) if found else "This session has made no request yet."
        case ["mute" | "unmute" as word]:
            return set_muted(call.ledger, session_id, muted=word == "mute")
    return "Usage: /thermostat [mute|unmute]"


def week(call: Call, words: list[str]) -> str:
    given = " ".join(words) or "7"
    if not (given.isdecimal() and len(given) < 5 and 1 <= int(given) <= trend.MOST_DAYS):
        return f"Usage: /thermostat-week [DAYS], with DAYS from 1 to {trend.MOST_DAYS}."
    deadline = call.clock.now_ms() + min(_WEEK_MS, call.left_ms())
    return trend_text(trend.trend_for(call.ledger, call.prices, call.config, int(given), deadline))
