"""The process is killed, frozen, doubled or upgraded: the answer is right, and nothing stays."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from brake.state.ledger import ledger_path
from support.processes import all_processes, eventually

KILLED_OR_FROZEN = pytest.mark.parametrize(
    "sent", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"]
)


def send(launcher, text):
    launcher.stdin.write(text.encode() + b"\n")
    launcher.stdin.flush()


def ask(claude, mod, name="ModRequest", usd=5):
    """None if the launcher exits without an answer."""
    send(mod, claude.event(usd, name, id=1, root="/mod", model="claude-sonnet-5"))
    return json.loads(mod.stdout.readline() or "null")


def has_open(pid, path):
    try:
        return any(os.readlink(link) == str(path) for link in Path(f"/proc/{pid}/fd").iterdir())
    except OSError:
        return False


@contextmanager
def held_up(claude):
    """A hook over its budget, whose event is in the process and waits for the ledger."""
    assert not claude.refuses(1)
    [first] = claude.processes
    os.kill(first, signal.SIGKILL)
    with closing(sqlite3.connect(ledger_path(), isolation_level=None)) as ledger:
        ledger.execute("BEGIN IMMEDIATE")
        hook = claude.start("hook")
        send(hook, claude.event(5, "UserPromptSubmit"))
        hook.stdin.close()
        [process] = eventually(
            lambda: [p for p in claude.processes if p != first and has_open(p, ledger_path())]
        )
        yield hook, process


def is_refused(hook):
    with hook:
        return json.loads(hook.stdout.read())["continue"] is False and hook.wait() == 0


@KILLED_OR_FROZEN
def test_the_next_event_replaces_the_process(claude, sent):
    assert not claude.refuses(1)
    [first] = claude.processes
    os.kill(first, sent)
    assert claude.refuses(5)
    eventually(lambda: first not in claude.processes)
    assert len(claude.processes) == 1


@KILLED_OR_FROZEN
def test_an_event_in_hand_is_sent_again(claude, sent):
    with held_up(claude) as (hook, process):
        os.kill(process, sent)
    assert is_refused(hook)
    assert process not in claude.processes


@KILLED_OR_FROZEN
def test_a_process_that_is_still_starting_is_replaced(claude, sent):
    hook = claude.start("hook")
    send(hook, claude.event(5))
    hook.stdin.close()
    os.kill(eventually(lambda: claude.processes)[0], sent)
    assert is_refused(hook)
    assert not claude.refuses(1)


def test_a_frozen_process_is_ended_though_nobody_calls(claude):
    assert not claude.refuses(1)
    os.kill(claude.processes[0], signal.SIGSTOP)
    eventually(lambda: not all_processes(claude.pid))


def test_a_long_wait_is_not_taken_for_a_frozen_process(claude):
    with held_up(claude) as (hook, process):
        subprocess.run(["sleep", "4"], check=True)
    assert is_refused(hook)
    assert claude.processes == [process]


def with_python(runtime, first_lines):
    """Make the runtime's program a script that does something before it is brake."""
    real = runtime.with_name("real")
    runtime.rename(real)
    runtime.mkdir()
    shutil.copy(real / "brake", runtime)
    program = runtime / "brake-python"
    program.write_text(f'#!/bin/bash\n{first_lines}\nexec "{real}/brake" "$@"\n')
    program.chmod(0o700)


def test_a_start_that_is_slow_but_working_is_waited_for(claude, own_runtime, machine):
    starts = machine.root / "starts"
    with_python(own_runtime, f'echo "$1" >>"{starts}"; while ((SECONDS < 4)); do :; done')
    assert claude.refuses(5)
    assert starts.read_text() == "--process\n"


def test_a_process_that_hangs_without_being_stopped_is_replaced(claude, own_runtime, machine):
    with_python(own_runtime, f'mkdir "{machine.root}/hung" 2>&- && exec sleep 600')
    assert claude.refuses(5)
    assert claude.processes


def test_a_process_that_freezes_with_the_ledgers_lock_gives_it_up(claude, own_runtime, machine):
    assert not claude.refuses(1, env={"CLAUDE_PID": ""})
    script = machine.root / "freeze.py"
    script.write_text(
        f"import os, sqlite3\nledger = sqlite3.connect({ledger_path()!r})\n"
        f"ledger.execute('BEGIN IMMEDIATE')\nos.killpg(0, {signal.SIGSTOP:d})\n"
    )
    once = f'mkdir "{machine.root}/froze" 2>&-'
    with_python(own_runtime, f'{once} && exec "{sys.executable}" "{script}"')
    assert claude.refuses(5, name="UserPromptSubmit")
    assert (machine.root / "froze").exists()
    assert claude.processes


