"""The question at a limit: what it says, which answers it offers, and what each does."""

import json
import re
import time
from datetime import UTC, datetime, timedelta

import pytest

from brake.base.clock import MINUTE
from brake.budget.gauge import Ask, Choice
from brake.claude.protocol import mod_event
from brake.hooks import questions
from brake.state.ledger import open_ledger
from support.claude_code import ClaudeCode, call_for
from support.in_process import as_json, printed
from support.questions import Person
from support.replies import stops
from support.transcripts import MODEL

SEND = {"model": MODEL, "max_tokens": 64_000, "bytes": 50_000}
USAGE = {"output_tokens": 100, "cache_read_input_tokens": 200_000}


@pytest.fixture
def person(machine, claude):
    """The main agent has a warm context of 200,000 tokens: a miss costs $0.80."""
    machine.configure(session=4)
    person = Person(claude, machine.transcript())
    person.mod.ask("ModSend", person.main, **SEND)
    person.main.request(output=100, cache_read=199_000, cache_write_1h=1000)
    yield person
    person.mod.close()


def spend_to(person, usd):

    person.main.subagent("other").spend(usd - 0.0448, at=time.time() - 1)


def raised(person, name="session"):
    return as_json("show", "--session-id", person.main.session_id)["budgets"][name]["raised_usd"]


def fill_plan(person, used, window="five_hour"):
    resets = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    limits = [{"kind": window, "percentUsed": used, "resetsAt": resets}]
    person.mod.ask("ModResponse", person.main, model=MODEL, usage=USAGE, rateLimits=limits)


def test_it_says_which_limit_why_money_is_left_and_what_waiting_costs(person, clock):
    spend_to(person, 3.3)
    title, why, waiting = person.question()["lines"]
    assert title == "At the session ceiling: $3.30 of $4.00 spent."
    assert why == "The rest is held back, as a cache miss could cost $0.84."
    assert waiting.startswith("Waiting is free until ")
    assert waiting.endswith(". After that, going on costs $0.76 more.")


def test_the_open_question_changes_when_the_cache_expires(person, clock):
    spend_to(person, 3.3)
    answer = person.request()
    clock.sleep(58 * MINUTE)
    later = person.request(waiting=answer["wait"])
    assert later["question"]["lines"][2] == "The cache has expired, so going on costs $0.76 more."
    assert not {"4", "5"} & person.offered().keys()


@pytest.mark.parametrize(
    ("limits", "spent", "keys"),
    [
        ({"session": 4}, 3.3, "123450"),
        ({"session": 4}, 3.8, "12350"),
        ({"session": 4}, 4.1, "1230"),
        ({"day": 4}, 3.3, "1234560"),
        ({"hour": 4}, 4.1, "1230"),
    ],
)
def test_an_answer_that_does_not_apply_leaves_its_key_unused(machine, person, limits, spent, keys):
    machine.configure(**limits)
    spend_to(person, spent)
    actions = ["stop", "add", "type", "compact", "rest", "wrap_up", "wait"]
    assert person.offered() == {key: actions[int(key)] for key in keys}
    title, *rest = person.question()["lines"]
    assert max(len(f"brake · {title}"), *map(len, rest)) <= 75


@pytest.mark.parametrize(
    ("key", "name"),
    [
        *((key, f"{key} ceiling") for key in ("session", "branch", "hour", "day", "week", "month")),
        *((key, f"{key} limit") for key in ("plan_5h", "plan_7d")),
    ],
)
def test_each_limit_parks_every_agent_under_one_name(machine, person, key, name):
    (machine.project / ".git" / "HEAD").write_text("ref: refs/heads/work\n")
    machine.configure(**{"session": 100, key: 90})
    worker = person.start("a1")
    assert person.goes_on()
    person.main.subagent("other").spend(0 if "plan" in key else 90, gitBranch="work")
    fill_plan(person, 90, "seven_day" if key == "plan_7d" else "five_hour")

    assert person.question()["lines"][0].startswith(f"At the {name}: ")
    assert "wait" in person.request(worker)
    machine.configure(**{"session": 100, key: 90, "at_limit": "wait"})
    assert person.request()["status"].startswith(f"parked at the {name} until ")


def test_add_raises_once_however_often_it_is_pressed(person):
    spend_to(person, 3.3)
    add = person.option("add")
    for _ in range(2):
        person.mod.ask("ModChoice", person.main, choice=add["choice"])
    assert (add["label"], raised(person)) == ("Add $2.00", 2)
    assert person.goes_on()


def test_add_raises_every_limit_that_is_in_the_way(machine, person):
    machine.configure(session=4, day=4.1)
    spend_to(person, 3.9)
    assert person.option("add")["note"] == "Raises session to $6.50, day to $6.60"
    person.answer("add")
    assert person.goes_on()


