"""What the other cache lifetime would save, and what a lifetime that brake has set has saved."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from brake._core import Repriced
from brake.base.clock import timestamp
from brake.base.files import read_object
from brake.base.money import CENT, dollars, to_usd
from brake.install.cache_lifetime import (
    MAIN,
    OTHER,
    SUBAGENTS,
    LifetimeChange,
    is_overruled,
    lifetime_changes,
)
from brake.install.proposal import Billing, likely_billing
from brake.install.scope import Scope
from brake.reports.figures import ESTIMATE_MARK
from brake.reports.history import History
from brake.reports.projects import matching_projects, repositories

CHEAPER_MODEL = "sonnet"
_LENGTHS = {"5m": "5 minutes", "1h": "an hour"}
_WHOSE = {MAIN: "main agents", SUBAGENTS: "subagents"}
# As an amount and a percentage of what those agents cost. The replay cannot see what sessions
# share in the cache, and an hour's cache loses a little until the first pause.
_CLEAR_WIN = (50 * CENT, 3)
_CLEAR_LOSS = (25 * CENT, 1)


@dataclass(frozen=True)
class Saving:
    scope: Scope
    setting: str
    value: str
    amount: int
    cost: int
    """Of the requests that the setting is for."""
    sessions: int
    estimated: bool
    goes_back: bool

    @property
    def evidence(self) -> str:
        return (
            f"Had the cache of {_WHOSE[self.setting]} lasted {_LENGTHS[self.value]}, they would "
            f"have cost {self.amount / self.cost:.0%} less."
        )

    @property
    def change(self) -> str:
        verb = "Go back to" if self.goes_back else "Set"
        return f'{verb} `"{self.setting}": "{self.value}"`'

    def as_json(self) -> dict[str, Any]:
        return {
            "setting": self.setting,
            "value": self.value,
            "saving_usd": to_usd(self.amount),
            "cost_usd": to_usd(self.cost),
            "goes_back": self.goes_back,
            "file": self.scope.settings,
        }


@dataclass(frozen=True)
class Result:
    """Of a lifetime that brake has set, against the one before."""

    change: LifetimeChange
    since_ms: int
    saved: int
    """Negative for a loss."""
    estimated: bool

    def sentence(self, history: History) -> str:
        change, amount = self.change, ESTIMATE_MARK * self.estimated + dollars(abs(self.saved))
        where = f" in {os.path.basename(change.root)}" if change.root else ""
        return (
            f'`"{change.setting}": "{change.value}"` has {"lost" if self.saved < 0 else "saved"} '
            f"{amount}{where} since {history.span.day(self.since_ms)}, against "
            f"{_LENGTHS[OTHER[change.value]]}."
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "setting": self.change.setting,
            "value": self.change.value,
            "since": timestamp(self.since_ms),
            "saved_usd": to_usd(self.saved),
            "file": self.change.scope.settings,
        }


class Savings:
    """It reads the ledger and the settings, and changes nothing."""

    def __init__(self, history: History, launch_dir: str) -> None:
        self._history, self._launch_dir = history, launch_dir
        self._rows_since = cache(self._read)
        self.rows = self._rows_since(history.span.since_ms)
        self.proposed: list[Saving] = []
        """The largest first."""
        self.results: list[Result] = []
        changes, scope = lifetime_changes(), self._scope()
        for change in changes:
            in_force = read_object(change.scope.settings).get(change.setting) == change.value
            if change.is_ours and in_force:
                self._look_back(change)
        if scope and self.rows and likely_billing(launch_dir) is not Billing.SUBSCRIPTION:
            latest = {c.setting: c for c in changes if c.scope.id == scope.id}
            for setting in (MAIN, SUBAGENTS):
                if not any(result.change is latest.get(setting) for result in self.results):
                    self._look_ahead(scope, setting, latest.get(setting))
        self.proposed.sort(key=lambda saving: -saving.amount)

    @property
    def bridges_pauses(self) -> bool:
        """Whether an hour's cache is proposed for this history's pauses, or was set since."""
        lately = (r.change for r in self.results if r.since_ms == r.change.at_ms)
        changes: list[Saving | LifetimeChange] = [*self.proposed, *lately]
        return any((each.setting, each.value) == (MAIN, "1h") for each in changes)

    def _look_back(self, change: LifetimeChange) -> None:
        since_ms = max(change.at_ms, self._history.span.since_ms)
        rows = _of(change.setting, self._rows_since(since_ms))
        if change.root:
            projects = matching_projects(change.root, {row.project for row in rows})
            rows = [row for row in rows if row.project in projects]
        back = _saving(change.scope, change.setting, OTHER[change.value], rows, goes_back=True)
        self.results.append(Result(change, since_ms, -back.amount, back.estimated))
        # One project's history is no ground for changing every project.
        if _is_clear(back, *_CLEAR_LOSS) and (change.root or self._history.project is None):
            self.proposed.append(back)

    def _look_ahead(self, scope: Scope, setting: str, latest: LifetimeChange | None) -> None:
        since_ms = max(latest.at_ms if latest else 0, self._history.span.since_ms)
        rows = _of(setting, self._rows_since(since_ms))
        if not (writers := [row for row in rows if row.cache_write_5m or row.cache_write_1h]):
            return
        last = max(writers, key=lambda row: row.last_ms)
        value = "1h" if last.cache_write_5m > last.cache_write_1h else "5m"
        saving = _saving(scope, setting, value, rows)
        if (
            _is_clear(saving, *_CLEAR_WIN)
            and saving.amount > _saving(scope, setting, OTHER[value], rows).amount
            and read_object(scope.settings).get(setting) != value
            and not is_overruled(setting, self._launch_dir)
        ):
            self.proposed.append(saving)

    def _read(self, since_ms: int) -> list[Repriced]:
        history = self._history
        until_ms = history.span.until_ms
        return history.chosen(
            history.ledger.repriced(history.prices, since_ms, until_ms, CHEAPER_MODEL)
        )

    def _scope(self) -> Scope | None:
        """The settings that cover the history; None if it is of several repositories."""
        if self._history.project is None:
            return Scope.of_user()
        projects = {row.project for row in self.rows}
        roots = list(
            filter(os.path.isdir, set(repositories(self._history.ledger, projects).values()))
        )
        return Scope.of_project(roots[0]) if len(roots) == 1 else None


def _of(setting: str, rows: Sequence[Repriced]) -> list[Repriced]:
    return [row for row in rows if row.subagents == (setting == SUBAGENTS)]


def _saving(
    scope: Scope, setting: str, value: str, rows: Sequence[Repriced], *, goes_back: bool = False
) -> Saving:
    cost = sum(row.cost for row in rows)
    replayed = sum(row.cost_1h if value == "1h" else row.cost_5m for row in rows)
    estimated = any(row.estimated for row in rows)
    return Saving(scope, setting, value, cost - replayed, cost, len(rows), estimated, goes_back)


def _is_clear(saving: Saving, least: int, percent: int) -> bool:
    return saving.amount >= least and 100 * saving.amount >= percent * saving.cost
