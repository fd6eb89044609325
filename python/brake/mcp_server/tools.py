"""The tools. None of them can raise a ceiling or fund a budget."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from mcp import MCPError, types
from pydantic import ValidationError

from brake._core import Ledger, LedgerError
from brake.base.errors import BrakeError
from brake.claude.protocol import launch_dir
from brake.config.load import load_for_process
from brake.config.prices import load_prices
from brake.mcp_server import arguments
from brake.mcp_server.arguments import SpendQuery
from brake.mcp_server.results import Json, ToolAnswer, ToolFailure, failed, succeeded
from brake.mcp_server.team import ask
from brake.overview.budgets import overview
from brake.overview.gauges import session_context
from brake.reports.sessions import choose_session, config_of, latest_session
from brake.state.ledger import RECOVERED_FOR_COMMANDS, open_ledger, take_news

_READING_MS = 3000
_READS = types.ToolAnnotations(read_only_hint=True)
_WRITES = types.ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=True)


def local_spend(asked: SpendQuery) -> ToolAnswer:
    """What `brake show` knows, with no team and no network."""
    config, ledger = load_for_process(launch_dir(os.environ, os.getcwd())), open_ledger()
    session_id = _chosen_session(ledger, config.root, asked.session_id)
    if session_id and (session := ledger.session(session_id)) and session.transcript:
        ledger.read_session(session.transcript, session_id, _READING_MS)
    config = config_of(ledger, session_id, config)
    state = overview(
        session_context(ledger, load_prices(config), config, session_id or "", _READING_MS)
    ).as_json()
    news = take_news(ledger, RECOVERED_FOR_COMMANDS)
    ledger.finish()
    return ToolAnswer(state, [*config.problems, *filter(None, [news])])


def _chosen_session(ledger: Ledger, root: str, named: str | None) -> str | None:
    def is_running(session_id: str) -> bool:
        session = ledger.session(session_id)
        return bool(session and not session.ended)

    chosen = choose_session(ledger, root, named)
    if named and not ledger.session(chosen or ""):
        raise ToolFailure("NOT_FOUND", f"brake has seen no session {named!r}.")
    if named or (chosen and is_running(chosen)):
        return chosen
    # The calling session's id is as old as this process, and `/clear` ends it for a new one.
    return latest_session(ledger, root, accepts=is_running) or latest_session(ledger, root)


@dataclass(frozen=True)
class McpTool:
    takes: type[arguments.Arguments]
    run: Callable[[Any], ToolAnswer]
    annotations: types.ToolAnnotations
    description: str


def _cycles(request: str, takes: type[arguments.Arguments], description: str) -> McpTool:
    method, path = request.split()
    annotations = _READS if method == "GET" else _WRITES
    return McpTool(takes, partial(ask, method, path), annotations, description)


TOOLS = {
    "brake_spend": McpTool(
        arguments.SpendQuery,
        local_spend,
        types.ToolAnnotations(read_only_hint=True, open_world_hint=False),
        "Dollars spent by this session, and each local ceiling with the spend against it.",
    ),
    "cycles_check_balance": _cycles(
        "GET /v1/balances",
        arguments.CheckBalance,
        "What the team's budgets have left, by scope. With no arguments, the configured subject's.",
    ),
    "cycles_reserve": _cycles(
        "POST /v1/reservations",
        arguments.Reserve,
        "Hold an estimate before a costly operation; commit or release it afterwards. If this "
        "fails or says DENY, do not go ahead. Obey any caps.",
    ),
    "cycles_commit": _cycles(
        "POST /v1/reservations/{id}/commit",
        arguments.Commit,
        "Charge what a reserved operation really cost, and free the rest of its hold.",
    ),
    "cycles_release": _cycles(
        "POST /v1/reservations/{id}/release",
        arguments.Release,
        "Free the hold of an operation that never ran. One that ran must be committed.",
    ),
    "cycles_extend": _cycles(
        "POST /v1/reservations/{id}/extend",
        arguments.Extend,
        "Put off a reservation's expiry. The amount held stays the same.",
    ),
    "cycles_decide": _cycles(
        "POST /v1/decide",
        arguments.Decide,
        "Ask whether an operation would be allowed now. It holds nothing.",
    ),
    "cycles_create_event": _cycles(
        "POST /v1/events",
        arguments.CreateEvent,
        "Charge a cost that had no reservation.",
    ),
    "cycles_list_reservations": _cycles(
        "GET /v1/reservations",
        arguments.ListReservations,
        "Find reservations by status, idempotency key or subject.",
    ),
    "cycles_get_reservation": _cycles(
        "GET /v1/reservations/{id}",
        arguments.ForReservation,
        "One reservation's status, amounts and expiry.",
    ),
}


def list_tools() -> types.ListToolsResult:
    tools = [
        types.Tool(
            name=name,
            description=tool.description,
            input_schema=tool.takes.model_json_schema(schema_generator=arguments.TerseSchema),
            annotations=tool.annotations,
        )
        for name, tool in TOOLS.items()
    ]
    return types.ListToolsResult(tools=tools)


def call_tool(name: str, given: Json) -> types.CallToolResult:
    if name not in TOOLS:
        raise MCPError(types.INVALID_PARAMS, f"No tool {name!r}. Use {', '.join(TOOLS)}.")
    try:
        return succeeded(run_tool(TOOLS[name], given))
    except ToolFailure as failure:
        return failed(failure)


def run_tool(tool: McpTool, given: Json) -> ToolAnswer:
    """Raises ToolFailure."""
    try:
        return tool.run(tool.takes.model_validate(given))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise ToolFailure("INVALID_REQUEST", "; ".join(faults)) from None
    except (BrakeError, LedgerError, OSError) as error:
        raise ToolFailure("LOCAL_ERROR", f"{error} The user can run `brake doctor`.") from None