@pytest.mark.parametrize(("text", "usd"), [("25", 25), (" $1.50 ", 1.5), ("3 dollars", 3)])
def test_a_typed_amount_is_added_only_once_it_is_confirmed(person, text, usd):
    spend_to(person, 3.3)
    person.answer("type", text=text)
    assert (person.option("add")["label"], raised(person)) == (f"Add ${usd:.2f}", 0)
    person.answer("add")
    assert raised(person) == usd


@pytest.mark.parametrize("text", ["go on", "-5", "0", "0.001", "nan", "1e99", "20000", "\x1b[2J"])
def test_other_text_brings_the_question_back(person, text):
    spend_to(person, 3.3)
    person.answer("type", text=text)
    why = person.question()["lines"][1]
    assert why.startswith("Nothing was added: ")
    assert why.isprintable()
    assert (person.option("add")["label"], raised(person)) == ("Add $2.00", 0)


def test_no_answer_adds_more_than_max_raise_allows(person):
    spend_to(person, 3.9)
    printed("set", "max_raise", 0.25, "--user")
    person.answer("type", text="5")
    assert person.question()["lines"][1] == "Nothing was added: the most is $0.25."
    assert (person.option("add")["label"], "3" in person.offered()) == ("Add $0.25", False)
    printed("set", "max_raise", 0, "--user")
    assert person.offered() == {"0": "stop"}


@pytest.mark.parametrize(
    ("lookahead", "spent", "label", "added"),
    [
        ("safe", 3.3, "Add $0.80, compact and go on", 0.8),
        ("safe", 3.9, "Add $1.40, compact and go on", 1.4),
        ("tight", 3.95, "Add $0.50, compact and go on", 0.5),
    ],
)
def test_compacting_ends_the_turn_once_and_adds_only_its_shortfall(
    machine, person, lookahead, spent, label, added
):
    """At worst it misses the cache for $0.81, and writes 64,000 tokens for $0.64."""
    machine.configure(session=4, lookahead=lookahead)
    spend_to(person, spent)
    assert person.option("compact")["label"] == f"{label} (~$0.10, saves $0.03 a request)"
    person.answer("compact")
    ended = person.request()
    assert "Go on with the work" in ended["resume"]
    assert not ended.get("say")
    assert (raised(person), open_ledger().holds(0)) == (added, [])

    assert not {"refusal", "wait"} & person.mod.ask("ModCompaction", person.main).keys()
    person.claude.hook("SessionStart", person.main, source="compact")
    assert person.goes_on()


@pytest.mark.parametrize("at_limit", ["ask", "wrap_up"])
def test_a_fourth_answer_in_a_row_is_never_cut(machine, person, at_limit):
    """Claude Code would end the turn with an error, and advise a higher output limit."""

    def request_with(left):
        spent = as_json("show", "--session-id", person.main.session_id)["spent_usd"]
        machine.configure(session=round(spent + left, 2), at_limit=at_limit)
        return person.request()

    for left in (0.9, 1.1, 1.3):
        usage = USAGE | {"output_tokens": request_with(left)["max_tokens"]}
        cut = person.mod.ask("ModResponse", person.main, model=MODEL, usage=usage)
        assert "brake cut this answer short" in cut["say"][-1]
    assert ("question" if at_limit == "ask" else "refusal") in request_with(1.4)
    assert not any(map(request_with(2).get, ("max_tokens", "wait", "refusal")))


def test_a_chosen_stop_leaves_out_what_other_agents_hold(person):
    in_flight, small = person.start("a1"), person.start("a2")
    assert "wait" not in person.request(in_flight)
    spend_to(person, 3.3)
    person.answer("stop")
    refusal = person.request(small)["refusal"]
    assert "ceiling is spent. You chose to stop." in refusal


def test_after_a_compaction_waiting_costs_nothing(person):
    spend_to(person, 3.95)
    person.claude.hook("SessionStart", person.main, source="compact")
    assert not any("going on costs" in line for line in person.question()["lines"])


def test_compacting_is_not_offered_where_it_loses_a_subagent_or_saves_nothing(person):
    spend_to(person, 3.9)
    person.start("a1")
    assert "3" not in person.offered()
    person.claude.hook("SubagentStop", person.main.subagent("a1"))
    assert "3" in person.offered()
    person.main.request(output=100, cache_read=32_000)
    assert "3" not in person.offered()


def test_the_rest_keeps_room_for_a_last_answer(person):
    spend_to(person, 3.3)
    person.answer("rest")
    requests = 0
    while "wait" not in (answer := person.request()):
        requests += 1
        person.main.request(output=min(answer["max_tokens"], 9000), cache_read=200_000)
    assert requests >= 2
    assert answer["question"]["lines"][1] == "The rest is kept for a last answer."

    person.answer("wrap_up")
    assert person.goes_on()
    person.main.request(output=500, cache_read=209_000)
    assert "wrap up" in json.dumps(person.claude.hook("PostToolBatch", person.main))
    assert person.goes_on()


def test_at_a_plan_limit_it_says_what_this_session_used(machine, person):
    machine.configure(plan_5h=90)
    for used in (88, 90):
        assert person.goes_on()
        fill_plan(person, used)
    assert re.fullmatch(r"This session: about [\d.]+ points\.", person.question()["lines"][1])


