"""Noting every Claude Code process that a run starts, whether or not its hooks run.

While it has a session, the CLI keeps `sessions/<pid>.json` in its config folder, even under
`--bare`. Going by the process, and not by new transcripts, leaves other terminals out.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping

from brake.base.clock import now_ms
from brake.base.process_info import arguments_of, environment_of, parent_of, process_ids
from brake.claude.bypass import BYPASS_MODES
from brake.claude.files import process_record
from brake.claude.folders import claude_path
from brake.runs.run import VARIABLE, Run

# The CLI takes longer than this to start.
_POLL_SECONDS = 0.05
# Once it has, a session that is answered at once keeps its record for as little as 15 ms.
_RECORD_POLL_SECONDS = 0.002
_LONGEST_START_MS = 10_000
# Between its fork and its exec, a process shows its parent's environment.
_SETTLED_MS = 1000
# A record that a killed CLI left can have the number of a later process.
_LATEST_NOTICE_MS = 60_000


class Watcher:
    """Make it before the run starts anything."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._first_seen = dict.fromkeys(process_ids(), 0)
        self._ours: set[int] = set()
        self._noted: frozenset[tuple[int, str]] = frozenset()  # Another thread reads it.

    def watch_until(self, is_over: Callable[[], bool]) -> None:
        while not is_over():
            self._look()
            if not (starting := self._starting()):
                time.sleep(_POLL_SECONDS)
                continue
            for _ in range(round(_POLL_SECONDS / _RECORD_POLL_SECONDS)):
                time.sleep(_RECORD_POLL_SECONDS)
                self._note_all(starting)
        self._look()

    def running_sessions(self) -> set[str]:
        return {session_id for _, session_id in self._noted}

    def _look(self) -> None:
        now = now_ms()
        self._first_seen = {pid: self._first_seen.get(pid, now) for pid in sorted(process_ids())}
        self._ours &= self._first_seen.keys()
        self._noted = frozenset(noted for noted in self._noted if noted[0] in self._ours)
        for pid, seen_ms in self._first_seen.items():
            is_in_doubt = pid not in self._ours and now - seen_ms < _SETTLED_MS
            if is_in_doubt and (self._has_token(pid) or self._has_our_parent(pid)):
                self._ours.add(pid)
        self._note_all(self._ours)

    def _starting(self) -> set[int]:
        """New processes that look like Claude Code and have no record yet."""
        return {
            pid
            for pid in self._ours - {pid for pid, _ in self._noted}
            if now_ms() - self._first_seen[pid] < _LONGEST_START_MS
            and any("claude" in word for word in (arguments_of(pid) or [])[:2])
        }

    def _note_all(self, pids: set[int]) -> None:
        for pid in pids:
            with contextlib.suppress(OSError):  # The next look tries again.
                self._note(pid)

    def _has_token(self, pid: int) -> bool:
        return self._run.token in environment_of(pid).get(VARIABLE, "").split()

    def _has_our_parent(self, pid: int) -> bool:
        parent = parent_of(pid)
        return parent in self._ours or parent == os.getpid()

    def _note(self, pid: int) -> None:
        env = environment_of(pid)
        folder = _config_folder(env)
        record = process_record(folder, pid)
        session_id, started_ms = record.get("sessionId"), record.get("startedAt")
        if not (isinstance(session_id, str) and isinstance(started_ms, int)):
            return
        is_stale = started_ms < self._first_seen[pid] - _LATEST_NOTICE_MS
        if is_stale or (pid, session_id) in self._noted:
            return
        self._run.note_process(
            {
                "pid": pid,
                "session_id": session_id,
                "started_ms": started_ms,
                "directory": str(record.get("cwd", "")),
                "claude_version": str(record.get("version", "")),
                "config_folder": folder,
                "cause": self._visible_cause(pid, env),
            }
        )
        self._noted |= {(pid, session_id)}

    def _visible_cause(self, pid: int, env: Mapping[str, str]) -> str:
        """Why its hooks might not run, as far as the process shows."""
        arguments = arguments_of(pid) or []
        for mode in BYPASS_MODES:
            if not mode.runs_hooks and (mode.flag in arguments or mode.is_set_in(env)):
                how = mode.flag if mode.flag in arguments else mode.variable
                return f"with {how}, Claude Code {mode.effect}"
        if env and self._run.token not in env.get(VARIABLE, ""):
            return "it did not inherit the run's environment"
        return ""


@contextlib.contextmanager
def watching(run: Run) -> Iterator[Watcher]:
    watcher, over = Watcher(run), threading.Event()
    thread = threading.Thread(target=watcher.watch_until, args=(over.is_set,), daemon=True)
    thread.start()
    try:
        yield watcher
    finally:
        over.set()
        thread.join()


def _config_folder(env: Mapping[str, str]) -> str:
    if not env:
        return claude_path()
    home = env.get("HOME") or os.path.expanduser("~")
    return os.path.abspath(env.get("CLAUDE_CONFIG_DIR") or os.path.join(home, ".claude"))
