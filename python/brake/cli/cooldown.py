"""`brake cooldown`."""

import click

from brake.base.clock import SECOND, now_ms
from brake.cli.advice_options import (
    check_one_format,
    markdown_option,
    open_advice,
    read_session,
    session_option,
)
from brake.cli.output import json_option, print_json, print_lines
from brake.cli.session_argument import session_argument
from brake.thermostat.archive import markdown_path
from brake.thermostat.cooldown import leave_report, make_up_for_lost
from brake.thermostat.report import as_markdown, as_text
from brake.thermostat.settings import ThermostatSettings

_FRESH_SECONDS = 120


@click.command("cooldown")
@session_argument
@session_option
@click.option(
    "--fresh",
    is_flag=True,
    help="Print nothing unless the session ran in the last two minutes.",
)
@json_option
@markdown_option
def command(session_id: str | None, fresh: bool, as_json: bool, markdown: bool) -> None:
    """Show what would have been cheaper in a session, in dollars.

    It works for any session, old ones and those from before `brake init` too.

    \b
    Examples:
      brake cooldown
      brake cooldown 7c1e90ab --markdown
      claude; brake cooldown --fresh
    """
    check_one_format(as_json, markdown)
    ledger, prices, config = open_advice()
    found = read_session(ledger, prices, config.root, session_id)
    report = leave_report(ledger, prices, config, found) if found else None
    make_up_for_lost(ledger, prices, config)
    nothing = "There is no session to report on here."
    most_age = ThermostatSettings(config).report_max_age
    if fresh or (most_age is not None and not session_id):
        oldest = now_ms() - SECOND * (_FRESH_SECONDS if most_age is None else most_age)
        session = ledger.session(found) if found else None
        if not session or session.seen_ms < oldest:
            report = None
            nothing = "No session here ran within CLAUDE_COOLDOWN_MAX_AGE. Give --session-id."
    if as_json:
        print_json(report)
    elif report and markdown:
        print_lines([as_markdown(report, markdown_path(report["session_id"])).rstrip()])
    elif report:
        print_lines([as_text(report)])
    elif not fresh:
        click.echo(nothing)
