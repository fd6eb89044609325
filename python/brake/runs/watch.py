"""Knowing which processes a run has started, and which of them are Claude Code sessions.

While it has a session, the CLI keeps `sessions/<pid>.json` in its config folder, even under
`--bare`. Going by the process, and not by new transcripts, leaves other terminals out.
"""

import contextlib
import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

from brake.base.clock import now_ms
from brake.base.process_info import arguments_of, environment_of, parent_of, process_ids, start_of
from brake.claude.bypass import BYPASS_MODES
from brake.claude.files import process_record
from brake.claude.folders import claude_path
from brake.install.presence import is_managed
from brake.runs.launch import claude_position, hand_off
from brake.runs.run import VARIABLE, ClaudeProcess, Run

if sys.platform != "win32":
    import pwd

# The CLI takes longer than this to start.
_POLL_SECONDS = 0.05
# Once it has, a session that is answered at once keeps its record for as little as 15 ms.
_RECORD_POLL_SECONDS = 0.002
_LONGEST_START_MS = 10_000
# Between its fork and its exec, a process shows its parent's environment.
_SETTLED_MS = 1000
# A record that a killed CLI left can have the number of a later process.
_LATEST_NOTICE_MS = 60_000
_OWN_COMMANDS = frozenset(("hook", "--process", "--keep-process", "cooldown"))
_PR_SET_CHILD_SUBREAPER = 36


class Watcher:
    """A process is the run's if it has the run's variable or descends from one that is.

    Make the watcher before the run starts anything. Any thread may call its methods.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._is_managed = is_managed()
        self._lock = threading.RLock()
        self._first_seen = dict.fromkeys(process_ids(), 0)
        self._ours: dict[int, float] = {}
        """When each began, which tells it from a later process with its number."""
        self._starters: set[int] = set()
        self._sessions: dict[tuple[int, str], ClaudeProcess] = {}
        self._session_pids: set[int] = set()
        self._has_adopted = False

    def adopt_orphans(self) -> None:
        """Become the parent of what the command leaves behind, which may have lost the variable.

        Not as a container's first process, nor with children from before an `exec`: strangers
        would come too.
        """
        own = os.getpid()
        has_strangers = own == 1 or any(parent_of(pid) == own for pid in self._first_seen)
        if sys.platform == "linux" and not has_strangers:
            arguments = map(ctypes.c_ulong, (1, 0, 0, 0))
            self._has_adopted = ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *arguments) == 0

    def add_command(self, pid: int) -> None:
        with self._lock:
            self._first_seen.setdefault(pid, now_ms())
            self._claim(pid)

    def watch_until(self, over: threading.Event) -> None:
        while not over.is_set():
            self.look()
            if not (starting := self.starting()):
                over.wait(_POLL_SECONDS)
                continue
            for _ in range(round(_POLL_SECONDS / _RECORD_POLL_SECONDS)):
                time.sleep(_RECORD_POLL_SECONDS)
                self._note_all(starting)
        self.look()

    def look(self) -> None:
        with self._lock:
            now, seen = now_ms(), self._first_seen
            self._first_seen = {pid: seen.get(pid, now) for pid in sorted(process_ids())}
            self._ours = {pid: at for pid, at in self._ours.items() if pid in self._first_seen}
            self._starters &= self._ours.keys()
            self._session_pids &= self._ours.keys()
            for pid, seen_ms in self._first_seen.items():
                is_in_doubt = pid not in self._ours and now - seen_ms < _SETTLED_MS
                if is_in_doubt and (self._has_token(pid) or self._has_our_parent(pid)):
                    self._claim(pid)
            self._note_all(list(self._ours))

    def sessions(self) -> list[ClaudeProcess]:
        """All that were seen, also those that have ended."""
        with self._lock:
            return list(self._sessions.values())

    def running_sessions(self) -> list[ClaudeProcess]:
        with self._lock:
            running = set(filter(self.is_running, self._session_pids))
            return [process for process in self._sessions.values() if process["pid"] in running]

    def starting(self) -> list[int]:
        """New processes that look like Claude Code and have no record yet."""
        with self._lock:
            return [
                pid
                for pid in self._ours.keys() - self._session_pids
                if now_ms() - self._first_seen[pid] < _LONGEST_START_MS
                and any("claude" in word for word in (arguments_of(pid) or [])[:2])
                and not _is_brake(pid)
            ]

    def starters(self) -> list[int]:
        """The scripts, still running, that have started a session."""
        with self._lock:
            return list(filter(self.is_running, self._starters))

    def has_processes(self) -> bool:
        """Whether anything runs that could yet start a session."""
        with self._lock:
            return any(self.is_running(pid) and not _is_brake(pid) for pid in self._ours)

    def is_running(self, pid: int) -> bool:
        """False for any process that is not the run's."""
        with self._lock:
            return pid in self._ours and start_of(pid) == self._ours[pid]

    def end(self, pid: int, *, by_force: bool = False) -> None:
        """The only place where a run signals a process other than its command."""
        number = getattr(signal, "SIGKILL", signal.SIGTERM) if by_force else signal.SIGTERM
        if self.is_running(pid):
            with contextlib.suppress(OSError):
                os.kill(pid, number)

    def _claim(self, pid: int) -> None:
        if (start := start_of(pid)) is not None:
            self._ours[pid] = start

    def _has_token(self, pid: int) -> bool:
        return self._run.token in environment_of(pid).get(VARIABLE, "").split()

    def _has_our_parent(self, pid: int) -> bool:
        parent = parent_of(pid)
        return self.is_running(parent) or (self._has_adopted and parent == os.getpid())

    def _note_all(self, pids: Sequence[int]) -> None:
        with self._lock:
            for pid in pids:
                if pid in self._ours and (process := self._new_session(pid)):
                    self._note(process)

    def _note(self, process: ClaudeProcess) -> None:
        pid = process["pid"]
        try:
            self._run.note_process(process)
        except OSError:
            return  # The next look tries again.
        self._sessions[pid, process["session_id"]] = process
        self._session_pids.add(pid)
        while (pid := parent_of(pid)) in self._ours and pid not in self._starters:
            self._starters.add(pid)

    def _new_session(self, pid: int) -> ClaudeProcess | None:
        env, arguments = environment_of(pid), arguments_of(pid) or []
        folder = _config_folder(env)
        if handed_off := _is_claude(arguments) and hand_off(arguments):
            # The session is another process's, so only its starter can be named.
            record = {"sessionId": f"of process {pid}", "startedAt": now_ms()}
        else:
            record = process_record(folder, pid)
        session_id, started_ms = record.get("sessionId"), record.get("startedAt")
        if not (isinstance(session_id, str) and isinstance(started_ms, int)):
            return None
        is_stale = started_ms < self._first_seen[pid] - _LATEST_NOTICE_MS
        if is_stale or (pid, session_id) in self._sessions:
            return None
        modes = [mode for mode in BYPASS_MODES if mode.flag in arguments or mode.is_set_in(env)]
        causes = [
            f"with {mode.flag if mode.flag in arguments else mode.variable}, "
            f"Claude Code {mode.effect}"
            for mode in modes
            if not (mode.runs_hooks or self._is_managed)
        ]
        if env and self._run.token not in env.get(VARIABLE, ""):
            causes.append("it did not inherit the run's environment")
        return ClaudeProcess(
            pid=pid,
            session_id=session_id,
            started_ms=started_ms,
            directory=str(record.get("cwd", "")),
            claude_version=str(record.get("version", "")),
            config_folder=folder,
            cause=f"with {handed_off}" if handed_off else next(iter(causes), ""),
            has_no_transcript=bool(handed_off) or any(mode.runs_hooks for mode in modes),
        )


