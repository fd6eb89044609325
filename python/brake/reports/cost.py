"""What a project, a session or some transcripts cost, in all or split into groups."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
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
from brake.reports.figures import compact, marked_dollars, price_notes
from brake.reports.history import read_history
from brake.reports.model import Group, Report, by_model, cost_of, counts_of, dearest_first, grouped
from brake.reports.projects import (
    is_under,
    matching_projects,
    project_transcripts,
    repositories,
    short_names,
)
from brake.reports.sessions import SessionNames, named_session, subagents
from brake.reports.span import Span
from brake.reports.spend import project_of
from brake.reports.spend_text import spend_table
from brake.reports.table import BOLD, DIM, Column, Row, draw, paragraphs
from brake.state.ledger import has_had_ledger, ledger_for_report
from brake.state.points import Points, Split, split
from brake.state.summary import TOKEN_KINDS, has_usage, summarise

_TOOLS_NOTE = (
    "A result is written once, then carried by every later request until a compaction. "
    "The rest is instructions, prompts and Claude's output."
)
_POINTS_NOTE = "The points are the plan's own. Their split is an estimate, by cost."
_CAUSES = {
    "reads": "cache reads",
    "pause": "written again after a pause",
    "other_miss": "other cache misses",
    "new_input": "new input",
    "output": "output",
    "first": "first requests",
}
_CAUSES_NOTE = (
    "Each request sends the whole conversation. It is read from the cache, or written again once "
    "the cache has expired in a pause or missed, as after a compaction or a change of model."
)


class Grouping(StrEnum):
    BRANCH = "branch"
    TOOL = "tool"
    SKILL = "skill"
    AGENT = "agent"
    MODEL = "model"
    SESSION = "session"
    PROJECT = "project"
    CAUSE = "cause"


FROM_TRANSCRIPTS = (Grouping.TOOL, Grouping.SKILL)
REST = {
    Grouping.BRANCH: "(no branch)",
    Grouping.TOOL: "(the rest)",
    Grouping.SKILL: "(no skill)",
    Grouping.AGENT: "main agent",
}
"""The group that has what belongs to no other."""
_NOTES = {Grouping.TOOL: _TOOLS_NOTE, Grouping.CAUSE: _CAUSES_NOTE}


class Among(NamedTuple):
    """The sessions of some projects, and some others."""

    projects: set[str]
    sessions: set[str]

    def has(self, row: Usage) -> bool:
        return row.project in self.projects or row.session_id in self.sessions


class CostPart(NamedTuple):
    name: str
    own: list[Usage]
    """For a tool, what its results cost in the request that first sent them."""
    carried: Sequence[Usage] = ()
    """For a tool, what they cost in later requests."""
    results: int = 0
    label: str = ""
    """What people read, where `name` is an id or a path."""
    title: str = ""
    points: Points | None = None

    @property
    def rows(self) -> list[Usage]:
        return [*self.own, *self.carried]

    def as_json(self, kind: Grouping) -> dict[str, object]:
        fields: dict[str, object] = {"name": self.name, **summarise(self.rows)}
        if self.points is not None:
            fields |= self.points.as_json()
        if kind == Grouping.SESSION:
            fields |= {"title": self.title or None, "project": project_of(self.rows)}
        if kind == Grouping.TOOL:
            fields["results"] = self.results
            for key, rows in (("write_cost_usd", self.own), ("carry_cost_usd", self.carried)):
                fields[key] = to_usd(cost_of(rows)) if self.results or self.carried else None
        return fields


def ledger_parts(ledger: Ledger, rows: Sequence[Usage], kind: Grouping) -> list[CostPart]:
    """The dearest first. `rows` are by session, and by branch too."""
    rows = list(filter(has_usage, rows))
    if kind == Grouping.SESSION:
        return _session_parts(ledger, rows)
    if kind == Grouping.PROJECT:
        roots = repositories(ledger, {row.project for row in rows})
        labels = short_names(set(roots.values()))
        projects = dearest_first(rows, lambda row: roots[row.project])
        return [CostPart(root, own, label=labels[root]) for root, own in projects.items()]
    if kind == Grouping.BRANCH:
        name = _branch_names(ledger, rows)
    elif kind == Grouping.AGENT:
        name = _agent_kinds(ledger, rows)
    else:
        name = attrgetter("model")
    return [CostPart(group, own) for group, own in dearest_first(rows, name).items()]


def cause_parts(
    ledger: Ledger,
    prices: Prices,
    span: Span,
    session_id: str | None = None,
    among: Among | None = None,
    apart: Iterable[str] = (),
) -> list[CostPart]:
    """All six, the dearest first. Only the sessions that are `apart` have rows of their own."""
    causes = ledger.usage_by_cause(
        prices, span.since_ms, span.until_ms, session_id=session_id, among=among, apart=set(apart)
    )
    parts = [CostPart(_CAUSES[cause], rows) for cause, rows in causes]
    return sorted(parts, key=lambda part: -cost_of(part.rows))


def _session_parts(ledger: Ledger, rows: Sequence[Usage]) -> list[CostPart]:
    names, projects = SessionNames(ledger), short_names({row.project for row in rows})
    return [
        CostPart(
            session_id,
            own,
            label=names.label(names.sessions[session_id], projects[project_of(own)]),
            title=names.title(session_id),
        )
        for session_id, own in dearest_first(rows, lambda row: row.session_id).items()
    ]


def transcript_parts(
    places: Sequence[str], prices: Prices, kind: Grouping, span: Span, session_id: str | None = None
) -> list[CostPart]:
    """By tool or skill, the dearest first."""
    groups, _ = _core.breakdown(places, prices, kind, session_id, span.since_ms, span.until_ms)
    parts = [CostPart(name or REST[kind], own, carried, n) for name, own, carried, n in groups]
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
    parts: Sequence[CostPart] = ()
    points: Points | None = None
    """What it used of a plan; None without readings."""
    elsewhere: Points | None = None
    """Only for the whole machine."""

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
            **(self.points.as_json() if self.points is not None else {}),
            **({} if self.elsewhere is None else {"elsewhere": self.elsewhere.as_json()}),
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
    among: Among | None = None


def total_cost(
    config: Config,
    places: Sequence[str],
    session_id: str | None,
    span: Span,
    by: Grouping | None,
    progress: Callable[[int, int], None] | None = None,
    *,
    everything: bool = False,
) -> Cost:
    """With no `places`, the session wherever it ran, else the machine or the config's project."""
    prices = load_prices(config)
    if everything and (places or session_id is not None):
        raise BrakeError("--all covers the whole machine, so it takes no path and no session.")
    if everything:
        history = read_history(config, Span(), progress=progress)
        subject = _Selection(history.ledger, transcript_folders(), None, history.unreadable)
    elif session_id is None and len(places) == 1 and _is_session(places[0]):
        subject = _in_history(config, places[0], progress, may_be_path=True)
    elif not places:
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

    ledger, session_id, among = subject.ledger, subject.session_id, subject.among
    times, parts = (span.since_ms, span.until_ms), []
    plan = split(ledger, *times)
    if by == Grouping.CAUSE:
        parts = cause_parts(ledger, prices, span, session_id, among, plan.by_session)
        rows = [row for part in parts for row in part.rows]
    else:
        by_branch = by == Grouping.BRANCH
        rows = ledger.usage_by_session(prices, *times, session_id=session_id, by_branch=by_branch)
        rows = list(filter(among.has, rows)) if among else rows
    if by or span.since or span.until:
        rows = [row for row in rows if row.requests or row.cost]
    scan = ledger.survey(subject.places)
    cost = _checked(Cost(session_id, rows, scan, prices, span, subject.unreadable, by))
    if by in FROM_TRANSCRIPTS:
        parts = transcript_parts(subject.places, prices, by, span, session_id)
    elif by and by != Grouping.CAUSE:
        parts = ledger_parts(ledger, rows, by)
    cost = replace(cost, parts=parts)
    return _with_points(cost, plan, everything=everything) if plan else cost


