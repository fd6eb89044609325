"""A limit fails alone, and none reads a file while the ledger is locked."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from brake.base import paths
from brake.base.clock import now_ms
from brake.hooks import steps
from brake.state.ledger import open_ledger
from support.claude_code import call_for
from support.replies import SPAWN, stops

RUN = f"0123456789abcdef-{9 * 10**12}"


@pytest.mark.parametrize("fault", ["a variable that is no run", "an empty file in the run"])
@pytest.mark.parametrize("cause", ["paused", "session ceiling"])
def test_a_broken_run_turns_off_no_other_limit(machine, fault, cause):
    machine.configure(session=4)
    main = machine.transcript()
    main.spend(1 if cause == "paused" else 5)
    if cause == "paused":
        machine.run("pause")
    member = Path(paths.state("runs", RUN, "sessions", "other.json"))
    member.parent.mkdir(parents=True)
    member.touch()

    reply = machine.hook(
        "PostToolBatch", main, env={"BRAKE_RUN": RUN if "file" in fault else "true"}
    )
    assert cause in reply["stopReason"]


def test_views_show_the_runs_budget_from_any_terminal(machine):
    main = machine.transcript()
    machine.hook("SessionStart", main, env={"BRAKE_RUN": RUN})
    main.spend(2)
    typed = machine.hook("UserPromptSubmit", main, prompt="/brake", env={"BRAKE_RUN": RUN})
    assert "run  $2.00 of $9.00" in typed["stopReason"]
    assert machine.json("show")["budgets"]["run"]["spent_usd"] == 2
    assert "run $2.00 / $9.00" in machine.run("status", stdin=json.dumps(main.event(""))).stdout
    assert "run $2.00/$9.00" in machine.run("top").stdout


class Watched:
    """A ledger that knows when it is locked."""

    def __init__(self):
        self.ledger, self.depth, self.locks = open_ledger(), 0, 0

    def __getattr__(self, name):
        assert not (self.depth and name.startswith("read_")), f"{name} under the lock"
        return getattr(self.ledger, name)

    def transaction(self):
        return self

    def __enter__(self):
        self.depth, self.locks = self.depth + 1, self.locks + 1

    def __exit__(self, *_):
        self.depth -= 1


@pytest.mark.parametrize("spent", [0.1, 3.6, 5], ids=["allowed", "landing", "refused"])
def test_no_file_is_touched_under_the_lock(machine, monkeypatch, spent):
    limits = {"session": 4, "fanout": 9, "per_subagent": 9, "day": 9, "subagents_at_once": 9}
    machine.configure(**limits, plan_5h=50, repeats=9)
    monkeypatch.setenv("BRAKE_RUN", RUN)
    machine.hook("SessionStart", parent := machine.transcript())
    monkeypatch.setenv("BRAKE_PARENT_SESSION", parent.session_id)
    main, ledger, touched = machine.transcript(), Watched(), []
    named, unwritten = main.subagent("a1", "agent-tester-a1.jsonl"), main.subagent("a2")
    named.spend(spent)
    main.spend(0.01)

    def watch(frame, event, called):
        if not ledger.depth or event != "c_call":
            return
        is_io = called.__module__ in ("posix", "nt", "io", "_io") or "files" in called.__name__
        if is_io and called.__name__ not in ("getpid", "urandom"):
            touched.append(f"{called.__name__} in {frame.f_code.co_filename} at {name}")

    for name, agent, fields in [
        ("SessionStart", main, {}),
        ("UserPromptSubmit", main, {"prompt": "/audit @notes.md"}),
        ("UserPromptSubmit", main, {"prompt": "/brake raise 0.01"}),
        ("PreToolUse", main, SPAWN),
        ("SubagentStart", unwritten, {}),
        ("PostToolBatch", named, {}),
        ("PreToolUse", unwritten, {}),
        ("Stop", main, {"stop_hook_active": True}),
        ("SessionEnd", main, {}),
    ]:
        call = call_for(agent.event(name, **fields), ledger, within_ms=900)
        sys.setprofile(watch)
        try:
            steps.run(call)
        finally:
            sys.setprofile(None)
        assert not [cause for cause, _ in call.reply.failures if isinstance(cause, Exception)]
    assert ledger.locks > 8
    assert touched == [], "\n".join(touched)


@pytest.mark.parametrize("sign", ["its status", "its transcript"])
def test_a_hold_ends_when_the_user_interrupts_and_the_wait_shows_meanwhile(machine, sign):
    machine.configure(day=1)
    first, second = machine.transcript(), machine.transcript()
    for each in (first, second):
        each.request(cache_read=120_000, cache_write_1h=10)
    first.append("user", time.time() - 9, message={"content": "[Request interrupted by user]"})
    machine.hook("PostToolBatch", first, env={"CLAUDE_PID": str(os.getpid())})

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(machine.hook, "PostToolBatch", second)
        while "waiting" not in machine.run("status", stdin=json.dumps(second.event(""))).stdout:
            assert not waiting.done()
        assert "is waiting" in machine.run("show", "--session-id", second.session_id).stdout
        if sign == "its status":
            status = {"sessionId": first.session_id, "status": "idle", "statusUpdatedAt": now_ms()}
            (folder := machine.home / ".claude" / "sessions").mkdir()
            (folder / f"{os.getpid()}.json").write_text(json.dumps(status))
        else:
            text = [{"type": "text", "text": "[Request interrupted by user]"}]
            line = first.append("user", message={"content": text})
            with first.path.open("a") as file:
                file.write(json.dumps(line, separators=(",", ":")) + "\n")
        answered = wait([waiting], timeout=60).done
        machine.hook("SessionEnd", first)
    assert answered
    assert not stops(waiting.result())
    assert machine.json("show", "--session-id", second.session_id)["waiting"] == {}
