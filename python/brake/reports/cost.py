"""What a project, a session or some transcripts cost, in all or split into groups."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

from brake import _core
from brake._core import Ledger, LedgerError, Prices, Scan, Usage
from brake.base.errors import BrakeError
from brake.base.money import dollars, to_usd
from brake.base.text import plural, printable
from brake.claude.folders import transcript_folders
from brake.claude.transcripts import session_files
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.reports.figures import marked_dollars, price_notes
from brake.reports.history import read_history
from brake.reports.model import Group, Report, by_model, cost_of, dearest_first, grouped
from brake.reports.projects import (
    is_under,
    matching_projects,
    project_transcripts,
    repositories,
    short_names,
)
from brake.reports.sessions import named_session, subagents
from brake.reports.span import Span
from brake.reports.spend_text import spend_table
from brake.reports.table import BOLD, DIM, Column, Row, draw, paragraphs
from brake.state.ledger import has_had_ledger, ledger_for_report
from brake.state.summary import has_usage, summarise

_TOOLS_NOTE = (
    "A result is written once, then carried by every later request until a compaction. "
    "The rest is instructions, prompts and Claude's output."
)


class Grouping(StrEnum):
    BRANCH = "branch"
    TOOL = "tool"
    SKILL = "skill"
    AGENT = "agent"
    MODEL = "model"


FROM_TRANSCRIPTS = (Grouping.TOOL, Grouping.SKILL)
REST = {
    Grouping.BRANCH: "(no branch)",
    Grouping.TOOL: "(the rest)",
    Grouping.SKILL: "(no skill)",
    Grouping.AGENT: "main agent",
}
"""The group that has what belongs to no other."""


class Part(NamedTuple):
    name: str
    own: list[Usage]
    """For a tool, what its results cost in the request that first sent them."""
    carried: Sequence[Usage] = ()
    """For a tool, what they cost in later requests."""
    results: int = 0

    @property
    def rows(self) -> list[Usage]:
        return [*self.own, *self.carried]

    def as_json(self, kind: Grouping) -> dict[str, object]:
        fields: dict[str, object] = {"name": self.name, **summarise(self.rows)}
        if kind == Grouping.TOOL:
            fields["results"] = self.results
            for key, rows in (("write_cost_usd", self.own), ("carry_cost_usd", self.carried)):
                fields[key] = to_usd(cost_of(rows)) if self.results or self.carried else None
        return fields


def ledger_parts(ledger: Ledger, rows: Sequence[Usage], kind: Grouping) -> list[Part]:
    """By branch, agent or model, the dearest first. `rows` are by session, and by branch too."""
    rows = list(filter(has_usage, rows))
    if kind == Grouping.BRANCH:
        name = _branch_names(ledger, rows)
    elif kind == Grouping.AGENT:
        name = _agent_kinds(ledger, rows)
    else:
        name = attrgetter("model")
    return [Part(group, own) for group, own in dearest_first(rows, name).items()]


def transcript_parts(
    places: Sequence[str], prices: Prices, kind: Grouping, span: Span, session_id: str | None = None
) -> list[Part]:
    """By tool or skill, the dearest first."""
    groups, _ = _core.breakdown(places, prices, kind, session_id, span.since_ms, span.until_ms)
    parts = [Part(name or REST[kind], own, carried, n) for name, own, carried, n in groups]
    return sorted(parts, key=lambda part: (-cost_of(part.rows), part.name))


def _branch_names(ledger: Ledger, rows: Sequence[Usage]) -> Callable[[Usage], str]:
    """A name that several repositories have is given with its repository's."""
    roots = repositories(ledger, {row.project for row in rows})
    labels = short_names(set(roots.values()))
    uses = Counter(branch for _, branch in {(roots[row.project], row.branch) for row in rows})

    def name(row: Usage) -> str:
        if row.branch and uses[row.branch] > 1:
            return f"{row.branch} ({labels[roots[row.project]]})"
        return row.branch or REST[Grouping.BRANCH]

    return name


def _agent_kinds(ledger: Ledger, rows: Sequence[Usage]) -> Callable[[Usage], str]:
    delegated = grouped((row for row in rows if row.agent_id), lambda row: row.session_id)
    known = {
        session_id: subagents(ledger, session_id, (row.agent_id for row in own))
        for session_id, own in delegated.items()
    }

    def kind(row: Usage) -> str:
        if not row.agent_id:
            return REST[Grouping.AGENT]
        return known[row.session_id][row.agent_id].kind or "other subagents"

    return kind


@dataclass(frozen=True, slots=True)
class Cost:
    session_id: str | None
    rows: list[Usage]
    scan: Scan
    """The transcripts that are left."""
    prices: Prices
    span: Span
    unreadable: Sequence[str]
    by: Grouping | None = None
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
            "by": self.by and self.by.value,
            "groups": [part.as_json(self.by) for part in self.parts] if self.by else None,
            "covered_cost_usd": to_usd(self.covered) if self.by else None,
            "files": self.scan.files,
            "broken_lines": self.scan.broken_lines,
            "unreadable": list(self.unreadable),
            "prices": {"source": self.prices.source, "as_of": self.prices.as_of},
        }


