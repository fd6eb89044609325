"""Checks that spend is seen, and priced right."""

import os
import shutil
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from brake.base import paths
from brake.base.clock import DAY, now_ms
from brake.base.money import CENT, dollars
from brake.base.text import plural, printable
from brake.claude.folders import claude_path
from brake.claude.transcripts import newest_entries
from brake.config.prices import downloaded_table, load_prices
from brake.doctor.inspection import CheckResult, Health, Inspection
from brake.state.session import BLIND, SessionState

# One large tool result.
_LEAST_FREE_BYTES = 1 << 20
_STALE_DAYS = 90
_IN_USE_MS = 30 * DAY
# Titles and a few other side requests are in no transcript.
_TOLERATED_SHARE = 0.10
_TAIL_BYTES = 16 * 1024


def check_counting(inspection: Inspection) -> Iterator[CheckResult]:
    """Spend can be seen: there is room to write it down, and the latest session showed it."""
    kept = {"Claude Code's transcripts": claude_path("projects"), "the ledger": paths.state()}
    for what, folder in kept.items():
        if os.path.isdir(folder) and shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
            yield CheckResult(
                Health.FAIL, f"The disk with {what}, {folder}, is full.", "Make room on that disk."
            )
    latest = next((s for s in inspection.ledger.sessions(1) if s.root == inspection.root), None)
    if latest and SessionState(inspection.ledger, latest.id).get(BLIND):
        yield CheckResult(
            Health.FAIL,
            f"The cost of the latest session here, {printable(latest.id)}, could not be seen and "
            "was estimated.",
            "Check that Claude Code can write its transcript and that any gateway passes token "
            "counts on. Then start a new session.",
        )


def check_prices(inspection: Inspection) -> Iterator[CheckResult]:
    """The price table is recent and knows the models in use."""
    prices = load_prices(inspection.config)
    rows = inspection.ledger.usage_since(now_ms() - _IN_USE_MS, prices)
    rows += inspection.recent[0].usage_since(0, prices)
    if models := sorted({row.model for row in rows if row.estimated}):
        yield CheckResult(
            Health.WARN,
            f"Spend is estimated for {', '.join(models)}, which the price table lacks.",
            'Run `brake prices update`, or give the rates under "prices" in the config.',
        )
    try:
        age = (date.today() - date.fromisoformat(prices.as_of)).days
    except ValueError:
        message = f"{downloaded_table()} is damaged: it has no date."
        yield CheckResult(Health.WARN, message, "Run `brake prices reset`.")
        return
    if age > _STALE_DAYS:
        message = f"The prices of {prices.as_of} may be stale: they are {age} days old."
        yield CheckResult(Health.WARN, message, "Run `brake prices update`.")
    elif not models:
        yield CheckResult(Health.OK, f"The prices of {prices.as_of} cover every model in use.")


def check_drift(inspection: Inspection) -> Iterator[CheckResult]:
    """Transcripts add up to Claude Code's own totals. A change of their format would show here."""
    prices = load_prices(inspection.config).as_reported()
    recent, transcripts = inspection.recent
    compared, drifting = 0, []
    for path in transcripts:
        read, seen = recent.session(path.stem), inspection.ledger.session(path.stem)
        recorded = read.recorded if read else 0
        _, parents = recent.inherited_spend(path.stem, prices)
        theirs = max(recorded, seen.reported if seen else 0)
        rows = recent.session_usage(path.stem, prices)
        # A fork's total holds its parent's subagents too, which it has no copy of.
        if theirs <= 0 or parents or any(row.estimated for row in rows):
            continue
        ours = sum(row.cost for row in rows)
        compared += 1
        gap = abs(theirs - ours) if _has_ended(path) else theirs - ours
        if gap > max(CENT, theirs * _TOLERATED_SHARE):
            drifting.append(f"{path.stem} counts {dollars(ours)} against {dollars(theirs)}")
    if drifting:
        yield CheckResult(
            Health.WARN,
            f"Transcripts drift from Claude Code's own total in {len(drifting)} of "
            f"{plural(compared, 'recent session')}: {drifting[0]}.",
            "Upgrade brake and run `brake prices update`: a format or a rate may have changed.",
        )
    elif compared:
        sessions = plural(compared, "recent session")
        yield CheckResult(
            Health.OK, f"Transcripts agree with Claude Code's own total in {sessions}."
        )


def _has_ended(transcript: Path) -> bool:
    """Until it has, Claude Code's total is merely late."""
    entries = newest_entries(transcript, [b'"cost-state"', b'"assistant"'], _TAIL_BYTES)
    kinds = (entry.get("type") for entry in entries)
    return next((k for k in kinds if k in ("cost-state", "assistant")), None) == "cost-state"
