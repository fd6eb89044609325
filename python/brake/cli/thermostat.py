"""`brake thermostat`, with mute and the context audit."""

import os

import click

from brake.base.errors import BrakeError
from brake.base.text import printable
from brake.cli.advice_options import open_advice, read_session, session_option
from brake.cli.output import json_option, print_json, print_lines
from brake.cli.session_argument import SessionGroup, session_argument
from brake.config.roots import find_root
from brake.reports.sessions import SessionNames
from brake.state.controls import ceiling
from brake.state.ledger import ledger_for_report, state_is_read_only
from brake.thermostat.audit import audit, audit_text
from brake.thermostat.notes import muted_sessions, set_muted
from brake.thermostat.status import status_for, status_text


@click.group("thermostat", cls=SessionGroup, invoke_without_command=True)
@session_option
@json_option
@click.pass_context
def command(context: click.Context, session_id: str | None, as_json: bool) -> None:
    """Show a session's cost, context, cache hit rate and alerts.

    It changes nothing. Inside a session, /thermostat shows the same at no cost.

    \b
    Examples:
      brake thermostat
      brake thermostat 7c1e90ab --json
      brake thermostat mute
    """
    if context.invoked_subcommand:
        if session_id or as_json:
            raise click.UsageError(f"Put the options after `{context.invoked_subcommand}`.")
        return
    ledger, prices, config = open_advice()
    status = None
    if found := read_session(ledger, prices, config.root, session_id):
        status = status_for(ledger, prices, config, found, ceiling(config, found, "session"))
    if as_json:
        print_json(status)
    else:
        print_lines([status_text(status) if status else "No session here has made a request yet."])


@command.command()
@session_argument
@session_option
def mute(session_id: str | None) -> None:
    """End one session's alerts. Its ceilings still hold.

    \b
    Examples:
      brake thermostat mute
      brake thermostat mute 7c1e90ab
    """
    _set_muted(session_id, muted=True)


@command.command()
@session_argument
@session_option
def unmute(session_id: str | None) -> None:
    """Turn one session's alerts back on.

    \b
    Examples:
      brake thermostat unmute
    """
    _set_muted(session_id, muted=False)


@command.command()
def muted() -> None:
    """List the muted sessions.

    \b
    Examples:
      brake thermostat muted
    """
    ledger = ledger_for_report()
    names = SessionNames(ledger)
    sessions = [
        printable(f"{each} {names.title(each)}".rstrip()) for each in muted_sessions(ledger)
    ]
    print_lines(sessions or ["No session is muted."])


@command.command("audit")
@json_option
def audit_command(as_json: bool) -> None:
    """Size what loads at the start of every session in this folder.

    \b
    Examples:
      brake thermostat audit
    """
    found = audit(os.getcwd(), find_root(os.getcwd()))
    if as_json:
        print_json(found)
    else:
        print_lines([audit_text(found)])


def _set_muted(session_id: str | None, *, muted: bool) -> None:
    if state_is_read_only():
        raise BrakeError("The state folder is read-only here. Type /thermostat mute or unmute.")
    ledger, prices, config = open_advice()
    if not (found := read_session(ledger, prices, config.root, session_id)):
        raise BrakeError("This project has no session yet. Name one with --session-id.")
    click.echo(set_muted(ledger, found, muted=muted))
