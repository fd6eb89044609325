"""Loops whose results differ in what Claude Code itself adds, judged by the requests served."""

import pytest

from rig.scenarios import Reply, ToolCall, bash, done, looping, spawn


def again(command, **more):
    return lambda chat: Reply("Again.", (ToolCall("Bash", {"command": command} | more),))


def in_turn(chat):
    """Its output is saved under a new path, it gets a new task id, and it prints a new time."""
    calls = (
        bash("seq 1 40000"),
        ToolCall("Bash", {"command": "sleep 60", "run_in_background": True}),
        bash('echo "1 failed in 0.$$s"; false'),
    )
    return Reply("Again.", (calls[chat.turn % 3],))


def relay(chat):
    """Whenever its subagent is stopped for looping, the main agent starts the same one again."""
    return Reply("Delegating.", (spawn("worker-1"),)) if chat.agent == "main" else looping(chat)


@pytest.mark.parametrize(("model", "requests"), [(in_turn, 9), (relay, 3)])
def test_a_loop_is_stopped(rig, model, requests):
    rig.brake("init", "--session", "100", "--repeats", "3")
    outcome = rig.run(model)
    assert (outcome.requests_by_agent["main"], outcome.hit_cap) == (requests, False)


def test_a_command_that_waits_without_sleep_is_left_alone(rig):
    rig.brake("init", "--session", "100", "--repeats", "2")
    waits = again("timeout 1.1 tail -f /dev/null")
    outcome = rig.run(lambda chat: waits(chat) if chat.turn < 3 else done(chat))
    assert outcome.final_text == "All checks are done."
