"""What `brake init` asks on a terminal when it is given flags, but no limit."""

import os
from typing import Any

import click

from brake.config.keys import KEYS
from brake.install.billing import likely_billing

DEFAULT_SESSION_USD = 25


def ask_limits(*, user: bool) -> dict[str, Any]:
    click.echo("Where should Claude Code stop? Enter takes the suggestion; `none` sets no limit.")
    everywhere = "on this machine" if user else "in this project"
    answers = {
        "session": ask_limit("session", "Dollars for one session", DEFAULT_SESSION_USD),
        "fanout": ask_limit("fanout", "Dollars for its subagents together", None),
        "per_subagent": ask_limit("per_subagent", "Dollars for each subagent", None),
        "day": ask_limit("day", f"Dollars a day {everywhere}", None),
    }
    subscribes = likely_billing(os.getcwd()) != "api"
    if click.confirm("Do you use a Claude subscription, such as Pro or Max?", subscribes):
        click.echo(
            "Dollars are then only an estimate, so brake can also watch your plan's windows."
        )
        answers["plan_5h"] = ask_limit("plan_5h", "Percent of the 5-hour window", 90)
        answers["plan_7d"] = ask_limit("plan_7d", "Percent of the 7-day window", 90)
    if answers["day"] is None:
        del answers["day"]  # Saved as `null`, Enter would decline the default ceiling.
    return answers


def ask_limit(name: str, question: str, suggestion: int | None) -> Any:
    default = "none" if suggestion is None else str(suggestion)
    while True:
        try:
            return KEYS[name].parse(click.prompt(question, default=default))
        except ValueError as error:
            click.echo(f"{error}.")
