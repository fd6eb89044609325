"""The sessions of a run that its budget did not bind."""

import glob
import os
import time
from dataclasses import dataclass

from brake._core import Ledger, Prices
from brake.base.clock import now_ms
from brake.base.processes import is_running
from brake.claude.versions import PLUGIN_DIRS, dotted, parse_version
from brake.runs.run import ClaudeProcess, Run
from brake.state.mod import protection
from brake.state.spend import OfSession, spent

_LATEST_FIRST_HOOK_MS = 10_000


@dataclass(frozen=True)
class Escape:
    session_id: str
    directory: str
    cause: str
    transcript: str
    """Empty if it kept none."""


def find_escapes(run: Run, ledger: Ledger, prices: Prices) -> list[Escape]:
    found = {}
    for member in run.members():
        session_id = member["session_id"]
        if member.get("escaped") or os.path.exists(member["transcript"]):
            continue
        if not (session := ledger.session(session_id)):
            cause = "it wrote no transcript, and the ledger has no record of it"
            found[session_id] = Escape(session_id, "", cause, "")
        elif (
            protection(ledger, session_id) == "hooks"
            and spent(ledger, prices, OfSession(session_id)).estimated
        ):
            cause = "it wrote no transcript, and brake's mod was not there to count its requests"
            found[session_id] = Escape(session_id, session.project, cause, "")
    for process in _never_hooked(run):
        session_id, transcript = process["session_id"], transcript_of(process)
        found[session_id] = Escape(session_id, process["directory"], _cause(process), transcript)
    return list(found.values())


def transcript_of(process: ClaudeProcess) -> str:
    """Empty if there is none yet."""
    pattern = os.path.join("projects", "*", glob.escape(process["session_id"]) + ".jsonl")
    return min(glob.glob(os.path.join(glob.escape(process["config_folder"]), pattern)), default="")


def _never_hooked(run: Run) -> list[ClaudeProcess]:
    """Waits for one that a job's step left in the background, and that has only just started."""
    while True:
        found = without_hooks(run)
        young_ms = now_ms() - _LATEST_FIRST_HOOK_MS
        if not any(p["started_ms"] > young_ms and is_running(p["pid"]) for p in found):
            return found
        time.sleep(0.1)


def without_hooks(run: Run) -> list[ClaudeProcess]:
    processes = run.processes()
    joined = {member["session_id"] for member in run.members() if not member.get("escaped")}
    hooked: dict[str, set[int]] = {}
    for session_id, pid in run.hooked():
        hooked.setdefault(session_id, set()).add(pid)
    pids: dict[str, set[int]] = {}
    for process in processes:
        pids.setdefault(process["session_id"], set()).add(process["pid"])

    def has_hooks(pid: int, session_id: str) -> bool:
        """A member can be resumed without hooks, and an old CLI tells them no process."""
        callers, others = hooked.get(session_id), pids[session_id] - {pid}
        return not callers <= others if callers else session_id in joined

    covered = {p["pid"] for p in processes if has_hooks(p["pid"], p["session_id"])}
    return [process for process in processes if process["pid"] not in covered]


def _cause(process: ClaudeProcess) -> str:
    version = parse_version(process["claude_version"])
    if process["cause"]:
        return process["cause"]
    if version and version < PLUGIN_DIRS:
        return (
            f"it is Claude Code {dotted(version)}, and a run needs {dotted(PLUGIN_DIRS)} or later"
        )
    return "brake's hooks did not run in it"
