"""What a plan's limits share: whose readings bind a session, and saying so when none does."""

from __future__ import annotations

from brake.base.clock import MINUTE, now_ms
from brake.limits.limit import Limit
from brake.state import controls, plan
from brake.state.mod import running_mod
from brake.state.session import Note

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from brake.limits.limit import Checkpoint
    from brake.state.plan import Reading

# What a request adds to a window cannot be estimated, so the last answer gets a fixed room.
LANDING_POINTS = 3
SCOPE = controls.period_scope(None)
_REFRESH: Note[tuple[int, int]] = Note("plan_refresh")
"""The main agent's number of requests at a typed prompt that may refresh a reading, and when."""


class Subscription(Limit):
    def prepare(self, look: Callable[[], Checkpoint]) -> None:
        call, event = self.call, self.call.event
        self.raised = controls.raises(SCOPE)
        if event.name == "UserPromptSubmit" and not call.state.get(plan.LOGIN):
            self._notice_key_helper()
        self.account = plan.account_of(
            call.ledger, event.session_id, from_outside=event.name == "View"
        )
        self.readings = plan.current_readings(call.ledger, self.account, now_ms())
        self.has_mod = event.is_from_mod or bool(running_mod(call.ledger))

    def reading(self, point: Checkpoint, key: str, window: str) -> Reading | None:
        """Tells the user if `key` goes unchecked for want of it."""
        call, reading = self.call, self.readings.get(window)
        if not self.account:
            self.warn_once("no plan", "brake: this session is on no plan, so no plan limit binds.")
            return None
        if self.has_mod or (reading and point.facts.now_ms - reading["heard_ms"] < plan.FRESH_MS):
            return reading
        thread = point.thread
        if reading:
            # An idle terminal's figure is still a floor, but it misses this agent's requests.
            missing = bool(thread and thread.previous_ms - reading["heard_ms"] >= plan.FRESH_MS)
        else:
            # The status line learns of the plan with the first response.
            missing = bool(thread) or not call.event.interactive
        if missing:
            self.warn_once(
                key,
                f"brake has no fresh reading of the plan's {plan.WINDOWS[window][2]} window, so "
                f"{key} may be passed. Readings come from brake's mod or the status line.",
            )
        return reading

    def refreshes(self, point: Checkpoint, reading: Reading) -> bool:
        """Whether a typed prompt gets one request past an old reading, to bring a new one.

        The user may have changed account or plan since, which only a response can tell.
        """
        call, event, now = self.call, self.call.event, point.facts.now_ms
        if now - reading["heard_ms"] < plan.FRESH_MS or event.agent_id or self.kind != "request":
            return False
        made = point.facts.requests_made
        if event.name == "UserPromptSubmit" and event.interactive and not event.is_notification:
            call.state.set(_REFRESH, (made, now))
            self.warn_once(
                f"refresh {reading['heard_ms']}",
                f"brake: the plan's last reading, {reading['used']:g}%, is old. This prompt gets "
                "one request to refresh it, which is paid if a window is full by now.",
            )
            return True
        typed = call.state.get(_REFRESH) if event.is_from_mod else None
        return bool(typed and typed[0] == made and now - typed[1] < MINUTE)

    def _notice_key_helper(self) -> None:
        """A key from the settings shows in no variable."""
        call, session_id = self.call, self.call.event.session_id
        if not plan.current_readings(
            call.ledger, plan.account_of(call.ledger, session_id), now_ms()
        ):
            return
        from brake.claude.settings import settings_sources
        from brake.events.event import launch_dir

        sources = settings_sources(launch_dir(call.event.text("cwd")))
        if any(source.read().get("apiKeyHelper") for source in sources):
            plan.note_login(call.ledger, session_id, "")