@contextlib.contextmanager
def watching(run: Run) -> Iterator[Watcher]:
    watcher, over = Watcher(run), threading.Event()
    thread = threading.Thread(target=watcher.watch_until, args=(over,), daemon=True)
    thread.start()
    try:
        yield watcher
    finally:
        over.set()
        thread.join()


def _is_claude(arguments: Sequence[str]) -> bool:
    """npm's is a script that Node.js runs."""
    is_node = bool(arguments) and PurePath(arguments[0]).stem == "node"
    return claude_position(arguments[: 2 if is_node else 1]) is not None


def _is_brake(pid: int) -> bool:
    """A hook, or the process that answers a session's hooks and outlasts it by a moment."""
    words = (arguments_of(pid) or [])[:5]
    is_ours = any(PurePath(word).name.startswith("brake") for word in words)
    return is_ours and not _OWN_COMMANDS.isdisjoint(words)


def _config_folder(env: Mapping[str, str]) -> str:
    if not env:
        return claude_path()
    folder = env.get("CLAUDE_CONFIG_DIR") or os.path.join(env.get("HOME") or _home(), ".claude")
    return os.path.abspath(folder)


def _home() -> str:
    """Of a process that has no HOME, as under `env -i`."""
    if sys.platform != "win32":
        with contextlib.suppress(KeyError):
            return pwd.getpwuid(os.getuid()).pw_dir
    return os.path.expanduser("~")
