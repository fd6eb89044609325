import json
import re
import sys

import pytest

from brake.install.record import InstallRecord
from brake.install.registry import register
from brake.install.scope import Scope
from brake.receipts.store import read_receipts
from support.replies import only_receipt


@pytest.fixture
def session(machine):
    own = {"input": 1, "output": 100, "cache_read": 0, "cache_write": 0}
    machine.configure(session=2, prices={"house-large": own})
    main = machine.transcript()
    main.prompt("SECRET prompt")
    main.request(output=10_000, model="house-large", tool=("Bash", {"command": "SECRET"}), at=1e9)
    agent = main.subagent("a1")
    machine.hook("SubagentStart", agent)
    agent.request(output=150_000, text="é" * 300, at=1e9 + 60)
    agent.result("SECRET code " * 9000)
    refusal = [{"type": "text", "text": "brake stopped this subagent."}]
    agent.append("assistant", 1e9 + 60, message={"id": "msg_hook_1", "content": refusal})
    return main


def test_a_receipt_says_where_the_money_went_and_nothing_private(machine, session):
    for tool, call in (("Bash", "t1"), ("Bash", "t1"), ("Bash", "t2"), ("Read", "t3")):
        machine.hook(
            "PreToolUse", session, tool_name=tool, tool_use_id=call, tool_input={"x": "SECRET"}
        )
    receipt = only_receipt(machine)
    assert "SECRET" not in str(receipt)
    assert receipt["total_cost_usd"] == 2.5
    assert receipt["cost_by_model_usd"] == {"claude-sonnet-5": 1.5, "house-large": 1}
    assert list(receipt["prices"]["overrides"]) == receipt["overridden_models"] == ["house-large"]
    assert receipt["by_tool"] == {"Bash": 2, "Read": 1}
    assert receipt["by_subagent"]["a1"]["last_message"] == "é" * 200
    assert (receipt["first_request_at"], receipt["last_request_at"]) == (
        "2001-09-09T01:46:40Z",
        "2001-09-09T01:47:40Z",
    )


def test_the_sessions_end_updates_its_one_receipt_and_keeps_the_refusal(machine, session):
    machine.hook("PreToolUse", session)
    session.spend(0.5)
    machine.hook("SessionEnd", session)
    (path,) = machine.receipts()
    assert re.fullmatch(rf"\d{{8}}T\d{{6}}Z-{session.session_id}\.json", path.name)
    assert sys.platform == "win32" or path.stat().st_mode & 0o077 == 0
    receipt = machine.json("show")["receipt"]
    assert (receipt["total_cost_usd"], receipt["ended"]) == (3, True)
    assert (receipt["refusal"]["spent_usd"], receipt["running_at_refusal"]) == (2.5, ["a1"])


def test_a_project_that_takes_no_receipt_gets_it_in_the_state_folder(machine, session):
    register(Scope.of_project(str(machine.project)))
    (machine.project / ".brake" / "receipts").touch()
    reason = machine.hook("PreToolUse", session)["stopReason"]
    (receipt,) = read_receipts(str(machine.project))
    assert reason.endswith(receipt["path"])


def test_without_init_a_project_gets_no_receipt_and_show_gives_the_path(machine, session):
    InstallRecord().write(Scope.of_project(str(machine.project)))  # As an archive could bring it.
    machine.hook("PreToolUse", session)
    (path,) = machine.receipts()
    assert not path.is_relative_to(machine.project)
    assert f"Latest receipt: {path}" in machine.run("show").stdout


def test_a_session_that_spans_init_has_one_receipt_and_it_follows_a_move(machine, session):
    machine.hook("PreToolUse", session)
    register(scope := Scope.of_project(str(machine.project)))
    InstallRecord().write(scope)
    machine.hook("SessionEnd", session)
    (receipt,) = read_receipts(str(machine.project))
    assert receipt["ended"]

    machine.project = machine.project.rename(machine.home / "moved")
    later = machine.transcript()
    later.spend(3)
    machine.hook("PreToolUse", later)
    assert len(list(machine.project.glob(".brake/receipts/*.json"))) == 2


@pytest.mark.parametrize(
    "edit", [{"total_cost_usd": "1"}, {"by_subagent": [1]}, {"refusal": {"at": None}}]
)
def test_an_edited_receipt_does_not_hide_the_budgets(machine, session, edit):
    machine.hook("PreToolUse", session)
    (path,) = machine.receipts()
    path.write_text(json.dumps(json.loads(path.read_bytes()) | edit))
    shown = machine.run("show")
    assert shown.returncode == 0
    assert "$2.50" in shown.stdout
    assert "cannot be summed up" in shown.stdout
