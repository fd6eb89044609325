"""Many MCP results, which stay in the context."""

from __future__ import annotations

from brake.thermostat.conversation import grouped
from brake.thermostat.finding import Finding, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.thermostat.bill import Bill
    from brake.thermostat.conversation import Conversation, ToolUse


def by_server(conversation: Conversation) -> list[list[ToolUse]]:
    return grouped((t for t in conversation.tools if t.mcp_server), lambda t: t.mcp_server)


def listed(groups: list[list[ToolUse]]) -> str:
    return ", ".join(f"{len(group)} to {quoted(group[0].mcp_server)}" for group in groups)


def find(conversation: Conversation, bill: Bill) -> Finding | None:
    groups = by_server(conversation)
    if groups and len(groups[0]) >= 5:
        groups = groups[:1]
    elif sum(map(len, groups)) < 10:
        return None
    return Finding(
        "mcp_pile_up",
        f"MCP calls piled up: {listed(groups[:3])}.",
        "Their results stay in context: /compact drops them.",
        bill.drop_results(tool for group in groups for tool in group),
    )
