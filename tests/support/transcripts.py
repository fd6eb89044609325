"""Write transcripts and hook inputs in the shapes that Claude Code uses."""

import json
import re
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

MODEL = "claude-sonnet-5"  # $2 in and $10 out per million tokens


def folder_name(project) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", str(project))


class Transcript:
    """One agent's file. Times are Unix seconds and default to now."""

    def __init__(self, path: Path, session_id: str, project: Path, agent_id="", main=None):
        self.path = path
        self.session_id = session_id
        self.project = project
        self.agent_id = agent_id
        self.main = main or path
        self.tool_use_id = "toolu_none"
        path.parent.mkdir(parents=True, exist_ok=True)

    def subagent(self, agent_id: str, file_name=None) -> "Transcript":
        folder = self.main.with_suffix("") / "subagents"
        path = folder / (file_name or f"agent-{agent_id}.jsonl")
        return Transcript(path, self.session_id, self.project, agent_id, self.main)

    def append(self, kind: str, at=None, **fields) -> dict:
        stamp = datetime.fromtimestamp(time.time() if at is None else at, UTC)
        line = {
            "type": kind,
            "uuid": str(uuid.uuid4()),
            "sessionId": self.session_id,
            "cwd": str(self.project),
            "isSidechain": bool(self.agent_id),
            "timestamp": stamp.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            **({"agentId": self.agent_id} if self.agent_id else {}),
            **fields,
        }
        with self.path.open("a", encoding="utf-8", newline="") as file:
            file.write(json.dumps(line) + "\n")
        return line

    def prompt(self, text="Run the checks.", at=None) -> dict:
        return self.append("user", at, message={"role": "user", "content": text})

    def request(
        self,
        input=0,
        output=0,
        cache_read=0,
        cache_write_5m=0,
        cache_write_1h=0,
        *,
        model=MODEL,
        text="Working.",
        tool=("Bash", {"command": "true"}),
        at=None,
        **fields,
    ) -> dict:
        """One response; it calls `tool`, a name and its input, unless that is None."""
        content = [{"type": "text", "text": text}]
        if tool:
            self.tool_use_id = f"toolu_{uuid.uuid4().hex}"
            name, arguments = tool
            content.append(
                {"type": "tool_use", "id": self.tool_use_id, "name": name, "input": arguments}
            )
        usage = {
            "input_tokens": input,
            "output_tokens": output,
            "cache_read_input_tokens": cache_read,
            "cache_creation_input_tokens": cache_write_5m + cache_write_1h,
            "cache_creation": {"ephemeral_1h_input_tokens": cache_write_1h},
        }
        message = {
            "id": f"msg_{uuid.uuid4().hex}",
            "role": "assistant",
            "model": model,
            "content": content,
            "stop_reason": "tool_use" if tool else "end_turn",
            "usage": usage,
        }
        request_id = f"req_{uuid.uuid4().hex}"
        return self.append("assistant", at, message=message, requestId=request_id, **fields)

    def result(self, text="ok", *, is_error=False, at=None) -> dict:
        block = {"type": "tool_result", "tool_use_id": self.tool_use_id, "content": text}
        message = {"role": "user", "content": [block | {"is_error": is_error}]}
        return self.append("user", at, message=message)

    def spend(self, usd: float, at=None, **options) -> None:
        """Spend exactly `usd`, ending on a small request so that the next looks cheap too."""
        tokens = round(usd * 100_000)
        if tokens > 10:
            self.request(output=tokens - 10, at=at, **options)
        self.request(output=min(tokens, 10), at=at, **options)

    def event(self, name: str, **fields) -> dict:
        """The hook input for an event that follows the latest request."""
        event = {
            "hook_event_name": name,
            "session_id": self.session_id,
            "transcript_path": str(self.main),
            "cwd": str(self.project),
        }
        if self.agent_id:
            event |= {"agent_id": self.agent_id, "agent_type": "general-purpose"}
        call = {
            "tool_name": "Bash",
            "tool_input": {"command": "true"},
            "tool_use_id": self.tool_use_id,
        }
        if name in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
            event |= call | {"model": MODEL}
        elif name == "PostToolBatch":
            event |= {"tool_calls": [call | {"tool_response": "ok"}], "model": MODEL}
        elif name == "UserPromptSubmit":
            event["prompt"] = "Go on."
        elif name in ("Stop", "SubagentStop"):
            event["stop_hook_active"] = False
        return event | fields
