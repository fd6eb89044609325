"""What a project, a session or some transcripts cost, in all or split into groups."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from brake import _core
from brake._core import Ledger, LedgerError, Prices, Scan, Usage
from brake.base.errors import BrakeError
from brake.base.money import to_usd
from brake.base.text import printable
from brake.claude.folders import transcript_folders
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.reports.breakdown import FROM_TRANSCRIPTS, Part, ledger_parts, transcript_parts
from brake.reports.history import read_history
from brake.reports.model import cost_of
from brake.reports.projects import matching_projects
from brake.reports.read_only import ledger_for_report
from brake.reports.sources import complete_id, is_under, project_transcripts, session_files
from brake.reports.span import Span
from brake.state.ledger import has_had_ledger
from brake.state.summary import summarise


@dataclass(frozen=True, slots=True)
class Cost:
    session_id: str | None
    rows: list[Usage]
    scan: Scan
    """The transcripts that are left."""
    prices: Prices
    span: Span
    unreadable: Sequence[str]
    by: str | None = None
    parts: Sequence[Part] = ()

    @property
    def covered(self) -> int:
        """Less than the total when the groups need transcripts that are gone."""
        return sum(cost_of(part.rows) for part in self.parts)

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
            "covered_cost_usd": to_usd(self.covered) if self.by else None,
            "files": self.scan.files,
            "broken_lines": self.scan.broken_lines,
            "unreadable": list(self.unreadable),
            "prices": {"source": self.prices.source, "as_of": self.prices.as_of},
        }


@dataclass(frozen=True, slots=True)
class _Subject:
    """What is totalled: a part of a ledger, and the transcripts that are left of that part."""

    ledger: Ledger
    places: Sequence[str]
    session_id: str | None
    unreadable: Sequence[str]
    """What the ledger could not read."""
    has: Callable[[Usage], bool] = lambda _: True


def total_cost(
    config: Config,
    places: Sequence[str],
    session_id: str | None,
    span: Span,
    by: str | None,
    progress: Callable[[int, int], None] | None = None,
) -> Cost:
    """With no `places`, the session wherever it ran, or else the config's project."""
    prices = load_prices(config)
    if not places:
        subject = _in_history(config, session_id, progress)
    elif kept := _with_deleted_files(places, session_id):
        subject = kept
    else:
        for place in places:
            if not os.path.exists(place):
                name = printable(place) or "with an empty name"
                raise BrakeError(f"There is no file or folder {name}.")
        if session_id is None and not (by or span.since or span.until):
            # Storing the requests would take longer than reading them.
            rows, scan = _core.total(places, prices)
            return _checked(Cost(None, rows, scan, prices, span, scan.unreadable))
        subject = _in_files(places, session_id, progress)

    ledger, session_id = subject.ledger, subject.session_id
    rows = ledger.usage_by_session(
        prices, span.since_ms, span.until_ms, session_id=session_id, by_branch=by == "branch"
    )
    rows = list(filter(subject.has, rows))
    if by or span.since or span.until:
        rows = [row for row in rows if row.requests or row.cost]
    scan = ledger.survey(subject.places)
    cost = _checked(Cost(session_id, rows, scan, prices, span, subject.unreadable, by))
    if by in FROM_TRANSCRIPTS:
        return replace(cost, parts=transcript_parts(subject.places, prices, by, span, session_id))
    return replace(cost, parts=ledger_parts(ledger, rows, by)) if by else cost


def _in_history(
    config: Config, session_id: str | None, progress: Callable[[int, int], None] | None
) -> _Subject:
    history = read_history(config, Span(), progress=progress)
    ledger, unreadable = history.ledger, history.unreadable
    if session_id is not None:
        files = session_files(transcript_folders())
        session_id = _whole_id(ledger, session_id, files)
        # Older versions keep subagents beside the session's file, so its whole folder is read.
        places = [os.path.dirname(files[session_id])] if session_id in files else []
        return _Subject(ledger, places, session_id, _about(unreadable, places))
    places = project_transcripts(config.root)
    projects = matching_projects(config.root, {session.project for session in ledger.sessions()})
    # Transcripts that were moved along with their project still name its old place.
    moved = session_files(places)

    def has(row: Usage) -> bool:
        return row.project in projects or row.session_id in moved

    return _Subject(ledger, places, None, _about(unreadable, places), has)


def _about(messages: Sequence[str], places: Sequence[str]) -> list[str]:
    starts = tuple(
        place.removesuffix(".jsonl") + end for place in places for end in (os.sep, ".jsonl:", ":")
    )
    return [message for message in messages if message.startswith(starts)]


def _with_deleted_files(places: Sequence[str], session_id: str | None) -> _Subject | None:
    """Places in Claude Code's folders that have lost transcripts which the ledger has read."""
    folders = transcript_folders()
    if not has_had_ledger() or not all(place and is_under(place, folders) for place in places):
        return None
    with suppress(LedgerError, OSError):
        ledger = ledger_for_report()
        known = _files_under(ledger, places)
        if not all(os.path.exists(path) for paths in known.values() for path in paths):
            left_out = ledger.read_paths([os.path.abspath(place) for place in places]).unreadable
            ledger.finish()
            known = _files_under(ledger, places)
            session_id = session_id if session_id is None else _whole_id(ledger, session_id, {})
            return _Subject(
                ledger, places, session_id, left_out, lambda row: row.session_id in known
            )
    return None


def _files_under(ledger: Ledger, places: Sequence[str]) -> dict[str, list[str]]:
    """By session, the transcripts of those that are or were among or under `places`."""
    names = {os.path.realpath(place) for place in places}
    real = cache(os.path.realpath)
    holds = cache(lambda folder: is_under(folder, places))

    def is_wanted(path: str) -> bool:
        folder, name = os.path.split(path)
        return holds(folder) or os.path.join(real(folder), name) in names

    found = {}
    for session in ledger.sessions():
        paths = list(filter(None, [session.transcript, *ledger.thread_files(session.id).values()]))
        if paths and is_wanted(paths[0]):
            found[session.id] = paths
    return found


def _in_files(
    places: Sequence[str], session_id: str | None, progress: Callable[[int, int], None] | None
) -> _Subject:
    ledger = Ledger(None)
    unreadable = ledger.read_paths(places, progress=progress).unreadable
    if session_id is not None:
        session_id = _whole_id(ledger, session_id, session_files(places))
    return _Subject(ledger, places, session_id, unreadable)


def _whole_id(ledger: Ledger, start: str, files: dict[str, str]) -> str:
    if session_id := complete_id(start, [*files, *(known.id for known in ledger.sessions())]):
        return session_id
    raise BrakeError(
        f"Found no transcript of session {printable(start)}, and no spend. "
        "`brake session` lists sessions."
    )


def _checked(cost: Cost) -> Cost:
    if cost.unreadable and not (cost.scan.files or cost.rows):
        raise BrakeError(f"Cannot read {printable(cost.unreadable[0])}.")
    return cost
