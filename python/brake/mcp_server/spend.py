"""The local spend tool: what `brake show` knows, with no team and no network."""

import os

from brake._core import Ledger, Session
from brake.config.load import load_config, load_for_process
from brake.config.prices import load_prices
from brake.events.event import launch_dir
from brake.mcp_server.arguments import Spend
from brake.mcp_server.results import Answer, Failure
from brake.overview.budgets import overview
from brake.state.ledger import RECOVERED_FOR_COMMANDS, open_ledger, take_news

_READING_MS = 3000


def local_spend(asked: Spend) -> Answer:
    config, ledger = load_for_process(launch_dir("")), open_ledger()
    session = _chosen_session(ledger, config.root, asked.session_id)
    if session and session.transcript:
        ledger.read_session(session.transcript, session.id, _READING_MS)
    if session and session.root not in ("", config.root):
        config = load_config(session.root, os.environ)
    state = overview(ledger, load_prices(config), config, session.id if session else None)
    news = take_news(ledger, RECOVERED_FOR_COMMANDS)
    ledger.finish()
    return Answer(state, [*config.problems, *filter(None, [news])])


def _chosen_session(ledger: Ledger, root: str, named: str | None) -> Session | None:
    if named:
        if session := ledger.session(named):
            return session
        raise Failure("NOT_FOUND", f"brake has seen no session {named!r}.")
    # The variable is as old as this process, and `/clear` ends that session for a new one.
    own = ledger.session(os.environ.get("CLAUDE_CODE_SESSION_ID", ""))
    if own and not own.ended:
        return own
    in_project = (session for session in ledger.sessions(1) if session.root == root)
    return min(in_project, key=lambda session: session.ended, default=None)
