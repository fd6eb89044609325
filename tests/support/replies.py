"""Reading a hook's reply."""

import json
import re
import shlex

from support.places import FROM_SOURCE

SPAWN = {"tool_name": "Agent", "tool_input": {"prompt": "Look around."}}


def stops(reply) -> bool:
    return reply.get("continue") is False


def denial(reply) -> str:
    specific = reply.get("hookSpecificOutput", {})
    assert specific.get("permissionDecision") in (None, "deny")
    return specific.get("permissionDecisionReason", "")


def context(reply) -> str:
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def run_printed_command(machine, reason: str) -> None:
    """Do as a refusal says, from a folder that is not the project's."""
    words = shlex.split(re.search(r"run `([^`]+)`", reason)[1])
    assert words[: len(FROM_SOURCE)] == [word.replace("\\", "/") for word in FROM_SOURCE]
    done = machine.run(command=words, cwd=machine.home)
    assert done.returncode == 0, done.stderr


def only_receipt(machine) -> dict:
    (path,) = machine.receipts()
    return json.loads(path.read_text(encoding="utf-8"))
