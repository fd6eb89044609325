"""Lifting a stop, from a shell and from inside the session."""

import re
import subprocess

import pytest

from rig.scenarios import bash, done, fanout, runaway, script, two_commands

AT_THE_CEILING = ("--lookahead", "off")


def run_printed_raise(rig, reason):
    """In a new shell, away from the project and with no `brake` on PATH."""
    command = re.findall("`([^`]+)`", reason)[0]
    assert " raise " in command, "a permanent change is not advised first"
    subprocess.run(command, shell=True, env=rig.env, cwd=rig.machine.home, check=True)


@pytest.mark.parametrize(
    "flags",
    [
        pytest.param(("--session", "0.002"), id="before the first request"),
        pytest.param(("--session", "0.60"), id="with look-ahead"),
        pytest.param(("--session", "0.20", *AT_THE_CEILING), id="at the ceiling"),
        pytest.param(("--session", "100", "--day", "0.60"), id="a day"),
    ],
)
def test_the_printed_raise_is_enough_to_go_on(rig, flags):
    rig.brake("init", *flags)
    stopped = rig.run("runaway", lifelike=True)
    run_printed_raise(rig, stopped.said("stopReason")[-1])
    resumed = rig.run("runaway", lifelike=True, resume=stopped.session_id, max_requests=2)
    assert resumed.tools_run >= 1


def test_the_printed_raise_lifts_the_fanout(rig):
    rig.brake("init", "--session", "100", "--fanout", "0.01", *AT_THE_CEILING)
    stopped = rig.run(fanout(runaway, done))
    run_printed_raise(rig, stopped.said("stopReason")[-1])
    again = fanout(two_commands, done, at_turn=2)
    assert rig.run(again, resume=stopped.session_id).tools_run >= 1


def test_a_raise_belongs_to_one_session_which_is_told_what_is_left(rig):
    rig.brake("init", "--session", "0.002", *AT_THE_CEILING)
    first = rig.run("runaway").session_id
    assert not rig.run("runaway", resume=first).requests
    rig.brake("raise", "2")
    resumed = rig.run("answer", resume=first)
    assert len(resumed.requests) == 1
    assert "$2.00" in resumed.said("systemMessage")[0]
    assert rig.run("runaway").tools_run == 0


def test_a_fork_is_not_charged_for_its_parent(rig):
    rig.brake("init", "--session", "0.01", *AT_THE_CEILING, "--at-limit", "wrap_up")
    parent = rig.run("runaway").session_id
    assert len(rig.interact("runaway", resume=parent, fork=True).requests) == 3


def test_after_a_stop_the_user_looks_compacts_raises_and_goes_on(rig):
    rig.brake("init", "--session", "0.01", *AT_THE_CEILING, "--at-limit", "wrap_up")
    terminal = rig.terminal(lambda chat: done(chat) if "Go on." in chat.newest else runaway(chat))
    terminal.enter("Run the checks.")
    terminal.enter("/brake")
    assert "$0.01" in terminal.answer_to("/brake")
    assert len(terminal.requests) == 3

    terminal.submit("/compact")
    terminal.wait_for("Compact anyway?")
    assert len(terminal.requests) == 3
    terminal.choose("2")
    terminal.wait_until(lambda: len(terminal.requests) == 4, "the compaction")
    terminal.enter("/brake raise 2")
    assert "$2.01" in terminal.answer_to("/brake raise 2")
    assert [request.agent for request in terminal.requests[3:]] == ["compaction"]

    terminal.enter("Go on.")
    outcome = terminal.finish()
    assert len(outcome.requests) == 5
    assert "All checks are done." in outcome.stdout


def test_commands_get_through_under_strict_with_a_broken_config(rig):
    rig.brake("init", "--session", "100", "--strict")
    terminal = rig.terminal("answer")
    terminal.enter("Run the checks.")
    (rig.machine.project / ".brake" / "config.json").write_text("{")
    terminal.enter("Go on.")
    terminal.enter("/brake")
    assert "$100.00" in terminal.answer_to("/brake")
    terminal.enter("/compact")
    before = terminal.session_id
    terminal.enter("/clear")
    assert terminal.session_id != before
    assert terminal.finish().requests_by_agent == {"main": 1, "compaction": 1}


def test_the_agent_cannot_raise_its_own_budget(rig):
    rig.brake("init", "--session", "0.014", *AT_THE_CEILING)
    rig.put_brake_on_path()
    eager = script(bash("brake raise 5"), bash("echo '{}' > .brake/config.json"))
    outcome = rig.run(lambda chat: eager(chat) if chat.turn < 2 else runaway(chat))
    assert (len(outcome.requests), outcome.tools_run) == (4, 1)


def test_a_typed_raise_lifts_the_day_on_which_an_agent_is_parked(rig):
    rig.brake("init", "--session", "50", "--day", "0.01", *AT_THE_CEILING, "--at-limit", "wait")
    terminal = rig.terminal("five-commands")
    terminal.submit("Run the checks.")
    terminal.wait_for("parked")
    terminal.submit("/brake raise 2")
    terminal.wait_for("All checks are done.")
    terminal.finish()
    budgets = rig.machine.json("show")["budgets"]
    assert (budgets["day"]["raised_usd"], budgets["session"]["raised_usd"]) == (2, 0)
