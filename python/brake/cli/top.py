"""`brake top`."""

import sys

import click

from brake.base.clock import now_ms
from brake.claude.folders import transcript_folders
from brake.cli.output import json_option, print_json, print_lines
from brake.config.load import checked_config
from brake.config.prices import load_prices
from brake.overview.running import WINDOW, Running, running_lines, running_sessions
from brake.reports.sessions import SessionNames
from brake.state.ledger import ledger_for_report


@click.command("top")
@click.option("--once", is_flag=True, help="Print one frame and exit, as in a pipe.")
@json_option
def command(once: bool, as_json: bool) -> None:
    """Watch running sessions and their subagents.

    Shows spend, burn rate and the nearest limit. Press q to quit.

    \b
    Examples:
      brake top
      brake top --json
    """
    ledger, prices = ledger_for_report(), load_prices(checked_config())

    def sessions() -> list[Running]:
        ledger.read_paths(transcript_folders(), since_ms=now_ms() - WINDOW)
        found = running_sessions(ledger, prices, now_ms())
        ledger.finish()
        return found

    def frame() -> list[str]:
        return running_lines(sessions(), SessionNames(ledger), now_ms())

    if as_json:
        print_json({"sessions": [running.as_json() for running in sessions()]})
    elif once or not sys.stdout.isatty():
        print_lines(frame())
    else:
        from brake.cli.screen import watch

        watch(frame)
