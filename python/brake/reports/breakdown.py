"""Spend by branch, agent or model from the ledger, and by tool or skill from transcripts."""

from collections import Counter
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from brake import _core
from brake._core import Ledger, Prices, Usage
from brake.base.money import to_usd
from brake.reports.agents import subagents
from brake.reports.model import cost_of, dearest_first, grouped
from brake.reports.projects import repositories, short_names
from brake.reports.span import Span
from brake.state.summary import has_usage, summarise

KINDS = ("branch", "tool", "skill", "agent", "model")
FROM_TRANSCRIPTS = ("tool", "skill")
REST = {"branch": "(no branch)", "tool": "(the rest)", "skill": "(no skill)", "agent": "main agent"}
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

    def as_json(self, kind: str) -> dict[str, object]:
        fields: dict[str, object] = {"name": self.name, **summarise(self.rows)}
        if kind == "tool":
            fields["results"] = self.results
            for key, rows in (("write_cost_usd", self.own), ("carry_cost_usd", self.carried)):
                fields[key] = to_usd(cost_of(rows)) if self.results or self.carried else None
        return fields


def ledger_parts(ledger: Ledger, rows: Sequence[Usage], kind: str) -> list[Part]:
    """By branch, agent or model, the dearest first. `rows` are by session, and by branch too."""
    rows = list(filter(has_usage, rows))
    if kind == "branch":
        name = _branch_names(ledger, rows)
    elif kind == "agent":
        name = _agent_kinds(ledger, rows)
    else:
        name = attrgetter("model")
    return [Part(group, own) for group, own in dearest_first(rows, name).items()]


def transcript_parts(
    places: Sequence[str], prices: Prices, kind: str, span: Span, session_id: str | None = None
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
        return row.branch or REST["branch"]

    return name


def _agent_kinds(ledger: Ledger, rows: Sequence[Usage]) -> Callable[[Usage], str]:
    delegated = grouped((row for row in rows if row.agent_id), lambda row: row.session_id)
    known = {
        session_id: subagents(ledger, session_id, (row.agent_id for row in own))
        for session_id, own in delegated.items()
    }

    def kind(row: Usage) -> str:
        if not row.agent_id:
            return REST["agent"]
        return known[row.session_id][row.agent_id].kind or "other subagents"

    return kind
