"""What is reserved on the server or owed to it, kept in files that outlast a crash and the ledger.

They are kept apart by server, subject and unit, then by session.
"""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NotRequired, TypedDict, cast

from brake.base import paths
from brake.base.diagnostics import to_stderr
from brake.base.files import write_json
from brake.base.records import DamagedRecord, NewerRecord, Shape, has_shape, read_record

METER = "meter.json"
DAMAGED = ".damaged"
_CHARGE = {"state": str, "key": str, "amount": int, "reservation_id": str, "terms": dict}
_SHORTFALL = "shortfall-"


class ChargeState(StrEnum):
    HOLD = "hold"
    """The amount is reserved, and the outcome is unknown."""
    RELEASE = "release"
    """Nothing is owed, and the reservation is to be given back."""
    COMMIT = "commit"
    """The amount is owed against the reservation."""
    EVENT = "event"
    """The amount is owed and there is no reservation."""


class Charge(TypedDict):
    version: int
    state: ChargeState
    key: str
    amount: int
    terms: Mapping[str, Any]
    """What a reserve and an event both say: the action, and any overage policy."""
    reservation_id: str
    asking: Mapping[str, Any] | None
    """A reserve request that may have made a reservation unknown to us."""
    agent_id: NotRequired[str]
    session_ended: NotRequired[bool]
    """Its release then has an idempotency key of its own."""
    offline_from: NotRequired[tuple[str, int]]
    """For a tool that ran during an outage, its session and that one's picodollars by then."""
    renew_ms: NotRequired[int]
    reserved: NotRequired[int]
    """A slice's size, once `amount` has become what was spent of it."""


def team_path(team: Mapping[str, Any], *parts: str) -> str:
    return paths.state("team", team["routing"], *parts)


def session_path(team: Mapping[str, Any], session_id: str, *parts: str) -> str:
    return team_path(team, paths.safe_name(session_id), *parts)


def new_record(state: ChargeState, key: str, amount: int, terms: Mapping[str, Any]) -> Charge:
    return {
        "version": 1,
        "state": state,
        "key": key,
        "amount": amount,
        "terms": terms,
        "reservation_id": "",
        "asking": None,
    }


def is_record(value: Any) -> bool:
    return (
        has_shape(value, _CHARGE)
        and value["state"] in tuple(ChargeState)
        and isinstance(value.get("asking", ""), dict | None)
    )


def load_charge(path: str) -> Charge | None:
    return cast("Charge | None", load(path, _CHARGE, is_record))


def load(
    path: str, shape: Shape, is_sound: Callable[[dict[str, Any]], bool] = bool
) -> dict[str, Any] | None:
    """None if there is no usable file. A damaged one is set aside and reported."""
    try:
        record = read_record(path, shape)
        if record is None or is_sound(record):
            return record
    except NewerRecord:
        return None
    except DamagedRecord:
        pass
    os.replace(path, path + DAMAGED)
    report(f"a damaged team record was set aside as {path}{DAMAGED}")
    return None


def listed(folder: str) -> list[str]:
    """Its entries as paths, but for files that are still being written."""
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name[0] != "."]
    except (FileNotFoundError, NotADirectoryError):
        return []


def session_folders(team: Mapping[str, Any]) -> list[str]:
    return [path for path in listed(team_path(team)) if os.path.isdir(path)]


def charges_in(folder: str) -> dict[str, Charge]:
    """The records of a session's tool calls, by path."""
    found = {}
    for path in listed(folder):
        if path.endswith(".json") and os.path.basename(path) != METER:
            try:
                if record := load_charge(path):
                    found[path] = record
            except OSError as error:
                report(f"a team record was skipped: {error}")
    return found


def is_charge(record: Charge) -> bool:
    return record["state"] in (ChargeState.COMMIT, ChargeState.EVENT)


def report(text: str) -> None:
    to_stderr(f"brake: {text}")


def remove_if_empty(folder: str) -> None:
    with suppress(OSError):
        os.rmdir(folder)


@dataclass(frozen=True)
class Shortfall:
    """Spend that the server has heard of, but that the budget was too empty to pay."""

    amount: int
    at_ms: int


def record_shortfall(team: Mapping[str, Any], key: str, amount: int, now_ms: int) -> None:
    """A file for each charge, so that one which is sent twice counts once."""
    path = team_path(team, f"{_SHORTFALL}{paths.safe_name(key)}.json")
    write_json(path, {"version": 1, "amount": amount, "at_ms": now_ms})


def shortfalls(team: Mapping[str, Any]) -> list[Shortfall]:
    found = (
        load(path, {"amount": int, "at_ms": int})
        for path in listed(team_path(team))
        if os.path.basename(path).startswith(_SHORTFALL) and path.endswith(".json")
    )
    return [Shortfall(each["amount"], each["at_ms"]) for each in found if each]
