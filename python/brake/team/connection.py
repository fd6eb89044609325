"""One event's or command's use of the server: a deadline for all its requests, a memory of
outages, and what to tell people when the server says no."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, Self

from brake.base.clock import HOUR, MINUTE, SECOND, Clock
from brake.base.files import remove, write_json
from brake.base.records import usable_record
from brake.base.text import printable
from brake.config.keys import DOLLAR_UNIT, UNITS
from brake.config.model import Config
from brake.config.team import in_unit, save_unit
from brake.context import Call
from brake.team.balances import (
    Balance,
    amount_text,
    balances_in,
    fetch_balances,
    refusal_now,
    save_tightest,
    scope_of,
)
from brake.team.client import (
    DEADLINE_MS,
    NETWORK_SETUP,
    UNREACHABLE,
    Client,
    CyclesError,
    connect,
    settings,
)
from brake.team.records import team_path

# A server that fails faster than this costs nothing to ask again.
_SLOW_MS = 500
_FIRST_PAUSE_MS = 15 * SECOND
_LONGEST_PAUSE_MS = 2 * MINUTE
_LONGEST_THROTTLE_MS = HOUR
# One slow answer must not leave a runaway unchecked for a whole pause, so short tries go on.
_SHORT_TRY_MS = 500
_BETWEEN_TRIES_MS = 3 * SECOND
_LOOKUP_MS = 1500
_OUTAGE = {"since_ms": int, "until_ms": int, "next_try_ms": int, "why": str, "throttled": bool}
_SHORTAGES = {
    "BUDGET_EXCEEDED": "fund",
    "OVERDRAFT_LIMIT_EXCEEDED": "fund",
    "DEBT_OUTSTANDING": "repay the debt of",
}
_WAYS_OUT = {
    "BUDGET_FROZEN": "Ask the budget's owner to unfreeze it.",
    "BUDGET_CLOSED": "Ask the budget's owner for a new budget.",
    NETWORK_SETUP: "This is a fault of set-up, so it does not count as an outage.",
    "TENANT_CLOSED": "Ask the server's owner for another tenant.",
    "NOT_FOUND": "Check the tenant and the other subject names, or have a budget made for them.",
    "UNAUTHORIZED": "Set a valid API key with `brake team connect URL` or CYCLES_API_KEY.",
    "FORBIDDEN": "Check that the API key is this tenant's and has the permissions it needs.",
}


@dataclass(frozen=True)
class Outage:
    since_ms: int
    until_ms: int
    next_try_ms: int
    why: str
    throttled: bool


class TeamConnection(Client):
    def __init__(
        self,
        config: Config,
        clock: Clock,
        within_ms: int,
        *,
        insist: bool = False,
        command_env: Mapping[str, str] | None = None,
    ) -> None:
        """With `insist`, as at a session's start and end, a server that hung gets a short try now.

        A command, unlike a hook, brings its own variables and has time for a full try.
        """
        self.team, self.clock = settings(config), clock
        self.balances: list[Balance] = []
        """The latest that the server gave, in the team's unit."""
        self._client = connect(config, command_env)
        self._patient = command_env is not None
        self._insist = insist or self._patient
        within_ms = within_ms if self._patient else min(within_ms, DEADLINE_MS)
        self._deadline_ms = clock.now_ms() + within_ms
        self._path = team_path(self.team, "outage.json")
        self._may_look_up = True

    @classmethod
    def of(cls, call: Call, *, insist: bool = False) -> Self:
        return cls(call.config, call.clock, call.left_ms(), insist=insist)

    def post(self, path: str, body: Mapping[str, Any]) -> dict[str, Any]:
        reply = super().post(path, body)
        self._keep(balances_in(reply))
        return reply

    def learn_unit(self) -> None:
        """Where no mode is set, ask the server once which suits. Raises CyclesError and OSError."""
        if self.team.get("is_unit_unknown"):
            try:
                refusal_now(self, self.team)
            except CyclesError as error:
                if not self.follow_mismatch(error):
                    raise
            else:
                self.confirm_unit()

    def confirm_unit(self) -> None:
        """The server has accepted the unit that was guessed."""
        if self.team.get("is_unit_unknown"):
            with suppress(OSError):
                self._follow(self.team["unit"])

    def follow_mismatch(self, error: CyclesError) -> bool:
        """Where no mode is set, take up the unit that the refusal asks for. Raises OSError."""
        if error.code != "UNIT_MISMATCH" or not self.team.get("follows_budget"):
            return False
        units = error.details.get("expected_units")
        if not isinstance(units, list):
            units = [balance.unit for balance in self._fetch_balances()]
        others = (unit for unit in (DOLLAR_UNIT, *UNITS) if unit != self.team["unit"])
        if unit := next((unit for unit in others if unit in units), None):
            self._follow(unit)
        return unit is not None

    def _follow(self, unit: str) -> None:
        save_unit(self.team, unit)
        self.team = in_unit(self.team, unit) | {"is_unit_unknown": False}
        self._path = team_path(self.team, "outage.json")

    def look_up_balances(self) -> list[Balance]:
        return self._keep(self._fetch_balances())

    def _fetch_balances(self) -> list[Balance]:
        """After a refusal; empty if the server will not say. Its silence then is no outage."""
        found: list[Balance] = []
        if self._may_look_up:
            try:
                within_ms = min(_LOOKUP_MS, self.left_ms() // 2)
                found = fetch_balances(self._client, self.team["subject"], within_ms, self.clock)
            except CyclesError:
                self._may_look_up = False
        return found

    def _keep(self, balances: list[Balance]) -> list[Balance]:
        if ours := [balance for balance in balances if balance.unit == self.team["unit"]]:
            self.balances = ours
            save_tightest(self.team, ours, self.clock.now_ms())
        return ours

    def left_ms(self) -> int:
        return max(0, self._deadline_ms - self.clock.now_ms())

    def paused(self) -> CyclesError | None:
        """The outage that keeps requests from being sent now, if there is one."""
        outage = self._remembered()
        if not outage or self.clock.now_ms() >= outage.next_try_ms:
            return None
        if self._insist and not outage.throttled:
            return None
        seconds = (outage.next_try_ms - self.clock.now_ms()) // SECOND + 1
        return CyclesError(UNREACHABLE, f"{outage.why}; the next try is in {seconds} s")

    def request(self, path: str, body: bytes | None, within_ms: int) -> dict[str, Any]:
        if pause := self.paused():
            raise pause
        outage, started_ms = self._remembered(), self.clock.now_ms()
        is_short = outage is not None and not self._patient and started_ms < outage.until_ms
        if is_short:
            within_ms = _SHORT_TRY_MS * (2 if self._insist else 1)
        if (within_ms := min(within_ms, self.left_ms())) <= 0:
            raise CyclesError(UNREACHABLE, "no time was left to ask the server")
        try:
            reply = self._client.request(path, body, within_ms)
        except CyclesError as error:
            if not error.outage:
                self._forget(outage)
            elif error.retry_after_ms or is_short or self.clock.now_ms() - started_ms >= _SLOW_MS:
                self._remember(error, outage, is_short=is_short)
            raise
        self._forget(outage)
        return reply

    def _remembered(self) -> Outage | None:
        stored = usable_record(self._path, _OUTAGE)
        # A pause that starts in the future means that the clock was set back.
        if stored is None or stored["since_ms"] > self.clock.now_ms():
            return None
        return Outage(**{name: stored[name] for name in _OUTAGE})

    def _forget(self, outage: Outage | None) -> None:
        if outage:
            remove(self._path)

    def _remember(self, error: CyclesError, last: Outage | None, *, is_short: bool) -> None:
        now = self.clock.now_ms()
        last_pause_ms = last.until_ms - last.since_ms if last else 0
        since_ms, next_try_ms = now, now + _BETWEEN_TRIES_MS
        if error.retry_after_ms:
            until_ms = next_try_ms = now + min(error.retry_after_ms, _LONGEST_THROTTLE_MS)
        elif last and is_short:
            since_ms, until_ms = last.since_ms, last.until_ms
        else:
            until_ms = now + min(max(2 * last_pause_ms, _FIRST_PAUSE_MS), _LONGEST_PAUSE_MS)
        why, throttled = error.message or error.code, bool(error.retry_after_ms)
        outage = Outage(since_ms, until_ms, next_try_ms, why, throttled)
        with suppress(OSError):
            write_json(self._path, {"version": 1, **asdict(outage)}, durable=False)


def explain(error: CyclesError) -> str:
    """The cause, with its code, and the way out."""
    cause = str(error).rstrip(".")
    units = error.details.get("expected_units")
    if error.outage:
        way_out = "Check the network and the server."
    elif isinstance(units, list):
        named = printable(", ".join(map(str, units)))[:100]
        way_out = f"The budget is in {named}: change the team's mode or CYCLES_CC_UNIT."
    else:
        way_out = _WAYS_OUT.get(error.code, "Run `brake team status`.")
    return f"{cause}. {way_out}"


def explain_refusal(error: CyclesError, server: TeamConnection, wanted: int) -> str:
    """Like `explain`, with the scopes to fund, which the server's refusal does not name."""
    code = error.message if error.code == "DENY" else error.code
    if code not in _SHORTAGES:
        return explain(error)
    ask = f"Ask the budget's owner to {_SHORTAGES[code]}"
    balances = server.balances or server.look_up_balances()
    if not balances:
        subject = server.team["subject"]
        return f"{code}. {ask} {scope_of(subject)}{' or a scope above it' * (len(subject) > 1)}."
    short = [b for b in balances if b.over_limit or b.debt or b.remaining < wanted]
    short = short or [min(balances, key=lambda balance: balance.remaining)]
    scopes = " and ".join(balance.scope for balance in short)
    return f"{code}: {'; '.join(map(_figures, short))}. {ask} {scopes}."


def _figures(balance: Balance) -> str:
    left, spent, reserved = (
        amount_text(amount, balance.unit)
        for amount in (balance.remaining, balance.spent, balance.reserved)
    )
    return f"{balance.scope} has {left} left, with {spent} spent and {reserved} reserved"
