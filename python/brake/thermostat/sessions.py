"""Finding the session that a command means, whether or not a hook ever saw it."""

import os

from brake._core import Ledger, Prices
from brake.base.clock import SECOND
from brake.base.errors import BrakeError
from brake.base.processes import calling_session
from brake.base.text import printable
from brake.claude.folders import transcript_folders
from brake.reports.sources import complete_id, project_transcripts, session_files
from brake.thermostat import archive


def find_session(ledger: Ledger, prices: Prices, root: str, given: str | None) -> str | None:
    """`given` is an id or its beginning. Without one: the calling session, else the project's last.

    The ledger has read the session afterwards.
    """
    if given is not None:
        if found := _named(ledger, given.strip()):
            return found
        raise BrakeError(f'No session has the id "{printable(given)}". `brake session` lists them.')
    own = calling_session()
    return _named(ledger, own) if own else _latest(ledger, prices, root)


def _named(ledger: Ledger, given: str) -> str | None:
    files = {session.id: session.transcript for session in ledger.sessions()}
    files |= session_files(transcript_folders())
    session_id = given if archive.load(given) else complete_id(given, files)
    if session_id and files.get(session_id):
        ledger.read_session(files[session_id], session_id)
    return session_id


def _latest(ledger: Ledger, prices: Prices, root: str) -> str | None:
    files = session_files(project_transcripts(root)).items()
    candidates = [(os.path.getmtime(p) * SECOND, name, p) for name, p in files if os.path.isfile(p)]
    candidates += [(s.seen_ms, s.id, s.transcript) for s in ledger.sessions() if s.root == root]
    for _, session_id, transcript in sorted(candidates, reverse=True):
        ledger.read_session(transcript, session_id)
        if ledger.session_usage(session_id, prices):
            return session_id
    return None
