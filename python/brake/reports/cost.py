"""Total transcripts as they are on disk, with no ledger."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from brake import _core
from brake.base.errors import BrakeError
from brake.base.text import printable
from brake.claude.folders import transcript_folders
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.reports.breakdown import Part, breakdown
from brake.reports.sources import complete_id, project_transcripts, session_files
from brake.reports.span import Span
from brake.state.summary import summarise


class Cost(NamedTuple):
    session_id: str | None
    rows: list[_core.Usage]
    scan: _core.Scan
    prices: _core.Prices
    span: Span
    by: str | None
    parts: list[Part]

    def as_json(self) -> dict[str, Any]:
        # Claude Code's own total is for a whole session, and cannot be split.
        is_split = self.by or self.span.since or self.span.until
        return {
            "session_id": self.session_id,
            **self.span.as_json(),
            **summarise(self.rows),
            **({"side_cost_usd": None} if is_split else {}),
            "by": self.by,
            "groups": [part.as_json(self.by) for part in self.parts] if self.by else None,
            "files": self.scan.files,
            "broken_lines": self.scan.broken_lines,
            "unreadable": self.scan.unreadable,
            "prices": {"source": self.prices.source, "as_of": self.prices.as_of},
        }


def total_cost(
    config: Config, places: Sequence[str], session_id: str | None, span: Span, by: str | None
) -> Cost:
    """With no `places`, the session wherever it ran, or else the config's project."""
    for place in places:
        if not os.path.exists(place):
            raise BrakeError(
                f"There is no file or folder {printable(place) or 'with an empty name'}."
            )
    transcript = None
    if session_id is not None:
        files = session_files(places or transcript_folders())
        session_id = complete_id(session_id, files) or printable(session_id)
        transcript = files.get(session_id)
    if not places:
        # Older versions keep subagents beside the session's file, so its whole folder is read.
        places = [os.path.dirname(transcript)] if transcript else project_transcripts(config.root)
    prices = load_prices(config)
    parts: list[Part] = []
    if by or span.since or span.until:
        [parts], scan = breakdown(places, prices, [by or "model"], span, session_id)
        rows = [row for part in parts for row in part.rows]
    else:
        rows, scan = _core.total(places, prices, session_id)
    if scan.unreadable and not scan.files:
        raise BrakeError(f"Cannot read {printable(scan.unreadable[0])}.")
    if session_id is not None and not rows and not transcript:
        raise BrakeError(
            f"Found no transcript of session {printable(session_id)}. "
            "`brake session` lists sessions, with those whose transcripts are gone."
        )
    return Cost(session_id, rows, scan, prices, span, by, parts)
