"""The same URL, fetched again while it is still in context."""

from __future__ import annotations

from brake.thermostat.conversation import grouped
from brake.thermostat.finding import Finding, all_but_first, counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.thermostat.bill import Bill
    from brake.thermostat.conversation import Conversation, ToolUse


def refetches(conversation: Conversation, at_least: int) -> list[list[ToolUse]]:
    fetches = (tool for tool in conversation.named("WebFetch") if not tool.error)
    return grouped(fetches, lambda tool: (tool.subject, tool.call.stretch), at_least)


def find(conversation: Conversation, bill: Bill) -> Finding | None:
    if not (groups := refetches(conversation, 3)):
        return None
    return Finding(
        "refetch",
        f"Fetched {counted(groups[:1])}.",
        "It is already in context: tell Claude to use what it has fetched.",
        bill.drop_results(all_but_first(groups)),
    )
