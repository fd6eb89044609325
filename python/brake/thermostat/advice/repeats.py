"""What was read, fetched, searched or run more than once."""

from brake.thermostat.bill import Bill
from brake.thermostat.conversation import Conversation, grouped
from brake.thermostat.detectors.refetch import refetches
from brake.thermostat.detectors.repeated_command import repeats
from brake.thermostat.detectors.reread import rereads
from brake.thermostat.finding import Finding, all_but_first, counted

_SOURCE = (
    *(".py", ".ts", ".tsx", ".js", ".jsx", ".go", ".rb", ".rs", ".java", ".kt", ".swift"),
    *(".c", ".cpp", ".h", ".sh", ".bash"),
)


def reference_files(conversation: Conversation, bill: Bill) -> Finding | None:
    advice = "Put what Claude needs from it into a skill."
    return _reread("reread", conversation, bill, advice, source=False)


def source_files(conversation: Conversation, bill: Bill) -> Finding | None:
    advice = "Have Claude look up symbols with a code index or Grep, not read the file again."
    return _reread("reread_source", conversation, bill, advice, source=True)


def urls(conversation: Conversation, bill: Bill) -> Finding | None:
    if not (groups := refetches(conversation, 2)[:5]):
        return None
    saving = bill.drop_results(all_but_first(groups))
    return Finding("refetch", f"Fetched {counted(groups)}.", "Keep the excerpt in a skill.", saving)


def searches(conversation: Conversation, bill: Bill) -> Finding | None:
    if not (groups := grouped(conversation.named("Grep"), lambda t: (t.subject, t.detail), 3)[:3]):
        return None
    return Finding(
        "repeated_search",
        f"Searched for {counted(groups)}.",
        "Write the answer down, in CLAUDE.md or a skill.",
        bill.drop_results(all_but_first(groups)),
    )


def commands(conversation: Conversation, bill: Bill) -> Finding | None:
    if not (groups := repeats(conversation, 4)[:3]):
        return None
    return Finding(
        "repeated_command",
        f"Ran {counted(groups)}, with no edit in between.",
        "Script it, so that one call does the retrying or waiting.",
        bill.drop_round_trips(all_but_first(groups)),
    )


def _reread(
    kind: str, conversation: Conversation, bill: Bill, advice: str, *, source: bool
) -> Finding | None:
    groups = [g for g in rereads(conversation)[:8] if g[0].subject.endswith(_SOURCE) == source]
    if not groups:
        return None
    saving = bill.drop_results(all_but_first(groups))
    return Finding(kind, f"Read {counted(groups)}, with no edit.", advice, saving)
