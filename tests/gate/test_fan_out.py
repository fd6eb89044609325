"""In the terminal, many subagents are priced and asked about before more of them start."""

import json

import pytest

from support.in_process import printed
from support.questions import Person


@pytest.fixture
def person(machine, claude):
    machine.configure()
    person = Person(claude, machine.transcript())
    claude.hook("UserPromptSubmit", person.main)
    yield person
    person.mod.close()


def start(person, count, prefix="a"):
    agents = []
    for number in range(count):
        person.claude.clock.sleep(1)
        agents.append(person.start(f"{prefix}{number}"))
    return agents


def new_turn(person):
    person.claude.clock.sleep(1)
    person.claude.hook("UserPromptSubmit", person.main)


def spawn_is_denied(person):
    return "deny" in json.dumps(person.claude.hook("PreToolUse", person.main, tool_name="Agent"))


def test_the_tenth_parks_with_a_first_requests_price_and_then_with_the_real_one(person):
    *nine, tenth = start(person, 10)
    assert all(map(person.goes_on, nine))
    assert person.question(tenth)["lines"][:2] == [
        "This turn has reached 10 subagents. New ones wait.",
        "A first request costs about $0.08. Ten more would cost at least $0.78.",
    ]
    assert person.offered(tenth) == {"7": "go_on", "8": "cheaper", "9": "refuse"}

    nine[0].spend(1)
    nine[1].spend(2)
    price = person.question(tenth)["lines"][1]
    assert price == "They have cost $1.50 each so far. Ten more would cost at least $15.00."
    assert (person.goes_on(nine[0]), person.goes_on(), spawn_is_denied(person)) == (1, 1, 0)


@pytest.mark.parametrize("action", ["go_on", "cheaper", "refuse"])
def test_it_comes_once_in_a_session_and_its_answer_ends_with_the_turn(person, action):
    person.answer(action, start(person, 10)[-1])
    new_turn(person)
    answers = [person.request(agent) for agent in start(person, 11, "b")]
    assert not any(each.keys() & {"wait", "refusal", "model"} for each in answers)


def test_only_one_turns_subagents_count(person):
    start(person, 9)
    new_turn(person)
    assert all(map(person.goes_on, start(person, 9, "b")))


def test_unanswered_it_goes_on_after_two_minutes_with_the_same_model(person, clock):
    tenth, began_ms = start(person, 10)[-1], clock.now_ms()
    answer = person.request(tenth)
    while "wait" in answer:
        answer = person.request(tenth, waiting=answer["wait"])
    assert not answer.keys() & {"refusal", "model"}
    assert 120_000 <= clock.now_ms() - began_ms <= 121_000


def test_the_cheaper_model_is_for_new_agents_and_stays_with_them(person):
    first, *_, tenth = start(person, 10)
    first.request(output=100)
    waiting = person.request(tenth)["wait"]
    choice = person.option("cheaper", tenth)["choice"]
    person.claude.clock.later(900, lambda: person.mod.ask("ModChoice", tenth, choice=choice))

    assert person.request(tenth, waiting=waiting)["model"] == "haiku"
    assert "model" not in person.request(first) | person.request()
    tenth.request(output=100, model="claude-haiku-4-5")
    new_turn(person)
    assert person.request(tenth)["model"] == "haiku"


def test_no_model_is_offered_below_the_cheapest(person):
    options = person.request(start(person, 10)[-1], model="haiku")["question"]["options"]
    assert [each["key"] for each in options] == ["7", "9"]


def test_start_no_more_leaves_those_at_work_alone(person):
    first, *_, tenth = start(person, 10)
    person.answer("refuse", tenth)
    assert "No more subagents" in person.request(tenth)["refusal"]
    assert (spawn_is_denied(person), person.goes_on(first), person.goes_on()) == (True, True, True)


@pytest.mark.parametrize(
    ("settings", "parked"),
    [
        ({"ask_at_subagents": 3}, 8),
        ({"ask_at_subagents": 0}, 0),
        ({"mode": "warn"}, 0),
        ({"at_limit": "wrap_up"}, 0),
    ],
)
def test_a_key_sets_the_count_or_turns_it_off(machine, person, settings, parked):
    machine.configure(**settings)
    assert sum("wait" in person.request(agent) for agent in start(person, 10)) == parked


@pytest.mark.parametrize("key", ["subagents_at_once", "subagents_per_session"])
class TestACount:
    @pytest.fixture
    def third(self, machine, person, key):
        machine.configure(**{key: 2})
        return start(person, 3)[-1]

    def test_stays_refused_if_unanswered(self, person, third):
        assert not spawn_is_denied(person)
        answer = person.request(third)
        while "wait" in answer:
            answer = person.request(third, waiting=answer["wait"])
        assert "refusal" in answer
        assert spawn_is_denied(person)

    def test_is_passed_for_one_turn_whose_agents_may_finish(self, person, third):
        person.answer("go_on", third)
        assert person.goes_on(third)
        third.request(output=100)
        new_turn(person)
        assert person.goes_on(third)
        assert person.question(start(person, 1, "b")[0])

    def test_asks_nothing_where_raises_are_forbidden(self, person, third):
        printed("set", "max_raise", 0, "--user")
        assert "refusal" in person.request(third)
