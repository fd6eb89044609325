"""The detectors, and the waste in a session's latest calls that is worth an interruption."""

from __future__ import annotations

from brake.thermostat.bill import Bill
from brake.thermostat.detectors import (
    exploration,
    inline_work,
    long_sleep,
    mcp_pile_up,
    over_spawn,
    refetch,
    repeated_command,
    reread,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake._core import Prices
    from brake.thermostat.conversation import Conversation
    from brake.thermostat.finding import Finding
    from brake.thermostat.settings import Settings

# The narrow come before the broad, since the first to count a tool call keeps it.
DETECTORS = (
    long_sleep.find,
    reread.find,
    refetch.find,
    repeated_command.find,
    over_spawn.find,
    mcp_pile_up.find,
    inline_work.find,
    exploration.find,
)


def worth_interrupting(
    conversation: Conversation, prices: Prices, settings: Settings, reported: dict[str, list[str]]
) -> list[Finding]:
    """`reported` has the kinds already shown, each with its tool uses. New ones are added to it."""
    bill = Bill(conversation, prices, prices_reads=settings.prices_reads)
    bill.counted.update(*reported.values())
    findings = []
    for find in DETECTORS:
        finding = find(conversation, bill)
        is_news = finding and finding.kind not in reported and (bill.counting or finding.saving)
        if finding and is_news and (finding.saving or 0) >= settings.min_waste:
            findings.append(finding)
            reported[finding.kind] = sorted(bill.counting)
            bill.keep()
        else:
            bill.undo()
    return findings
