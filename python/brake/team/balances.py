"""The budgets that bind a subject, and the tightest of them as the server last gave it."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from brake.base.clock import Clock
from brake.base.errors import BrakeError
from brake.base.files import write_json
from brake.base.money import MICROCENT, dollars
from brake.base.records import usable_record
from brake.base.text import printable
from brake.config.keys import DOLLAR_UNIT, TEAM_VARIABLES
from brake.config.model import Config
from brake.team.client import DEADLINE_MS, MALFORMED, Client, CyclesError
from brake.team.records import team_path

_MOST_PAGES = 100
_LAST_BALANCE_FILE = "balance.json"
_LAST_BALANCE = {"scope": str, "unit": str, "remaining": int, "allocated": int, "at_ms": int}


class Balance:
    """Raises LookupError or TypeError unless `fields` is one."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self.fields = fields
        self.scope = printable(str(fields["scope_path"]))
        self.unit = printable(str(fields["remaining"]["unit"]))
        self.remaining = _whole(fields["remaining"])
        self.allocated, self.spent, self.reserved, self.debt = (
            _whole(fields.get(name) or {"amount": 0})
            for name in ("allocated", "spent", "reserved", "debt")
        )
        self.over_limit = fields.get("is_over_limit") is True

    @property
    def percent_left(self) -> float | None:
        return max(0, 100 * self.remaining / self.allocated) if self.allocated > 0 else None


def _whole(amount: Mapping[str, Any]) -> int:
    if type(amount["amount"]) is not int:
        raise TypeError
    return amount["amount"]


def balances_in(reply: Mapping[str, Any]) -> list[Balance]:
    """They are optional in most replies, so unusable ones count as absent."""
    try:
        return [Balance(fields) for fields in reply["balances"]]
    except (LookupError, TypeError):
        return []


def fetch_balances(
    client: Client,
    subject: Mapping[str, str],
    within_ms: int = DEADLINE_MS,
    clock: Clock | None = None,
) -> list[Balance]:
    """Those of the subject's scopes, outermost first, in every unit. Raises CyclesError."""
    return [b for b in fetch_all(client, subject, within_ms, clock) if binds(b.scope, subject)]


def fetch_all(
    client: Client,
    subject: Mapping[str, str],
    within_ms: int = DEADLINE_MS * _MOST_PAGES,
    clock: Clock | None = None,
) -> list[Balance]:
    """All under the subject's outermost level. Raises CyclesError."""
    clock = clock or Clock()
    until_ms = clock.now_ms() + within_ms
    # A filter on an inner level would hide the budgets above it.
    outermost = dict([next(iter(subject.items()))])
    found: dict[tuple[str, str], Balance] = {}
    cursor = None
    for _ in range(_MOST_PAGES):
        query = {"include_children": True, "limit": 200, "cursor": cursor}
        left_ms = max(1, min(until_ms - clock.now_ms(), DEADLINE_MS))
        reply = client.get("/v1/balances", outermost | query, left_ms)
        page = balances_in(reply)
        if not page and reply.get("balances") != []:
            raise CyclesError(MALFORMED, "the reply holds no usable balances", 200)
        found |= {(b.scope, b.unit): b for b in page}
        cursor = reply.get("next_cursor")
        if not cursor:
            return [found[key] for key in sorted(found)]
    raise CyclesError(MALFORMED, f"the balances run past {_MOST_PAGES} pages", 200)


def binds(scope: str, subject: Mapping[str, str]) -> bool:
    # The reference server keeps scopes in lower case.
    segments = scope.lower().split("/")
    if "tenant" not in subject and segments[0].startswith("tenant:"):
        del segments[0]
    ours = [f"{level}:{name.lower()}" for level, name in subject.items()]
    return segments == ours[: len(segments)]


def scope_of(subject: Mapping[str, str]) -> str:
    return "/".join(f"{level}:{name}" for level, name in subject.items())


def require_budget(balances: Sequence[Balance], team: Mapping[str, Any]) -> None:
    units = sorted({balance.unit for balance in balances})
    if team["unit"] not in units:
        others = f" It has one in {', '.join(units)}: change the mode or the unit." if units else ""
        raise BrakeError(
            f"The team server has no {team['unit']} budget for {scope_of(team['subject'])}."
            + (others or " Check those names, or ask the server's owner to make one.")
        )


def level_warnings(
    everyones: Sequence[Balance], team: Mapping[str, Any], env: Mapping[str, str]
) -> list[str]:
    """A warning for each level of the subject that has no budget of its own."""
    subject, warnings = team["subject"], []
    scopes = [balance.scope for balance in everyones if balance.unit == team["unit"]]
    for depth, (level, name) in enumerate(subject.items(), 1):
        named = [s for s in scopes if s.lower().rpartition("/")[2] == f"{level}:{name.lower()}"]
        if any(binds(scope, subject) for scope in named):
            continue
        source = TEAM_VARIABLES[level] if env.get(TEAM_VARIABLES[level]) else f"team.{level}"
        warning = f"{scope_of(dict(list(subject.items())[:depth]))} has no budget of its own."
        if named:
            warning += f" {named[0]} has one, which does NOT apply: the levels above it differ."
        else:
            warning += f" If it should, check {source}, or have one made."
        warnings.append(warning)
    return warnings


def refusal_now(client: Client, team: Mapping[str, Any]) -> str:
    """The code that the smallest reservation would be refused with, or "". Raises CyclesError."""
    amount = team["cost"] if team["mode"] == "flat" else 1
    request = {
        "idempotency_key": f"brake_{os.urandom(16).hex()}",
        "subject": team["subject"],
        "action": {"kind": "brake.check", "name": "brake"},
        "estimate": {"unit": team["unit"], "amount": amount},
        "dry_run": True,
    }
    try:
        reply = client.post("/v1/reservations", request)
    except CyclesError as error:
        if error.status != 409:
            raise
        return error.code
    if reply.get("decision") in ("ALLOW", "ALLOW_WITH_CAPS"):
        return ""
    if reply.get("decision") != "DENY":
        raise CyclesError(MALFORMED, "the decision is missing or unknown", 200)
    return printable(str(reply.get("reason_code") or "DENY")[:128])


@dataclass(frozen=True)
class LastBalance:
    """Amounts are in `unit`. What sessions have reserved is not part of `remaining`."""

    scope: str
    unit: str
    remaining: int
    allocated: int
    at_ms: int

    def __str__(self) -> str:
        left, whole = (amount_text(each, self.unit) for each in (self.remaining, self.allocated))
        return f"{left} left of {whole}"


def last_balance(config: Config) -> LastBalance | None:
    """None with no team, and before the server's first answer."""
    return stored_balance(config.team) if config.team and not config.team["problem"] else None


def stored_balance(team: Mapping[str, Any]) -> LastBalance | None:
    stored = usable_record(team_path(team, _LAST_BALANCE_FILE), _LAST_BALANCE)
    return LastBalance(*(stored[name] for name in _LAST_BALANCE)) if stored else None


def save_tightest(team: Mapping[str, Any], balances: Sequence[Balance], now_ms: int) -> None:
    b = min(balances, key=lambda balance: balance.remaining)
    stored = asdict(LastBalance(b.scope, b.unit, b.remaining, b.allocated, now_ms))
    with suppress(OSError):
        write_json(team_path(team, _LAST_BALANCE_FILE), {"version": 1, **stored}, durable=False)


def amount_text(amount: int, unit: str) -> str:
    if unit != DOLLAR_UNIT:
        return f"{amount:,} {unit}"
    return f"{'-' if amount < 0 else ''}{dollars(abs(amount) * MICROCENT)}"
