"""A team's server, answered in the simulator's own process."""

import json
from urllib.parse import parse_qsl, urlsplit

from simulator.bill import picodollars
from simulator.scenario import Team
from support.cycles_double import CyclesDouble, Received, _kind

_MICROCENT = 10**4


class TeamServer:
    def __init__(self, team: Team) -> None:
        self._team, self._double = team, CyclesDouble(validate=False)
        self._budget = self._double.fund(picodollars(team.usd) // _MICROCENT, "USD_MICROCENTS")
        self._double.port = 7878  # It needs an address, though nothing is sent there.
        self.is_away = self.has_been_away = False
        self.env = self._double.env | {
            "BRAKE_TEAM_MODE": "dollars",
            "BRAKE_TEAM_OFFLINE_USD": str(team.offline_usd),
        }

    def allowed(self) -> int:
        """Once it has been away: what it has granted, and what may be spent without it."""
        granted = (self._budget.spent + self._budget.reserved) * _MICROCENT
        most = granted if self.is_away else picodollars(self._team.usd)
        return most + picodollars(self._team.offline_usd)

    def http_request(self, url, headers, body, within_ms, *, direct):
        if self.is_away:
            raise ConnectionRefusedError("the server is away")
        target, method = urlsplit(url), "POST" if body else "GET"
        request = Received(
            _kind(method, target.path),
            method,
            target.path,
            dict(parse_qsl(target.query)),
            {name.lower(): value for name, value in headers},
            json.loads(body) if body else None,
        )
        reply = self._double.reply_to(request)
        return (
            reply.status,
            {"x-cycles-tenant": self._double.tenant},
            json.dumps(reply.body).encode(),
        )
