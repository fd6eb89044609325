"""Responses that a hook met before they were counted.

Each is the name of an empty file, which a disk too full for the ledger still has room for.
"""

import os
from contextlib import suppress
from typing import NamedTuple

from brake._core import digest
from brake.base import paths
from brake.base.clock import DAY
from brake.base.files import make_private_folder, open_private, remove

# Two ids, in hex, must fit in one file name.
_LONGEST_ID = 44


class Miss(NamedTuple):
    agent_id: str
    response_id: str
    progress: int
    """Stays the same for as long as nothing more of the agent's is counted."""
    sent_ms: int
    at_ms: int

    def is_of(self, response_id: str) -> bool:
        return _in_name(response_id) == _in_name(self.response_id)


class Misses:
    def __init__(self, session_id: str, now_ms: int) -> None:
        self._folder = paths.state("misses")
        self._session = digest(session_id)
        self.by_agent: dict[str, list[Miss]] = {}
        """Oldest first."""
        try:
            for name in sorted(os.listdir(self._folder)):
                self._take(name, now_ms)
        except OSError:
            self._try_to_make_folder()

    def add(self, miss: Miss) -> None:
        self.by_agent.setdefault(miss.agent_id, []).append(miss)
        # Then the ledger cannot be written either, and the user hears of that.
        with suppress(OSError):
            os.close(open_private(self._path(miss), os.O_CREAT | os.O_WRONLY))

    def forget(self, miss: Miss) -> None:
        self.by_agent[miss.agent_id].remove(miss)
        with suppress(OSError):
            remove(self._path(miss))

    def _take(self, name: str, now_ms: int) -> None:
        try:
            at_ms, session, sent_ms, progress, *ids = name.split(".")
            if session == self._session:
                agent, response = (bytes.fromhex(each).decode(errors="ignore") for each in ids)
                miss = Miss(agent, response, int(progress), int(sent_ms), int(at_ms))
                self.by_agent.setdefault(agent, []).append(miss)
            elif int(at_ms) < now_ms - DAY:
                remove(os.path.join(self._folder, name))
        except ValueError:
            pass  # Such as .DS_Store.

    def _try_to_make_folder(self) -> None:
        """Now, while there is room."""
        with suppress(OSError):
            make_private_folder(self._folder)

    def _path(self, miss: Miss) -> str:
        ids = (_in_name(miss.agent_id), _in_name(miss.response_id))
        parts = (miss.at_ms, self._session, miss.sent_ms, miss.progress, *ids)
        return os.path.join(self._folder, ".".join(map(str, parts)))


def _in_name(identifier: str) -> str:
    return identifier.encode()[:_LONGEST_ID].hex()
