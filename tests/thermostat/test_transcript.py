import json

import pytest

from brake._core import Ledger, Prices
from brake.claude.transcripts import main_entries, newest_main_entries
from brake.config.model import Config
from brake.thermostat.cooldown import report_for
from support.places import SHARED, needs_shared
from support.sessions import Talk, read


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        pytest.param("Stop hook feedback:\nthermostat", {}, id="hook feedback"),
        pytest.param("<local-command-stdout>Done</local-command-stdout>", {}, id="command output"),
        pytest.param("<task-notification>", {}, id="background result"),
        pytest.param("Summary", {"isCompactSummary": True}, id="compaction summary"),
        pytest.param("A skill's text", {"isMeta": True}, id="meta"),
        pytest.param("A subagent's prompt", {"isSidechain": True}, id="sidechain"),
    ],
)
def test_rows_that_claude_code_writes_open_no_turn(machine, text, fields):
    talk = Talk(machine).turn()
    talk.transcript.append("user", message={"role": "user", "content": text}, **fields)
    assert talk.call().prompt("never answered").report()["turns"] == 1


def test_every_row_of_a_call_brings_its_tools_and_a_repeated_row_brings_nothing(machine):
    talk = Talk(machine).prompt()
    line = talk.transcript.request(input=9, tool=read())
    second = {"type": "tool_use", "id": "toolu_2", "name": "Grep", "input": {}}
    message = line["message"] | {"content": [second]}
    talk.transcript.append("assistant", message=message, requestId=line["requestId"])
    talk.transcript.path.write_text(talk.transcript.path.read_text() * 2)
    report = talk.report()
    assert (report["requests"], report["turns"], report["tools"]) == (1, 1, {"Read": 1, "Grep": 1})


def test_a_fork_is_not_blamed_for_its_parents_history(machine):
    parent, fork = Talk(machine, start=60_000).turn(*[read()] * 4, tokens=9000), Talk(machine)
    for text in parent.transcript.path.read_text().splitlines():
        copy = json.loads(text) | {"sessionId": fork.id, "requestSessionId": parent.id}
        fork.transcript.append(copy["type"], **copy)
    fork.cached = parent.cached
    report = fork.turns(3).report()
    assert (report["turns"], report["overhead_tokens"], report["suggestions"]) == (3, None, [])


def test_damaged_and_strange_rows_are_passed_over(machine):
    talk = Talk(machine).turn(*[read()] * 3, tokens=9000)
    clean = talk.savings()
    strange = [
        {"type": "assistant", "message": "user"},
        {"type": "assistant", "uuid": [1], "message": {"id": {}, "usage": [], "content": [None]}},
        {"type": "assistant", "message": {"content": [{"type": "tool_use", "input": 3}]}},
        {"type": "user", "timestamp": 5, "message": {"content": [{"type": "tool_result"}]}},
        ["user"],
    ]
    lines = [*map(json.dumps, strange), *talk.transcript.path.read_text().splitlines(), '{"user"']
    talk.transcript.path.write_bytes(("\ufeff" + "\r\n\r\n".join(lines)).encode())
    assert talk.savings() == clean != {}


def test_reading_backwards_gives_the_rows_that_reading_forwards_does(machine):
    talk = Talk(machine).turn(read(), tokens=10).turn(read(), tokens=150_000).turns(300)
    path = str(talk.transcript.path)
    assert list(newest_main_entries(path))[::-1] == list(main_entries(path))


@needs_shared
def test_the_recorded_sessions_give_their_cost_and_no_noise():
    cases = list((SHARED / "accounting" / "real").glob("*/expected.json"))
    assert cases
    for case in cases:
        expected, ledger = json.loads(case.read_text()), Ledger(None)
        ledger.read_paths([str(case.parent / "projects")])
        report = report_for(ledger, Prices(), Config(), expected["session_id"])
        assert report["total_cost_usd"] == pytest.approx(expected["total_cost_usd"])
        assert report["turns"] >= 1
        assert report["suggestions"] == []
