"""`brake show`."""

import os

import click

from brake.base.text import printable
from brake.cli.output import json_option, print_json
from brake.cli.session_argument import session_argument
from brake.config.load import checked_config
from brake.config.prices import load_prices
from brake.config.roots import find_root
from brake.doctor.glance import hooks_state, hooks_trouble
from brake.overview.budgets import describe_overview, overview
from brake.overview.gauges import session_context
from brake.receipts.describe import describe
from brake.receipts.store import newest_first
from brake.reports.sessions import choose_session, config_of
from brake.state.ledger import ledger_for_report

_READING_MS = 3000


@click.command("show")
@session_argument
@click.option("--session-id", metavar="ID", help="Default: this session, else the last one here.")
@json_option
def command(session_id: str | None, as_json: bool) -> None:
    """Show the budgets, the spend and the latest receipt.

    \b
    Examples:
      brake show
      brake show 7c1e90ab --json
    """
    ledger, named = ledger_for_report(), session_id is not None
    here = checked_config()
    session_id = choose_session(ledger, here.root, session_id)
    config = config_of(ledger, session_id, here)
    if session_id and (session := ledger.session(session_id)) and session.transcript:
        ledger.read_session(session.transcript, session_id, _READING_MS)
    receipts = (r for r in newest_first(config.root) if not named or r["session_id"] == session_id)
    found = overview(
        session_context(ledger, load_prices(config), config, session_id or "", _READING_MS)
    )
    launch_dir = os.getcwd() if find_root(os.getcwd()) == config.root else config.root
    state = found.as_json()
    state |= {"receipt": next(receipts, None), "hooks": hooks_state(launch_dir)}
    state["ignored"] = list(config.ignored)
    ledger.finish()
    if as_json:
        print_json(state)
        return
    lines = describe_overview(found)
    if receipt := state["receipt"]:
        lines += ["", f"Latest receipt: {printable(receipt['path'])}"]
        lines += [f"  {line}" for line in describe(receipt)]
    if config.ignored:
        lines += ["", *config.ignored]
    if trouble := hooks_trouble(state["hooks"], config.root):
        lines += ["", trouble]
    click.echo("\n".join(lines))
