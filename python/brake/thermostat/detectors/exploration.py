"""A chain of reads and searches whose results the main context then carries."""

from __future__ import annotations

from brake.thermostat.finding import Finding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.thermostat.bill import Bill
    from brake.thermostat.conversation import Conversation, ToolUse


def explorations(conversation: Conversation) -> list[ToolUse]:
    return [tool for tool in conversation.tools if tool.explores]


def carrying_cost(conversation: Conversation, bill: Bill) -> int:
    """A subagent would still take each result in once, and a file to edit must be read here."""
    edited = conversation.edited()
    tools = (tool for tool in explorations(conversation) if tool.subject not in edited)
    return bill.drop_results(tools, still_written=True)


def find(conversation: Conversation, bill: Bill) -> Finding | None:
    if (count := len(explorations(conversation))) < 6:
        return None
    return Finding(
        "exploration",
        f"{count} of {len(conversation.tools)} tool calls were reads and searches.",
        "Give exploration to a subagent, or query a code index.",
        carrying_cost(conversation, bill),
    )