def _with_points(cost: Cost, plan: Split, *, everything: bool) -> Cost:
    def by_session(rows: Sequence[Usage]) -> dict[str, int]:
        return {key: cost_of(own) for key, own in grouped(rows, attrgetter("session_id")).items()}

    whole = plan.among({"": by_session(cost.rows)})[""]
    if cost.by in FROM_TRANSCRIPTS:
        # These rows do not say whose they are.
        total = cost_of(cost.rows) or 1
        points = {part.name: whole.times(cost_of(part.rows) / total) for part in cost.parts}
    else:
        points = plan.among({part.name: by_session(part.rows) for part in cost.parts})
    parts = [part._replace(points=points[part.name]) for part in cost.parts]
    return replace(
        cost, parts=parts, points=whole, elsewhere=plan.elsewhere if everything else None
    )


def _is_session(place: str) -> bool:
    return bool(re.fullmatch(r"[\w-]+", place)) and not os.path.exists(place)


def _in_history(
    config: Config,
    session_id: str | None,
    progress: Callable[[int, int], None] | None,
    *,
    may_be_path: bool = False,
) -> _Selection:
    history = read_history(config, Span(), progress=progress)
    ledger, unreadable = history.ledger, history.unreadable
    if session_id is not None:
        files = session_files(transcript_folders())
        if may_be_path and not named_session(ledger, session_id, files):
            raise BrakeError(
                f"There is no file or folder {printable(session_id)}, and no such session."
            )
        session_id = _whole_id(ledger, session_id, files)
        # Older versions keep subagents beside the session's file, so its whole folder is read.
        places = [os.path.dirname(files[session_id])] if session_id in files else []
        return _Selection(ledger, places, session_id, _about(unreadable, places))
    sessions = ledger.sessions()
    projects = matching_projects(config.root, {session.project for session in sessions})
    known = {session.transcript for session in sessions if session.project in projects}
    places = project_transcripts(config.root, known)
    # Transcripts that were moved along with their project still name its old place.
    among = Among(projects, set(session_files(places)))
    return _Selection(ledger, places, None, _about(unreadable, places), among)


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
            return _Selection(ledger, places, session_id, left_out, Among(set(), set(known)))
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
    if cost.by and (cost.by != Grouping.MODEL or cost.points is not None):
        return _parts_table(cost, cost.by, notes)
    groups = [Group((model,), rows) for model, rows in by_model(cost.rows).items()]
    return spend_table(Report("models", ("model",), {"model": "Model"}, groups, Span(), notes))


