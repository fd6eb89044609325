"""At the end of a turn: count it, and alert if a setpoint trips or waste shows."""

from __future__ import annotations

import os
import time

from brake.base.clock import now_ms
from brake.base.money import to_usd
from brake.claude.transcripts import lacks_answer
from brake.state.controls import ceiling
from brake.thermostat.alert import Measurement, cost_reason, tripped
from brake.thermostat.figures import SessionFigures, hit_rate, is_main, last_requests
from brake.thermostat.notes import EXPIRY_WARNED, MUTED, TURN_LOG, UNATTENDED, turn_log
from brake.thermostat.settings import ThermostatSettings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.events.call import Call

_FLUSH_MS = 400  # Claude Code writes the answer about 100 ms after it starts this hook.
_LONG_ANSWER = 8000
_MOST_TURN_REQUESTS = 200
_WINDOW_SCAN_MS = 1500
_MOST_ALERTS = 50


def step(call: Call) -> None:
    event, settings = call.event, ThermostatSettings(call.config)
    if settings.disable or not event.session_id or event.fields.get("stop_hook_active"):
        return
    turn = _Turn(call, settings)
    if turn.is_counted():
        return
    turn.read()
    if turn.lacks_answer and turn.answer_matters():
        turn.await_answer()
    turn.finish()


def _is_plugin() -> bool:
    return "CLAUDE_PLUGIN_ROOT" in os.environ


class _Turn:
    def __init__(self, call: Call, settings: ThermostatSettings) -> None:
        self.call, self.settings = call, settings
        self.session_id = call.event.session_id
        self.log = log = turn_log(call.state)
        self.muted = bool(call.state.get(MUTED))
        since_alert = log["turn"] + 1 - log["alerts"][-1]["turn"] if log["alerts"] else None
        self.cooling = since_alert is not None and since_alert < settings.cooldown_turns
        self.reasons: list[tuple[str, str]] = []
        self.catch_up()

    def catch_up(self) -> None:
        call, path = self.call, self.call.event.transcript_path
        live = "CLAUDE_CODE_ENTRYPOINT" in os.environ and call.event.text("last_assistant_message")
        self.lacks_answer = bool(live) and lacks_answer(path)
        if live and not self.lacks_answer:
            call.ledger.read_session(path, self.session_id, call.left_ms())
        self.figures = SessionFigures(call.ledger, call.prices, self.settings, self.session_id)
        if live and call.event.text("prompt_id") != self.log["prompt_id"]:
            # After a quick turn even the prompt may be unwritten.
            self.lacks_answer |= self.figures.requests == self.log["requests"]

    def is_counted(self) -> bool:
        """By a second copy of this hook, as when the plugin stands beside `brake init`."""
        this = (self.call.event.text("prompt_id"), self.figures.requests + self.lacks_answer)
        # With no prompt id, two turns that wrote nothing look alike: only the sender differs.
        log = self.log
        may_be_copy = log["prompt_id"] or log["by_plugin"] != _is_plugin()
        return bool(log["turn"] and may_be_copy) and this == (log["prompt_id"], log["requests"])

    def read(self) -> None:
        call, settings, now = self.call, self.settings, now_ms()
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
            from brake.thermostat.figures import window_now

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
        until = now_ms() + min(_FLUSH_MS, call.config.transcript_wait_ms, call.left_ms())
        while self.lacks_answer and now_ms() < until:
            time.sleep(0.02)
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
            log["prompt_id"] = call.event.text("prompt_id")
            log["by_plugin"] = _is_plugin()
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
            call.state.set(UNATTENDED, bool(call.event.fields.get("session_crons")) or None)
        if self.reasons:
            from brake.hooks.thermostat.alert import deliver

            reasons = [reason for _, reason in self.reasons]
            deliver(call, self.reading, reasons, first=log["alert_count"] == 1)

    def _setpoint_is_new(self) -> bool:
        setpoint = to_usd(self.reading.cost_setpoint)
        return not any("cost" in a["triggers"] and a["usd"] >= setpoint for a in self.log["alerts"])

    def _waste(self) -> list[tuple[str, str]]:
        call, settings = self.call, self.settings
        quiet = self.muted or (self.cooling and not self.reasons)
        if quiet or not settings.antipatterns or self.figures.counted < settings.min_waste:
            return []
        from brake.thermostat.transcript import read_latest
        from brake.thermostat.waste import worth_interrupting

        latest = read_latest(call.ledger, call.prices, self.session_id, call.event.transcript_path)
        if not (
            findings := worth_interrupting(latest, call.prices, settings, self.log["reported"])
        ):
            return []
        from brake.thermostat.alert import waste_reason

        findings.sort(key=lambda finding: -(finding.saving or 0))
        return [("antipattern", waste_reason(finding)) for finding in findings]