def test_where_no_process_starts_the_tries_pause(claude, own_runtime, machine):
    starts = machine.root / "starts"
    with_python(own_runtime, f'echo "$1" >>"{starts}"; [ "$1" = --process ] && exit 1')
    assert claude.refuses(5)
    starts.write_text("")
    assert claude.refuses(5)
    with claude.start("hook", "--mod") as mod:
        ask(claude, mod, "ModStart")
        assert "refusal" in ask(claude, mod)
    assert starts.read_text() == "hook\nhook\n"

    [pause] = claude.folder.glob("*.pause")
    os.utime(pause, (0, 0))
    assert claude.refuses(5)
    assert "--process" in starts.read_text()


def test_64_first_events_at_once_start_one_process(claude):
    events = [claude.event(5) for _ in range(64)]
    with ThreadPoolExecutor(64) as pool:
        answers = list(pool.map(lambda event: claude.run("hook", stdin=event), events))
    assert [json.loads(done.stdout)["continue"] for done in answers] == [False] * 64
    assert len(claude.processes) == 1


@KILLED_OR_FROZEN
def test_the_mods_launcher_exits_when_its_process_fails(claude, sent):
    with claude.start("hook", "--mod", bufsize=0) as mod:
        assert ask(claude, mod, "ModStart")
        os.kill(claude.processes[0], sent)
        if sent == signal.SIGSTOP:
            assert ask(claude, mod) is None
        assert mod.wait(120) == 1
    with claude.start("hook", "--mod") as mod:
        ask(claude, mod, "ModStart")
        assert "refusal" in ask(claude, mod)
    assert mod.returncode == 0


def test_the_next_hook_lets_a_frozen_launcher_of_the_mod_go_on(claude):
    with claude.start("hook", "--mod") as mod:
        assert ask(claude, mod, "ModStart")
        os.kill(mod.pid, signal.SIGSTOP)
        assert not claude.refuses(1)
        assert "refusal" in ask(claude, mod)


def test_a_process_that_lost_its_socket_is_doubled_and_the_mod_follows(claude):
    with claude.start("hook", "--mod") as mod:
        assert ask(claude, mod, "ModStart")
        claude.sockets[0].unlink()
        assert claude.refuses(5)
        assert len(claude.processes) == 2
        assert ask(claude, mod) is None


def test_after_an_upgrade_hooks_and_the_mod_turn_to_the_new_runtime(claude, runtime, own_runtime):
    current = own_runtime.with_name("current")
    current.symlink_to(runtime)
    claude.launcher = current / "brake"
    with claude.start("hook", "--mod") as mod:
        assert ask(claude, mod, "ModStart")
        [old] = claude.processes
        current.unlink()
        current.symlink_to(own_runtime)
        assert ask(claude, mod) is None
    assert claude.refuses(5)
    assert set(claude.processes) > {old}


def test_the_process_answers_on_when_its_files_are_deleted(claude, own_runtime, machine):
    """Only the launcher is left, so that hooks can show what the mod's open pipe would meet."""
    machine.configure(session=4, day=900, branch=900, repeats=9, notify="true")
    claude.run("hook", stdin=claude.event(0, "SessionStart", source="startup"))
    for path in own_runtime.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif path.name.startswith("brake-python"):
            path.unlink()
            path.touch()
    machine.configure(session=3, week=900, notify="true")
    assert claude.refuses(5)
    assert claude.refuses(5, name="UserPromptSubmit")
    with claude.start("hook", "--mod") as mod:
        ask(claude, mod, "ModStart")
        answer = ask(claude, mod)
        assert "$3.00" in answer["refusal"]
        assert not answer.get("say")


@pytest.mark.parametrize("frozen", ["nothing", "--process", "--mod", "--process --mod"])
def test_nothing_outlives_claude_code(claude, frozen):
    with claude.start("hook", "--mod") as mod:
        assert ask(claude, mod, "ModStart")
        for word, pid in (("--process", claude.processes[0]), ("--mod", mod.pid)):
            if word in frozen:
                os.kill(pid, signal.SIGSTOP)
        claude.alive.kill()  # Not reaped, as in a container.
        eventually(lambda: not all_processes(claude.pid))
    assert list(claude.folder.iterdir()) == []


def test_a_hook_that_waits_does_not_outlive_claude_code(claude):
    with held_up(claude) as (hook, _), hook:
        claude.end()
        assert hook.stdout.read() == b""


@KILLED_OR_FROZEN
@pytest.mark.parametrize("with_process", [False, True])
def test_the_keeper_can_fail_too(claude, sent, with_process):
    assert not claude.refuses(1)
    for pid in set(all_processes(claude.pid)) - set([] if with_process else claude.processes):
        with suppress(ProcessLookupError):
            os.kill(pid, sent)
    assert claude.refuses(5)
    claude.end()
