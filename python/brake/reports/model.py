"""What every spend report is: groups of usage rows, each with a few fields that say which."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple, TypeVar

from brake._core import Usage
from brake.reports.span import Span
from brake.state.points import Points, total_of
from brake.state.summary import TOKEN_KINDS, summarise

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")
Value = str | int | float | bool | datetime | None


class Group(NamedTuple):
    values: tuple[Value, ...]
    """One for each of the report's fields."""
    rows: list[Usage]
    points: Points = Points()


class Report(NamedTuple):
    name: str
    """The JSON key of its list."""
    fields: tuple[str, ...]
    headings: dict[str, str]
    """The fields that a table has room for."""
    groups: list[Group]
    span: Span
    notes: Sequence[str] = ()
    subjects: Mapping[str, str] | None = None
    """By session, its title or branch, which a table adds to its project."""
    elsewhere: Points | None = None
    """What used the plan besides this machine. None if its span has no readings of a plan."""

    def points_json(self, *groups: Group) -> dict[str, float]:
        """Empty for a report without points."""
        return {} if self.elsewhere is None else total_of(g.points for g in groups).as_json()

    @property
    def rows(self) -> list[Usage]:
        return [row for group in self.groups for row in group.rows]

    def described(self, group: Group) -> dict[str, Any]:
        """A group's fields as JSON and CSV give them."""
        return {
            field: value.isoformat() if isinstance(value, date) else value
            for field, value in zip(self.fields, group.values, strict=True)
        }

    def as_json(self) -> dict[str, Any]:
        return {
            **self.span.as_json(),
            self.name: [
                self.described(group) | self.points_json(group) | summarise(group.rows)
                for group in self.groups
            ],
            "totals": self.points_json(*self.groups) | summarise(self.rows),
            **({} if self.elsewhere is None else {"elsewhere": self.elsewhere.as_json()}),
        }


def grouped(rows: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def dearest_first(rows: Iterable[Usage], key: Callable[[Usage], str]) -> dict[str, list[Usage]]:
    groups = grouped(rows, key).items()
    return dict(sorted(groups, key=lambda group: (-cost_of(group[1]), group[0])))


def by_model(rows: Iterable[Usage]) -> dict[str, list[Usage]]:
    return dearest_first(rows, lambda row: row.model)


def cost_of(rows: Iterable[Usage]) -> int:
    return sum([row.cost for row in rows])


def counts_of(rows: Sequence[Usage]) -> dict[str, int]:
    kinds = ("requests", *TOKEN_KINDS, "web_searches")
    return {kind: sum([getattr(row, kind) for row in rows]) for kind in kinds}
