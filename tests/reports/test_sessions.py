import json

import pytest
from rich.cells import cell_len

from brake.base.errors import BrakeError
from brake.reports.table import paragraphs
from support.in_process import as_json, at, printed


def test_sessions_come_dearest_first_or_in_the_order_of_their_last_request(machine):
    for session_id, usd, day in (("s-a", 2, 1), ("s-b", 1, 2), ("s-c", 3, 3)):
        machine.transcript(session_id).spend(usd, at(f"2026-06-0{day} 12:00"))

    def order(*flags):
        return "".join(entry["session_id"][-1] for entry in as_json("session", *flags)["sessions"])

    assert (order(), order("-o", "asc"), order("-o", "desc")) == ("cab", "abc", "cba")


def test_a_long_title_takes_the_place_of_the_models_at_80_columns(machine):
    main = machine.transcript()
    main.append("custom-title", customTitle="Fix the flaky checkout test")
    main.spend(1)
    shown = printed("session")
    assert "project: Fix the flaky checkout test" in shown
    assert max(map(len, shown.splitlines())) <= 80


def test_show_does_not_deny_the_sessions_from_before_init(machine):
    machine.transcript().spend(1)
    assert printed("show").startswith("No session has run here under brake yet. `brake session`")


def test_a_title_in_wide_characters_does_not_narrow_its_paragraph():
    text = f"Session {'長い題' * 10}: " + "The cache expired in 12 pauses. " * 3
    lines = paragraphs([text])[1:]
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert (len(lines), max(map(cell_len, lines)) <= 80) == (3, True)


def test_a_session_holds_its_subagents_and_opens_into_them(machine):
    main = machine.transcript("session-1")
    main.spend(1, at("2026-06-01 23:00"))
    main.subagent("a1").spend(2, at("2026-06-01 23:30"))
    explorer = main.subagent("a2")
    explorer.spend(4, at("2026-06-02 00:30"))
    about = {"agentType": "Explore", "description": "Find the bug"}
    explorer.path.with_suffix(".meta.json").write_text(json.dumps(about))

    (session,) = as_json("session", "-z", "Europe/Berlin")["sessions"]
    agents = as_json("session", "--id", "sess")["agents"]

    assert (session["project"], session["subagents"]) == (str(machine.project), 2)
    assert session["first_at"] == "2026-06-02T01:00:00+02:00"
    assert session["last_at"] == "2026-06-02T02:30:00+02:00"
    assert [(agent["name"], agent["total_cost_usd"]) for agent in agents] == [
        ("main", 1),
        ("Explore: Find the bug", 4),
        ("subagent: a1", 2),
    ]
    with pytest.raises(BrakeError, match="no spend of session other"):
        as_json("session", "--id", "other")