@dataclass(frozen=True, slots=True)
class _Selection:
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
    by: Grouping | None,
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
        prices, span.since_ms, span.until_ms, session_id=session_id, by_branch=by == Grouping.BRANCH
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
) -> _Selection:
    history = read_history(config, Span(), progress=progress)
    ledger, unreadable = history.ledger, history.unreadable
    if session_id is not None:
        files = session_files(transcript_folders())
        session_id = _whole_id(ledger, session_id, files)
        # Older versions keep subagents beside the session's file, so its whole folder is read.
        places = [os.path.dirname(files[session_id])] if session_id in files else []
        return _Selection(ledger, places, session_id, _about(unreadable, places))
    places = project_transcripts(config.root)
    projects = matching_projects(config.root, {session.project for session in ledger.sessions()})
    # Transcripts that were moved along with their project still name its old place.
    moved = session_files(places)

    def has(row: Usage) -> bool:
        return row.project in projects or row.session_id in moved

    return _Selection(ledger, places, None, _about(unreadable, places), has)


def _about(messages: Sequence[str], places: Sequence[str]) -> list[str]:
    starts = tuple(
        place.removesuffix(".jsonl") + end for place in places for end in (os.sep, ".jsonl:", ":")
    )
    return [message for message in messages if message.startswith(starts)]


def _with_deleted_files(places: Sequence[str], session_id: str | None) -> _Selection | None:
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
            return _Selection(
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
) -> _Selection:
    ledger = Ledger(None)
    unreadable = ledger.read_paths(places, progress=progress).unreadable
    if session_id is not None:
        session_id = _whole_id(ledger, session_id, session_files(places))
    return _Selection(ledger, places, session_id, unreadable)


def _checked(cost: Cost) -> Cost:
    if cost.unreadable and not (cost.scan.files or cost.rows):
        raise BrakeError(f"Cannot read {printable(cost.unreadable[0])}.")
    return cost


def _whole_id(ledger: Ledger, start: str, files: dict[str, str]) -> str:
    if session_id := named_session(ledger, start, files):
        return session_id
    raise BrakeError(
        f"Found no transcript of session {printable(start)}, and no spend. "
        "`brake session` lists sessions."
    )


def cost_table(cost: Cost) -> list[str]:
    requests = plural(sum(row.requests for row in cost.rows), "request")
    files = plural(cost.scan.files, "transcript")
    notes = [f"{requests}, at prices of {cost.prices.as_of}. {files} on disk."]
    if cost.scan.broken_lines:
        notes.append(f"Skipped {plural(cost.scan.broken_lines, 'broken line')}.")
    if cost.by and cost.by != Grouping.MODEL:
        return _parts_table(cost, cost.by, notes)
    groups = [Group((model,), rows) for model, rows in by_model(cost.rows).items()]
    return spend_table(Report("models", ("model",), {"model": "Model"}, groups, Span(), notes))


def _parts_table(cost: Cost, kind: Grouping, notes: list[str]) -> list[str]:
    total = cost_of(cost.rows) or 1

    def row(part: Part) -> list[str]:
        counts = [f"{sum(row.requests for row in part.own):,}"]
        if kind == Grouping.TOOL:
            prices = [marked_dollars(cost_of(own), own) for own in (part.own, part.carried)]
            is_tool = part.name != REST[kind] and part is not whole
            counts = [f"{part.results:,}", *prices] if is_tool else [""] * 3
        spent = cost_of(part.rows)
        return [part.name, *counts, marked_dollars(spent, part.rows), f"{spent / total:.0%}"]

    whole = Part("Total", cost.rows)
    counts = ("Results", "To write", "To carry") if kind == Grouping.TOOL else ("Requests",)
    columns = [Column(kind.capitalize(), narrowest=16)]
    columns += [Column(heading, right=True) for heading in (*counts, "Cost", "Share")]
    rows = [Row(row(part)) for part in cost.parts]
    if (unknown := cost_of(cost.rows) - cost.covered) > 0:
        amounts = [dollars(unknown), f"{unknown / total:.0%}"]
        rows.append(Row(["(no transcript)", *[""] * len(counts), *amounts], DIM))
        notes = [
            f"Only transcripts tell the {kind}, and those that are left cover "
            f"{dollars(cost.covered)} of {dollars(total)}.",
            *notes,
        ]
    rows.append(Row(row(whole), BOLD, ruled=True))
    notes = [_TOOLS_NOTE, *notes] if kind == Grouping.TOOL else notes
    return draw(columns, rows) + paragraphs([*notes, *price_notes(cost.rows)])
