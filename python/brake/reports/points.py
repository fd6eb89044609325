"""A plan's points in tables. For a subscriber they come before any dollars."""

from brake.reports.table import Column
from brake.state.points import Points, figure

ESTIMATE = "Points are the server's percentages, split by an estimate. Dollars are notional."
POINT_COLUMNS = (Column("5h pts", right=True), Column("7d pts", right=True))


def point_cells(points: Points | None) -> list[str]:
    return [figure(each) if each else "" for each in points or Points()]
