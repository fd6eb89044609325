"""Run the hook as an install's settings name it."""

import json
from pathlib import Path

from support.processes import eventually


def settings(machine, file: Path | None = None) -> dict:
    return json.loads((file or machine.project / ".claude" / "settings.local.json").read_bytes())


def runtime_command(machine, file: Path | None = None) -> list[str]:
    """What Claude Code runs before a tool, up to the word `hook`."""
    [group] = settings(machine, file)["hooks"]["PreToolUse"]
    [entry] = group["hooks"]
    words = [entry["command"], *entry["args"]]
    return words[: words.index("hook")]


def wait_for(path: Path) -> Path:
    """A file that a detached child makes."""
    eventually(path.exists, str(path))
    return path


def decision(machine, command, usd: float) -> str | None:
    """The answer to a tool call in a new session that has spent `usd`."""
    transcript = machine.transcript()
    transcript.spend(usd)
    done = machine.run("hook", stdin=json.dumps(transcript.event("PreToolUse")), command=command)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("permissionDecision")
