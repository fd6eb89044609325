"""Our entries in Claude Code's settings, and how they are known again.

An entry names one path. Where several machines share a file, as a host and its container do, it
is a shell line instead, in which each machine replaces the shell with its own runtime.
"""

import os
import shlex
import sys
from collections.abc import Iterator
from typing import Any

import orjson

from brake.base import paths
from brake.base.text import printable
from brake.claude.protocol import HOOK_TIMEOUTS
from brake.config.model import Config
from brake.install.current import is_stable_path, state_folder_of
from brake.install.spelling import shell_line

# A failure at PreToolUse only denies, and the model retries; at PostToolBatch it ends the turn.
# At UserPromptSubmit it would drop the results of background agents.
_BLOCK_ON_FAILURE = ("PreToolUse", "PostToolBatch")
# These have work only when a subagent returns, so no process starts for other tools.
_AFTER_A_TOOL = ("PostToolUse", "PostToolUseFailure")
_SPAWNS = "Agent|Task"
_EVERY_TOOL = (None, "", "*", ".*")
_NOT_HERE = "brake is not set up on this machine, so no budget holds here. Run `brake init`."
_TELL = f'{{"systemMessage": "{_NOT_HERE}"}}'
_STOP = f'{{"continue": false, "stopReason": "{_NOT_HERE} Until then, strict stops all work."}}'


def hook_settings(command: list[str], *, strict: bool, every_tool: bool = False) -> dict[str, Any]:
    """The `hooks` object of a managed install or a run."""
    own = [*command, "hook", *(["--strict"] if strict else [])]
    return {
        event: [hook_group(event, entry_running(event, [own], shared=False), every_tool=every_tool)]
        for event in HOOK_TIMEOUTS
    }


def hook_group(event: str, entry: dict[str, Any], *, every_tool: bool = False) -> dict[str, Any]:
    narrow = event in _AFTER_A_TOOL and not every_tool
    return {**({"matcher": _SPAWNS} if narrow else {}), "hooks": [entry]}


def needs_every_tool(config: Config) -> bool:
    """Flat team mode charges without it too, but must then wait for each result to be written."""
    return bool(config.team and config.team["mode"] == "flat")


def matches_enough(event: str, matcher: object) -> bool:
    return matcher in _EVERY_TOOL or (event in _AFTER_A_TOOL and matcher == _SPAWNS)


def hook_entry(
    event: str, command: list[str], strict: bool, found: dict[str, Any] | None = None
) -> dict[str, Any]:
    """Other machines that have a part in the entry `found` keep it."""
    own = [*command, "hook", *(["--strict"] if strict else [])]
    commands = joined(runtimes_in(found), own) if found else [own]
    entry = entry_running(event, commands, shared=len(commands) > 1)
    if event == "UserPromptSubmit" and sys.platform != "win32" and entry.pop("args", None):
        entry["command"] = watchful_line(own)
    return entry


def watchful_line(command: list[str]) -> str:
    """Claude Code goes on past a hook that is missing, so a shell looks for the runtime first.

    It refuses only on the machine that has the folder around the state folder, as settings travel.
    """
    state = state_folder_of(command)
    gone = (
        f"brake's program is gone from {printable(state)}, so no limit can hold. Install brake "
        "again and run `brake init`. To go on without it, run `brake off` or `brake off --user`."
    )
    stop = orjson.dumps({"continue": False, "stopReason": gone}).decode()
    around, program = (
        shell_line([os.path.dirname(state)]),
        shell_line(without_arguments(command)[-1:]),
    )
    refusal = f"{shell_line(['printf', '%s', stop])} && exit 0"
    return f"test -w {around} && ! test -e {program} && {refusal} ; exec {shell_line(command)}"


def entry_running(
    event: str, commands: list[list[str]], *, shared: bool, after_off: bool = False
) -> dict[str, Any]:
    """A machine that has left with `off` must not be stopped for having no runtime."""
    entry: dict[str, Any] = {"type": "command"}
    strict = any("--strict" in command for command in commands)
    if shared:
        entry["command"] = shared_line(event, commands, stops_others=strict and not after_off)
    else:
        entry |= {"command": commands[0][0], "args": commands[0][1:]}
    entry["timeout"] = HOOK_TIMEOUTS[event]
    if event in _BLOCK_ON_FAILURE and strict:
        entry["onFailure"] = "block"
    return entry


