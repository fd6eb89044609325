"""Ending the sessions that a run's hooks cannot stop, and those that it would leave behind."""

import time
from collections.abc import Callable, Iterator

from brake._core import Ledger, LedgerError, Prices
from brake.base.clock import now_ms
from brake.claude.files import process_record
from brake.runs.escapes import transcript_of, without_hooks
from brake.runs.run import ClaudeProcess, Member, Run, spent_by
from brake.runs.watch import Watcher
from brake.state.ledger import open_ledger
from brake.state.spend import OfSession, spent

POLL_SECONDS = 0.1
IDLE_SECONDS = 60
# A script that is left in the background has this long to start its next session.
_NEXT_SESSION_SECONDS = 5
_SHUTDOWN_SECONDS = 5
_LATEST_FIRST_HOOK_MS = 20_000
# Claude Code exits 0 when its prompt is refused, so a `while true` loop would never end.
_MOST_TURNED_AWAY = 20
# An escaped session can send a request before it is ended, so fewer of those are borne.
_MOST_LATE_ESCAPES = 3

_Key = tuple[int, str]


def _key(process: ClaudeProcess) -> _Key:
    return process["pid"], process["session_id"]


class Supervisor:
    def __init__(
        self, run: Run, watcher: Watcher, prices: Prices, tell: Callable[[str], None]
    ) -> None:
        self._run = run
        self._watcher = watcher
        self._prices = prices
        self._tell = tell
        self._ledger: Ledger | None = None
        self._judged: set[_Key] = set()
        self._escaped: list[ClaudeProcess] = []
        """Those that still ran at the last look."""
        self._is_spent = False
        self._late_escapes = 0
        self._is_looping = False
        self._stops_read_at = 0.0
        self._ever_ended: set[int] = set()
        self._ended_at: dict[int, float] = {}
        """Of those that were told to end and still run."""
        self._last_spend: dict[int, tuple[int, float]] = {}
        """By process: its sessions' total, and when that last changed."""

    def look(self) -> None:
        """Call it every POLL_SECONDS."""
        self._with_ledger(self._end_escapes)
        for pid, ended_at in list(self._ended_at.items()):
            if not self._watcher.is_running(pid):
                del self._ended_at[pid]
            elif time.monotonic() > ended_at + _SHUTDOWN_SECONDS:
                self._watcher.end(pid, by_force=True)

    def is_looping(self) -> bool:
        """Whether the command seems to start sessions for ever. The first yes is told."""
        if self._is_looping:
            return True
        why = ""
        if self._late_escapes >= _MOST_LATE_ESCAPES:
            why = "it kept starting sessions that escaped"
        elif time.monotonic() > self._stops_read_at + 1:
            self._stops_read_at = time.monotonic()
            if sum(stop["turned_away"] for stop in self._run.stops()) >= _MOST_TURNED_AWAY:
                why = f"{_MOST_TURNED_AWAY} of its sessions had been refused"
        if why:
            self._is_looping = True
            self._tell(f"The command was ended, as {why}.")
        return self._is_looping

    def has_ended(self, pid: int) -> bool:
        return pid in self._ever_ended

    def stay(self, is_interrupted: Callable[[], bool]) -> Iterator[None]:
        """After the command: yield after each look, until no session is left or likely to start."""
        watcher, last_seen, has_told = self._watcher, time.monotonic(), False
        while True:
            watcher.look()
            self.look()
            sessions = watcher.running_sessions()
            left = sessions or watcher.starters()
            if is_interrupted() or (left and self.is_looping()):
                for pid in (*watcher.starters(), *(process["pid"] for process in sessions)):
                    self._end(pid)
                if not (self._ended_at or watcher.starting()):
                    return
            elif sessions or watcher.starting():
                last_seen = time.monotonic()
                self._with_ledger(self._end_idle)
                if not has_told and any(p["pid"] not in self._ended_at for p in sessions):
                    self._tell("Waiting for the sessions that the command left in the background.")
                    has_told = True
            elif not watcher.has_processes():
                # A process may have handed over to a child since the list was made.
                watcher.look()
                if not watcher.has_processes():
                    return
            elif time.monotonic() > last_seen + _NEXT_SESSION_SECONDS:
                return
            yield

    def _with_ledger(self, work: Callable[[], None]) -> None:
        try:
            work()
        except LedgerError:
            self._ledger = Ledger(None)  # The transcripts hold the same spend.
        except OSError:
            pass  # The next look tries again.

    def _open(self) -> Ledger:
        if self._ledger is None:
            try:
                self._ledger = open_ledger(2000)
            except OSError:
                self._ledger = Ledger(None)
        return self._ledger

    def _end_escapes(self) -> None:
        self._find_escapes()
        if not self._escaped:
            return
        running = [p for p in self._escaped if self._watcher.is_running(p["pid"])]
        for process in self._escaped:
            self._count(process)
        self._is_spent = self._is_spent or self._has_spent_the_budget()
        for process in running:
            if process["pid"] not in self._ended_at and (why := self._reason_to_end(process)):
                self._end(process["pid"])
                self._note_stop(process, f"which had escaped, as {why}")
        self._escaped = running

    def _find_escapes(self) -> None:
        """A session that has no hooks yet may only be starting, so that alone proves nothing."""
        suspects = []
        for process in self._watcher.sessions():
            if _key(process) in self._judged:
                continue
            is_running = self._watcher.is_running(process["pid"])
            if self._run.is_hooked(process["session_id"], process["pid"]):
                self._judged.add(_key(process))
            elif process["cause"] or self._should_have_hooks_by_now(process):
                suspects.append(process)
            elif not is_running:
                self._judged.add(_key(process))
        unhooked = set(map(_key, without_hooks(self._run))) if suspects else set()
        for process in suspects:
            self._judged.add(_key(process))
            if _key(process) in unhooked:
                self._escaped.append(process)
                self._late_escapes += bool(self._reason_to_end(process))

    def _should_have_hooks_by_now(self, process: ClaudeProcess) -> bool:
        if process.get("has_no_transcript"):
            return now_ms() > process["started_ms"] + _LATEST_FIRST_HOOK_MS
        if not (transcript := transcript_of(process)):
            return False
        ledger, session_id = self._open(), process["session_id"]
        ledger.read_session(transcript, session_id)
        latest = ledger.requests(session_id, self._prices, last=1)
        return bool(latest) and latest[0].at_ms >= process["started_ms"]

    def _count(self, process: ClaudeProcess) -> None:
        """Make it a member, so that the sessions which have hooks get only what it leaves."""
        ledger, session_id = self._open(), process["session_id"]
        if self._run.has(session_id) or not (transcript := transcript_of(process)):
            return
        ledger.read_session(transcript, session_id)
        requests = ledger.requests(session_id, self._prices)
        before = sum(each.cost for each in requests if each.at_ms < process["started_ms"])
        side = spent(ledger, self._prices, OfSession(session_id)).side if before else 0
        self._run.add(
            Member(
                session_id=session_id,
                transcript=transcript,
                counted_before=before,
                claimed_before=before + side,
                escaped=True,
            )
        )

    def _has_spent_the_budget(self) -> bool:
        if self._run.budget is None:
            return False
        ledger, members = self._open(), self._run.members()
        for member in members:
            ledger.read_session(member["transcript"], member["session_id"])
        return sum(spent_by(member, ledger, self._prices) for member in members) >= self._run.budget

    def _reason_to_end(self, escaped: ClaudeProcess) -> str:
        if self._run.budget is None:
            return "no limit could hold it"
        if escaped.get("has_no_transcript"):
            return "its spend could not be counted"
        return "the run's budget was spent" if self._is_spent else ""

    def _end_idle(self) -> None:
        ledger, now = self._open(), time.monotonic()
        in_flight = {hold.session_id for hold in ledger.holds(now_ms())}
        # A process works on its latest session.
        for pid, process in {p["pid"]: p for p in self._watcher.running_sessions()}.items():
            session_id = process["session_id"]
            if transcript := transcript_of(process):
                ledger.read_session(transcript, session_id)
            total = spent(ledger, self._prices, OfSession(session_id)).total
            earlier, since = self._last_spend.get(pid, (None, now))
            if total != earlier or session_id in in_flight:
                self._last_spend[pid] = total, now
            elif now > since + IDLE_SECONDS and pid not in self._ended_at:
                is_at_work = process_record(process["config_folder"], pid).get("status") != "idle"
                self._end(pid)
                why = "which was left in the background and had spent nothing for a minute"
                if is_at_work:
                    self._note_stop(process, why)
                else:
                    self._tell(f"Ended session {session_id}, {why}.")

    def _end(self, pid: int) -> None:
        if pid not in self._ended_at:
            self._ended_at[pid] = time.monotonic()
            self._ever_ended.add(pid)
            self._watcher.end(pid)

    def _note_stop(self, process: ClaudeProcess, why: str) -> None:
        session_id = process["session_id"]
        reason = f"brake ended session {session_id}, {why}."
        stop = {"at_ms": now_ms(), "session_id": session_id, "reason": reason, "turned_away": False}
        self._run.note_stop(f"{session_id} ended", stop)