def _parts_table(cost: Cost, kind: Grouping, notes: list[str]) -> list[str]:
    total = cost_of(cost.rows) or 1

    def row(part: CostPart) -> list[str]:
        counts = [f"{sum(row.requests for row in part.own):,}"]
        if kind == Grouping.CAUSE:
            tokens = counts_of(part.own)
            counts = [compact(sum(tokens[each] for each in TOKEN_KINDS))]
        elif kind == Grouping.TOOL:
            prices = [marked_dollars(cost_of(own), own) for own in (part.own, part.carried)]
            is_tool = part.name != REST[kind] and part is not whole
            counts = [f"{part.results:,}", *prices] if is_tool else [""] * 3
        spent = cost_of(part.rows)
        amounts = [marked_dollars(spent, part.rows), f"{spent / total:.0%}"]
        return [part.label or part.name, *_points(part.points), *counts, *amounts]

    whole = CostPart("Total", cost.rows, points=cost.points)
    counts: tuple[str, ...] = ("Tokens",) if kind == Grouping.CAUSE else ("Requests",)
    if kind == Grouping.TOOL:
        counts = ("Results", "To write", "To carry")
    if cost.points is not None:
        counts = ("5h points", "7d points", *counts)
        notes = [_POINTS_NOTE, *notes]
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
    if cost.elsewhere and cost.elsewhere.any:
        rows.append(Row(["(elsewhere)", *_points(cost.elsewhere), *[""] * len(counts)], DIM))
    notes = [_NOTES[kind], *notes] if kind in _NOTES else notes
    return draw(columns, rows) + paragraphs([*notes, *price_notes(cost.rows)])


def _points(points: Points | None) -> list[str]:
    return [] if points is None else [f"{window:,.1f}" for window in points]
