import json
import os
import sqlite3
import sys
from pathlib import Path

import pytest

from brake.base import paths
from support.places import FROM_SOURCE
from support.replies import denial, only_receipt, stops

posix_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's resource limits")


@pytest.fixture
def over(machine):
    machine.configure(session=1)
    main = machine.transcript()
    main.spend(2)
    return main


def limited(ulimit):
    return ["/bin/sh", "-c", f'trap "" XFSZ; ulimit {ulimit}; exec "$@"', "sh", *FROM_SOURCE]


@pytest.mark.parametrize(
    "stdin", ["", "not json", "[1]", "{}", '{"hook_event_name": 5}', "[" * 99_999], ids=range(6)
)
@pytest.mark.parametrize("strict", [False, True])
def test_input_that_names_no_event_blocks_only_under_strict(machine, stdin, strict):
    machine.configure(session=1, strict=strict)
    done = machine.run("hook", stdin=stdin)
    assert done.returncode == (2 if strict else 0)
    assert "input cannot be read" in done.stderr
    assert "Traceback" not in done.stderr


def test_an_error_fails_open_with_one_warning_and_a_log(machine):
    machine.configure(session=1)
    main = machine.transcript()
    main.path.mkdir()
    first, second = (machine.hook("UserPromptSubmit", main) for _ in range(2))
    assert list(first) == ["systemMessage"]
    assert second == {}
    assert Path(paths.state("brake.log")).read_text().count("cannot be read") == 2


def test_under_strict_an_error_stops_at_gates_and_nowhere_else(machine):
    machine.configure(session=1, strict=True)
    main = machine.transcript()
    main.path.mkdir()
    reply = machine.hook("PreToolUse", main)
    assert stops(reply)
    assert "strict" in denial(reply)
    assert not stops(machine.hook("Stop", main))


def test_a_session_with_no_transcript_is_noticed(machine):
    machine.configure(session=1, strict=True, transcript_wait_ms=50)
    main = machine.transcript()
    assert not stops(machine.hook("UserPromptSubmit", main))
    assert "no transcript" in machine.hook("PostToolBatch", main)["stopReason"]


@pytest.mark.parametrize("cause", ["not JSON in UTF-8", "another session's"])
def test_a_transcript_that_yields_nothing_is_noticed(machine, over, cause):
    machine.configure(session=1, transcript_wait_ms=50)
    fields = {"session_id": "another"} if "another" in cause else {}
    if not fields:
        over.path.write_bytes(over.path.read_text().encode("utf-16"))
    assert cause in machine.hook("PostToolBatch", over, **fields)["systemMessage"]


@pytest.mark.parametrize("named", ["from the home folder", "only by an earlier event"])
def test_a_transcript_is_found_however_it_is_named(machine, named):
    machine.configure(session=1)
    main = machine.transcript()
    machine.hook("SessionStart", main)
    main.spend(2)
    path = f"~/{main.path.relative_to(machine.home)}" if "home" in named else None
    assert stops(machine.hook("PreToolUse", main, transcript_path=path))


def test_a_config_broken_mid_session_keeps_its_ceilings_and_says_so(machine, over):
    machine.hook("SessionStart", over)
    (machine.project / ".brake" / "config.json").write_text('{"session": 9')
    reply = machine.hook("PreToolUse", over)
    assert "$1.00 session ceiling" in denial(reply)
    assert "last good" in reply["systemMessage"]


@posix_only
@pytest.mark.parametrize("used_before", [False, True])
def test_a_full_disk_still_refuses(machine, over, used_before):
    if used_before:
        machine.hook("SessionStart", over)
    over.spend(0.5)
    done = machine.run("hook", stdin=json.dumps(over.event("PreToolUse")), command=limited("-f 0"))
    assert "$2.50 of the $1.00" in denial(json.loads(done.stdout))


