"""The flat charge for one tool call, from its reservation to its settlement."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Self

from brake._core import dump_json, parse_json, sha256, subagent_files
from brake.base.clock import Clock
from brake.base.files import remove, write_json
from brake.claude.transcripts import transcript_tail
from brake.events.event import Event, Tool
from brake.team.client import CyclesError, granted_caps, reservation_id
from brake.team.connection import TeamConnection
from brake.team.records import Charge, ChargeState, load_charge, new_record, report
from brake.team.settling import reserve_request, settle

_BUDGET_TOOLS = (
    "mcp__brake__",
    "mcp__plugin_brake_brake__",
    "mcp__cycles__",
    "mcp__plugin_cycles-budget-guard_cycles__",
)
_TAIL_BYTES = 16 << 20
_ID = b'"tool_use_id"'


def is_exempt(team: Mapping[str, Any], tool: str) -> bool:
    if tool.startswith(_BUDGET_TOOLS):
        return True
    return bool(tool and not team["problem"] and re.search(team["skip_tools"], tool))


def charge_key(event: Event, tool: Tool) -> str:
    """The idempotency key for a tool call. It reveals nothing of the call."""
    if tool.id:
        return key_by_id(event.session_id)(tool.id)
    named = {"args": tool.input, "prompt": event.prompt_id or None, "session": event.session_id}
    return _key(dump_json(_sorted(named | {"tool": tool.name})))


def key_by_id(session_id: str) -> Callable[[str], str]:
    return lambda tool_use_id: _key(f"{session_id}|{tool_use_id}".encode())


def _key(identity: bytes) -> str:
    return f"cc_{sha256(identity)[:32]}"


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(item) for item in value] if isinstance(value, list) else value


class ToolCharge:
    def __init__(self, server: TeamConnection, path: str, record: Charge) -> None:
        self.server = server
        self.path = path
        self.record = record

    @classmethod
    def begin(cls, server: TeamConnection, path: str, key: str, tool: str, agent_id: str) -> Self:
        terms = {"action": {"kind": "tool.call", "name": tool[:256]}}
        fresh = new_record(ChargeState.HOLD, key, server.team["cost"], terms)
        fresh["agent_id"] = agent_id
        earlier = load_charge(path)
        return cls(
            server, path, earlier if earlier and earlier["state"] != ChargeState.RELEASE else fresh
        )

    def reserve(self) -> dict[str, Any]:
        """Return the caps. Raises CyclesError, and OSError if the hold cannot be recorded."""
        if self.record["state"] != ChargeState.HOLD:
            return {}  # A replay of a call that has run, and whose charge is recorded.
        request = reserve_request(self.server.team, self.record)
        if not self.record["reservation_id"]:
            # Recorded first, so that neither a crash nor an outage leaves the call unknown.
            asking = self.record["asking"] if self.server.paused() else request
            write_json(self.path, {**self.record, "asking": asking}, durable=False)
            self.record["asking"] = asking
        try:
            reply = self.server.post("/v1/reservations", request)
        except CyclesError as error:
            if not error.outage:
                self.record["asking"] = None
            raise
        self.record |= {"asking": None, "reservation_id": reservation_id(reply)}
        caps = granted_caps(reply)
        write_json(self.path, self.record, durable=False)
        return caps

    def settle(self) -> None:
        """Carry out what the record calls for. Raises CyclesError."""
        settle(self.server, self.record, self.save)
        remove(self.path)

    def release_for_now(self) -> None:
        """Free the reservation but keep the record, so that a late success is still charged."""
        settle(self.server, {**self.record, "state": ChargeState.RELEASE}, lambda: None)
        if load_charge(self.path) == self.record:
            self.record |= {"asking": None, "reservation_id": ""}
            self.save()

    def save(self) -> None:
        save_record(self.path, self.record)


def record_outcome(path: str, record: Charge, *, ran: bool) -> None:
    """Only a hold changes, so a call that succeeded is never released."""
    if record["state"] == ChargeState.HOLD:
        record["state"] = (
            (ChargeState.COMMIT if record["reservation_id"] else ChargeState.EVENT)
            if ran
            else ChargeState.RELEASE
        )
        save_record(path, record)


def save_record(path: str, record: Charge) -> None:
    """The request is worth sending even if its record cannot be written."""
    try:
        write_json(path, record, durable=record["state"] != ChargeState.RELEASE)
    except OSError as error:
        report(f"a team record could not be written: {error}")


def transcript_of(session_transcript: str, agent_id: str) -> str:
    if not agent_id:
        return session_transcript
    files = subagent_files(session_transcript)
    return next((path for agent, path, _ in files if agent == agent_id), "")


def succeeded(
    path: str, keys: Collection[str], key_of: Callable[[str], str], clock: Clock, wait_ms: int
) -> dict[str, bool]:
    """How calls ended, by key. PostToolBatch lists them, but only the transcript says.

    Claude Code takes about 0.1 s to write a result; calls with none yet are left out.
    """
    until_ms, size = clock.now_ms() + wait_ms, -1
    found: dict[str, bool] = {}
    try:
        while True:
            if size != (size := os.path.getsize(path)):
                for tool_use_id, ok in _results(path, lambda i: key_of(i) in keys):
                    found.setdefault(key_of(tool_use_id), ok)
                    if all(key in found for key in keys):
                        return found
            if clock.now_ms() >= until_ms:
                return found
            clock.sleep(10)
    except (OSError, ValueError):
        return found


def _results(path: str, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, bool]]:
    """Newest first. Only the lines of wanted calls are parsed."""
    tail = transcript_tail(path, _TAIL_BYTES)
    at = len(tail)
    while (at := tail.rfind(_ID, 0, at)) >= 0:
        _, _, after = tail[at + len(_ID) : at + 256].partition(b'"')
        if not is_wanted(tool_use_id := after.partition(b'"')[0].decode(errors="replace")):
            continue
        try:
            line = parse_json(tail[tail.rfind(b"\n", 0, at) + 1 : tail.index(b"\n", at)])
            for block in line["message"]["content"]:
                if block["type"] == "tool_result" and block["tool_use_id"] == tool_use_id:
                    yield tool_use_id, block.get("is_error") is not True
        except (ValueError, LookupError, TypeError):
            continue  # Half written, or no tool result.
