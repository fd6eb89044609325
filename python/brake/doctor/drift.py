"""Transcripts add up to Claude Code's own totals. A change of their format would show here."""

from collections.abc import Iterator
from pathlib import Path

from brake.base.money import CENT, dollars
from brake.base.text import plural
from brake.claude.transcripts import newest_entries
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.doctor.finding import Finding
from brake.doctor.subject import Subject

# Titles and a few other side requests are in no transcript.
_TOLERATED_SHARE = 0.10
_TAIL_BYTES = 16 * 1024


def check(subject: Subject) -> Iterator[Finding]:
    # Claude Code knows nothing of the config's own rates.
    prices = load_prices(Config())
    recent, transcripts = subject.recent
    compared, drifting = 0, []
    for path in transcripts:
        read, seen = recent.session(path.stem), subject.ledger.session(path.stem)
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
        yield Finding(
            "warn",
            f"Transcripts drift from Claude Code's own total in {len(drifting)} of "
            f"{plural(compared, 'recent session')}: {drifting[0]}.",
            "Upgrade brake and run `brake prices update`: a format or a rate may have changed.",
        )
    elif compared:
        sessions = plural(compared, "recent session")
        yield Finding("ok", f"Transcripts agree with Claude Code's own total in {sessions}.")


def _has_ended(transcript: Path) -> bool:
    """Until it has, Claude Code's total is merely late."""
    entries = newest_entries(transcript, [b'"cost-state"', b'"assistant"'], _TAIL_BYTES)
    kinds = (entry.get("type") for entry in entries)
    return next((k for k in kinds if k in ("cost-state", "assistant")), None) == "cost-state"
