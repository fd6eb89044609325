"""Running this machine's runtime on a made-up session, to see that it stops."""

import subprocess
import tempfile
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from brake.base import paths
from brake.base.errors import BrakeError
from brake.base.files import write_json
from brake.base.processes import child_environment
from brake.base.text import printable
from brake.notify import SAMPLE

MODEL = "claude-sonnet-5"
_OUTSIDE = ("BRAKE_", "CYCLES_", "CLAUDE_", "ANTHROPIC_", "XDG_", "GITHUB_STEP_SUMMARY")


class SampleSession:
    """It lives in a scratch HOME, and is sent to hooks as Claude Code would send it."""

    def __init__(self, folder: str) -> None:
        home = Path(folder).resolve()
        self.project = home / "project"
        self.session_id = f"{SAMPLE}{uuid.uuid4().hex[:8]}"
        self.transcript = home / ".claude" / "projects" / "project" / f"{self.session_id}.jsonl"
        self.env = {k: v for k, v in child_environment().items() if not k.startswith(_OUTSIDE)} | {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "BRAKE_HOME": str(home / "brake"),
            "BRAKE_DESKTOP_NOTIFY": "false",
            "CLAUDE_PROJECT_DIR": str(self.project),
            "CLAUDE_CODE_SESSION_ID": self.session_id,
            "CLAUDE_CODE_ENTRYPOINT": "sdk-cli",
        }
        self._call: dict[str, Any] = {}
        self.project.mkdir()
        self.transcript.parent.mkdir(parents=True)
        self.transcript.touch()

    def prompt(self, text: str) -> None:
        self._append("user", {"content": text})

    def respond(self, shell_command: str, *, read: int, written: int, output: int) -> None:
        """One billed response that calls Bash. `read` and `written` are cache tokens."""
        number = uuid.uuid4().hex
        arguments = {"command": shell_command}
        self._call = {
            "tool_name": "Bash",
            "tool_input": arguments,
            "tool_use_id": f"toolu_{number}",
        }
        usage = {
            "input_tokens": 0,
            "output_tokens": output,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
        }
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": "Bash", "input": arguments}
        message = {"id": f"msg_{number}", "model": MODEL, "stop_reason": "tool_use", "usage": usage}
        self._append("assistant", message | {"content": [block]}, requestId=f"req_{number}")

    def tool_result(self, text: str) -> None:
        self._call["tool_response"] = text
        block = {"type": "tool_result", "tool_use_id": self._call["tool_use_id"], "content": text}
        self._append("user", {"content": [block]})

    def send(self, event: str, command: list[str], seconds: float = 60) -> dict[str, Any]:
        """Run a hook and return its reply. Raises BrakeError if it fails."""
        own_fields = {
            "SessionStart": {"source": "startup", "model": MODEL},
            "UserPromptSubmit": {"prompt": "Go on."},
            "PreToolUse": self._call | {"model": MODEL},
            "PostToolBatch": {"tool_calls": [self._call], "model": MODEL},
            "SessionEnd": {"reason": "other"},
        }
        fields = {
            "hook_event_name": event,
            "session_id": self.session_id,
            "transcript_path": str(self.transcript),
            "cwd": str(self.project),
        }
        output = self.run(command, orjson.dumps(fields | own_fields[event]).decode(), seconds)
        try:
            return dict(orjson.loads(output or "{}"))
        except (ValueError, TypeError):
            raise BrakeError(f"it printed {printable(output[:200])}, not a JSON object") from None

    def run(self, command: list[str], stdin: str = "", seconds: float = 120) -> str:
        """The command's output. Raises BrakeError if it fails."""
        try:
            done = subprocess.run(
                command,
                input=stdin,
                cwd=self.project,
                env=self.env,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=seconds,
                check=False,
            )
        except OSError as error:
            raise BrakeError(f"{printable(command[0])} cannot start: {error.strerror}") from None
        except subprocess.TimeoutExpired:
            raise BrakeError(f"{printable(command[0])} did not answer in {seconds:g} s") from None
        if done.returncode:
            said = printable(done.stderr.strip()[-300:])
            raise BrakeError(f"{printable(command[0])} exited with {done.returncode}: {said}")
        return done.stdout

    def _append(self, kind: str, message: dict[str, Any], **fields: str) -> None:
        line = {
            "type": kind,
            "uuid": str(uuid.uuid4()),
            "sessionId": self.session_id,
            "cwd": str(self.project),
            "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds")[:-6] + "Z",
            "message": {"role": kind} | message,
            **fields,
        }
        with self.transcript.open("ab") as file:
            file.write(orjson.dumps(line) + b"\n")


@dataclass(frozen=True)
class Trial:
    event: str
    command: list[str]
    """Built from a runtime's manifest. Words from a settings file could be a stranger's."""
    seconds: float


def check_runtime(command: list[str]) -> None:
    """Raises BrakeError unless it stops a session."""
    # A first start can be slow, as while a virus scanner reads the new files.
    if fault := first_fault([Trial("PreToolUse", [*command, "hook"], 60)]):
        raise BrakeError(
            f"{fault} Nothing was changed. If programs may not run from {paths.state()}, as on "
            "a noexec mount, set BRAKE_HOME to another folder and run `brake init` again."
        )


def first_fault(trials: Iterable[Trial]) -> str | None:
    """None if each of them stops the session."""
    with tempfile.TemporaryDirectory(prefix="brake-test-", ignore_cleanup_errors=True) as folder:
        session = SampleSession(folder)
        write_json(paths.project_config(str(session.project)), {"session": 1})
        session.prompt("Run the checks.")
        session.respond("true", read=0, written=0, output=500_000)
        for trial in trials:
            if fault := _fault(session, trial):
                return f"The {trial.event} hook did not stop a session over its budget: {fault}."
    return None


def _fault(session: SampleSession, trial: Trial) -> str | None:
    try:
        reply = session.send(trial.event, trial.command, trial.seconds)
    except BrakeError as error:
        return str(error)
    denied = reply.get("hookSpecificOutput", {}).get("permissionDecision") == "deny"
    if reply.get("continue") is not False or (trial.event == "PreToolUse" and not denied):
        return str(reply.get("systemMessage", "it let the session go on")).rstrip(".")
    # A strict hook that fails also stops, but it has then counted nothing.
    if not any(session.project.parent.glob("**/receipts/**/*.json")):
        return f"it refused with no receipt ({reply.get('stopReason')})"
    return None
