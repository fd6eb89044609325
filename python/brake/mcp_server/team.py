"""One tool call as one request to the team's Cycles server, or with `CYCLES_MOCK` to none."""

import os
from collections.abc import Mapping

from brake.base.clock import now_ms
from brake.base.errors import BrakeError
from brake.claude.protocol import launch_dir
from brake.config.load import load_for_process
from brake.mcp_server.arguments import Arguments, CheckBalance, ForSubject, Levels
from brake.mcp_server.results import Json, ToolAnswer, ToolFailure, camel_case, hints_for
from brake.team.balances import Balance, fetch_balances
from brake.team.client import Client, CyclesError, connect, quote, settings

_MOCK_NOTICE = "CYCLES_MOCK is on: this answer is made up, and nothing was checked or charged."


def ask(method: str, path: str, arguments: Arguments) -> ToolAnswer:
    """`{id}` in `path` stands for the reservation. Raises ToolFailure."""
    fields = arguments.model_dump(exclude_none=True)
    # Read anew each time, so that `brake team connect` needs no restart, and first, since it
    # takes away a repository's CYCLES_MOCK.
    config = load_for_process(launch_dir(os.environ, os.getcwd()))
    if is_mocked():
        return ToolAnswer(camel_case(_mock_answer(method, path, fields)), [_MOCK_NOTICE])
    try:
        client, defaults = connect(config), settings(config)["subject"]
    except BrakeError as error:
        raise ToolFailure("NOT_CONFIGURED", " ".join([str(error), *config.warnings])) from None
    if isinstance(arguments, ForSubject):
        fields["subject"] = defaults | fields.get("subject", {})
    elif isinstance(arguments, Levels):
        fields = defaults | fields
    path = path.format(id=quote(fields.pop("reservation_id", "")))
    try:
        reply: Json = client.get(path, fields) if method == "GET" else client.post(path, fields)
    except CyclesError as error:
        raise ToolFailure(
            error.code,
            error.message,
            request_id=error.request_id or None,
            http_status=error.status,
            details=error.details or None,
        ) from None
    hints = []
    if isinstance(arguments, CheckBalance) and not arguments.model_dump(exclude_none=True):
        try:
            above = [balance.fields for balance in _budgets_above(client, defaults)]
            reply["balances"] = [*(reply.get("balances") or ()), *above]
        except CyclesError as error:
            hints.append(f"The budgets above this subject could not be read: {error}")
    return ToolAnswer(camel_case(reply), [*hints_for(reply), *hints])


def _budgets_above(client: Client, subject: Mapping[str, str]) -> list[Balance]:
    """They bind the subject too, but a filter on all of its levels leaves them out."""
    outer = dict(list(subject.items())[:-1])
    return fetch_balances(client, outer) if outer else []


def is_mocked() -> bool:
    """Raises BrakeError in production, where a made-up ALLOW would pass for a real one."""
    if not _is_true("CYCLES_MOCK"):
        return False
    in_production = os.environ.get("NODE_ENV") == "production"
    if in_production and not _is_true("CYCLES_ALLOW_MOCK_IN_PRODUCTION"):
        raise BrakeError(
            "CYCLES_MOCK is refused while NODE_ENV is production. "
            "Unset it, or set CYCLES_ALLOW_MOCK_IN_PRODUCTION=true."
        )
    return True


def _mock_answer(method: str, path: str, fields: Json) -> Json:
    amount = fields.get("estimate") or fields.get("actual") or {"unit": "CREDITS", "amount": 100}
    scope = "tenant:mock"
    allowed = {"decision": "ALLOW", "affected_scopes": [scope]}
    lifetime_ms = fields.get("ttl_ms") or fields.get("extend_by_ms") or 60_000
    expiry = {"expires_at_ms": now_ms() + lifetime_ms}
    held = {"reservation_id": fields.get("reservation_id", "mock"), "reserved": amount, **expiry}
    balance = {"scope": scope, "scope_path": scope, "allocated": amount, "remaining": amount}
    answers: dict[tuple[str, str], Json] = {
        ("GET", "balances"): {"balances": [balance]},
        ("GET", "reservations"): {"reservations": []},
        ("GET", "{id}"): {"status": "ACTIVE", "scope_path": scope, **held},
        ("POST", "reservations"): allowed if fields.get("dry_run") else allowed | held,
        ("POST", "commit"): {"status": "COMMITTED", "charged": amount},
        ("POST", "release"): {"status": "RELEASED", "released": amount},
        ("POST", "extend"): {"status": "ACTIVE", **expiry},
        ("POST", "decide"): allowed,
        ("POST", "events"): {"status": "APPLIED", "event_id": "mock"},
    }
    return answers[method, path.rpartition("/")[2]]


def _is_true(variable: str) -> bool:
    return os.environ.get(variable, "").strip().lower() == "true"
