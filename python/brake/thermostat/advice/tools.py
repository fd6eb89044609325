"""Better tool choices."""

from brake.thermostat.bill import Bill
from brake.thermostat.conversation import Conversation, ToolUse, grouped
from brake.thermostat.detectors import inline_work
from brake.thermostat.detectors.exploration import carrying_cost, explorations
from brake.thermostat.detectors.mcp_pile_up import by_server, listed
from brake.thermostat.figures import short_count
from brake.thermostat.finding import Finding, quoted

# A command that ran and failed, as a test does, or the user's own no, told Claude something.
_NO_FAULT = ("Exit code", "The user doesn't want")


def exploration(conversation: Conversation, bill: Bill) -> Finding | None:
    count, total = len(explorations(conversation)), len(conversation.tools)
    context = conversation.calls[-1].context
    evidence = f"{count} of {total} tool calls were reads and searches"
    if context > 100_000 and count > 15 and not conversation.named("Agent"):
        evidence += f", none by a subagent, and the context reached {short_count(context)}"
        advice = "Delegate exploration to a subagent, which hands back only its answer."
    elif count >= 30 and count > 0.4 * total:
        advice = "A code index, or a subagent, finds the same with less in the context."
    else:
        return None
    return Finding("exploration", evidence + ".", advice, carrying_cost(conversation, bill))


def mcp(conversation: Conversation, bill: Bill) -> Finding | None:
    groups = by_server(conversation)
    if len(groups) < 2 and sum(map(len, groups)) < 8:
        return None
    return Finding(
        "mcp_pile_up",
        f"MCP calls: {listed(groups[:5])}.",
        "See their share in /context, turn idle servers off in /mcp, and prefer command-line "
        "tools, whose output can be filtered.",
        bill.drop_results(tool for group in groups for tool in group),
    )


def long_turns(conversation: Conversation, bill: Bill) -> Finding | None:
    turns = [
        turn
        for turn in conversation.turns()
        if sum(call.visible_tokens for call in turn) >= 4000 and not any(c.acts for c in turn)
    ]
    calls = [call for turn in turns for call in turn]
    return inline_work.priced(calls, f"{len(turns)} turns", bill) if len(turns) >= 2 else None


def errors(conversation: Conversation, bill: Bill) -> Finding | None:
    failed = [t for t in conversation.tools if t.error and not t.error.startswith(_NO_FAULT)]
    if len(failed) < 5:
        return None
    commonest = grouped(failed, _cause)[0]
    cause = quoted(_cause(commonest[0]))
    return Finding(
        "tool_errors",
        f"{len(failed)} tool calls failed, {len(commonest)} of them with {cause}.",
        "Fix the shared cause: a permission, a hook or a path.",
        bill.drop_round_trips(failed),
    )


def _cause(tool: ToolUse) -> str:
    return tool.error.removeprefix("<tool_use_error>").partition("\n")[0].partition(". ")[0]
