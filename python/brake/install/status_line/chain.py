"""Showing the user's status line beside ours, at its own pace however slow it is.

Claude Code runs ours every few seconds and cancels a run that is still going. So the user's runs
in a process of its own, only when Claude Code would have run it, and its last output is kept.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import IO

from brake._core import digest, dump_json, parse_json
from brake.base import paths
from brake.base.clock import DAY, now_ms
from brake.base.diagnostics import to_stderr
from brake.base.files import read_object, remove_older, write_json
from brake.base.locks import try_lock
from brake.base.process_info import arguments_of
from brake.base.processes import (
    child_environment,
    holder_id,
    own_command,
    pid_of,
    powershell,
    start_detached,
)
from brake.base.text import printable
from brake.claude.models import option_value
from brake.claude.settings import Level, SettingsSource, settings_sources
from brake.install.entries import our_hooks
from brake.install.record import CARRIED, EARLIER, KEPT, InstallRecord, recorded_line
from brake.install.scope import Scope
from brake.install.status_line.command import CHAIN, StatusCommand, UserLine

# Under our `refreshInterval`, at which a newer run would cancel this one.
_WAIT_SECONDS = 2.0
_MOST_SECONDS = 60.0
# Redraws come a little early or late, and one that is early must not cost a whole interval.
_SLACK_MS = 500
_KEPT_MS = 7 * DAY
_MOST_BYTES = 64 * 1024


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


def user_lines(
    launch_dir: str, given: UserLine | None, env: Mapping[str, str]
) -> Iterator[UserLine]:
    """What Claude Code would have run without brake, in order of preference.

    A line in a stronger file than ours is never among them. Since ours runs, Claude Code has
    either left that file out, or runs that line already.
    """
    if given:
        yield given
    beneath_ours = False
    for source, values in _loaded_settings(launch_dir, env):
        entry = values.get("statusLine")
        if not (line := UserLine.of_entry(entry)):
            continue
        if _has_ours(values):
            beneath_ours = True
            yield from filter(None, _replaced_lines(source, entry))
        elif beneath_ours:
            yield line


def _replaced_lines(source: SettingsSource, entry: object) -> list[UserLine | None]:
    record = InstallRecord.read(scope) if (scope := Scope.writing(source)) else InstallRecord()
    # Where ours is not the entry, it runs inside the entry.
    ours = StatusCommand.of_entry(entry)
    carried = ours.carried if ours else recorded_line(record, CARRIED)
    latest = carried or recorded_line(record, KEPT)
    return [latest, recorded_line(record, EARLIER)] if latest else []


def _has_ours(values: dict[str, object]) -> bool:
    entry = values.get("statusLine")
    by_hand = isinstance(entry, dict) and entry.get("command") == "brake status"
    return by_hand or bool(StatusCommand.of_entry(entry) or our_hooks(values.get("hooks")))


def _loaded_settings(
    launch_dir: str, env: Mapping[str, str]
) -> list[tuple[SettingsSource, dict[str, object]]]:
    """Strongest first, without those that the launch flags leave out."""
    files = [(source, source.read()) for source in settings_sources(launch_dir, env)]
    managed = [values for source, values in files if source.level is Level.MANAGED]
    if any(values.get("allowManagedHooksOnly") is True for values in managed):
        levels = set[str]()
    elif (arguments := arguments_of(pid_of(holder_id(env)))) is not None:
        levels = _levels_chosen(arguments)
    elif not any(_was_installed_here(source) for source, _ in files):
        levels = {Level.USER}  # Nothing shows that the project's files were loaded.
    else:
        levels = _levels_chosen([])
    return [
        (source, values) for source, values in files if source.level in {Level.MANAGED, *levels}
    ]


def _was_installed_here(source: SettingsSource) -> bool:
    """By the copy of the record in the state folder, which no repository can bring along."""
    scope = Scope.writing(source)
    return bool(scope and scope.root and os.path.exists(scope.records[-1]))


def _levels_chosen(arguments: list[str]) -> set[str]:
    chosen = option_value(arguments, "--setting-sources")
    levels = set(map(str.strip, ("user,project,local" if chosen is None else chosen).split(",")))
    return set() if "--restricted" in arguments else levels


def run_line(
    command: str, stdin: bytes, given: Mapping[str, str], cwd: str, most_seconds: float
) -> tuple[str, str]:
    """What it printed, and what went wrong if anything did."""
    env = child_environment(given)
    env[CHAIN] = f"{env.get(CHAIN, '')}:{digest(command)}"
    try:
        # Unlike pipes, files never wait on a child that does not read or a grandchild that lingers.
        with (
            tempfile.TemporaryFile() as source,
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as errors,
        ):
            source.write(stdin)
            source.seek(0)
            child = subprocess.Popen(
                [*_shell(), command],
                stdin=source,
                stdout=output,
                stderr=errors,
                env=env,
                cwd=cwd or None,
                start_new_session=True,
            )
            fault = _wait(child, most_seconds)
            if fault and (said := _text(errors).strip()):
                fault += f": {printable(said.splitlines()[-1][:300])}"
            return _text(output), fault
    except (OSError, ValueError) as error:
        return "", f"could not start: {error}"


def _wait(child: subprocess.Popen[bytes], most_seconds: float) -> str:
    def kill() -> None:
        if sys.platform == "win32":
            child.kill()
        elif child.poll() is None:
            os.killpg(child.pid, signal.SIGKILL)

    def cancelled(number: int, _frame: object) -> None:
        kill()
        os._exit(128 + number)

    # Only a run of its own is cancelled by a signal, not a thread of the session's process.
    is_own_run = threading.current_thread() is threading.main_thread()
    before = signal.signal(signal.SIGTERM, cancelled) if is_own_run else None
    try:
        return f"exited with {code}" if (code := child.wait(most_seconds)) else ""
    except subprocess.TimeoutExpired:
        kill()
        child.wait()
        return f"was ended after {most_seconds:g} seconds"
    finally:
        if is_own_run:
            signal.signal(signal.SIGTERM, before)


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(_MOST_BYTES).decode(errors="replace").rstrip("\r\n")


def _shell() -> list[str]:
    """The one that Claude Code would have used."""
    if sys.platform != "win32":
        return ["/bin/sh", "-c"]

    git = shutil.which("git") or ""
    beside_git = os.path.join(os.path.dirname(os.path.dirname(git)), "bin", "bash.exe")
    bash = os.environ.get("CLAUDE_CODE_GIT_BASH_PATH") or beside_git
    if os.path.isabs(bash) and os.path.isfile(bash):
        return [bash, "-c"]
    return [powershell(os.environ), "-NoProfile", "-Command"]
