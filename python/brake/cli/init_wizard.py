"""`brake init` on a terminal: what was spent, how it is paid for, and limits to fit."""

from typing import Any

import click

from brake.base.money import dollars, from_usd
from brake.base.text import plural
from brake.cli.output import ProgressLine, print_lines
from brake.config.keys import KEYS
from brake.config.kinds import PERCENT, USD
from brake.install.other_tools import adopted_values
from brake.install.proposal import (
    DEFAULT_DOLLARS,
    RECENT_DAYS,
    Billing,
    chosen_limits,
    likely_billing,
    proposed_limits,
    recent_history,
)
from brake.install.registry import is_installed_here
from brake.install.scope import Scope
from brake.reports.figures import marked_dollars
from brake.reports.suggest import Past
from brake.reports.table import paragraphs

_MEANINGS = {
    "session": "for one session with its subagents",
    "day": "a day",
    "month": "a month",
    "plan_5h": "of the plan's 5-hour window",
    "plan_7d": "of the plan's 7-day window",
    "extra_usage": "a month paid past the plan",
    "repeats": "identical tool calls in a row, which is a loop",
}
_OTHER_WORDS = dict.fromkeys(("pro", "max", "team"), "subscription") | {"cloud": "api"}


def run_wizard(scope: Scope, launch_dir: str, *, ask_scope: bool) -> tuple[Scope, dict[str, Any]]:
    """Where to install, and the changes to that config. Nothing but the ledger is written."""
    with ProgressLine() as progress:
        history = recent_history(launch_dir, progress.reading)
    past = Past(history)
    when = f"In the last {RECENT_DAYS} days" if history.span.since_ms else "So far"
    print_lines([*paragraphs([_spend(past, when)])[1:], ""])
    click.echo("Do you pay by the token (API key, cloud) or by subscription (Pro, Max, Team)?")
    billing = click.prompt(
        f"Plan ({', '.join(Billing)})", likely_billing(launch_dir).value, value_proc=_billing
    )
    proposed = proposed_limits(billing, past)
    question = "Cover every project on this machine (recommended)?"
    if ask_scope and click.confirm(question, not _was_chosen(scope)):
        own = chosen_limits(scope, approved=True)
        proposed |= {name: own[name] for name in proposed if own.get(name) is not None}
        scope = Scope.of_user()
    if scope.root:
        past = Past(history._replace(project=scope.root))

    kept = chosen_limits(scope)
    limits = kept or proposed
    print_lines(["", *(_line(name, value) for name, value in limits.items())])
    print_lines([*paragraphs(_effect(past, limits)), ""])
    if not click.confirm("Keep these limits?" if kept else "Use these limits?", True):
        click.echo("Enter keeps a figure; `none` sets no limit.")
        limits = {name: _ask_limit(name, limits.get(name)) for name in limits | proposed}
    return scope, {n: value for n, value in limits.items() if not kept or value != kept.get(n)}


def _was_chosen(project: Scope) -> bool:
    """Whether the user has settled on this project alone, with brake or with antelier-stop."""
    adopts = project.root and adopted_values(project.root)[0]
    return bool(is_installed_here(project) or adopts) and not is_installed_here(Scope.of_user())


def _billing(answer: str) -> Billing:
    word = answer.strip().lower()
    return Billing(click.Choice([each.value for each in Billing])(_OTHER_WORDS.get(word, word)))


def _ask_limit(name: str, value: float | None) -> Any:
    while True:
        try:
            return KEYS[name].parse(click.prompt(name, "none" if value is None else str(value)))
        except ValueError as error:
            click.echo(f"{error}.")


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


def _line(name: str, value: float | None) -> str:
    kind = KEYS[name].kind
    figure = "none" if value is None else f"{'$' * (kind is USD)}{value:,}{'%' * (kind is PERCENT)}"
    return f"  {name:12}{figure:>6} {_MEANINGS.get(name, '')}".rstrip()


def _effect(past: Past, limits: dict[str, Any]) -> list[str]:
    ceilings = {n: from_usd(limits[n]) for n in DEFAULT_DOLLARS if limits.get(n) is not None}
    return [_replayed(past, ceilings)] if ceilings else []


def _replayed(past: Past, ceilings: dict[str, int]) -> str:
    if not past.sessions:
        return "These are a start. Once there is history, `brake suggest` fits them to it."
    with ProgressLine() as progress:
        choice = past.replayed("proposed", ceilings, progress.replaying)
    sessions = plural(len(past.sessions), "session")
    if not choice.stopped:
        return f"The dollar ceilings would have stopped none of your {sessions}."
    worst = choice.stopped[0]
    return (
        f"The dollar ceilings would have cut short {len(choice.stopped):,} of your {sessions}, "
        f"which went on to spend {dollars(choice.cut)} more. {past.names.titled(worst.session_id)} "
        f"would have ended at {dollars(worst.total - worst.cut)}, not {dollars(worst.total)}."
    )
