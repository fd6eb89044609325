"""Run the hook as an install's settings name it."""

import json


def settings(machine) -> dict:
    return json.loads((machine.project / ".claude" / "settings.local.json").read_text("utf-8"))


def runtime_command(machine) -> list[str]:
    """What Claude Code runs before a tool, up to the word `hook`."""
    [group] = settings(machine)["hooks"]["PreToolUse"]
    [entry] = group["hooks"]
    words = [entry["command"], *entry["args"]]
    return words[: words.index("hook")]


def decision(machine, command, usd: float) -> str | None:
    """The answer to a tool call in a new session that has spent `usd`."""
    transcript = machine.transcript()
    transcript.spend(usd)
    done = machine.run("hook", stdin=json.dumps(transcript.event("PreToolUse")), command=command)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("permissionDecision")
