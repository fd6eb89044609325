"""Which session a command means, and the config that it runs under."""

import os

from brake._core import Ledger
from brake.config.load import load_config
from brake.config.model import Config
from brake.overview.budgets import current_session


def choose_session(ledger: Ledger, config: Config, given: str | None) -> tuple[str | None, Config]:
    """A session that is named may belong to another project than the current folder's."""
    session_id = given or current_session(ledger, config.root)
    session = ledger.session(session_id) if session_id else None
    if given and not session:
        from brake.reports.sources import complete_id

        session_id = complete_id(given, [known.id for known in ledger.sessions()]) or given
        session = ledger.session(session_id)
    if session and session.root not in ("", config.root) and os.path.isdir(session.root):
        config = load_config(session.root, os.environ)
    return session_id, config
