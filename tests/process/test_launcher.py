"""Which calls share a process, and what a launcher does where there can be none."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from brake._core import VERSION
from support.processes import all_processes, eventually


def test_hooks_and_the_status_line_share_one_process(claude):
    assert not claude.refuses(1)
    [process] = claude.processes
    assert claude.refuses(5)
    assert "$2.00 / $4.00" in claude.run("status", stdin=claude.event(2)).stdout
    assert claude.processes == [process]


def test_other_commands_run_the_program_itself(claude):
    assert claude.run("--version").stdout == f"brake {VERSION}\n"
    assert claude.run("no-such-command").returncode == 2
    assert "JSON on stdin" in claude.run("hook", "--help").stdout
    assert not claude.processes


def test_status_without_input_says_what_it_is_for(claude):
    assert "Claude Code's status line" in claude.run("status").stdout


def test_each_event_is_judged_by_its_own_variables(claude):
    assert not claude.refuses(2)
    assert claude.refuses(2, env={"BRAKE_SESSION": "1"})
    assert not claude.refuses(2)
    assert len(claude.processes) == 1


def test_another_state_folder_gets_another_process(claude, machine):
    assert claude.refuses(5)
    assert claude.refuses(5, env={"BRAKE_HOME": str(machine.root / "other")})
    assert (machine.root / "other" / "ledger.db").exists()
    assert len(claude.processes) == 2


def test_the_exit_code_and_stderr_come_back(claude):
    done = claude.run("hook", "--strict", stdin="{ no")
    assert done.returncode == 2
    assert "cannot be read" in done.stderr
    assert claude.processes


def test_variables_need_not_be_text(claude):
    assert claude.refuses(5, env={"ODD": os.fsdecode(b"\xff=\n"), "EMPTY": ""})
    assert claude.processes


@pytest.mark.parametrize(
    "env",
    [
        pytest.param({"CLAUDE_PID": ""}, id="no Claude Code"),
        pytest.param({"CLAUDE_PID": "-1"}, id="no process id"),
        pytest.param({"CLAUDE_PID": "4194305"}, id="Claude Code has ended"),
        pytest.param({"BRAKE_HOME": "state"}, id="a relative folder"),
    ],
)
def test_the_program_answers_one_event_where_no_process_could(claude, env):
    assert claude.refuses(5, env=env)
    assert not claude.sockets


@pytest.mark.parametrize("line", ['exec "$0" hook', '"$0" hook; true'], ids=["child", "in a shell"])
def test_a_claude_code_that_names_no_process_id_is_found(claude, machine, line):
    old = "import subprocess as s, sys; s.run(sys.argv[2:], input=sys.argv[1].encode()); input()"
    command = [sys.executable, "-c", old, claude.event(5), "sh", "-c", line, claude.launcher]
    env = claude.env | {"AI_AGENT": "claude-code_2-1-138_harness"}
    del env["CLAUDE_PID"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=env, cwd=machine.project, **pipes) as parent:
        assert json.loads(parent.stdout.readline())["continue"] is False
        [socket] = claude.sockets
        assert socket.name.startswith(f"{parent.pid}-")
        parent.kill()
    eventually(lambda: not claude.sockets)


@pytest.mark.parametrize("megabytes", [3, 40])
def test_a_huge_input_is_answered_and_leaves_the_process_small(claude, megabytes):
    assert not claude.refuses(1)
    assert claude.refuses(5, tool_response="x" * (megabytes << 20))
    [process] = claude.processes
    status = Path(f"/proc/{process}/status").read_text()
    assert int(status.partition("VmHWM:")[2].split()[0]) < 70_000


def test_the_socket_is_private_and_nothing_is_stored_beside_it(claude):
    assert claude.refuses(5, env={"ANTHROPIC_API_KEY": "a-secret"})
    assert claude.folder.stat().st_mode & 0o777 == 0o700
    assert claude.sockets
    assert not [path for path in claude.folder.iterdir() if path.is_file()]


@pytest.mark.parametrize("fault", ["open to others", "a link", "another's", "too long"])
def test_a_folder_that_will_not_do_is_passed_over(claude, machine, fault):
    first = claude.folder.parent / ("r" * 90 if fault == "too long" else "r")
    folder = first / claude.folder.name
    first.mkdir()
    if fault == "a link":
        folder.symlink_to(machine.home)
        machine.home.chmod(0o700)
    else:
        folder.mkdir(0o755 if fault == "open to others" else 0o700)
    if fault == "another's":
        if os.geteuid():
            pytest.skip("needs root")
        os.chown(folder, 12345, 12345)
    assert claude.refuses(5, env={"XDG_RUNTIME_DIR": str(first)})
    assert claude.sockets
    assert not [path for path in folder.iterdir() if path.is_socket()]


def test_the_process_keeps_no_pipe_and_is_not_in_the_hooks_group(claude):
    reading, writing = os.pipe()
    hook = claude.start("hook", start_new_session=True, pass_fds=[writing])
    os.close(writing)
    hook.communicate(claude.event(1).encode(), timeout=120)
    with open(reading, "rb") as extra:
        assert extra.read() == b""
    assert claude.processes
    with pytest.raises(ProcessLookupError):
        os.killpg(hook.pid, signal.SIGKILL)


def test_an_idle_process_is_never_woken(claude):
    def wakings():
        tasks = [Path(f"/proc/{pid}/task") for pid in all_processes(claude.pid)]
        threads = [thread for task in tasks for thread in task.iterdir()]
        lines = [line for thread in threads for line in (thread / "status").read_text().split("\n")]
        return [line for line in lines if "ctxt_switches" in line]

    def is_still():
        try:
            before = wakings()
            subprocess.run(["sleep", "1.5"], check=True)
            return wakings() == before
        except OSError:  # A thread has ended.
            return False

    assert not claude.refuses(1)
    with claude.start("hook", "--mod") as mod:
        mod.stdin.write(claude.event(1, "ModStart", id=1).encode() + b"\n")
        mod.stdin.flush()
        mod.stdout.readline()
        assert any(is_still() for _ in range(10))


@pytest.mark.expects_traceback
@pytest.mark.parametrize("lost", ["brake-python*", "_internal site-packages"])
def test_when_nothing_can_run_the_hook_says_so(claude, own_runtime, lost):
    for path in (path for name in lost.split() for path in own_runtime.glob(name)):
        path.rename(path.with_name("gone"))
    done = claude.run("hook", stdin=claude.event(5))
    assert done.returncode == 0
    assert "no budget was checked" in json.loads(done.stdout)["systemMessage"]
    strict = claude.run("hook", "--strict", stdin=claude.event(5))
    assert (strict.returncode, strict.stdout) == (1, "")
    assert "no budget was checked" in strict.stderr
    assert "brake cannot run" in claude.run("status", stdin=claude.event(5)).stdout
    assert claude.run("hook", "--mod").returncode not in (0, 2)
