"""A spend report as a table, or as CSV."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from brake._core import Usage
from brake.base.money import to_usd
from brake.base.text import printable
from brake.reports.figures import compact, marked_dollars, price_notes, short_model
from brake.reports.model import Group, Report, by_model, cost_of, counts_of
from brake.reports.points import ESTIMATE, POINT_COLUMNS, point_cells
from brake.reports.projects import short_names
from brake.reports.table import BOLD, DIM, Column, Row, draw, fits, paragraphs, screen_width
from brake.state.points import Points, points_text, total_of
from brake.state.summary import TOKEN_KINDS

_BY_KIND = {
    "Input": ("input",),
    "Output": ("output",),
    "Cache write": ("cache_write_5m", "cache_write_1h"),
    "Cache read": ("cache_read",),
}
# The counts to show: the first of these that fits the screen.
_LAYOUTS: tuple[Mapping[str, Sequence[str]], ...] = (
    {"Requests": ("requests",), **_BY_KIND},
    _BY_KIND,
    {"Requests": ("requests",), "Tokens": TOKEN_KINDS},
    {"Tokens": TOKEN_KINDS},
    {},
)
_WIDE = 100
_SHORT_NAME, _LONG_NAME = 22, 40
_NARROWEST = {"project": 14, "name": 24, "model": 13}


def spend_table(report: Report, *, breakdown: bool = False) -> list[str]:
    on_plan, notes, labelled = report.elsewhere is not None, list(report.notes), _labels(report)
    is_long = bool(report.subjects) and any(len(c) > _SHORT_NAME for row in labelled for c in row)
    # Beside a session's points or its long title, its models find no room on a narrow screen.
    is_narrow = screen_width() < _WIDE and not breakdown
    is_crowded = (on_plan or is_long) and len(report.headings) > 2 and is_narrow
    room = _LONG_NAME if is_crowded and not on_plan else _SHORT_NAME
    narrowest = _NARROWEST | ({"project": room} if report.subjects else {})
    columns = [Column(text, narrowest=narrowest.get(f)) for f, text in report.headings.items()]
    with_models = "model" not in report.fields and not is_crowded
    if with_models:
        columns.append(Column("Models", narrowest=_NARROWEST["model"]))
    blank = [""] * (len(columns) - 1)
    if report.elsewhere is not None:
        columns += POINT_COLUMNS
        if report.elsewhere.any:
            notes.append(f"Use elsewhere took {points_text(report.elsewhere)}.")
        notes.append(ESTIMATE)

    def cells(points: Points | None = None) -> list[str]:
        return point_cells(points) * on_plan

    entries: list[tuple[Row, Sequence[Usage]]] = []
    for group, labels in zip(report.groups, labelled, strict=True):
        models = by_model(group.rows)
        if with_models:
            others = f" +{len(models) - 1}" if len(models) > 1 else ""
            labels.append("" if breakdown else short_model(next(iter(models))) + others)
        entries.append((Row([*labels, *cells(group.points)]), group.rows))
        if breakdown:
            entries += [
                (Row([*blank, short_model(m), *cells()], DIM), own) for m, own in models.items()
            ]
    everything = report.rows
    total = cells(total_of(group.points for group in report.groups))
    entries.append((Row(["Total", *blank, *total], BOLD, ruled=True), everything))

    figures = [(counts_of(own), marked_dollars(cost_of(own), own)) for _, own in entries]
    for layout in _LAYOUTS:
        shown = [*columns, *(Column(heading, right=True) for heading in (*layout, "Cost"))]
        rows = [
            row._replace(cells=[*row.cells, *_counts(counts, layout), cost])
            for (row, _), (counts, cost) in zip(entries, figures, strict=True)
        ]
        if fits(shown, rows):
            break
    return draw(shown, rows) + paragraphs([*notes, *price_notes(everything)])


def _counts(counts: Mapping[str, int], layout: Mapping[str, Sequence[str]]) -> list[str]:
    return [compact(sum(counts[kind] for kind in kinds)) for kinds in layout.values()]


def _labels(report: Report) -> list[list[str]]:
    projects = short_names({row.project for row in report.rows})

    def label(field: str, group: Group) -> str:
        value = group.values[report.fields.index(field)]
        if isinstance(value, datetime):
            return f"{value:%Y-%m-%d %H:%M}"
        if field == "project":
            subject = report.subjects and report.subjects.get(str(group.values[0]))
            return projects[str(value)] + (f": {subject}" if subject else "")
        if field == "model":
            return short_model(str(value))
        return str(value)[:8] if field == "session_id" else str(value)

    return [[label(field, group) for field in report.headings] for group in report.groups]


def spend_csv(report: Report, *, breakdown: bool = False) -> bytes:
    """A line for each group, or for each of its models, and no total."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    flags = ("estimated_models", "overridden_models")
    parts = ("side_cost_usd", "estimated_cost_usd")
    points = () if breakdown else report.points_json()  # They are not split by model.
    models = "model" if breakdown else "models"
    writer.writerow(
        [*report.fields, models, *counts_of([]), "total_cost_usd", *flags, *parts, *points]
    )
    for group in report.groups:
        for rows in by_model(group.rows).values() if breakdown else [group.rows]:
            cells = [
                *report.described(group).values(),
                _listed(row.model for row in rows),
                *counts_of(rows).values(),
                to_usd(cost_of(rows)),
                _listed(row.model for row in rows if row.estimated),
                _listed(row.model for row in rows if row.overridden),
                to_usd(sum(row.side_cost for row in rows)),
                to_usd(sum(row.unseen_cost for row in rows)),
                *(report.points_json(group).values() if points else ()),
            ]
            writer.writerow(map(_inert, cells))
    return text.getvalue().encode()


def _listed(models: Iterable[str]) -> str:
    return " ".join(sorted(set(models)))


def _inert(cell: object) -> object:
    """Keep a spreadsheet from running a name as a formula."""
    if not isinstance(cell, str):
        return str(cell).lower() if isinstance(cell, bool) else cell
    text = printable(cell)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
