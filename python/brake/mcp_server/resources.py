"""Resources: two help pages, and the read-only Cycles tools under URIs."""

from dataclasses import replace

from mcp import MCPError, UriTemplate, types

from brake.mcp_server.arguments import ForTenant
from brake.mcp_server.results import ToolFailure, camel_case, json_text
from brake.mcp_server.tools import TOOLS, run_tool

QUICKSTART = """\
# Using a Cycles budget

brake's hooks already charge this session to the team's budget. Use the tools for other costs,
such as a paid API or a batch job, or they will be charged twice.

1. `cycles_check_balance` shows what each scope has left.
2. `cycles_reserve` holds an estimate. If it fails or says DENY, do not go ahead. If it gives
   `caps`, stay within them.
3. Do the work. `cycles_extend` keeps a hold alive for longer.
4. `cycles_commit` charges the actual amount and frees the rest. If the work never ran,
   `cycles_release` frees it all.

An amount is a `unit` and a whole `amount`; $1 is 100000000 USD_MICROCENTS. Give each operation
its own `idempotencyKey`. After a timeout, send the same key and arguments again: the server
then applies it once.
"""

PATTERNS = """\
# Budget patterns

| Need | Way |
|---|---|
| Ask without holding anything | `cycles_decide`, or `cycles_reserve` with `dryRun` |
| Charge what is already spent | `cycles_create_event`. It cannot prevent the spend |
| Work that outlasts its hold | `cycles_extend` before it expires; the amount stays the same |
| A hold expired before its commit | Charge the actual amount with `cycles_create_event` |
| A lost reservation id | `cycles_list_reservations` with the `idempotencyKey` |
| A low budget | Reserve less, use a cheaper model, drop optional work |

Scopes nest in the order tenant, workspace, app, workflow, agent, toolset. Every scope of the
subject that has a budget in the unit is checked and charged, so the tightest one decides.

| `overagePolicy` | When the actual amount is above the hold |
|---|---|
| `REJECT` | The commit fails and nothing is charged |
| `ALLOW_IF_AVAILABLE` | As much is charged as the budget still has |
| `ALLOW_WITH_OVERDRAFT` | The shortfall becomes debt, up to the budget's overdraft limit |

Only a person can fund a budget or raise one of brake's ceilings.
"""
_MARKDOWN, _JSON = "text/markdown", "application/json"
_PAGES = {
    "cycles://docs/quickstart": ("Using a Cycles budget", QUICKSTART),
    "cycles://docs/patterns": ("Budget patterns", PATTERNS),
}
_TENANT_BALANCES = replace(TOOLS["cycles_check_balance"], takes=ForTenant)
_TEMPLATES = {
    "cycles://balances/{tenant}": ("A tenant's balances", _TENANT_BALANCES),
    "cycles://reservations/{reservation_id}": ("A reservation", TOOLS["cycles_get_reservation"]),
}


def list_resources() -> types.ListResourcesResult:
    pages = [
        types.Resource(name=name, uri=uri, mime_type=_MARKDOWN) for uri, (name, _) in _PAGES.items()
    ]
    return types.ListResourcesResult(resources=pages)


def list_templates() -> types.ListResourceTemplatesResult:
    templates = [
        types.ResourceTemplate(name=name, uri_template=template, mime_type=_JSON)
        for template, (name, _) in _TEMPLATES.items()
    ]
    return types.ListResourceTemplatesResult(resource_templates=templates)


def read_resource(uri: str) -> types.ReadResourceResult:
    mime_type, text = (_MARKDOWN, _PAGES[uri][1]) if uri in _PAGES else (_JSON, _fetch(uri))
    contents = types.TextResourceContents(uri=uri, mime_type=mime_type, text=text)
    return types.ReadResourceResult(contents=[contents])


def _fetch(uri: str) -> str:
    for template, (_, tool) in _TEMPLATES.items():
        if given := UriTemplate.parse(template).match(uri):
            try:
                return json_text(run_tool(tool, camel_case(given)).value)
            except ToolFailure as failure:
                raise MCPError(types.INTERNAL_ERROR, str(failure), failure.fields) from None
    known = ", ".join([*_PAGES, *_TEMPLATES])
    raise MCPError(types.INVALID_PARAMS, f"No resource {uri!r}. Use {known}.")
