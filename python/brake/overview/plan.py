"""What has used a subscriber's windows since they last reset, for the home screen."""

from brake._core import Ledger
from brake.base.text import plural
from brake.reports.points import ESTIMATE, POINT_COLUMNS, point_cells
from brake.reports.sessions import SessionNames
from brake.reports.table import DIM, Column, Row, draw, paragraphs
from brake.state import plan
from brake.state.points import Points, Split, split_of_window, total_of

_MOST_SESSIONS = 4


def plan_use_lines(ledger: Ledger, session_id: str, names: SessionNames, now_ms: int) -> list[str]:
    """The rows add up to the percentages of the session's account."""
    account = plan.account_of(ledger, session_id)
    readings = plan.current_readings(ledger, account, now_ms)
    found = Split(
        rise
        for window, reading in readings.items()
        for rise in split_of_window(ledger, account, window, reading).rises
    )
    if not (found.here.any or found.elsewhere.any):
        return []
    used = [(each, points) for each, points in found.by_session.items() if points.any]
    # Half are those that fill the window at hand, and the rest those that fill the week.
    by_5h = sorted((s for s in used if s[1].plan_5h), key=lambda s: -s[1].plan_5h)
    by_week = sorted(used, key=lambda s: (-s[1].plan_7d, -s[1].plan_5h))
    shown = list(dict(by_5h[: _MOST_SESSIONS // 2] + by_week).items())[:_MOST_SESSIONS]
    rows = [
        Row([names.label(s) if (s := ledger.session(each)) else each, *point_cells(points)])
        for each, points in shown
    ]
    if rest := [points for each, points in used if each not in dict(shown)]:
        rows.append(Row([plural(len(rest), "other session"), *point_cells(total_of(rest))]))
    known = (found.here + found.elsewhere)._asdict()
    before = Points(**{w: max(0, round(r["used"] - known[w], 1)) for w, r in readings.items()})
    for label, points in (
        ("Elsewhere (other devices, claude.ai)", found.elsewhere),
        ("Before brake's first reading", before),
    ):
        if points.any:
            rows.append(Row([label, *point_cells(points)], DIM))
    columns = [Column("What used it", narrowest=24), *POINT_COLUMNS]
    return ["", *draw(columns, rows), *paragraphs([ESTIMATE])[1:]]
