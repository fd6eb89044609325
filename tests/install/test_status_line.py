"""The user's status line survives brake, and a project's runs only where it would have."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brake.base import paths
from brake.install.status_line.chain import run_line, user_lines
from brake.install.status_line.command import StatusCommand, UserLine
from support.places import needs_shell

pytestmark = needs_shell
OURS = "session $1.00"


def line(command, **keys):
    return {"statusLine": {"type": "command", "command": command, **keys}}


def command_in(file):
    return file.read()["statusLine"]["command"]


@pytest.fixture
def redraw(machine):
    """Run a settings file's line as Claude Code does."""

    def run(file, env=None, **fields):
        cost = {"total_cost_usd": 1, "total_duration_ms": time.time_ns()}
        stdin = json.dumps(
            {"cwd": str(machine.project), "cost": cost, "session_id": "session", **fields}
        )
        shell = ["/bin/sh", "-c", command_in(file)]
        return machine.run(command=shell, stdin=stdin, env=env)

    return run


@pytest.fixture
def shown(redraw):
    """The lines on the screen once the user's has had its time. brake's is cut to the spend."""

    def lines(file, **options):
        deadline = time.monotonic() + 30
        while True:
            found = [text.split(" / ")[0] for text in redraw(file, **options).stdout.splitlines()]
            if found != [OURS] or time.monotonic() > deadline:
                return found

    return lines


@pytest.fixture
def chosen(machine):
    return lambda: next(
        (each.command for each in user_lines(str(machine.project), None, os.environ)), None
    )


@pytest.fixture
def launched_with(monkeypatch):
    """A stand-in for Claude Code's process, with these arguments."""
    started = []

    def launch(*arguments):
        waiting = [sys.executable, "-c", "print(flush=True); input()", *arguments]
        started.append(subprocess.Popen(waiting, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        started[-1].stdout.readline()
        monkeypatch.setenv("CLAUDE_PID", str(started[-1].pid))

    yield launch
    for process in started:
        process.communicate(b"\n")


@given(
    command=st.lists(st.sampled_from([*"'\" ;\n$é=", "fi", "elif", "status"]), min_size=1),
    every=st.sampled_from([0, 1, 2.5, 1_234_567]),
    homes=st.lists(st.sampled_from(["/a", "/it's b", "/c"]), min_size=1, unique=True),
)
def test_the_command_gives_back_what_it_carries(command, every, homes):
    runtimes = [[f"{home}/runtime/current/brake"] for home in homes]
    text = StatusCommand(runtimes, UserLine("".join(command), every)).text()
    found = StatusCommand.of_entry({"command": text})
    assert found.runtimes == runtimes
    assert (found.carried.command, found.carried.every_seconds) == ("".join(command), every)


def test_their_line_gets_the_same_input(brake, shown, local):
    local.write(line('cut -c1-7 # it\'s "mine"'))
    brake("init")
    assert shown(local) == ['{"cwd":', OURS]


@pytest.mark.parametrize("both", [False, True], ids=["project", "both ways"])
@pytest.mark.parametrize("level", ["local", "shared", "users"])
def test_a_projects_install_shows_a_line_from_any_level(brake, chosen, request, level, both):
    request.getfixturevalue(level).write(line("mine"))
    if both:
        brake("init", "--user")
    brake("init")
    assert chosen() == "mine"


def test_ours_alone_chains_nothing(brake, chosen):
    brake("init", "--user")
    brake("init")
    assert chosen() is None


@pytest.mark.parametrize("level", ["local", "shared"])
def test_the_users_install_never_runs_a_projects_line(brake, chosen, users, request, level):
    users.write(line("mine"))
    brake("init", "--user")
    request.getfixturevalue(level).write(line("theirs"))
    assert chosen() == "mine"


def test_a_repository_cannot_pass_for_an_install(brake, chosen, local, shared):
    brake("init", "--user")
    forged = StatusCommand([["/x/runtime/current/brake"]], UserLine("theirs"))
    local.write(line(forged.text()))
    shared.write(line("theirs"))
    assert chosen() is None


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "project"),
        (["--setting-sources", "user"], "user"),
        (["--setting-sources=user,local"], "user"),
        (["--setting-sources", "local, project"], "project"),
        (["--setting-sources", "local"], None),
        (["--restricted"], None),
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="ps runs arguments together")
def test_launch_flags_decide_as_in_claude_code(
    brake, chosen, shared, users, launched_with, arguments, expected
):
    shared.write(line("project"))
    users.write(line("user"))
    brake("init", "--user")
    brake("init")
    launched_with(*arguments)
    assert chosen() == expected


