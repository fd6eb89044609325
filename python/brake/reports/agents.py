"""Who a session's subagents are, from the hooks and from the file beside each transcript."""

from collections.abc import Iterable
from typing import NamedTuple

from brake._core import Ledger
from brake.receipts.subagents import description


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
