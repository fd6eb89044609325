import os

import pytest

from brake.install import chained_status

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")


def status_line(command):
    return {"statusLine": {"type": "command", "command": command}}


@pytest.fixture
def shown(machine):
    return lambda stdin=b"": chained_status.start(str(machine.project), stdin)()


@pytest.mark.parametrize("flags", [[], ["--user"]])
@pytest.mark.parametrize("level", ["local", "shared", "users"])
def test_their_line_gets_the_original_stdin_from_any_level(brake, shown, request, level, flags):
    request.getfixturevalue(level).write(status_line("cat"))
    brake("init", *flags)
    brake("init")
    assert shown(b'{"a":  1}\n') == '{"a":  1}'


def test_the_strongest_of_theirs_runs(brake, shown, shared, users):
    shared.write(status_line("echo project"))
    users.write(status_line("echo user"))
    brake("init")
    assert shown() == "project"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        pytest.param("no-such-program", "", id="missing"),
        pytest.param("echo half; exit 3", "half", id="fails"),
        pytest.param("echo early; sleep 60", "early", id="hangs"),
        pytest.param("printf '\\033[1m\\377'", "\x1b[1m\ufffd", id="colour and a bad byte"),
        pytest.param("a\0b", "", id="cannot start"),
    ],
)
def test_a_faulty_line_gives_what_it_had(brake, shown, local, monkeypatch, command, output):
    monkeypatch.setattr(chained_status, "_MOST_SECONDS", 1)
    local.write(status_line(command))
    brake("init")
    assert shown(b" " * 10**6) == output


def test_ours_alone_chains_nothing(brake, machine):
    brake("init", "--user")
    brake("init")
    assert chained_status.their_command(str(machine.project)) is None


def test_a_line_that_calls_ours_does_not_loop(brake, shown, local, users):
    brake("init")
    users.write(status_line(f"echo mine; {local.read()['statusLine']['command']} >&2; echo done"))
    assert shown(b"{}") == "mine\ndone"
