"""What the terminal shows of a stop, a slash command and a loop."""

import pytest


@pytest.mark.parametrize("guard", [False, True], ids=["plain", "guard"])
def test_three_subagents_stop_with_one_message_and_its_command_is_answered(rig, guard):
    rig.brake("init", "--session", "0.03", "--lookahead", "off", "--at-limit", "wrap_up")
    terminal = rig.terminal("runaway-fanout", guard=guard)
    terminal.enter("Run the checks.")
    assert terminal.screen.count("To go on") == 1
    assert "To go on, type `/brake raise 0.50`." in terminal.screen

    for total in ("$0.53", "$1.03"):
        terminal.submit("/brake raise 0.50")
        terminal.wait_for(f"to {total}")
    assert "stopped by hook" not in terminal.screen.partition("Raised the")[2]


def test_a_loop_is_asked_about_once(rig):
    rig.brake("init", "--session", "0.03", "--lookahead", "off", "--repeats", "3")
    terminal = rig.terminal("looping", (24, 80))
    terminal.submit("Run the checks.")
    terminal.wait_for("seems to be in a loop")
    assert len(terminal.requests) == 3
    terminal.answer("7", "At the session ceiling")
    assert len(terminal.requests) > 6
