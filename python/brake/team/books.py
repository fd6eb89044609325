"""Keeping meters in step with the ledger. Whoever changes one is inside `locked_meter`."""

import os
from collections.abc import Mapping
from typing import Any, Self

from brake._core import Ledger, Prices
from brake.base import paths
from brake.base.clock import Clock
from brake.base.errors import BrakeError
from brake.base.processes import pid_of
from brake.config.load import load_config
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.context import Call
from brake.state.spend import OfSession, spent
from brake.team.meter import SessionMeter, locked_meter
from brake.team.records import METER, listed, session_path


class Books:
    """What sessions have spent, as the team is charged for it."""

    def __init__(self, ledger: Ledger, config: Config, clock: Clock, deadline_ms: int) -> None:
        self._ledger = ledger
        self._clock = clock
        self._root = config.root
        self._env = config.env
        self._deadline_ms = deadline_ms
        self._prices = {config.root: load_prices(config.trusted)}

    @classmethod
    def of(cls, call: Call) -> Self:
        return cls(call.ledger, call.config, call.clock, call.deadline_ms)

    def spent(self, session_id: str) -> int:
        return spent(self._ledger, self._prices_of(session_id), OfSession(session_id)).total

    def owed_up_to(self, meter: SessionMeter) -> int:
        """The session's total, read afresh. Spend after it left the team is passed over."""
        session_id = meter.session_id
        if meter.transcript:
            within_ms = max(0, self._deadline_ms - self._clock.now_ms()) // 2
            self._ledger.read_session(meter.transcript, session_id, within_ms)
        spent = self.spent(session_id)
        latest = self._ledger.requests(session_id, self._prices_of(session_id), last=1)
        if latest and 0 < meter.ended_ms < latest[0].at_ms:
            meter.skip_to(spent)
        return spent

    def close(self, meter: SessionMeter) -> None:
        """Turn all of a session's spend and slices into records."""
        meter.book(self.owed_up_to(meter))
        meter.save()

    def transcript(self, session_id: str) -> str:
        session = self._ledger.session(session_id)
        return session.transcript if session else ""

    def _prices_of(self, session_id: str) -> Prices:
        """Those of its own project, whoever settles for it."""
        session = self._ledger.session(session_id)
        root = (session and session.root) or self._root
        if root not in self._prices:
            self._prices[root] = load_prices(load_config(root, self._env).trusted)
        return self._prices[root]


def open_meter(call: Call, team: Mapping[str, Any], path: str, spent: int) -> SessionMeter:
    """The meter of the call's session. A new one starts at `spent`, which is not the team's."""
    meter = SessionMeter.load(path)
    if meter is None and os.path.exists(path):
        raise BrakeError(f"a newer brake wrote {path}. Run that one's `brake init`.")
    if meter is None or meter.ended_ms:
        _end_other_teams(call, team)
        meter = meter or SessionMeter.begin(path, call.session_id, spent)
        if meter.ended_ms:
            Books.of(call).close(meter)
        meter.ended_ms = 0
    meter.pid = pid_of(call.event.process)
    meter.transcript = call.event.transcript_path
    meter.save()
    return meter


def other_teams(team: Mapping[str, Any]) -> list[dict[str, str]]:
    """Enough of the settings that were once in use here to find their records."""
    routings = (os.path.basename(folder) for folder in listed(paths.state("team")))
    return [{"routing": routing} for routing in routings if routing != team["routing"]]


def _end_other_teams(call: Call, team: Mapping[str, Any]) -> None:
    """A session whose settings changed must not be charged under both."""
    for other in other_teams(team):
        path = session_path(other, call.session_id, METER)
        if os.path.exists(path):
            with locked_meter(path, call.clock, call.left_ms()):
                meter = SessionMeter.load(path)
                if meter and not meter.ended_ms:
                    meter.ended_ms = call.clock.now_ms()
                    Books.of(call).close(meter)
