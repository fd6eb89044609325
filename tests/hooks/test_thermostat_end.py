import json
import os
import re
from pathlib import Path

import pytest

from brake.base import paths
from brake.hooks import thermostat as steps
from brake.thermostat.archive import markdown_path
from support.installed import wait_for
from support.sessions import Talk, read


def index():
    return Path(paths.state("cooldown", "reports.log"))


def wasteful(machine, tokens=10_000):
    return Talk(machine).turn(*[read()] * 3, tokens=tokens)


def test_a_session_leaves_a_private_report_and_one_index_line(machine):
    talk = wasteful(machine)
    for _ in range(2):
        machine.hook("SessionEnd", talk.transcript, reason="clear")
    report = Path(markdown_path(talk.id))
    fields = rf"  {talk.id[:8]}  \$0\.12  1t  1 suggestion\(s\)  -> {re.escape(str(report))}\n"
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d" + fields, index().read_text())
    assert "(clear)" in report.read_text("utf-8")
    if os.name != "nt":
        assert {path.stat().st_mode & 0o77 for path in report.parent.iterdir()} == {0}


def test_a_large_session_is_reported_by_a_process_that_outlives_the_hook(machine):
    talk = wasteful(machine, tokens=200_000)
    assert (
        "brake cooldown"
        not in machine.run("hook", stdin=json.dumps(talk.transcript.event("SessionEnd"))).stderr
    )
    wait_for(index())
    assert "/p/notes.md" in Path(markdown_path(talk.id)).read_text("utf-8")


@pytest.mark.parametrize("command", ["cooldown", "trend"])
def test_a_later_command_makes_up_for_a_lost_report(machine, monkeypatch, command):
    monkeypatch.setattr(steps, "start_detached", lambda *_: None)
    lost = wasteful(machine, tokens=200_000)
    lost.step(steps.hand_over, "SessionEnd")
    machine.json(command, env={"CLAUDE_CODE_SESSION_ID": Talk(machine).turn().id})
    assert lost.id[:8] in index().read_text()
    lost.transcript.path.unlink()
    assert machine.json("cooldown", "--session-id", lost.id)["suggestions"][0]["kind"] == "reread"


def test_the_report_also_goes_where_the_variable_says(machine):
    copy = machine.home / "out" / "last.md"
    machine.hook("SessionEnd", wasteful(machine).transcript, {"CLAUDE_COOLDOWN_FILE": str(copy)})
    assert copy.read_text("utf-8").startswith("# Cooldown report — ")
    assert index().read_text().endswith(f"-> {copy}\n")


def test_nothing_is_written_without_a_transcript(machine):
    machine.hook("SessionEnd", Talk(machine).transcript)
    assert not index().parent.exists()


def test_a_copy_that_cannot_be_written_is_named_and_the_index_keeps_the_report(machine):
    talk = wasteful(machine)
    stdin = json.dumps(talk.transcript.event("SessionEnd"))
    done = machine.run("hook", stdin=stdin, env={"CLAUDE_COOLDOWN_FILE": str(machine.project)})
    assert "Check CLAUDE_COOLDOWN_FILE" in done.stderr
    assert index().read_text().endswith(f"-> {markdown_path(talk.id)}\n")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no named pipes in its file system")
def test_a_copy_goes_into_a_pipe_and_does_not_replace_it(machine):
    pipe = machine.home / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        machine.hook(
            "SessionEnd", wasteful(machine).transcript, {"CLAUDE_COOLDOWN_FILE": str(pipe)}
        )
        assert reader.read().startswith(b"# Cooldown report")


def test_a_stored_report_that_lacks_its_parts_is_made_again(machine):
    talk = wasteful(machine)
    machine.hook("SessionEnd", talk.transcript)
    Path(markdown_path(talk.id)).with_suffix(".json").write_text('{"version": 1}')
    assert [kind["kind"] for kind in machine.json("trend")["kinds"]] == ["reread"]


def test_the_last_line_includes_side_spend(machine):
    main = machine.transcript()
    main.spend(1)
    machine.run("status", stdin=json.dumps(main.event("", cost={"total_cost_usd": 1.5})))
    done = machine.run("hook", stdin=json.dumps(main.event("SessionEnd")))
    assert "the session cost $1.50" in done.stderr
