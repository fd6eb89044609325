"""The ledger, caught up with every transcript on the machine, and the part that a report wants."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from brake._core import Ledger, Prices, Repriced, Usage
from brake.base.clock import DAY, now_ms
from brake.base.errors import BrakeError
from brake.claude.folders import transcript_folders
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.reports.projects import matching_projects, see_projects
from brake.reports.span import Span
from brake.state.ledger import back_up, ledger_for_report, state_is_read_only
from brake.state.points import Split, split

_Row = TypeVar("_Row", Usage, Repriced)


class History(NamedTuple):
    config: Config
    ledger: Ledger
    prices: Prices
    span: Span
    project: str | None
    unreadable: list[str]

    def by_quarter_hour(self) -> list[Usage]:
        span = self.span
        return self.chosen(self.ledger.usage_by_period(self.prices, span.since_ms, span.until_ms))

    def by_agent(self, *, by_branch: bool = False) -> list[Usage]:
        times = (self.span.since_ms, self.span.until_ms)
        return self.chosen(self.ledger.usage_by_session(self.prices, *times, by_branch=by_branch))

    def plan_use(self) -> Split:
        """In every project."""
        return split(self.ledger, self.span.since_ms, self.span.until_ms)

    def chosen(self, rows: list[_Row]) -> list[_Row]:
        """The rows of the wanted project."""
        if self.project is None:
            return rows
        known = {row.project for row in rows}
        # A worktree or a former name stands for its project.
        projects = matching_projects(self.project, known) or {
            project
            for project in known
            if matching_projects(self.project, self.ledger.project_folders(project))
        }
        return [row for row in rows if row.project in projects]


def read_history(
    config: Config,
    span: Span,
    project: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> History:
    if project is not None and not project.strip():
        raise BrakeError("The project's name is empty. `brake monthly -i` lists projects.")
    ledger = ledger_for_report()
    # A first report has nothing yet that transcripts lack.
    if ledger.launch_folders() and not state_is_read_only() and not back_up(ledger, now_ms() - DAY):
        ledger = ledger_for_report()
    # Files outside the span are read too: Claude Code may have deleted them by the next report.
    scan = ledger.read_paths(transcript_folders(), progress=progress)
    see_projects(ledger)
    ledger.finish()
    return History(config, ledger, load_prices(config), span, project, scan.unreadable)
