"""Raising a limit by its name, for `brake raise` and `/brake raise`."""

from collections.abc import Sequence

from brake.base.clock import now_ms
from brake.base.errors import BrakeError
from brake.base.money import DOLLAR, dollars
from brake.base.text import printable
from brake.budget.gauge import Ceiling, Gauge
from brake.context import Context
from brake.limits.rules import rules_of
from brake.overview.view import GaugeView
from brake.state.controls import CEILINGS, add_raise, raises
from brake.state.periods import PERIODS

RAISABLE = (
    *CEILINGS,
    *PERIODS,
    "branch",
    "plan_5h",
    "plan_7d",
    "plan_pace",
    "plan_per_session",
    "extra_usage",
)


def named(gauges: Sequence[Gauge], name: str, amount: int) -> list[Gauge]:
    """Of a project's limit and the machine's, each that would keep the raise from being used."""
    found = [gauge for gauge in gauges if gauge.add and GaugeView(gauge).label == name]
    if not found:
        kind = "limit" if name.startswith("plan_") else "ceiling"
        raise BrakeError(f"Nothing was raised: no {name} {kind} is set. `brake` lists the limits.")
    room = min(g.ceiling - g.spent for g in found) + _in_unit(found[0], amount)
    return [gauge for gauge in found if gauge.ceiling - gauge.spent < max(room, 1)] or found


def raise_gauges(gauges: Sequence[Gauge], amount: int, request_id: str = "") -> str:
    """`amount` is as typed, read as dollars. Returns what to tell the user."""
    said = []
    # Two configs' limits on one plan window share their raises.
    for gauge in {g.name: g for g in sorted(gauges, key=lambda g: -g.ceiling)}.values():
        assert gauge.add
        view, added = GaugeView(gauge), _in_unit(gauge, amount)
        gauge.add(added, request_id and f"{request_id} {gauge.name}")
        title, by = f"{view.label} limit", f"{added / 100:g} points"
        if isinstance(gauge, Ceiling):
            title, by = gauge.title, view.figure(added)
        until = view.resets(now_ms(), ", until ")
        if gauge.name.endswith("hour") or (not until and gauge.name.startswith("plan_")):
            until = ", for an hour"
        # These stop binding sooner than their raise ends.
        until = {"extra_usage": "", "plan_per_session": "", "plan_pace": ", for this week"}.get(
            gauge.name, until
        )
        said.append(f"Raised the {title} by {by} to {view.figure(gauge.ceiling + added)}{until}.")
        if gauge.name in ("plan_5h", "plan_7d") and gauge.ceiling + added > 100 * 100:
            said.append("That is past the whole window, so it stops nothing until then.")
    return " ".join(said)


def raise_ceiling(context: Context, name: str, amount: int, request_id: str = "") -> str:
    """One of a session's own, set or not. Returns what to tell the user."""
    config, session_id = context.config, context.session_id
    add_raise(config, session_id, name, amount, context.clock.now_ms(), request_id)
    session = printable(session_id)
    if not (rules := rules_of(config, context.prices).get(name)):
        return (
            f"Added {dollars(amount)} to any {name} ceiling of session {session}, but the config "
            f"of {printable(config.root)} sets none. `brake show` lists the limits."
        )
    ceiling = min(rule.amount for rule in rules) + raises(session_id)[name]
    change = f"by {dollars(amount)} to {dollars(ceiling)}"
    return f"Raised the {name} ceiling of session {session} {change}."


def _in_unit(gauge: Gauge, amount: int) -> int:
    return amount if isinstance(gauge, Ceiling) else -(-amount * 100 // DOLLAR)
