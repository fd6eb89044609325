"""Turning a record into requests. Each is derived from the record alone, so a retry is a replay."""

from collections.abc import Callable, Mapping
from typing import Any

from brake.base.records import has_shape
from brake.team.client import MALFORMED, CyclesError, quote, reservation_id
from brake.team.connection import TeamConnection
from brake.team.records import Charge, ChargeState, record_shortfall, report

_FINALIZED = "RESERVATION_FINALIZED"
_GONE = ((410, "RESERVATION_EXPIRED"), (409, _FINALIZED), (404, "NOT_FOUND"))
# A 5xx may be about one record. More than this many are about the server.
_MOST_SERVER_ERRORS = 2


def reserve_request(team: Mapping[str, Any], record: Charge) -> dict[str, Any]:
    return {
        "idempotency_key": record["key"],
        "subject": team["subject"],
        **record["terms"],
        "estimate": _amount(team, record),
        "ttl_ms": team["ttl_ms"],
    }


def settle(server: TeamConnection, record: Charge, save: Callable[[], None]) -> int:
    """Charge or release, and return what was charged; the caller then drops the record.

    `save` is called when the record changes, before the request that the change calls for.
    Raises CyclesError and OSError, and the record is then to be kept.
    """
    if record["asking"]:
        found = _find_reservation(server, record["asking"])
        if _release(server, record, found) == _FINALIZED and record["state"] == ChargeState.EVENT:
            # An earlier run of this call committed it. The same commit is free; an event is not.
            record |= {"state": ChargeState.COMMIT, "reservation_id": found}
        record["asking"] = None
        save()
    if record["state"] == ChargeState.RELEASE:
        _release(server, record, record["reservation_id"])
        return 0
    charged: Any = _charge(server, record, save).get("charged")
    amount: int = charged["amount"] if has_shape(charged, {"amount": int}) else record["amount"]
    if amount < record["amount"]:
        record_shortfall(
            server.team, record["key"], record["amount"] - amount, server.clock.now_ms()
        )
    return amount


def _charge(server: TeamConnection, record: Charge, save: Callable[[], None]) -> dict[str, Any]:
    actual = {"actual": _amount(server.team, record)}
    if record["state"] == ChargeState.COMMIT:
        try:
            body = {"idempotency_key": f"{record['key']}_c", **actual}
            path = f"/v1/reservations/{quote(record['reservation_id'])}/commit"
            return _confirmed(server.post(path, body), "COMMITTED")
        except CyclesError as error:
            if (error.status, error.code) not in _GONE:
                raise
        record["state"] = ChargeState.EVENT
        save()
    body = {"idempotency_key": f"{record['key']}_e", "subject": server.team["subject"]}
    return _confirmed(server.post("/v1/events", {**body, **record["terms"], **actual}), "APPLIED")


def _find_reservation(server: TeamConnection, request: Mapping[str, Any]) -> str:
    """Repeating a reserve whose answer was lost gives the reservation that it made."""
    try:
        return reservation_id(server.post("/v1/reservations", request))
    except CyclesError as error:
        if error.outage:
            raise
        return ""


def _release(server: TeamConnection, record: Charge, reservation: str) -> str:
    """Returns the error code if the reservation was gone already."""
    if not reservation:
        return ""
    suffix = "sr" if record.get("session_ended") else "r"
    body = {"idempotency_key": f"{record['key']}_{suffix}", "reason": "not used"}
    try:
        reply = server.post(f"/v1/reservations/{quote(reservation)}/release", body)
    except CyclesError as error:
        if (error.status, error.code) not in _GONE:
            raise
        return error.code
    _confirmed(reply, "RELEASED")
    return ""


def _confirmed(reply: dict[str, Any], status: str) -> dict[str, Any]:
    if reply.get("status") != status:
        raise CyclesError(MALFORMED, f"the reply does not say {status}", 200)
    return reply


def _amount(team: Mapping[str, Any], record: Charge) -> dict[str, Any]:
    return {"unit": team["unit"], "amount": record["amount"]}


class Backlog:
    """Keeps a record that cannot be settled from holding up the others.

    Enter it once for each record. It lets an outage through, and reports other failures.
    """

    def __init__(self) -> None:
        self.failures: list[CyclesError | OSError] = []
        self._server_errors = 0

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if not isinstance(error, CyclesError | OSError):
            return False
        if isinstance(error, CyclesError) and error.outage:
            self._server_errors += 1
            if error.status < 500 or self._server_errors > _MOST_SERVER_ERRORS:
                return False
        self.failures.append(error)
        report(f"a team settlement failed, and is kept: {error}")
        return True
