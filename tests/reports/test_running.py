import json
import time

import pytest

from brake.base.clock import HOUR, now_ms
from brake.state.ledger import open_ledger
from support.in_process import as_json, printed
from support.places import FROM_SOURCE
from support.terminal import on_terminal

MINUTE = 60


def describe(agent, **about):
    agent.path.with_suffix(".meta.json").write_text(json.dumps(about))


def test_a_session_shows_its_spend_its_pace_and_the_time_to_its_ceiling(machine):
    machine.configure(session=10)
    main = machine.transcript()
    main.spend(3, time.time() - 60 * MINUTE)
    main.spend(0.5, time.time() - 5 * MINUTE)
    main.subagent("a1").spend(0.5, time.time() - 2 * MINUTE)
    machine.hook("PostToolBatch", main)

    (session,) = as_json("top")["sessions"]

    assert (session["spent_usd"], session["per_hour_usd"]) == (4, 6)
    assert (session["ceiling_usd"], session["seconds_to_ceiling"]) == (10, 3600)
    assert session["subagents"][0]["per_hour_usd"] == pytest.approx(15, rel=0.2)
    cells = printed("top").splitlines()[2].split()[2:]
    assert cells == ["$4.00", "$6.00", "session", "$10.00", "1h", "00m"]

    machine.run("raise", "6", "--session-id", main.session_id)
    assert as_json("top")["sessions"][0]["seconds_to_ceiling"] == 7200


def test_a_session_that_no_hook_watches_has_no_ceiling(machine):
    machine.configure(session=10)
    machine.transcript().spend(1)

    (session,) = as_json("top")["sessions"]

    assert (session["spent_usd"], session["ceiling_usd"]) == (1, None)


def test_idle_and_ended_sessions_are_left_out(machine):
    machine.transcript().spend(1, time.time() - 11 * MINUTE)
    ended = machine.transcript()
    ended.spend(1)
    machine.hook("SessionEnd", ended, reason="other")

    assert printed("top") == "No session has been active in the last 10m.\n"


def test_subagents_hang_under_the_agent_that_started_them(machine):
    main = machine.transcript()
    for name, usd, parent in (("a", 3, ""), ("b", 2, "a"), ("c", 1, ""), ("d", 0.5, "d")):
        agent = main.subagent(name)
        agent.spend(usd)
        describe(agent, agentType="Explore", description=name, parentAgentId=parent)

    labels = [line.partition("  ")[0] for line in printed("top").splitlines()[3:7]]

    assert labels == ["├ a", "│ └ b", "└ c", "└ d"]


def test_a_named_subagent_is_one_line_and_is_not_running_once_long_silent(machine):
    main = machine.transcript()
    main.spend(1)
    main.subagent("scout-a1").spend(2)
    with_hooks = open_ledger()
    with_hooks.see_agent(main.session_id, "a1", "Explore", "running", now_ms())
    with_hooks.see_agent(main.session_id, "a2", "Plan", "running", now_ms() - HOUR)

    agents = as_json("top")["sessions"][0]["subagents"]

    assert [(agent["name"], agent["state"], agent["spent_usd"]) for agent in agents] == [
        ("Explore: scout-a1", "running", 2),
        ("Plan: a2", None, 0),
    ]


def test_many_finished_subagents_fold_into_one_line(machine):
    main = machine.transcript()
    for number in range(8):
        agent = main.subagent(f"a{number}")
        agent.spend(1)
        describe(agent, finished=True)

    text = printed("top")

    assert text.count("finished") == 5
    assert "└ 3 more at rest $3.00" in " ".join(text.split())


def test_on_a_terminal_it_follows_the_spend_until_q(machine):
    main = machine.transcript("[red]s1")
    main.spend(1)
    steps = [("$1.00", lambda _: main.spend(2)), ("$3.00", lambda type_keys: type_keys("q"))]

    code, screen = on_terminal([*FROM_SOURCE, "top"], machine.env, steps)

    assert code == 0
    assert "[red]s1" in screen
    assert "\x1b[?1049l" in screen.rpartition("$3.00")[2], "the screen is given back"
