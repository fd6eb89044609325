"""Sessions: which one a command means, what screens call it, and who its subagents are."""

import os
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from brake._core import Ledger, Session
from brake.base.errors import BrakeError
from brake.base.processes import calling_session
from brake.base.text import printable
from brake.config.load import load_config
from brake.config.model import Config
from brake.receipts.subagents import description

_SHORTEST = 8
_LONGEST = 100


def choose_session(ledger: Ledger, root: str, given: str | None = None) -> str | None:
    """The session that a command means: the given one, the one that it runs in, or the last here.

    An id that brake does not know comes back as it is.
    """
    if given:
        return named_session(ledger, given) or given
    return calling_session() or latest_session(ledger, root)


def latest_session(
    ledger: Ledger,
    root: str,
    *,
    unhooked: Mapping[str, float] | None = None,
    accepts: Callable[[str], object] | None = None,
) -> str | None:
    """The last that a hook saw in a project, or of the `unhooked`, which come with their times."""
    seen: list[tuple[float, str]] = [
        (s.seen_ms, s.id) for s in ledger.sessions(1) if s.root == root
    ]
    seen += [(at_ms, session_id) for session_id, at_ms in (unhooked or {}).items()]
    return next(filter(accepts, (each for _, each in sorted(seen, key=lambda s: -s[0]))), None)


def named_session(ledger: Ledger, start: str, others: Iterable[str] = ()) -> str | None:
    """The one session id that begins with `start`, as tables show only the first characters."""
    known = [*others, *(session.id for session in ledger.sessions())]
    if not start:
        raise BrakeError("The session id is empty. `brake session` lists sessions.")
    matches = sorted({session_id for session_id in known if session_id.startswith(start)})
    if start in matches:
        return start
    if len(matches) > 1:
        examples = printable(" and ".join(matches[:2]))
        raise BrakeError(f"Several session ids begin like that, such as {examples}. Give more.")
    return matches[0] if matches else None


def spending_session(ledger: Ledger, start: str, spenders: Collection[str]) -> str:
    if (session_id := named_session(ledger, start)) is None or session_id not in spenders:
        raise BrakeError(
            f"Found no spend of session {printable(start)}. `brake session` lists sessions."
        )
    return session_id


def config_of(ledger: Ledger, session_id: str | None, here: Config) -> Config:
    """A session that is named may belong to another project than the current folder's."""
    session = ledger.session(session_id) if session_id else None
    if session and session.root not in ("", here.root) and os.path.isdir(session.root):
        return load_config(session.root, os.environ)
    return here


class SessionNames:
    def __init__(self, ledger: Ledger) -> None:
        self.sessions = {session.id: session for session in ledger.sessions()}
        self._ids = sorted(self.sessions)

    def short_id(self, session_id: str) -> str:
        """As much of its start as tells it from every other, so that commands take it."""
        at = bisect_left(self._ids, session_id)
        neighbours = (other for other in self._ids[max(0, at - 1) : at + 2] if other != session_id)
        shared = (sum(takewhile(bool, map(eq, session_id, other))) + 1 for other in neighbours)
        return session_id[: max([_SHORTEST, *shared])]

    def title(self, session_id: str) -> str:
        session = self.sessions.get(session_id)
        return session.title if session else ""

    def titled(self, session_id: str) -> str:
        """Its id, and its title if it has one."""
        return printable(
            f"{self.short_id(session_id)} {self.title(session_id)}"[:_LONGEST].rstrip()
        )

    def label(self, session: Session, project: str = "") -> str:
        """Its id, its project, and its title or else its branch."""
        place = project or os.path.basename(session.project)
        about = ": ".join(filter(None, (place, session.title or session.branch)))
        return printable(f"{self.short_id(session.id)} {about}"[:_LONGEST].rstrip())


class Subagent(NamedTuple):
    id: str
    kind: str
    description: str
    parent_id: str
    """Empty when the main agent started it."""
    state: str
    """`running`, `finished` or `stopped`; empty when nothing says."""

    @property
    def done(self) -> bool:
        return self.state in ("finished", "stopped")

    @property
    def name(self) -> str:
        return f"{self.kind or 'subagent'}: {self.description or self.id}"


def subagents(ledger: Ledger, session_id: str, agent_ids: Iterable[str]) -> dict[str, Subagent]:
    """Those with these ids, and any other that a hook has seen."""
    files, kinds = ledger.thread_files(session_id), ledger.agent_kinds(session_id)
    threads = ledger.agent_threads(session_id)
    seen = {
        threads[agent.id][0] if threads[agent.id][1] == "exact" else agent.id: agent
        for agent in ledger.agents(session_id)
    }
    found = {}
    for agent_id in sorted({*seen, *agent_ids} - {""}):
        about = description(files[agent_id]) if files.get(agent_id) else {}
        agent = seen.get(agent_id)
        found[agent_id] = Subagent(
            agent_id,
            (agent and agent.kind) or kinds.get(agent_id) or _text(about, "agentType"),
            _text(about, "description"),
            _text(about, "parentAgentId"),
            agent.state if agent else "finished" if about.get("finished") is True else "",
        )
    return found


def _text(about: dict[str, object], key: str) -> str:
    value = about.get(key)
    return value if isinstance(value, str) else ""
