"""Showing the user's status line beside ours, at its own pace however slow it is.

Claude Code runs ours every few seconds and cancels a run that is still going. So the user's runs
in a process of its own, only when Claude Code would have run it, and its last output is kept.
"""

import os
import subprocess
from collections.abc import Callable, Mapping

from brake._core import digest, dump_json, parse_json
from brake.base import paths
from brake.base.clock import DAY, now_ms
from brake.base.diagnostics import to_stderr
from brake.base.files import read_object, write_json
from brake.base.locks import try_lock
from brake.base.processes import own_command, start_detached
from brake.base.pruning import remove_older
from brake.base.text import printable
from brake.install.status_line.choice import user_lines
from brake.install.status_line.command import CHAIN, UserLine
from brake.install.status_line.running import run_line

# Under our `refreshInterval`, at which a newer run would cancel this one.
_WAIT_SECONDS = 2.0
_MOST_SECONDS = 60.0
# Redraws come a little early or late, and one that is early must not cost a whole interval.
_SLACK_MS = 500
_KEPT_MS = 7 * DAY


def is_inner(env: Mapping[str, str]) -> bool:
    """Whether this run only serves another, which prints brake's own line."""
    return CHAIN in env


def start(
    arguments: list[str], launch_dir: str, stdin: bytes, env: Mapping[str, str], cwd: str
) -> Callable[[], str]:
    """Start the user's own line if it is due. The callable waits a while for what it prints."""
    try:
        given = UserLine.of_arguments(arguments)
    except ValueError:
        given = UserLine.of_arguments(arguments[-1:])
    if given and arguments[0].startswith("--into="):
        return lambda: _run_and_keep(given, arguments[0].partition("=")[2], stdin, env, cwd)
    running = env.get(CHAIN, "").split(":")
    lines = user_lines(launch_dir, given, env)
    if not (line := next((each for each in lines if digest(each.command) not in running), None)):
        return lambda: ""
    if is_inner(env):
        return lambda: _run_now(line, stdin, env, cwd, _MOST_SECONDS)
    try:
        return _start_if_due(line, launch_dir, stdin, env, cwd)
    except (OSError, ValueError):  # Its output cannot be kept.
        return lambda: _run_now(line, stdin, env, cwd, _WAIT_SECONDS)


def _start_if_due(
    line: UserLine, launch_dir: str, stdin: bytes, env: Mapping[str, str], cwd: str
) -> Callable[[], str]:
    session, occasion = _occasion(stdin, env)
    name = digest(ascii((session, launch_dir, line.command)))
    last = read_object(_path(name))

    def show(kept: dict[str, object]) -> str:
        return _reported(line, str(kept.get("output", "")), str(kept.get("fault", "")))

    age_ms = now_ms() - at_ms if isinstance(at_ms := last.get("at_ms"), int) else -1
    is_old = age_ms < 0 or 0 < line.every_seconds * 1000 <= age_ms + _SLACK_MS
    if last.get("occasion") == occasion and not is_old:
        return lambda: show(last)
    if (lock := try_lock(_path(name, "lock"))) is None:
        return lambda: show(last)
    os.close(lock)
    if not last:
        remove_older(paths.state("status-lines"), now_ms() - _KEPT_MS)
        write_json(_path(name), {"version": 1}, durable=False)

    command = [*own_command(), "status", f"--into={name}", *line.arguments()]
    runner = start_detached(command, stdin, cwd or None, {**env, CHAIN: ""})

    def finish() -> str:
        try:
            if runner.wait(_WAIT_SECONDS):
                return _run_now(line, stdin, env, cwd, _WAIT_SECONDS)
        except subprocess.TimeoutExpired:
            pass  # A later redraw shows it.
        return show(read_object(_path(name)))

    return finish


def _run_and_keep(line: UserLine, name: str, stdin: bytes, env: Mapping[str, str], cwd: str) -> str:

    if try_lock(_path(name, "lock")) is not None:
        kept = {"version": 1, "at_ms": now_ms(), "occasion": _occasion(stdin, env)[1]}
        kept["output"], kept["fault"] = run_line(line.command, stdin, env, cwd, _MOST_SECONDS)
        write_json(_path(name), kept, durable=False)
    return ""


def _run_now(
    line: UserLine, stdin: bytes, env: Mapping[str, str], cwd: str, most_seconds: float
) -> str:

    return _reported(line, *run_line(line.command, stdin, env, cwd, most_seconds))


def _reported(line: UserLine, output: str, fault: str) -> str:
    if fault:
        to_stderr(f"brake: your status line `{printable(line.command)}` {fault}")
    return output


def _occasion(stdin: bytes, env: Mapping[str, str]) -> tuple[object, str]:
    """The session, and a digest that changes when something has happened in it."""
    width = env.get("COLUMNS")
    try:
        fields = parse_json(stdin)
        if isinstance(cost := fields.get("cost"), dict):
            cost.pop("total_duration_ms", None)  # The only field that time alone changes.
        return fields.get("session_id"), digest(dump_json([fields, width]).decode())
    except (ValueError, AttributeError):
        return None, digest(ascii((stdin, width)))


def _path(name: str, suffix: str = "json") -> str:
    return paths.state("status-lines", f"{paths.safe_name(name)}.{suffix}")
