import shlex
import sys

import pytest

from brake.base.money import from_usd
from brake.cli import brake, output
from brake.reports.suggest import round_up
from support.in_process import as_json, at, printed


def session_of(transcript, usd):
    for _ in range(round(usd / 0.5)):
        transcript.request(output=50_000)
        transcript.result()


@pytest.fixture
def history(machine):
    for number in range(19):
        session_of(machine.transcript(f"usual-{number}"), 2 if number < 15 else 6)
    session_of(machine.transcript("runaway"), 40)


@pytest.mark.usefixtures("history")
def test_ceilings_leave_room_for_usual_sessions_and_stop_the_runaway():
    suggestion = as_json("suggest")

    choices = {choice["name"]: choice for choice in suggestion["choices"]}
    assert (suggestion["sessions"], suggestion["total_cost_usd"]) == (20, 94)
    assert [choice["session_usd"] for choice in choices.values()] == [4, 8, 50]
    (stopped,) = choices["balanced"]["stopped"]
    assert (stopped["session_id"], stopped["total_cost_usd"]) == ("runaway", 40)
    assert choices["balanced"]["cut_usd"] > 40 - stopped["spent_usd"]  # From the wrap-up.
    assert choices["roomy"]["stopped"] == []
    assert printed("suggest").endswith("  brake init --session 8 --day 150 --month 600 --user\n")


@pytest.mark.parametrize("trifles", [0, 60, 300])
def test_sessions_of_a_few_cents_do_not_drag_the_ceiling_down(machine, trifles):
    for number in range(trifles):
        machine.transcript().request(output=3000 + 200 * number)
    for usd in (9, 10, 12, 14, 19):
        session_of(machine.transcript(), usd)

    balanced = as_json("suggest")["choices"][1]

    assert balanced["session_usd"] >= 20
    assert balanced["stopped"] == []


def test_a_day_has_room_for_usual_days_and_stops_the_night_of_many_sessions(machine):
    for day in range(1, 21):
        for _ in range(2 if day < 20 else 30):
            machine.transcript().request(output=200_000, at=at(f"2026-03-{day:02} 12:00"))

    balanced = as_json("suggest")["choices"][1]

    assert (balanced["day_usd"], balanced["month_usd"]) == (6, 150)
    assert len(balanced["stopped"]) == 27


def test_it_says_whose_sessions_it_read(machine):
    session_of(machine.transcript(), 1)
    session_of(machine.transcript(project=machine.home / "other"), 1)

    assert printed("suggest").startswith("2 sessions on this machine")
    assert printed("suggest", "-p", "other").startswith("1 session in the project other")
    assert "--user" not in printed("suggest", "-p", "other")
    # A path that is longer than a line is wrapped.
    unwrapped = "".join(printed("replay", "--day", 9).split())
    assert "".join(f"sessions in {machine.project}.".split()) in unwrapped
    assert len(as_json("replay", "--day", 9, "--user")["sessions"]) == 2


@pytest.mark.usefixtures("history")
def test_what_it_would_stop_is_what_replay_says():
    for choice in as_json("suggest")["choices"]:
        replayed = as_json("replay", *shlex.split(choice["command"])[2:])["sessions"]

        assert {s["session_id"]: s["spent_usd"] for s in choice["stopped"]} == {
            s["session_id"]: s["spent_usd"] for s in replayed if s["stopped"] or s["wrap_up"]
        }


def test_subagents_get_ceilings_inside_the_sessions(machine):
    main = machine.transcript()
    session_of(main, 1)
    for name in ("a1", "a2", "a3"):
        session_of(main.subagent(name), 2)

    choice = as_json("suggest")["choices"][0]

    assert choice["command"].startswith("brake init --session 10 --fanout 8 --per-subagent 2.5 ")
    assert "little history" in printed("suggest")


def test_a_subagent_that_would_be_cut_short_counts_though_its_session_goes_on(machine):
    main = machine.transcript()
    for number in range(20):
        session_of(main.subagent(f"a{number}"), 0.5 if number else 5)

    balanced = as_json("suggest")["choices"][1]

    assert (balanced["stopped"], balanced["stopped_subagents"]) == ([], 1)
    assert balanced["cut_usd"] == 4
    assert "0 sessions, 1 subagent" in printed("suggest")


def test_with_no_history_it_proposes_nothing():
    assert as_json("suggest")["choices"] == []
    assert printed("suggest") == "No spend found.\n"


@pytest.mark.parametrize(
    ("usd", "rounded"), [(1, 1), (1.01, 1.5), (8.01, 10), (123, 150), (2600, 3000)]
)
def test_ceilings_are_round_figures(usd, rounded):
    assert round_up(from_usd(usd)) == from_usd(rounded)


@pytest.mark.usefixtures("history")
@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_replay_shows_progress_only_on_a_terminal(monkeypatch, capsys, terminal):
    monkeypatch.setattr(output, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)

    brake(["suggest"], standalone_mode=False)

    assert ("Replaying the tight ceilings: 0 of 20" in capsys.readouterr().err) is terminal
