"""What `thermostat`, `cooldown` and `trend` share."""

import os

import click

from brake._core import Ledger, Prices
from brake.base.clock import SECOND
from brake.base.errors import BrakeError
from brake.base.processes import calling_session
from brake.base.text import printable
from brake.claude.folders import transcript_folders
from brake.claude.transcripts import session_files
from brake.cli.output import warn
from brake.config.load import checked_config
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.reports.projects import project_transcripts
from brake.reports.sessions import latest_session, named_session
from brake.state.ledger import ledger_for_report
from brake.thermostat import archive

session_option = click.option(
    "--session-id",
    metavar="ID",
    help="A session's id, or its beginning. By default the calling session, else this "
    "project's latest.",
)
markdown_option = click.option("--markdown", "-m", is_flag=True, help="Print Markdown.")


def check_one_format(as_json: bool, markdown: bool) -> None:
    if as_json and markdown:
        raise click.UsageError("Choose --json or --markdown, not both.")


def open_advice() -> tuple[Ledger, Prices, Config]:
    config = checked_config(os.environ.get("CLAUDE_PROJECT_DIR"))
    for warning in config.warnings:
        warn(warning)
    ledger = ledger_for_report()
    click.get_current_context().call_on_close(ledger.finish)
    return ledger, load_prices(config), config


def read_session(ledger: Ledger, prices: Prices, root: str, given: str | None) -> str | None:
    """Choose a session, whether or not a hook ever saw it, and have the ledger read it."""
    named = calling_session() if given is None else given.strip()
    files = session_files(project_transcripts(root) if named is None else transcript_folders())

    def read(session_id: str) -> bool:
        known = ledger.session(session_id)
        if transcript := files.get(session_id) or (known and known.transcript):
            ledger.read_session(transcript, session_id)
        return bool(ledger.session_usage(session_id, prices))

    if named is None:
        times = {
            name: os.path.getmtime(p) * SECOND for name, p in files.items() if os.path.isfile(p)
        }
        return latest_session(ledger, root, unhooked=times, accepts=read)
    if found := named if archive.load(named) else named_session(ledger, named, files):
        read(found)
    elif given is not None:
        raise BrakeError(f'No session has the id "{printable(given)}". `brake session` lists them.')
    return found
