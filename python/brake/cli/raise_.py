"""`brake raise`."""

import os
from collections.abc import Callable

import click

from brake._core import Ledger, LedgerError
from brake.base.errors import BrakeError
from brake.base.text import printable
from brake.cli.options import AMOUNT
from brake.cli.output import warn
from brake.config.load import load_for_process
from brake.config.prices import load_prices
from brake.limits.gauges import view_gauges
from brake.overview.gauges import session_context
from brake.overview.raising import named, raise_ceiling, raise_gauges
from brake.overview.stops import standing_stop
from brake.reports.sessions import choose_session, config_of, named_session
from brake.state.controls import CEILINGS
from brake.state.ledger import open_ledger

_FLAGS = {
    "fanout": "Raise the ceiling of all subagents together.",
    "per_subagent": "Raise the ceiling of each subagent.",
    "hour": "Raise the per-hour ceiling for the next hour.",
    **{name: f"Raise this {name}'s ceiling." for name in ("day", "week", "month")},
    "branch": "Raise the ceiling of the session's branch.",
    "plan_5h": "Add points to the limit on this 5-hour window.",
    "plan_7d": "Add points to the limit on this 7-day window.",
    "plan_pace": "Let this week run more points ahead of its pace.",
    "plan_per_session": "Let this session, or its run, use more points of the week.",
    "extra_usage": "Pay this much more past the plan this month.",
}
_READING_MS = 3000


def _limit_flags(function: Callable[..., None]) -> Callable[..., None]:
    for name, text in reversed(_FLAGS.items()):
        function = click.option(f"--{name.replace('_', '-')}", is_flag=True, help=text)(function)
    return function


# Unknown options pass as words, so that `-1` gets its own message.
@click.command("raise", context_settings={"ignore_unknown_options": True})
@click.argument("amount", type=AMOUNT)
@click.argument("session", required=False)
@_limit_flags
@click.option("--session-id", metavar="ID", help="Default: this session, else the last one here.")
def command(amount: int, session: str | None, session_id: str | None, **flags: bool) -> None:
    """Lift a limit for one session, or for the current period.

    \b
    Examples:
      brake raise 2
      brake raise 5 --day
      brake raise 0.50 --per-subagent 84a7e760
    """
    here = load_for_process(os.getcwd())
    try:
        ledger = open_ledger(5000)
    except LedgerError:
        # A raise is a file of its own, and must work when the ledger does not.
        ledger = Ledger(None)
    if session is not None:
        # A mistyped flag arrives here too, and must not raise the wrong limit.
        if session_id is not None or not named_session(ledger, session):
            raise click.UsageError(f"'{printable(session)}' is no option, and no session's id.")
        session_id = session
    session_id = choose_session(ledger, here.root, session_id)
    config = config_of(ledger, session_id, here)
    names = [name for name in _FLAGS if flags[name]] or ["session"]
    context = session_context(ledger, load_prices(config), config, session_id or "", _READING_MS)
    for name in names:
        if name not in CEILINGS:
            click.echo(raise_gauges(named(view_gauges(context)[0], name, amount), amount))
            continue
        if session_id is None:
            raise BrakeError(
                "No session has run here under brake yet. Name one with --session-id, or change "
                "the ceiling of every session with `brake set session AMOUNT`."
            )
        if ledger.session(session_id) is None:
            warn("No hook has seen this session yet. Check its id if the raise does not take.")
        click.echo(raise_ceiling(context, name, amount))
    known = ledger.session(session_id or "")
    stop = standing_stop(ledger, known) if known else None
    if stop and stop["limit"].removeprefix("machine_") not in names:
        warn(printable(f"another limit stopped it. {stop['reason']} {stop['to_go_on']}"))
