"""A run as it is stored. Its variable carries the budget; small files name its sessions and stops,
which no transcript could give back after damage to the ledger."""

import os
from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

from brake._core import Ledger, Prices
from brake.base import paths
from brake.base.errors import BrakeError
from brake.base.files import write_json
from brake.base.records import Shape, usable_record
from brake.state.session import WRAP_UP, SessionState
from brake.state.spend import OfSession, OfStretches, Stretch, spent

VARIABLE = "BRAKE_RUN"
_VERSION = 1
_NO_BUDGET = "none"


class Member(TypedDict):
    """A session whose spend counts against the run's budget."""

    session_id: str
    transcript: str
    counted_before: int
    claimed_before: int
    wrap_up_before: NotRequired[list[str]]
    """The request to wrap up that a resumed session's main agent had been given earlier."""
    escaped: NotRequired[bool]
    """It was added by the run's supervisor, not by a hook."""


class ClaudeProcess(TypedDict):
    """A Claude Code process that the run started, with one of its sessions."""

    pid: int
    session_id: str
    started_ms: int
    directory: str
    claude_version: str
    config_folder: str
    cause: str
    """Why the run's hooks cannot reach it, if its arguments or variables show that."""
    has_no_transcript: NotRequired[bool]


_MEMBER = {"session_id": str, "transcript": str, "counted_before": int, "claimed_before": int}
_STOP = {"session_id": str, "reason": str, "at_ms": int, "turned_away": bool}
_HOOKED = {"session_id": str, "pid": int}
_PROCESS = _HOOKED | {"started_ms": int}
_PROCESS |= dict.fromkeys(("directory", "claude_version", "config_folder", "cause"), str)


class Run:
    def __init__(self, token: str) -> None:
        """`token` is `<id>-<budget in picodollars>` or `<id>-none`. Raises ValueError."""
        self.token = token
        budget = token.rpartition("-")[2]
        self.budget = None if budget == _NO_BUDGET else int(budget)
        self.folder = os.path.abspath(paths.state("runs", paths.safe_name(token)))
        self.gauge_key = f"run:{self.budget}:{token}"
        self._damaged: set[str] = set()

    def join(self, ledger: Ledger, prices: Prices, session_id: str, transcript: str) -> None:
        """What the session has spent until now is not this run's, unless it has joined before."""
        spend = spent(ledger, prices, OfSession(session_id))
        has_joined = os.path.exists(self._path("sessions", session_id))
        self.add(
            Member(
                session_id=session_id,
                transcript=transcript,
                counted_before=0 if has_joined else spend.counted,
                claimed_before=0 if has_joined else spend.total,
                wrap_up_before=list(SessionState(ledger, session_id).get(WRAP_UP, "") or ()),
            )
        )

    def add(self, member: Member) -> None:
        self._write("sessions", member["session_id"], member)

    def has(self, session_id: str) -> bool:
        """False if its file is damaged, so that it joins again."""
        return usable_record(self._path("sessions", session_id), _MEMBER) is not None

    def members(self) -> list[Member]:
        return self._read_all("sessions", _MEMBER)

    def note_hooked(self, session_id: str, pid: int) -> None:
        if not self.is_hooked(session_id, pid):
            self._write("hooked", f"{pid}-{session_id}", {"session_id": session_id, "pid": pid})

    def is_hooked(self, session_id: str, pid: int) -> bool:
        return os.path.exists(self._path("hooked", f"{pid}-{session_id}"))

    def hooked(self) -> list[tuple[str, int]]:
        """Each session with each Claude Code process in which our hooks ran for it."""
        return [(each["session_id"], each["pid"]) for each in self._read_all("hooked", _HOOKED)]

    def note_process(self, process: ClaudeProcess) -> None:
        self._write("processes", f"{process['pid']}-{process['session_id']}", process)

    def processes(self) -> list[ClaudeProcess]:
        return sorted(self._read_all("processes", _PROCESS), key=lambda each: each["started_ms"])

    def note_stop(self, name: str, stop: Mapping[str, object]) -> None:
        self._write("stops", name, stop)

    def stops(self) -> list[dict[str, Any]]:
        return sorted(self._read_all("stops", _STOP), key=lambda stop: stop["at_ms"])

    def damage(self) -> str:
        """What the user should hear of the files that were passed over so far; "" if none was."""
        if not self._damaged:
            return ""
        return f"{min(self._damaged)} is damaged, so the run may count too little."

    def _path(self, kind: str, name: str) -> str:
        return os.path.join(self.folder, kind, paths.safe_name(name) + ".json")

    def _write(self, kind: str, name: str, record: Mapping[str, object]) -> None:
        write_json(self._path(kind, name), {"version": _VERSION, **record}, durable=False)

    def _read_all(self, kind: str, shape: Shape) -> list[Any]:
        folder = os.path.join(self.folder, kind)
        names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
        files = [os.path.join(folder, name) for name in names if name.endswith(".json")]
        records = {path: usable_record(path, shape, version=_VERSION) for path in files}
        self._damaged.update(path for path, record in records.items() if record is None)
        return [record for record in records.values() if record]


def new_run(budget: int | None) -> Run:
    return Run(f"{os.urandom(8).hex()}-{_NO_BUDGET if budget is None else budget}")


def runs_in(tokens: str) -> list[Run]:
    try:
        return [Run(token) for token in tokens.split()]
    except ValueError:
        raise BrakeError(f"{VARIABLE} is for `brake run` to set. Unset it.") from None


def stretch_of(member: Member) -> Stretch:
    return Stretch(member["session_id"], member["claimed_before"], None, member["counted_before"])


def spent_by(member: Member, ledger: Ledger, prices: Prices) -> int:
    return spent(ledger, prices, OfStretches([stretch_of(member)])).total
