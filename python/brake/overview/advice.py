"""What would have been cheaper over many sessions: each piece of advice once, by its money."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from brake._core import Usage
from brake.base.money import CENT, dollars, from_usd, to_usd
from brake.base.text import plural
from brake.install.cache_lifetime import MAIN
from brake.install.spelling import shell_line
from brake.overview.savings import CHEAPER_MODEL, Savings
from brake.reports.figures import ESTIMATE_MARK
from brake.reports.history import History
from brake.reports.model import cost_of
from brake.reports.sessions import SessionNames
from brake.thermostat import archive
from brake.thermostat.cooldown import advice_for
from brake.thermostat.report import Suggestion
from brake.thermostat.waste import KINDS

_CHANGE_ANSWERS = ("subagent_model", "costly_model", "thinking", "large_context")
_LEAST = 25 * CENT
# A session with no stored report has to be read again, so only the dearest of those are.
_MOST_READ = (50, 10_000)


@dataclass(frozen=True)
class Advice:
    kind: str
    saving: int | None
    """None where no honest figure exists."""
    sessions: int
    evidence: str
    change: str
    estimated: bool = False

    @property
    def changes_answers(self) -> bool:
        return self.kind in _CHANGE_ANSWERS

    @property
    def amount(self) -> str:
        return "" if self.saving is None else ESTIMATE_MARK * self.estimated + dollars(self.saving)

    @property
    def title(self) -> str:
        return KINDS[self.kind].title if self.kind in KINDS else "The cache's lifetime"

    @property
    def action(self) -> str:
        return self.change + " This changes answers." * self.changes_answers

    def as_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "saving_usd": None if self.saving is None else to_usd(self.saving),
            "sessions": self.sessions,
            "changes_answers": self.changes_answers,
            "evidence": self.evidence,
            "advice": self.change,
        }


Findings = Mapping[str, Sequence[Suggestion]]
"""The cooldown report's, by session."""


def _stored_findings(sessions: Mapping[str, Sequence[Usage]]) -> dict[str, list[Suggestion]]:
    """Of the sessions whose report is stored and covers all their requests."""
    found = {}
    for session_id in archive.stored_among(sessions):
        record, made = archive.load(session_id), sum(r.requests for r in sessions[session_id])
        if record and record["report"]["requests"] >= made:
            found[session_id] = record["report"]["suggestions"]
    return found


def findings(
    history: History,
    sessions: Mapping[str, Sequence[Usage]],
    *,
    at_least: int = 0,
    most: tuple[int, int] = _MOST_READ,
) -> Findings:
    """The stored ones, and those of the dearest other sessions: at `most` so many sessions and
    requests, but `at_least` so many sessions."""
    found, left = _stored_findings(sessions), most[1]
    others = sorted(sessions.keys() - found.keys(), key=lambda s: (-cost_of(sessions[s]), s))
    for number, session_id in enumerate(others[: most[0]]):
        requests = sum(row.requests for row in sessions[session_id])
        if requests <= left or number < at_least:
            left -= requests
            found[session_id] = advice_for(
                history.ledger, history.prices, history.config, session_id
            )
    return found


def apply_command(history: History) -> str:
    """It judges by the same history."""
    given = {"project": history.project, **history.span.as_json()}
    flags = [word for name, value in given.items() if value for word in (f"--{name}", value)]
    return shell_line(["brake", "suggest", *flags, "--apply"])


def ranked_advice(
    savings: Savings | None, found: Findings, names: SessionNames, apply: str
) -> list[Advice]:
    """`apply` is the command that sets a cache lifetime. The largest saving comes first."""
    advice: list[Advice] = []
    covered = set()
    if savings:
        advice += _from_the_ledger(savings, apply)
        covered.add("subagent_model")
        if savings.bridges_pauses:
            covered.add("cache_expiry")
    kinds: dict[str, list[tuple[str, Suggestion]]] = {}
    for session_id, suggestions in found.items():
        for suggestion in suggestions:
            kinds.setdefault(suggestion["kind"], []).append((session_id, suggestion))
    advice += [
        _merged(kind, own, names, alone=not savings)
        for kind, own in kinds.items()
        if kind in KINDS and kind not in covered
    ]
    return sorted(advice, key=lambda each: (-(each.saving or 0), each.kind))


def _from_the_ledger(savings: Savings, apply: str) -> Iterator[Advice]:
    for each in savings.proposed:
        change = f"{each.change} with `{apply}`. No answer changes."
        yield Advice(
            each.setting, each.amount, each.sessions, each.evidence, change, each.estimated
        )
    dearer = [row for row in savings.rows if row.cost > row.cost_on_cheaper]
    if (saving := sum(row.cost - row.cost_on_cheaper for row in dearer)) >= _LEAST:
        model, cost = CHEAPER_MODEL.title(), dollars(sum(row.cost for row in dearer))
        yield Advice(
            "subagent_model",
            saving,
            len(dearer),
            f"Subagents cost {cost} in {plural(len(dearer), 'session')} where some ran on a "
            f"dearer model than {model}.",
            f"Where {model} would do for a subagent, ask for it, or put "
            f"`model: {CHEAPER_MODEL}` in the agent's file.",
            any(row.estimated for row in dearer),
        )


def _merged(
    kind: str, own: Sequence[tuple[str, Suggestion]], names: SessionNames, *, alone: bool
) -> Advice:
    session_id, largest = max(own, key=lambda each: each[1]["saving_usd"] or 0)
    amounts = [from_usd(usd) for _, each in own if (usd := each["saving_usd"]) is not None]
    where = "Session" if len(own) == 1 else f"In {len(own):,} sessions, such as"
    change = largest["advice"]
    if not alone:
        # The lifetime is judged over the whole history, not by one session.
        change = change.partition(f' `"{MAIN}"')[0]
    evidence = f"{where} {names.titled(session_id)}: {largest['evidence']}"
    return Advice(kind, sum(amounts) if amounts else None, len(own), evidence, change)
