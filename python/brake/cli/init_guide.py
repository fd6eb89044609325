"""A first `brake init` on a terminal: what was spent, how it is paid for, and limits to fit."""

from typing import Any

import click

from brake.base.clock import DAY, now_ms
from brake.base.money import DOLLAR, dollars, to_usd
from brake.base.text import plural, printable
from brake.cli.init_questions import DEFAULT_SESSION_USD, ask_limit
from brake.cli.progress import Progress
from brake.cli.report_output import print_lines
from brake.config.keys import KEYS
from brake.config.kinds import PERCENT, USD
from brake.config.load import checked_config
from brake.config.roots import find_root
from brake.install.billing import likely_billing
from brake.install.scope import Scope
from brake.reports.figures import marked_dollars
from brake.reports.history import read_history
from brake.reports.span import Span
from brake.reports.suggest import FEW_SESSIONS, RECOMMENDED, Past
from brake.reports.views.table import paragraphs

_DAYS = 60
_WITH_LITTLE_HISTORY = {"session": DEFAULT_SESSION_USD, "day": 50, "month": 500}
_LEAST = {"session": 10, "day": 20, "month": 100}
# A night spans two days, and history may hold the very runaways that brake is wanted for.
_MOST_A_DAY = 100
_FOR_A_PLAN = {"plan_5h": 90, "plan_7d": 90, "extra_usage": 0}
_REPEATS = 10
_MEANINGS = {
    "session": "for one session with its subagents",
    "day": "a day",
    "month": "a month",
    "plan_5h": "of the plan's 5-hour window",
    "plan_7d": "of the plan's 7-day window",
    "extra_usage": "a month paid past the plan",
    "repeats": "identical tool calls in a row, which is a loop",
}
_BILLINGS = ("api", "subscription", "both")
_OTHER_WORDS = dict.fromkeys(("pro", "max", "team"), "subscription") | {"cloud": "api"}


def guide(launch_dir: str) -> tuple[Scope, dict[str, Any]]:
    """Where to install, and the config's values. Nothing but the ledger is written."""
    with Progress() as progress:
        span = Span(Span().day(now_ms() - _DAYS * DAY))
        history = read_history(checked_config(launch_dir), span, None, progress.reading)
    past, when = Past(history), f"In the last {_DAYS} days"
    if len(past.sessions) < FEW_SESSIONS:
        history = history._replace(span=Span())
        past, when = Past(history), "So far"
    print_lines([*paragraphs([_spend(past, when)])[1:], ""])
    click.echo("Do you pay by the token (API key, cloud) or by subscription (Pro, Max, Team)?")
    billing = click.prompt(
        f"Plan ({', '.join(_BILLINGS)})", likely_billing(launch_dir), value_proc=_billing
    )
    scope = Scope.of_user()
    if not click.confirm("Cover every project on this machine (recommended)?", True):
        scope = Scope.of_project(find_root(launch_dir))
        past = Past(history._replace(project=scope.root))

    limits: dict[str, Any] = {} if billing == "subscription" else _dollar_limits(past)
    if billing != "api":
        limits |= _FOR_A_PLAN
    limits["repeats"] = _REPEATS
    print_lines(["", *(_line(name, value) for name, value in limits.items())])
    print_lines([*paragraphs([_effect(past, limits)]), ""])
    if not click.confirm("Use these limits?", True):
        click.echo("Enter keeps a figure; `none` sets no limit.")
        limits = {name: ask_limit(name, name, value) for name, value in limits.items()}
    return scope, limits


def _billing(answer: str) -> str:
    word = answer.strip().lower()
    return str(click.Choice(_BILLINGS)(_OTHER_WORDS.get(word, word)))


def _spend(past: Past, when: str) -> str:
    if not past.sessions:
        return "Claude Code has not spent anything on this machine yet."
    rows = [row for own in past.sessions.values() for row in own]
    sessions, days = past.amounts["session"], past.amounts["day"]
    total, session, day = (marked_dollars(n, rows) for n in (sum(days), max(sessions), max(days)))
    return (
        f"{when}, {plural(len(sessions), 'session')} on this machine cost "
        f"{total} at list prices. The dearest session cost {session}, and the dearest day {day}."
    )


def _dollar_limits(past: Past) -> dict[str, float]:
    fitted = past.ceilings(RECOMMENDED)
    least = _WITH_LITTLE_HISTORY if len(past.sessions) < FEW_SESSIONS else _LEAST
    limits = {name: max(round(to_usd(fitted.get(name, 0))), usd) for name, usd in least.items()}
    return {n: min(usd, _MOST_A_DAY * (31 if n == "month" else 1)) for n, usd in limits.items()}


def _line(name: str, value: float) -> str:
    kind = KEYS[name].kind
    figure = f"{'$' * (kind is USD)}{value:,}{'%' * (kind is PERCENT)}"
    return f"  {name:12}{figure:>6} {_MEANINGS[name]}"


def _effect(past: Past, limits: dict[str, Any]) -> str:
    ceilings = {name: limits[name] * DOLLAR for name in _LEAST if name in limits}
    if not ceilings:
        return (
            "There is no dollar ceiling, as your plan pays for the work. If some sessions here "
            "use an API key, press Ctrl-C and answer `both`."
        )
    if not past.sessions:
        return "These are a start. Once there is history, `brake suggest` fits them to it."
    with Progress() as progress:
        choice = past.replayed("proposed", ceilings, progress.replaying)
    sessions = plural(len(past.sessions), "session")
    if not choice.stopped:
        return f"The dollar ceilings would have stopped none of your {sessions}."
    worst = choice.stopped[0]
    return (
        f"The dollar ceilings would have cut short {len(choice.stopped):,} of your {sessions}, "
        f"which went on to spend {dollars(choice.cut)} more. {printable(worst.session_id[:8])} "
        f"would have ended at {dollars(worst.total - worst.cut)}, not {dollars(worst.total)}."
    )
