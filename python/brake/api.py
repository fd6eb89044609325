"""Read costs and receipts from Python.

Each function returns what its command prints with `--json`, and raises BrakeError for input
that the command would refuse. Nothing else in the package is public.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, tzinfo
from typing import Any

from brake._core import LedgerError
from brake.base.clock import now_ms
from brake.base.errors import BrakeError
from brake.config.load import checked_config
from brake.config.roots import find_root
from brake.receipts.store import read_receipts
from brake.reports.cost import Grouping, total_cost
from brake.reports.history import History, read_history
from brake.reports.model import Report
from brake.reports.span import parse_span
from brake.reports.spend import DAYS, block_report, months, period_report, session_report, weeks

__all__ = ["BrakeError", "cost", "receipts", "report"]

_Path = str | os.PathLike[str]

_REPORTS: dict[str, Callable[[History], Report]] = {
    "daily": lambda history: period_report(history, DAYS),
    "weekly": lambda history: period_report(history, weeks()),
    "monthly": lambda history: period_report(history, months(history.config.billing_day)),
    "session": session_report,
    "blocks": lambda history: block_report(history, now_ms()),
}


def cost(
    *paths: _Path,
    session_id: str | None = None,
    project: _Path = ".",
    everything: bool = False,
    by: str | None = None,
    since: date | str | None = None,
    until: date | str | None = None,
    timezone: tzinfo | str | None = None,
) -> dict[str, Any]:
    """What `brake cost` totals when run in the folder `project`. `everything` is its --all."""
    if by is not None and by not in list(Grouping):
        raise BrakeError(f"Cannot group by {by!r}. Choose from {', '.join(Grouping)}.")
    span = parse_span(_text(since), _text(until), _text(timezone))
    with _as_brake_errors():
        config, places = checked_config(_folder(project)), [os.fspath(path) for path in paths]
        kind = Grouping(by) if by else None
        return total_cost(config, places, session_id, span, kind, everything=everything).as_json()


def report(
    kind: str,
    *,
    since: date | str | None = None,
    until: date | str | None = None,
    timezone: tzinfo | str | None = None,
    project: _Path | None = None,
) -> dict[str, Any]:
    """One of `daily`, `weekly`, `monthly`, `session` and `blocks`, in all projects or one."""
    if kind not in _REPORTS:
        raise BrakeError(f"There is no report {kind!r}. Choose from {', '.join(_REPORTS)}.")
    span = parse_span(_text(since), _text(until), _text(timezone))
    with _as_brake_errors():
        wanted = None if project is None else os.fspath(project)
        return _REPORTS[kind](read_history(checked_config(), span, wanted)).as_json()


def receipts(project: _Path = ".") -> list[dict[str, Any]]:
    """The receipts of the project that holds the folder `project`, oldest first."""
    with _as_brake_errors():
        return read_receipts(find_root(_folder(project)))


def _text(value: object) -> str | None:
    """As it would be typed after its flag."""
    if isinstance(value, date):
        return value.isoformat()[:10]
    return None if value is None else str(value)


def _folder(path: _Path) -> str:
    if not os.path.isdir(path):
        raise BrakeError(f"There is no folder {os.fspath(path)}.")
    return os.fspath(path)


@contextmanager
def _as_brake_errors() -> Iterator[None]:
    try:
        yield
    except (LedgerError, OSError) as error:
        raise BrakeError(str(error)) from error
