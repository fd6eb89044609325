"""The same command, run again with no edit in between."""

from __future__ import annotations

from brake.thermostat.conversation import EDITS, grouped
from brake.thermostat.finding import Finding, all_but_first, counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.thermostat.bill import Bill
    from brake.thermostat.conversation import Conversation, ToolUse


def repeats(conversation: Conversation, at_least: int) -> list[list[ToolUse]]:
    edits, edits_before = 0, {}
    for tool in conversation.tools:
        edits += tool.name in EDITS
        edits_before[tool.id] = edits
    return grouped(conversation.named("Bash"), lambda t: (t.subject, edits_before[t.id]), at_least)


def find(conversation: Conversation, bill: Bill) -> Finding | None:
    if not (groups := repeats(conversation, 3)):
        return None
    return Finding(
        "repeated_command",
        f"Ran {counted(groups[:1])}, with no edit in between.",
        "Stop the retry loop: change something, or wait in one command.",
        bill.drop_round_trips(all_but_first(groups)),
    )
