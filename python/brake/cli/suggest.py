"""`brake suggest`."""

from typing import Any

import click

from brake.cli.output import Progress, json_option, print_json, print_lines
from brake.cli.report_options import history_of, no_spend, scope_options
from brake.reports.suggest import suggest, suggestion_lines


@click.command("suggest")
@scope_options
@json_option
def command(**options: Any) -> None:
    """Propose ceilings from your own history.

    Each proposal is replayed over your past sessions to show what it would have stopped.
    It reads the whole machine, or one --project. Nothing is changed.

    \b
    Examples:
      brake suggest
      brake suggest --project . --since 20261101 --json
    """
    history = history_of(options)
    with Progress() as progress:
        suggestion = suggest(history, progress.replaying)
    if options["as_json"]:
        print_json(suggestion.as_json())
    else:
        print_lines(suggestion_lines(suggestion) if suggestion.choices else [no_spend(options)])
