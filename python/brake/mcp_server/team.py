"""One tool call as one request to the team's Cycles server."""

from collections.abc import Mapping

from brake.base.errors import BrakeError
from brake.config.load import load_for_process
from brake.events.event import launch_dir
from brake.mcp_server import mock
from brake.mcp_server.arguments import Arguments, CheckBalance, ForSubject, Levels
from brake.mcp_server.results import Answer, Failure, Json, camel_case, hints_for
from brake.team.balances import Balance, fetch_balances
from brake.team.client import Client, CyclesError, connect, quote, settings


def ask(method: str, path: str, arguments: Arguments) -> Answer:
    """`{id}` in `path` stands for the reservation. Raises Failure."""
    fields = arguments.model_dump(exclude_none=True)
    # Read anew each time, so that `brake team connect` needs no restart, and first, since it
    # takes away a repository's CYCLES_MOCK.
    config = load_for_process(launch_dir(""))
    if mock.is_on():
        return Answer(camel_case(mock.answer(method, path, fields)), [mock.NOTICE])
    try:
        client, defaults = connect(config), settings(config)["subject"]
    except BrakeError as error:
        raise Failure("NOT_CONFIGURED", " ".join([str(error), *config.warnings])) from None
    if isinstance(arguments, ForSubject):
        fields["subject"] = defaults | fields.get("subject", {})
    elif isinstance(arguments, Levels):
        fields = defaults | fields
    path = path.format(id=quote(fields.pop("reservation_id", "")))
    try:
        reply: Json = client.get(path, fields) if method == "GET" else client.post(path, fields)
    except CyclesError as error:
        raise Failure(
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
    return Answer(camel_case(reply), [*hints_for(reply), *hints])


def _budgets_above(client: Client, subject: Mapping[str, str]) -> list[Balance]:
    """They bind the subject too, but a filter on all of its levels leaves them out."""
    outer = dict(list(subject.items())[:-1])
    return fetch_balances(client, outer) if outer else []
