"""Prompt patterns."""

from brake.thermostat.bill import Bill
from brake.thermostat.conversation import Conversation
from brake.thermostat.finding import Finding


def short_prompts(conversation: Conversation, bill: Bill) -> Finding | None:
    count, short = len(conversation.prompts), sum(size < 60 for size in conversation.prompts)
    if count < 10 or 2 * short <= count:
        return None
    return Finding(
        "short_prompts",
        f"{short} of {count} prompts were under 60 characters.",
        "One full prompt beats many nudges, each of which sends the whole context.",
        None,
    )
