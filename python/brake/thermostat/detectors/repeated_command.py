"""The same command, run again with no edit in between."""

from __future__ import annotations

from brake.thermostat.conversation import EDITS, grouped
from brake.thermostat.finding import Finding, all_but_first, counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.thermostat.bill import Bill
    from brake.thermostat.conversation import Conversation, ToolUse

_SHELL_EDITS = ("sed -i", "perl -pi", "cat >", "git apply", "git checkout", "git stash")


def repeats(conversation: Conversation, at_least: int) -> list[list[ToolUse]]:
    edits, edits_before = 0, {}
    for tool in conversation.tools:
        edits += _may_edit(tool)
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


def _may_edit(tool: ToolUse) -> bool:
    if tool.name == "Bash":
        return any(edit in tool.subject for edit in _SHELL_EDITS)
    return tool.name in EDITS or (tool.name == "Agent" and tool.subject not in ("Explore", "Plan"))