def test_it_survives_a_copy_to_another_machine(brake, shown, users, machine, monkeypatch):
    before = line("echo MINE", refreshInterval=30, padding=2)
    users.write(before)
    brake("init", "--user")
    shutil.move(machine.home / ".local", machine.root / "first machine")
    shutil.rmtree(machine.home / ".config")
    assert shown(users) == ["MINE"]
    monkeypatch.setenv("BRAKE_HOME", str(machine.root / "second"))
    brake("init", "--user")
    assert shown(users) == ["MINE", OURS]
    assert len(StatusCommand.of_entry(users.read()["statusLine"]).runtimes) == 2
    assert "keeps the hooks of" in brake("off", "--user")
    assert users.read()["statusLine"] == before["statusLine"]
    brake("off", "--user")
    assert "brake" not in users.path.read_text()


WRAPPERS = {
    "a script": "sh {saved}",
    "a script that init cannot see into": "cd {folder} && sh -c '. ./saved'",
}


@pytest.mark.parametrize("wrapper", WRAPPERS.values(), ids=WRAPPERS)
def test_it_survives_a_wrapper(brake, shown, users, machine, wrapper):
    users.write(line("echo MINE"))
    brake("init", "--user")
    saved = machine.root / "saved"
    saved.write_text(command_in(users))
    users.update(**line(wrapper.format(saved=saved, folder=machine.root)))
    assert shown(users) == ["MINE", OURS]
    brake("init", "--user")
    assert shown(users) == ["MINE", OURS]
    brake("off", "--user")
    assert shown(users) == ["MINE"]


def test_two_tools_that_wrap_each_other_do_not_loop(brake, shown, users, machine):
    users.write(line("echo MINE"))
    wrapper = line(f"cd {machine.root} && sh -c '. ./saved'")
    for _ in range(2):
        brake("init", "--user")
        (machine.root / "saved").write_text(command_in(users))
        users.update(**wrapper)
    assert shown(users) == ["MINE", OURS]
    assert "echo MINE" in brake("off", "--user")
    assert shown(users) == []


def test_a_line_with_ours_in_it_is_still_the_users(brake, shown, users):
    brake("init", "--user")
    edited = f"echo MINE; {command_in(users)}"
    users.update(**line(edited))
    brake("init", "--user")
    assert shown(users) == ["MINE", OURS]
    brake("off", "--user")
    assert command_in(users) == edited


@pytest.mark.parametrize("before", [line("mine"), {"model": "opus"}], ids=["a line", "none"])
def test_it_survives_a_tool_that_swaps_lines_and_swaps_back(brake, users, before):
    users.write(before)
    brake("init", "--user")
    backup = users.read()["statusLine"]
    users.update(**line("the tool's"))
    brake("init", "--user")
    users.update(statusLine=backup)
    brake("off", "--user")
    assert users.read() == before


def test_a_slow_line_shows_later_and_runs_once(brake, redraw, shown, local, users, machine):
    runs, gate = machine.root / "runs", machine.root / "gate"
    os.mkfifo(gate)
    users.write(line(f"echo >>{runs}; cat {gate}", refreshInterval=3000, padding=2))
    brake("init")
    assert local.read()["statusLine"]["padding"] == 2
    assert [redraw(local).stdout[: len(OURS)] for _ in range(2)] == [OURS, OURS]
    gate.write_text("MINE")
    assert shown(local) == shown(local) == ["MINE", OURS]
    assert runs.read_text() == "\n"


def test_it_runs_again_at_an_event_and_at_its_interval(brake, shown, local, machine):
    runs = machine.root / "runs"
    local.write(line(f"echo >>{runs}; grep -c '' {runs}", refreshInterval=3000))
    brake("init")

    def wait_for(count, **fields):
        assert any(shown(local, **fields) == [count, OURS] for _ in range(100))

    wait_for("1")
    wait_for("2", model={"id": "another"})
    [kept] = Path(paths.state("status-lines")).glob("*.json")
    kept.write_text(json.dumps(json.loads(kept.read_bytes()) | {"at_ms": 1}))
    wait_for("3", model={"id": "another"})


def test_a_line_that_fails_is_reported(brake, redraw, shown, local):
    local.write(line("echo half; echo broken >&2; exit 3"))
    brake("init")
    assert shown(local) == ["half", OURS]
    assert "exited with 3: broken" in redraw(local).stderr


@pytest.mark.parametrize(
    ("command", "output", "fault"),
    [
        pytest.param("no-such-program", "", "exited with 127", id="missing"),
        pytest.param("echo early; sleep 60", "early", "was ended", id="hangs"),
        pytest.param("printf '\\033[1m\\377'", "\x1b[1m\ufffd", "", id="colour and a bad byte"),
        pytest.param("a\0b", "", "could not start", id="cannot start"),
    ],
)
def test_a_faulty_line_gives_what_it_had(command, output, fault):
    printed, said = run_line(command, b" " * 10**6, os.environ, "", 2)
    assert (printed, said[: len(fault) or None]) == (output, fault)