def command_of(entry: dict[str, Any]) -> list[str]:
    arguments = entry.get("args")
    words = [entry.get("command"), *(arguments if isinstance(arguments, list) else [])]
    return [word for word in words if isinstance(word, str)]


def runtimes_in(entry: dict[str, Any]) -> list[list[str]]:
    """What an entry of ours runs, for each machine. Only commands that `init` could write count."""
    commands = commands_in(entry["command"]) if is_shell_line(entry) else [command_of(entry)]
    return [c for c in commands if is_runtime(without_arguments(c)) and "\0" not in "".join(c)]


def without_arguments(command: list[str]) -> list[str]:
    """The runtime in a hook's command; empty unless the arguments are brake's own."""
    for arguments in (["hook"], ["hook", "--strict"]):
        if command[-len(arguments) :] == arguments:
            return command[: -len(arguments)]
    return []


def is_runtime(words: list[str]) -> bool:
    """The frozen program, or a Python with its options and the package, by absolute paths."""
    if not words or not is_stable_path(words[-1]) or not words[-1].endswith(("brake", "brake.exe")):
        return False
    # Another machine's paths may be another system's.
    if not all(word[:1] in ("/", "\\") or word[1:2] == ":" for word in (words[0], words[-1])):
        return False
    by_python = words[0].replace("\\", "/").rpartition("/")[2].lower().startswith("python")
    return len(words) == 1 or (by_python and set(words[1:-1]) <= {"-I", "-S"})


def is_our_hook(entry: dict[str, Any]) -> bool:
    """By command and arguments alone: Claude Code drops any marker key."""
    words = command_of(entry)
    is_plain = "hook" in words and any(map(is_stable_path, words[: words.index("hook")]))
    return is_plain or is_shell_line(entry)


def is_shell_line(entry: dict[str, Any]) -> bool:
    """Whether it is in a form that `shared_line` or `watchful_line` writes."""
    line = entry.get("command")
    return isinstance(line, str) and line.startswith("test -w ") and is_stable_path(line)


def hooks_in(hooks: object) -> Iterator[tuple[str, int, int, dict[str, Any]]]:
    """Each entry of a `hooks` object, after its event, its group's index and its own."""
    for event, groups in hooks.items() if isinstance(hooks, dict) else ():
        for group_index, group in enumerate(groups if isinstance(groups, list) else ()):
            entries = group.get("hooks") if isinstance(group, dict) else None
            for index, entry in enumerate(entries if isinstance(entries, list) else ()):
                if isinstance(entry, dict):
                    yield event, group_index, index, entry


def our_hooks(hooks: object) -> dict[str, dict[str, Any]]:
    """By event."""
    return {event: entry for event, _, _, entry in hooks_in(hooks) if is_our_hook(entry)}


def shared_line(event: str, commands: list[list[str]], *, stops_others: bool) -> str:
    """The test is for the state folder, so that a runtime which is gone from it is an error.

    `stops_others` is about machines that have no part in the entry.
    """
    tries = [
        f"test -w {shell_line([state_folder_of(c)])} && exec {shell_line(c)}" for c in commands
    ]
    otherwise = "exit 0"
    if event == "SessionStart":
        otherwise = shell_line(["echo", _TELL])
    elif stops_others and event in ("UserPromptSubmit", "PostToolBatch"):
        otherwise = shell_line(["echo", _STOP])
    return " ; ".join([*tries, otherwise])


def commands_in(line: str) -> list[list[str]]:
    try:
        words = [*shlex.split(line), ";"]
    except ValueError:
        return []
    starts = [index + 1 for index, word in enumerate(words) if word == "exec"]
    return list(filter(state_folder_of, (words[at : words.index(";", at)] for at in starts)))


def is_this_machines(command: list[str]) -> bool:
    """In this state folder, or in another of this home's."""
    known = map(os.path.realpath, (paths.state(), *paths.installed()))
    return os.path.realpath(state_folder_of(command)) in known


def joined(found: list[list[str]], own: list[str]) -> list[list[str]]:
    """The order stays, so that machines do not rewrite the file in turn."""
    place = next((index for index, c in enumerate(found) if is_this_machines(c)), 0)
    others = [_forward_slashes(c) for c in found if not is_this_machines(c)]
    return [*others[:place], own, *others[place:]]


def _forward_slashes(command: list[str]) -> list[str]:
    """For Git Bash, which runs the line on a Windows host."""
    return [word.replace("\\", "/") if word[1:3] == ":\\" else word for word in command]
