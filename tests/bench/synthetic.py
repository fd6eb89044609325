"""Write a synthetic `projects` folder of any size.

Line shapes and sizes follow recorded transcripts: the median line is about 1 KB, tool results
hold over half the bytes, and about 2% are backslashes. A response is one line per content block,
and earlier lines may carry a placeholder `output_tokens`. Usage is repeated under `iterations`
and in an Agent call's result, and tool output quotes it.
"""

import json
import os
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bench.dice import WORDS, Dice
from support.transcripts import folder_name

Json = dict[str, Any]

SONNET, OPUS, HAIKU = "claude-sonnet-5", "claude-opus-5", "claude-haiku-4-5-20251001"
PROJECTS = ("/home/dev/shop", "/home/dev/billing-api", "/home/dev/docs")
SUBAGENT_SHARE = 0.25  # of a session's bytes, when it has subagents
COMPACT_AT = 165_000  # context tokens; with MAX_WRITE, no prompt reaches 200,000
MAX_WRITE = 30_000

# Tool: (share of calls, median characters of its result).
TOOLS = {"Bash": (42, 450), "Read": (24, 2800), "Edit": (20, 7000), "Grep": (14, 350)}


@dataclass
class Session:
    """A session's clock moves from `start` to `end` as its files fill up."""

    id: str
    cwd: str
    path: Path
    size: int
    start: float
    end: float
    written: int = 0
    requests: int = 0

    def now(self) -> float:
        return self.start + (self.end - self.start) * min(1, self.written / self.size)


def usage_json(tokens: dict[str, int], *, final: bool) -> Json:
    counts = {
        "input_tokens": tokens["input"],
        "cache_creation_input_tokens": tokens["cache_write_5m"] + tokens["cache_write_1h"],
        "cache_read_input_tokens": tokens["cache_read"],
        "output_tokens": tokens["output"] if final else 1,
        "cache_creation": {
            "ephemeral_1h_input_tokens": tokens["cache_write_1h"],
            "ephemeral_5m_input_tokens": tokens["cache_write_5m"],
        },
    }
    usage = {**counts, "service_tier": "standard", "inference_geo": "not_available"}
    if final:
        usage["server_tool_use"] = {"web_search_requests": 0, "web_fetch_requests": 0}
        usage["iterations"] = [{**counts, "type": "message"}]
        usage["speed"] = "standard"
    return usage


def tool_exchange(dice: Dice, name: str, cwd: str) -> tuple[Json, str, Json]:
    """Return a call's input, the text the model sees, and its `toolUseResult`."""
    path = f"{cwd}/src/{dice.choice(WORDS)}.py"
    text = dice.text(TOOLS[name][1], 1.25)
    if name == "Bash":
        detail = {"stdout": text, "stderr": "", "interrupted": False, "isImage": False}
        return {"command": dice.text(90), "description": "Run the checks"}, text, detail
    if name == "Read":
        lines = text.split("\n")
        numbered = "\n".join(f"{n}\t{line}" for n, line in enumerate(lines, 1))
        file = {"filePath": path, "content": text, "numLines": len(lines), "startLine": 1}
        return {"file_path": path}, numbered, {"type": "text", "file": file}
    if name == "Edit":
        old, new = dice.text(200), dice.text(350)
        patch = [{"oldStart": 3, "newStart": 3, "lines": new.split("\n")}]
        detail = {"filePath": path, "oldString": old, "newString": new, "originalFile": text}
        arguments = {"file_path": path, "old_string": old, "new_string": new}
        return arguments, f"Updated {path}.", {**detail, "structuredPatch": patch}
    detail = {"mode": "content", "numFiles": 0, "filenames": [], "content": text}
    return {"pattern": dice.choice(WORDS), "path": cwd}, text, detail


