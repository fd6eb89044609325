"""Work in hand comes back: before a stop, through the parent, or after a raise."""

import threading
from decimal import Decimal

import pytest

from rig.scenarios import Reply, cooperative, done, fanout, runaway, spawn
from rig.session import PATIENCE_SECONDS


@pytest.mark.parametrize("interactive", [False, True])
def test_an_agent_that_obeys_answers_inside_the_ceiling(rig, interactive):
    rig.brake("init", "--session", "1.70", "--at-limit", "wrap_up")
    outcome = (rig.interact if interactive else rig.run)("cooperative", lifelike=True)
    assert "partial results: main" in outcome.stdout
    assert outcome.billed <= Decimal("1.70")


@pytest.mark.parametrize("ceiling", ["1.50", "3"])
def test_subagents_that_obey_hand_their_results_to_a_parent_that_answers(rig, ceiling):
    rig.brake("init", "--session", ceiling)
    outcome = rig.run("cooperative-fanout", lifelike=True)
    for worker in outcome.requests_by_agent.keys() - {"main"}:
        assert outcome.heard(f"partial results: {worker}", "main")
    assert outcome.final_text.startswith("partial results: main")
    assert outcome.billed <= Decimal(ceiling)


def test_a_subagent_lands_inside_its_own_share(rig):
    rig.brake("init", "--session", "20", "--per-subagent", "0.50")
    outcome = rig.run(fanout(cooperative(runaway), done), lifelike=True)
    assert outcome.requests[-1].newest.count("partial results: worker") == 3
    assert not outcome.heard("cut short")


def test_the_user_is_warned_once_and_an_agent_that_carries_on_is_told_once(rig):
    rig.brake("init", "--session", "1.50")
    outcome = rig.run("runaway", lifelike=True)
    assert len(outcome.heard("wrap up")) == 1
    assert sum("$1.50" in text for text in outcome.said("systemMessage")) == 1
    assert outcome.result["terminal_reason"] == "hook_stopped"


@pytest.mark.parametrize("background", [False, True])
def test_the_parent_is_told_that_a_subagent_was_cut_short(rig, background):
    rig.brake("init", "--session", "100", "--per-subagent", "0.01", "--lookahead", "off")
    outcome = rig.run(fanout(runaway, done, background=background))
    told = "".join(request.newest for request in outcome.heard("cut short", "main"))
    assert told.count("cut short") == 3


def test_background_work_neither_wakes_a_stopped_session_nor_is_lost(rig):
    stopped = threading.Event()

    def model(chat):
        if chat.agent != "main":
            stopped.wait(PATIENCE_SECONDS)
            return Reply("The slow check found a leak.")
        if chat.turn == 0:
            return Reply("Starting the slow check.", (spawn("worker-1", background=True),))
        return done(chat) if stopped.is_set() else runaway(chat)

    rig.brake("init", "--session", "0.01", "--lookahead", "off", "--at-limit", "wrap_up")
    terminal = rig.terminal(model)
    terminal.submit("Run the checks.")
    terminal.wait_for("raise")
    stopped.set()
    terminal.wait_idle()
    assert sorted(request.agent for request in terminal.requests) == ["main"] * 3 + ["worker-1"]

    terminal.enter("/brake raise 2")
    terminal.enter("Go on.")
    assert terminal.finish().heard("The slow check found a leak.", "main")


def test_the_tui_tells_the_user_when_subagents_are_stopped(rig):
    # It shows nothing that a subagent's own hook says.
    rig.brake(
        "init",
        "--session",
        "100",
        "--fanout",
        "0.03",
        "--lookahead",
        "off",
        "--at-limit",
        "wrap_up",
    )
    screen = rig.interact(fanout(runaway, done)).stdout
    assert screen.count("`/brake raise 0.50 --fanout`") == 1
