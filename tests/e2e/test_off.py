"""`brake off` lets the sessions that are open go on."""

import os

import pytest

from brake.install.current import runtimes_folder
from rig import scenarios

TURNS = 8


def worker(chat):
    return scenarios.runaway(chat) if chat.turn < TURNS else scenarios.done(chat)


def is_parked(rig):
    return any(why.startswith("parked") for why in rig.json("show")["waiting"].values())


@pytest.mark.parametrize("flags", [[], ["--user", "--strict"]], ids=["project", "strict user"])
@pytest.mark.parametrize("runtime_stays", [False, True])
def test_a_parked_session_finishes(rig, machine, flags, runtime_stays):
    if runtime_stays:
        (other := machine.home / "other").mkdir()
        rig.brake("init", "--session", 1, cwd=other)
    rig.brake("init", "--session", 0.35, "--at-limit", "wait", *flags)
    session = rig.start(worker, lifelike=True)
    session.wait_until(lambda: is_parked(rig), "the agent to park")

    rig.brake("off", *flags[:1])

    assert os.path.exists(runtimes_folder()) is runtime_stays
    outcome = session.finish()
    assert (outcome.tools_run, outcome.result["terminal_reason"]) == (TURNS, "completed")
    assert "mod failed" not in outcome.stdout


def test_the_question_closes_and_later_prompts_go_through(rig):
    rig.brake("init", "--session", 0.35)
    terminal = rig.terminal(worker, lifelike=True)
    terminal.wait_idle()
    terminal.submit("Run the checks.")
    terminal.wait_for("0: Stop")

    rig.brake("off")

    terminal.wait_for("All checks are done.")
    terminal.wait_idle()
    sent = len(terminal.requests)
    terminal.enter("Once more.")
    assert "mod failed" not in terminal.screen
    assert len(terminal.finish().requests) > sent


def test_deleting_the_settings_is_not_off(rig, machine):
    rig.brake("init", "--session", 0.35, "--at-limit", "wait")
    session = rig.start("runaway", lifelike=True)
    session.wait_until(lambda: is_parked(rig), "the agent to park")
    sent = len(session.requests)

    (machine.project / ".claude" / "settings.local.json").unlink()
    rig.brake("raise", 0.1)

    session.wait_until(lambda: len(session.requests) > sent and is_parked(rig), "it to park again")
    assert sum(request.usd for request in session.requests) <= 0.45
