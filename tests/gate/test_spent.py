"""Every limit and screen means the same by "spent", and reading it changes nothing."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from brake.base.clock import MINUTE
from brake.state.ledger import ledger_path, open_ledger
from support.claude_code import ClaudeCode
from support.in_process import as_json, printed
from support.replies import stops
from support.transcripts import MODEL


def spent_by_limit(main):
    budgets = as_json("show", "--session-id", main.session_id)["budgets"]
    return {name: budget["spent_usd"] for name, budget in budgets.items()}


def start_child(machine, claude, parent, **variables):
    child, env = machine.transcript(), {"BRAKE_PARENT_SESSION": parent.session_id, **variables}
    claude.hook("SessionStart", child, env)
    return child, env


def test_side_spend_counts_in_every_ceiling(machine, claude):
    (machine.project / ".git" / "HEAD").write_text("ref: refs/heads/work\n")
    machine.configure(session=9, branch=9, hour=9, day=9, month=9)
    main = machine.transcript()
    main.spend(1, gitBranch="work")
    claude.hook("PostToolBatch", main)

    claude.status_line(main, cost={"total_cost_usd": 3})

    assert spent_by_limit(main) == dict.fromkeys(("session", "branch", "hour", "day", "month"), 3)


def test_a_resume_says_what_the_ceiling_counts(machine, claude):
    machine.configure(session=4)
    parent = machine.transcript()
    claude.hook("SessionStart", parent)
    parent.spend(1)
    child, env = start_child(machine, claude, parent)
    child.spend(20)
    claude.hook("SessionEnd", child, env)

    said = claude.hook("SessionStart", parent, source="resume")["systemMessage"]

    assert "$21.00 of $4.00, so $0.00 is left" in said
    assert "$21.00 / $4.00" in claude.status_line(parent)
    assert spent_by_limit(parent) == {"session": 21}


def test_parallel_tool_calls_count_extra_usage_once(machine):
    machine.configure(extra_usage=500)
    main, claude = machine.transcript(), ClaudeCode(machine)
    full = {"five_hour": {"used_percentage": 100, "resets_at": int(time.time()) + 3600}}
    claude.status_line(main, rate_limits=full)
    hosts = [ClaudeCode(machine) for _ in range(8)]
    with ThreadPoolExecutor(len(hosts)) as pool:
        for _ in range(10):
            main.spend(5)
            list(pool.map(lambda each: each.hook("PreToolUse", main), hosts))

    assert spent_by_limit(main) == {"extra_usage": 50}


@pytest.mark.parametrize(("own", "spends", "is_stopped"), [("100", 3.5, True), ("0.5", 0.1, False)])
def test_a_childs_variables_have_no_say_in_its_parents_ceiling(
    machine, claude, own, spends, is_stopped
):
    machine.configure(session=4, lookahead="off")
    parent = machine.transcript()
    claude.hook("SessionStart", parent)
    parent.spend(1)
    child, env = start_child(machine, claude, parent, BRAKE_SESSION=own)
    child.spend(spends)

    assert stops(claude.hook("PostToolBatch", child, env)) == is_stopped


def test_a_parents_variables_bind_its_child_and_show_in_any_terminal(machine, claude):
    machine.configure(lookahead="off")
    parent = machine.transcript()
    claude.hook("SessionStart", parent, {"BRAKE_SESSION": "2"})
    child, env = start_child(machine, claude, parent)
    child.spend(3)

    assert "$3.00 of the $2.00" in claude.hook("PostToolBatch", child, env)["stopReason"]
    assert "to $7.00" in printed("raise", 5, "--session-id", parent.session_id)
    assert not stops(claude.hook("PostToolBatch", child, env))


def test_a_new_limit_reaches_the_child_of_a_parent_that_is_running_a_command(machine, claude):
    machine.configure(session=9, lookahead="off")
    parent = machine.transcript()
    claude.hook("SessionStart", parent)
    child, env = start_child(machine, claude, parent, BRAKE_SESSION="100")
    child.spend(3)

    printed("set", "session", 2)

    assert stops(claude.hook("PostToolBatch", child, env))


def test_esc_releases_a_hold_that_the_mod_took(machine, claude, clock):
    machine.configure(day=1)
    first, second = machine.transcript(), machine.transcript()
    for each in (first, second):
        each.request(cache_read=120_000, cache_write_1h=10)
    claude.load_mod(first).ask("ModRequest", first, model=MODEL)
    began_ms = clock.now_ms()
    status = {"sessionId": first.session_id, "status": "idle", "statusUpdatedAt": began_ms + 2000}
    (folder := machine.home / ".claude" / "sessions").mkdir()
    clock.later(2000, lambda: (folder / f"{os.getpid()}.json").write_text(json.dumps(status)))

    assert not stops(ClaudeCode(machine, {}, clock).hook("PostToolBatch", second))
    assert 2000 <= clock.now_ms() - began_ms < 3000


def test_no_screen_records_anything(machine, claude):
    (machine.project / ".git" / "HEAD").write_text("ref: refs/heads/work\n")
    limits = dict.fromkeys(("session", "fanout", "per_subagent", "branch", "day", "repeats"), 9)
    machine.configure(**limits, plan_5h=90, extra_usage=9, subagents_at_once=9)
    main = machine.transcript()
    full = {"five_hour": {"used_percentage": 100, "resets_at": int(time.time()) + 3600}}
    claude.status_line(main, rate_limits=full)
    claude.hook("UserPromptSubmit", main, prompt="/brake")
    main.spend(1)

    def records():
        with closing(sqlite3.connect(ledger_path())) as ledger:
            # The reader's cache of a folder's listing moves with every read, as its offsets do.
            notes = ledger.execute(
                "SELECT * FROM notes WHERE (session <> '' OR key LIKE 'p%') AND key <> 'neighbours'"
            ).fetchall()
            return notes, ledger.execute("SELECT * FROM holds").fetchall()

    claude.host.close()
    before = records()
    for command in (["show"], ["top"], []):
        assert "$1.00" in printed(*command)
    assert records() == before


@pytest.mark.skipif(sys.platform == "win32", reason="it shows no inherited variables")
@pytest.mark.parametrize("sign", ["a hook's variable", "a teammate's argument"])
def test_a_session_that_a_hook_or_a_lead_started_is_bound_even_after_its_parents_end(
    machine, claude, clock, sign
):
    machine.configure(session=4, lookahead="off")
    parent, child = machine.transcript(), machine.transcript()
    claude.hook("SessionStart", parent)
    parent.spend(3)
    claude.hook("SessionEnd", parent)
    words, env = [sys.executable, "-c", "input()"], {"CLAUDE_CODE_SESSION_ID": parent.session_id}
    if "teammate" in sign:
        words, env = [*words, "--parent-session-id", parent.session_id], {}
    with subprocess.Popen(words, stdin=subprocess.PIPE, env=env) as process:
        started = ClaudeCode(machine, {"CLAUDE_PID": str(process.pid)}, clock)
        started.hook("SessionStart", child)
        child.spend(1)
        assert "of the parent session" in started.hook("PostToolBatch", child)["stopReason"]

        # An editor that a hook opened hands the same variable to sessions for days.
        clock.sleep(60 * MINUTE)
        started.hook("SessionStart", later := machine.transcript())
        assert not stops(started.hook("PostToolBatch", later))
        process.communicate(b"\n")


def test_a_ledger_that_is_replaced_under_a_parked_agent_is_opened_again(machine, claude, clock):
    machine.configure(session=1, lookahead="off")
    (main := machine.transcript()).spend(2)
    mod = claude.load_mod(main)
    waiting = mod.ask("ModRequest", main, model=MODEL)["wait"]
    clock.later(1000, lambda: [os.remove(ledger_path() + end) for end in ("", "-wal", "-shm")])
    clock.later(5000, lambda: printed("raise", 5, "--session-id", main.session_id))

    assert "wait" not in mod.ask("ModRequest", main, model=MODEL, waiting=waiting)
    assert [hold.session_id for hold in open_ledger().holds(clock.now_ms())] == [main.session_id]
