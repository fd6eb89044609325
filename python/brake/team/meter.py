"""A session's dollars: what is booked, its slices, and what it owes. One atomic file.

Amounts are microcents. `booked` is the session total up to which spend has been turned into
records, or predates the team; only spend above it is ever booked, so none is charged twice.

A slice is added beside those already reserved, never in their place, so requests in flight stay
covered and a refusal takes nothing away.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from brake._core import dump_json
from brake.base.clock import Clock
from brake.base.files import write_atomic
from brake.base.locks import lock_within
from brake.base.money import MICROCENT
from brake.base.records import has_shape
from brake.team.balances import balances_in, stored_balance
from brake.team.client import DEADLINE_MS, UNREACHABLE, CyclesError, granted_caps, reservation_id
from brake.team.connection import TeamConnection
from brake.team.records import Charge, ChargeState, is_charge, is_record, load, new_record, report
from brake.team.settling import reserve_request, settle

# The tokens are spent already, so an amount above the reservation must not be rejected.
_TERMS = {
    "action": {"kind": "llm.completion", "name": "claude-code"},
    "overage_policy": "ALLOW_IF_AVAILABLE",
}
_REQUIRED: dict[str, type] = {
    **dict.fromkeys(("session_id", "transcript", "nonce"), str),
    **dict.fromkeys(
        ("pid", "ended_ms", "number", "booked", "headroom", "charged", "shortfall"), int
    ),
    "slices": list,
    "owed": list,
    "caps": dict,
}
_STORED = _REQUIRED | {"offline_to": int, "refusal": str}
LOCK = ".lock"
# Beyond what it needs now, a session takes at most this part of what the team has left as a spare,
# and as much again for a long answer.
_SHARES = 16
# The headroom where a server's replies have no balances. Its refusals then tell.
_UNTOLD = 1 << 52
_TRIES = 3


@dataclass(frozen=True)
class Demand:
    """The session totals, in picodollars, that its next request calls for."""

    spent: int
    needed: int
    """With less, the request cannot start."""
    wanted: int
    """With room for a usual answer, and for a last one."""
    whole: int
    """With room for the longest answer. Below this the answer is capped."""

    def for_long_answer(self, left: int) -> int:
        """The microcents to take beyond `wanted`, when the team has `left`."""
        return max(0, min(-((self.wanted - self.whole) // MICROCENT), left // _SHARES))


@dataclass
class SessionMeter:
    path: str
    session_id: str
    booked: int
    transcript: str = ""
    pid: int = 0
    ended_ms: int = 0
    """When the session ended or took other settings; later requests are not this team's."""
    nonce: str = field(default_factory=lambda: os.urandom(12).hex())
    number: int = 0
    slices: list[Charge] = field(default_factory=list)
    """Reservations, oldest first, each with a `renew_ms`."""
    owed: list[Charge] = field(default_factory=list)
    caps: dict[str, Any] = field(default_factory=dict)
    headroom: int = 0
    """What the budget had left when the latest slice was granted."""
    charged: int = 0
    shortfall: int = 0
    offline_to: int = 0
    """The session total up to which it may go with no reservation, during an outage."""
    refusal: str = ""
    """The server's latest answer if that was no, which no outage overrules."""
    _saved: bytes = field(default=b"", init=False, repr=False)

    @classmethod
    def begin(cls, path: str, session_id: str, spent: int) -> Self:
        """What the session has `spent` so far is not the team's."""
        return cls(path, session_id, spent // MICROCENT)

    @classmethod
    def load(cls, path: str) -> Self | None:
        if (stored := load(path, _REQUIRED, _has_sound_records)) is None:
            return None
        meter = cls(
            path, **{n: stored[n] for n, kind in _STORED.items() if type(stored.get(n)) is kind}
        )
        meter._saved = meter._as_json()
        return meter

    def save(self) -> None:
        if (data := self._as_json()) != self._saved:
            write_atomic(self.path, data)
            self._saved = data

    def _as_json(self) -> bytes:
        return dump_json({"version": 1, **{name: getattr(self, name) for name in _STORED}}) + b"\n"

    @property
    def ceiling(self) -> int:
        """The session total that the slices reach, in picodollars."""
        return (self.booked + sum(each["amount"] for each in self.slices)) * MICROCENT

    @property
    def pending(self) -> list[int]:
        """The charges still to send."""
        return [record["amount"] for record in self.owed if is_charge(record)]

    def covers(self, demand: Demand) -> bool:
        return self.ceiling >= demand.wanted + demand.for_long_answer(self.headroom) * MICROCENT

    def unbooked(self, spent: int) -> int:
        return max(0, spent // MICROCENT - self.booked)

    def next_record(self, state: ChargeState, amount: int) -> Charge:
        self.number += 1
        return new_record(state, f"brake_{self.nonce}_{self.number}", amount, _TERMS)

    def book(self, spent: int, due_ms: int | None = None) -> None:
        """Close the slices that are used up or due by `due_ms`; with None, all of them."""
        unbooked = self.unbooked(spent)
        while self.slices:
            size, renew_ms = self.slices[0]["amount"], self.slices[0]["renew_ms"]
            if unbooked < size and due_ms is not None and due_ms < renew_ms:
                return
            record = self.slices.pop(0)
            amount = min(unbooked, size) if self.slices else unbooked
            record["state"] = ChargeState.COMMIT if amount else ChargeState.RELEASE
            self.owed.append({**record, "amount": amount, "reserved": size})
            self.booked += amount
            unbooked -= amount
        if unbooked:
            self.owed.append(self.next_record(ChargeState.EVENT, unbooked))
            self.booked += unbooked
        if due_ms is None:
            self.headroom = self.offline_to = 0

    def skip_to(self, spent: int) -> None:
        self.booked = max(self.booked, spent // MICROCENT)

    def pay(self, server: TeamConnection) -> None:
        """Charge what is owed, then settle it, oldest first. Raises CyclesError."""
        self.save()
        while self.owed:
            charged = settle(server, self.owed[0], self.save)
            record = self.owed.pop(0)
            if is_charge(record):
                self.charged += charged
                self.shortfall += record["amount"] - charged
            self.save()


def _has_sound_records(stored: Mapping[str, Any]) -> bool:
    return all(map(is_record, stored["owed"] + stored["slices"])) and all(
        has_shape(each, {"renew_ms": int}) for each in stored["slices"]
    )


@contextmanager
def locked_meter(meter_path: str, clock: Clock, within_ms: int) -> Iterator[None]:
    """One thread of one process at a time changes a session's meter.

    Raises CyclesError if the holder, who waits on the server, takes too long.
    """
    path = os.path.join(os.path.dirname(meter_path), LOCK)
    if (descriptor := lock_within(path, min(within_ms, DEADLINE_MS), clock)) is None:
        raise CyclesError(UNREACHABLE, "another hook is still waiting for the server")
    try:
        yield
    finally:
        os.close(descriptor)


def renew(server: TeamConnection, meter: SessionMeter, demand: Demand) -> None:
    """Settle, and reserve until the meter covers the demand.

    Raises CyclesError if it stays short of `wanted`; it may then still reach `needed`.
    """
    # Old debts first: in an outage, new spend then waits to be booked as one amount.
    meter.pay(server)
    meter.book(demand.spent, server.clock.now_ms())
    meter.pay(server)
    # A grant can show that the team has far more left than was last known.
    for _ in range(2):
        if meter.covers(demand):
            return
        try:
            _add_slice(server, meter, demand)
        except CyclesError as error:
            if error.outage or meter.ceiling < demand.wanted:
                raise
            meter.headroom = 0  # Only the room for a long answer was refused.
            meter.save()


def _add_slice(server: TeamConnection, meter: SessionMeter, demand: Demand) -> None:
    gap, least = (-((meter.ceiling - t) // MICROCENT) for t in (demand.wanted, demand.needed))
    headroom = min((balance.remaining for balance in server.balances), default=meter.headroom)
    known = stored_balance(server.team)
    # A turn's first slice has no spare, as the turn may well end with its first answer.
    amount = gap + _spare(server.team, headroom - gap)
    amount += demand.for_long_answer(headroom or (known.remaining if known else 0))
    if amount <= 0:
        meter.headroom = headroom
        meter.save()
        return
    refusal = None
    for tries_left in reversed(range(_TRIES)):
        try:
            _reserve(server, meter, amount)
        except CyclesError as error:
            if error.outage and refusal:
                raise refusal from None
            if error.code != "BUDGET_EXCEEDED" or not tries_left:
                raise
            refusal, refused = error, amount
            left = min((balance.remaining for balance in server.look_up_balances()), default=None)
            if left is None:
                amount = gap if amount > gap else least
            else:
                beyond = _spare(server.team, left - gap) + demand.for_long_answer(left - gap)
                amount = min(left, gap + beyond)
            # Money that cannot pay for our next request is left to sessions that it can serve.
            if amount < max(least, 1) or (left is None and amount == refused):
                raise
        else:
            if amount < gap:
                raise CyclesError("BUDGET_EXCEEDED", "", 409)
            return


def is_plenty(team: Mapping[str, Any], amount: int, left: int) -> bool:
    """Whether slices are still whole, and `amount` is no more than a session's share."""
    return max(amount, int(team["slice"])) // MICROCENT <= left // _SHARES


def _spare(team: Mapping[str, Any], left: int) -> int:
    return max(0, min(int(team["slice"]) // MICROCENT, left // _SHARES))


def _reserve(server: TeamConnection, meter: SessionMeter, amount: int) -> None:
    if pause := server.paused():
        raise pause
    # Until it is known to be granted, it is on record as something to give back.
    record = meter.next_record(ChargeState.RELEASE, amount)
    record["asking"] = request = reserve_request(server.team, record)
    meter.owed.append(record)
    meter.save()
    asked_ms = server.clock.now_ms()
    try:
        reply = server.post("/v1/reservations", request)
        record |= {"asking": None, "reservation_id": reservation_id(reply)}
        meter.caps = granted_caps(reply)
    except CyclesError as error:
        if not error.outage:
            record["asking"] = None
            try:
                meter.pay(server)
            except (CyclesError, OSError) as later:
                report(f"a team reservation will be released later: {later}")
        raise
    renew_ms = asked_ms + _lifetime_ms(reply, server.team["ttl_ms"], server.clock.now_ms()) // 2
    meter.slices.append({**meter.owed.pop(), "state": ChargeState.HOLD, "renew_ms": renew_ms})
    meter.headroom = min((balance.remaining for balance in balances_in(reply)), default=_UNTOLD)
    meter.offline_to, meter.refusal = 0, ""
    meter.save()


def _lifetime_ms(reply: Mapping[str, Any], asked_ms: int, now_ms: int) -> int:
    """The server may shorten it."""
    remaining, expires = reply.get("remaining_ttl_ms"), reply.get("expires_at_ms")
    if type(remaining) is int:
        return min(remaining, asked_ms)
    return min(expires - now_ms, asked_ms) if type(expires) is int else asked_ms