def test_at_a_plan_limit_wrapping_up_gets_one_last_answer(machine, person):
    machine.configure(plan_5h=90)
    fill_plan(person, 92)
    assert person.question()["lines"][0].startswith("At the plan_5h limit: 92% used, 90% allowed.")
    person.answer("wrap_up")
    assert person.goes_on()
    person.main.request(output=100, cache_read=200_000)
    assert not stops(person.claude.hook("PreToolUse", person.main))
    assert "wrap up" in json.dumps(person.claude.hook("PostToolBatch", person.main))
    assert person.goes_on()

    person.main.request(output=100, cache_read=200_000)
    assert stops(person.claude.hook("PostToolBatch", person.main))


@pytest.mark.parametrize(
    ("used", "label", "keys"),
    [(98, "Add 10 points", "12560"), (100, "Add 15 points, paid past the plan", "1260")],
)
def test_no_answer_leads_past_the_plan_unsaid(machine, person, used, label, keys):
    machine.configure(plan_5h=90, session="none", day="none", month="none")
    fill_plan(person, used)
    assert (person.option("add")["label"], "".join(person.offered())) == (label, keys)


def test_waiting_ends_at_the_reset(machine, person, clock):
    machine.configure(plan_5h=90)
    fill_plan(person, 92)
    person.answer("wait")
    assert person.question()["lines"][0].startswith("Waiting until ")
    assert "".join(person.offered()) == "120"
    clock.sleep(61 * MINUTE)
    assert person.goes_on()


def test_stop_lasts_until_the_next_prompt(person):
    spend_to(person, 3.3)
    person.answer("stop")
    assert "refusal" in person.request()
    person.claude.hook("UserPromptSubmit", person.main)
    assert person.question()


@pytest.mark.parametrize(("action", "shared"), [("add", True), ("rest", True), ("stop", False)])
def test_two_terminals_at_one_limit_need_one_answer(machine, person, clock, action, shared):
    machine.configure(day=4)
    other = Person(ClaudeCode(machine, clock=clock), machine.transcript("other-session"))
    other.main.request(output=100, cache_read=199_000, cache_write_1h=1000)
    spend_to(person, 3.3)
    late, waiting = other.option("add"), other.request()["wait"]

    person.answer(action)

    assert ("wait" not in other.request(waiting=waiting)) == shared
    if action == "add":
        before = raised(person, "day")
        other.mod.ask("ModChoice", other.main, choice=late["choice"])
        assert raised(person, "day") == before > 0
    other.mod.close()
    other.claude.close()


@pytest.mark.parametrize("short_by", [0, 1])
def test_an_answer_that_the_cap_cut_short_is_reported(person, short_by):
    spend_to(person, 3)
    cap = person.request()["max_tokens"]
    usage = {"output_tokens": cap - short_by}
    said = person.mod.ask("ModResponse", person.main, model=MODEL, usage=usage)["say"]
    assert [f"short at {cap:,} tokens" in text for text in said] == [True] * (not short_by)


def test_a_cap_below_the_agents_usual_answers_asks_first(person):
    for _ in range(2):
        usage = {"output_tokens": 20_000, "cache_read_input_tokens": 200_000}
        person.mod.ask("ModResponse", person.main, model=MODEL, usage=usage)
        person.main.request(output=20_000, cache_read=200_000)
    spend_to(person, 2.5)
    assert "20,000 tokens" in person.question()["lines"][1]
    person.answer("rest")
    assert person.goes_on()


def test_a_stopped_subagents_parent_gets_its_work_and_how_to_resume_it(person):
    worker = person.start("a1")
    worker.request(output=100, text="The bug is in cart.py.", tool=("Read", {"file": "cart.py"}))
    spend_to(person, 4.1)
    person.answer("stop", worker)
    assert "refusal" in person.request(worker)
    printed("raise", 2, "--session-id", person.main.session_id)

    told = json.dumps(person.claude.hook("UserPromptSubmit", person.main))

    assert "- said: The bug is in cart.py.\\n- called Read: cart.py" in told
    assert "SendMessage to a1" in told
    assert person.goes_on(person.start("a1"))


def test_any_step_can_ask_and_hears_the_answer_once(person, clock):
    asking = Ask(["Compact?"], {Choice.GO_ON: "Yes", Choice.STOP: "No"})
    call = call_for(person.main.event("Stop"), open_ledger(), clock=clock, within_ms=60_000)
    assert questions.ask(call, "compact", asking) is None
    choice = {"action": "go_on", "amounts": call.reply.question.options[0].amounts}
    clock.later(3000, lambda: person.mod.ask("ModChoice", person.main, choice=choice))

    call.event = mod_event(person.main.event("ModRequest", waiting=call.reply.wait), {}, ".")

    assert questions.ask(call, "compact", asking) == Choice.GO_ON
    assert questions.ask(call, "compact", asking) is None