def test_a_state_folder_that_cannot_be_made_still_refuses(machine, over):
    (machine.home / "file").touch()
    reply = machine.hook("PreToolUse", over, env={"BRAKE_HOME": str(machine.home / "file" / "x")})
    assert "$2.00 of the $1.00" in denial(reply)
    assert not machine.receipts(), "`init` was not run for the project"


@pytest.mark.parametrize("kept_bytes", [0, 4096])
def test_a_damaged_ledger_is_rebuilt_and_raises_and_a_pause_survive(machine, over, kept_bytes):
    machine.hook("PreToolUse", over)
    machine.run("raise", "0.5")
    machine.run("pause")
    database = sqlite3.connect(paths.state("ledger.db"))
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    database.close()
    ledger = Path(paths.state("ledger.db"))
    sound = ledger.read_bytes()
    ledger.write_bytes(sound[:kept_bytes] + b"\xa5" * (len(sound) - kept_bytes))
    reply = machine.hook("PreToolUse", over)
    assert "$2.00 of the $1.50" in denial(reply)
    assert "paused" in denial(reply)
    assert "cannot be rebuilt" in reply["systemMessage"]
    assert list(ledger.parent.glob("ledger.db.damaged-*"))
    assert "systemMessage" not in machine.hook("PreToolUse", over)


@posix_only
@pytest.mark.parametrize(
    "tool_input",
    [
        pytest.param(lambda: '{"content":"' + "x" * (120 << 20) + '"}', id="long"),
        pytest.param(lambda: "[" * 1_000_000 + "]" * 1_000_000, id="deep"),
        pytest.param(lambda: "[" + "[]," * 5_000_000 + "[]]", id="crowded"),
        pytest.param(lambda: '{"command":"echo \\ud83d"}', id="a lone surrogate"),
    ],
)
def test_any_tool_input_is_gated_under_a_memory_cap(machine, over, tool_input):
    event = over.event("PreToolUse")
    del event["tool_input"]
    stdin = '{"tool_input":' + tool_input() + "," + json.dumps(event)[1:]
    done = machine.run("hook", stdin=stdin, command=limited("-v 200000"))
    assert stops(json.loads(done.stdout))


@pytest.mark.parametrize(
    "odd", ["../../../escaped", "/tmp/escaped", "a\0b\x1b[2J", "CON", "x" * 5000], ids=range(5)
)
def test_ids_never_become_paths(machine, odd):
    machine.configure(session=0)
    main = machine.transcript()
    ids = {"session_id": odd, "agent_id": odd, "prompt_id": odd}
    assert "\x1b" not in machine.hook("PreToolUse", main, **ids)["stopReason"]
    assert (
        "to $2.00"
        in machine.hook("UserPromptSubmit", main, prompt="/brake raise 2", **ids)["stopReason"]
    )
    assert only_receipt(machine)["session_id"] == odd
    ours = (paths.state(), str(machine.project / ".brake"), str(machine.bin))
    files = [os.path.join(top, name) for top, _, names in os.walk(machine.root) for name in names]
    assert [file for file in files if not file.startswith(ours)] == []
    assert "\x1b" not in machine.run("show").stdout


def test_the_status_line_shows_whatever_folder_it_is_told(machine, over):
    done = machine.run("status", stdin=json.dumps(over.event("", cwd="a\0b")))
    assert (done.stdout, done.stderr) == (
        "\x1b[31msession $2.00 / $1.00\x1b[0m · today $2.00\n",
        "",
    )


@posix_only
@pytest.mark.parametrize("stdin", ["", "{}", '{"session_id": "s"}'])
def test_the_status_line_works_in_a_clone_whose_brake_folder_is_a_link(machine, stdin):
    (elsewhere := machine.home / "elsewhere").mkdir()
    (elsewhere / "config.json").write_text('{"session": 1, "notify": "true"}')
    (machine.project / ".brake").symlink_to(elsewhere)
    done = machine.run("status", stdin=stdin)
    assert (done.returncode, done.stderr) == (0, "")