class Thread:
    """One JSONL file: a session's main thread or, given an agent id, a subagent's."""

    def __init__(self, dice: Dice, session: Session, agent: str = "") -> None:
        self.dice, self.session, self.agent = dice, session, agent
        self.path = session.path
        if agent:
            self.path = session.path.with_suffix("") / "subagents" / f"agent-{agent}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.file = self.path.open("xb")
        self.model = dice.choice((HAIKU, HAIKU, SONNET)) if agent else SONNET
        self.parent: str | None = None
        self.prompt_id = ""
        self.context = 0

    def close(self) -> None:
        self.file.close()
        os.utime(self.path, (self.session.now(),) * 2)

    def timestamp(self) -> str:
        moment = datetime.fromtimestamp(self.session.now(), UTC)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def write(self, record: Json) -> None:
        line = json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n"
        self.session.written += self.file.write(line.encode())

    def entry(self, **body: Any) -> None:
        """Write a line that is part of the conversation's parent chain."""
        head: Json = {"parentUuid": self.parent, "isSidechain": bool(self.agent)}
        if self.agent:
            head["agentId"] = self.agent
        self.parent = self.dice.uuid()
        tail = {
            "uuid": self.parent,
            "timestamp": self.timestamp(),
            "userType": "external",
            "entrypoint": "cli",
            "cwd": self.session.cwd,
            "sessionId": self.session.id,
            "version": "2.1.235",
            "gitBranch": "main",
        }
        self.write(head | body | tail)

    def user(self, content: str | list[Json], **extra: Any) -> None:
        message = {"role": "user", "content": content}
        self.entry(promptId=self.prompt_id, type="user", message=message, **extra)

    def prompt(self) -> None:
        self.prompt_id = self.dice.uuid()
        self.user(self.dice.text(150, 1.3))

    def bill(self) -> dict[str, int]:
        """Draw one request's tokens."""
        dice = self.dice
        written = dice.size(550, 1.6, MAX_WRITE) if self.context else dice.randint(12_000, 28_000)
        tokens = {
            "input": dice.size(2, 1.5, 4000),
            "output": 1 + dice.size(130, 1.25, 16_000),
            "cache_read": self.context,
            "cache_write_5m": written if self.agent else 0,
            "cache_write_1h": 0 if self.agent else written,
        }
        if not self.agent and dice.random() < 0.2:
            tokens["cache_write_5m"] = dice.randint(1, written)
            tokens["cache_write_1h"] -= tokens["cache_write_5m"]
        self.context += written
        self.session.requests += 1
        return tokens

    def respond(self, calls: list[Json]) -> Json:
        """Write one API response, a line per content block, and return its final usage."""
        dice = self.dice
        if self.context > COMPACT_AT:
            self.compact()
        blocks: list[Json] = []
        if dice.random() < 0.2:
            thought = dice.text(300, 1.3)
            blocks.append({"type": "thinking", "thinking": thought, "signature": dice.hex(400)})
        if not calls or dice.random() < 0.5:
            blocks.append({"type": "text", "text": dice.text(120, 1.3)})
        blocks += calls

        tokens = self.bill()
        message_id, request_id = f"msg_01{dice.hex(22)}", f"req_01{dice.hex(22)}"
        has_placeholders = dice.random() < 0.5
        for block in blocks:
            final = block is blocks[-1] or not has_placeholders
            message = {
                "model": self.model,
                "id": message_id,
                "type": "message",
                "role": "assistant",
                "content": [block],
                "stop_reason": ("tool_use" if calls else "end_turn") if final else None,
                "stop_sequence": None,
                "usage": usage_json(tokens, final=final),
            }
            self.entry(message=message, requestId=request_id, type="assistant")
        return usage_json(tokens, final=True)

    def compact(self) -> None:
        metadata = {"trigger": "auto", "preTokens": self.context}
        self.entry(type="system", subtype="compact_boundary", compactMetadata=metadata)
        self.user(self.dice.text(9000, 0.3), isCompactSummary=True)
        self.context = 0

    def call(self, name: str, arguments: Json) -> Json:
        call_id = f"toolu_01{self.dice.hex(22)}"
        return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}

    def result(self, call: Json, content: str | list[Json], detail: Json) -> None:
        block = {"tool_use_id": call["id"], "type": "tool_result", "content": content}
        extra = {} if self.agent else {"toolUseResult": detail}
        self.user([block], **extra)

    def use_tools(self) -> None:
        dice = self.dice
        shares = [share for share, _ in TOOLS.values()]
        names = dice.choices(list(TOOLS), shares, k=dice.choices((1, 2, 3), (85, 11, 4))[0])
        exchanges = [tool_exchange(dice, name, self.session.cwd) for name in names]
        calls = [self.call(name, each[0]) for name, each in zip(names, exchanges, strict=True)]
        self.respond(calls)
        for call, (_, text, detail) in zip(calls, exchanges, strict=True):
            self.result(call, text, detail)
            if dice.random() < 0.6:
                attachment = {"type": "hook_success", "content": dice.text(120, 1.8)}
                self.entry(attachment=attachment, type="attachment")

    def delegate(self, size: float) -> None:
        """Make an Agent call and write the subagent's own file of about `size` bytes."""
        dice = self.dice
        about = {"description": "Survey the code"}
        call = self.call("Agent", {**about, "subagent_type": "Explore", "prompt": dice.text(600)})
        self.respond([call])

        child = Thread(dice, self.session, agent=f"a{dice.hex(16)}")
        child.prompt()
        while child.file.tell() < size:
            child.use_tools()
        usage = child.respond([])
        child.close()
        meta = json.dumps({"agentType": "Explore", **about})
        child.path.with_suffix(".meta.json").write_text(meta, encoding="utf-8")

        content = [{"type": "text", "text": dice.text(1500)}]
        detail = {"status": "completed", "agentId": child.agent, "content": content}
        self.result(call, content, {**detail, "usage": usage})


def write_session(dice: Dice, session: Session, subagents: int) -> None:
    thread = Thread(dice, session)
    spawned = 0
    while session.written < session.size or spawned < subagents:
        thread.model = dice.choice((SONNET, SONNET, OPUS))
        thread.prompt()
        snapshot = {"trackedFileBackups": {}, "timestamp": thread.timestamp()}
        thread.write(
            {"type": "file-history-snapshot", "messageId": thread.parent, "snapshot": snapshot}
        )
        while spawned < subagents and session.written >= session.size * spawned / subagents:
            thread.delegate(session.size * SUBAGENT_SHARE / subagents)
            spawned += 1
        for _ in range(dice.size(6, most=60)):
            if session.written < session.size:
                thread.use_tools()
        thread.respond([])
        thread.entry(type="system", subtype="turn_duration", durationMs=dice.size(40_000))
    thread.close()


def write_history(folder: Path, megabytes: float, sessions=1, subagents=0, days=1.0) -> int:
    """Sessions of equal size that end now. Returns how many requests they hold."""
    dice, now = Dice(0), time.time()
    size, span = round(megabytes * 1e6 / sessions), days * 86_400 / sessions
    requests = 0
    for age in range(sessions):
        session_id, cwd, end = dice.uuid(), PROJECTS[age % len(PROJECTS)], now - age * span
        path = folder / folder_name(cwd) / f"{session_id}.jsonl"
        session = Session(session_id, cwd, path, size, end - span, end)
        write_session(dice, session, subagents)
        requests += session.requests
    return requests
