"""A hook's way to the server: one deadline for all requests, and a memory of outages."""

from __future__ import annotations

from brake.clock import HOUR, MINUTE, SECOND, now_ms
from brake.cycles.client import DEADLINE_MS, UNREACHABLE, Client, CyclesError, connect, settings
from brake.cycles.places import team_path
from brake.cycles.records import has_fields
from brake.files import read_json, remove, write_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from brake.config.model import Config

# A server that fails faster than this costs nothing to ask again.
_SLOW_MS = 500
_FIRST_PAUSE_MS = 15 * SECOND
_LONGEST_PAUSE_MS = 2 * MINUTE
_LONGEST_THROTTLE_MS = HOUR
_OUTAGE = {"since_ms": int, "until_ms": int, "why": str, "throttled": bool}


class Line(Client):
    """With `insist`, as at a session's start and end, a server that hung gets one short try."""

    def __init__(self, config: Config, within_ms: int, *, insist: bool = False) -> None:
        self.team = settings(config)
        self._client = connect(config)
        self._deadline_ms = now_ms() + min(within_ms, DEADLINE_MS)
        self._path = team_path(self.team, "outage.json")
        self._insist = insist

    def left_ms(self) -> int:
        return max(0, self._deadline_ms - now_ms())

    def paused(self) -> CyclesError | None:
        """The outage that keeps requests from being sent now, if there is one."""
        outage = self._remembered()
        # A pause that starts in the future means that the clock was set back.
        if not outage or not outage["since_ms"] <= now_ms() < outage["until_ms"]:
            return None
        if self._insist and not outage["throttled"]:
            return None
        seconds = (outage["until_ms"] - now_ms()) // SECOND + 1
        return CyclesError(UNREACHABLE, f"{outage['why']}; the next try is in {seconds} s")

    def request(self, path: str, body: bytes | None, within_ms: int) -> dict[str, Any]:
        if pause := self.paused():
            raise pause
        outage = self._remembered()
        within_ms = min(within_ms, self.left_ms(), SECOND if outage and self._insist else within_ms)
        if within_ms <= 0:
            raise CyclesError(UNREACHABLE, "no time was left to ask the server")
        started_ms = now_ms()
        try:
            reply = self._client.request(path, body, within_ms)
        except CyclesError as error:
            if error.retry_after_ms and error.outage:
                self._remember(error, min(error.retry_after_ms, _LONGEST_THROTTLE_MS))
            elif error.outage and now_ms() - started_ms >= _SLOW_MS:
                last_ms = outage["until_ms"] - outage["since_ms"] if outage else 0
                self._remember(error, min(max(2 * last_ms, _FIRST_PAUSE_MS), _LONGEST_PAUSE_MS))
            raise
        if outage:
            remove(self._path)
        return reply

    def _remembered(self) -> Mapping[str, Any] | None:
        try:
            outage = read_json(self._path)
        except (OSError, ValueError):
            return None
        return outage if has_fields(outage, _OUTAGE) else None

    def _remember(self, error: CyclesError, pause_ms: int) -> None:
        now = now_ms()
        outage = {"version": 1, "since_ms": now, "until_ms": now + pause_ms, "why": error.message}
        try:
            write_json(
                self._path, outage | {"throttled": bool(error.retry_after_ms)}, durable=False
            )
        except OSError:
            pass
