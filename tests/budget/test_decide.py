"""One row for each look-ahead rule in the manual. Amounts are dollars, on a model that costs $4
per million tokens to write to the 1-hour cache, $2.50 to the other, $0.20 to read, $10 to answer.
"""

import pytest

from brake._core import Prices
from brake.base.money import from_usd, to_usd
from brake.budget.decide import decide
from brake.budget.estimate import NextRequest, ServerTool, report_request
from brake.budget.facts import Facts, Family
from brake.budget.gauge import Ceiling, Policy, Tally
from brake.budget.outcome import Go, Park, Refusal, Wait
from support.gate import NOW, PRICES, facts, held, session, thread
from support.transcripts import MODEL


@pytest.mark.parametrize(
    ("lookahead", "known", "usd"),
    [
        pytest.param("safe", {}, 0.444, id="safe allows for a miss and 4,000 tokens out"),
        pytest.param("safe", {"opens_turn": True}, 0.48, id="8,000 when a turn opens"),
        pytest.param("safe", {"thread": thread(1000)}, 0.084, id="no more on a small context"),
        pytest.param("safe", {"thread": thread(35_000)}, 0.184, id="1,000 in for reminders"),
        pytest.param("safe", {"thread": thread(28_000)}, 0.1656, id="or a hit and 16,000 out"),
        pytest.param("safe", {"thread": thread(output=6000)}, 0.488, id="as long as the last"),
        pytest.param("tight", {}, 0.08, id="tight allows for a hit and 6,000 tokens out"),
        pytest.param("tight", {"thread": thread(output=1000)}, 0.084, id="output is written"),
        pytest.param("tight", {"new_tokens": 5000}, 0.1, id="so is new input"),
        pytest.param("tight", {"loaded_tools": True}, 0.46, id="ToolSearch misses"),
        pytest.param("tight", {"models": ["claude-haiku-4-5"]}, 0.23, id="another model misses"),
        pytest.param("tight", {"thread": thread(idle_s=3575)}, 0.46, id="an old cache misses"),
        pytest.param("tight", {"thread": thread(idle_s=3560)}, 0.08, id="a younger one hits"),
        pytest.param("tight", {"thread": thread(ttl_s=300, idle_s=280)}, 0.31, id="5 minutes"),
        pytest.param("tight", {"compacted": True}, 0.18, id="compaction leaves 30,000 tokens"),
        pytest.param("safe", {"thread": None}, 0.2, id="a first request misses on 30,000"),
        pytest.param("safe", {"thread": None, "main": False}, 0.155, id="a subagent's is cheaper"),
        pytest.param(
            "safe", {"thread": None, "models": ["claude-haiku-4-5", MODEL]}, 0.2, id="the dearest"
        ),
    ],
)
def test_a_request_goes_only_if_its_estimate_fits(lookahead, known, usd):
    def under(ceiling):
        return decide(facts(lookahead=lookahead, **known), [session(ceiling, 1, lookahead)])

    assert to_usd(under(1 + usd).hold.amount) == usd
    assert isinstance(under(1 + usd - 0.0001), Refusal)


@pytest.mark.parametrize(
    ("given", "gauge", "outcome"),
    [
        pytest.param({}, session(2, 1, holds=[held(0.556)]), Go, id="it fits beside a hold"),
        pytest.param({}, session(2, 1, holds=[held(0.557)]), Wait, id="holds alone make it wait"),
        pytest.param(
            {"can_wait": False}, session(2, 1, holds=[held(0.6)]), Refusal, id="but not for ever"
        ),
        pytest.param({}, session(2, 1.99, "off", [held(9)]), Go, id="off looks at spend alone"),
        pytest.param({}, session(2, 2, "off"), Refusal, id="and stops once it is spent"),
        pytest.param({"kind": "tool"}, session(2, 1.99), Go, id="a tool costs nothing"),
        pytest.param({"kind": "tool"}, session(2, 2), Refusal, id="but needs something left"),
        pytest.param({}, session(2, 1.6, subagents_only=True), Refusal, id="a share is safe too"),
        pytest.param(
            {},
            session(2, 1, subagents_only=True, holds=[held(0.6)]),
            Wait,
            id="as are its holds",
        ),
        pytest.param({}, session(2, 5, mode="warn"), Go, id="warn mode stops nothing"),
        pytest.param({}, session(2, 5, refills=True), Wait, id="what refills only makes it wait"),
        pytest.param({"kind": "spawn"}, session(2, 5, refills=True), Wait, id="even a spawn"),
        pytest.param({"kind": "stop_loop"}, session(2, 1.476), Go, id="a Stop loop fits"),
        pytest.param(
            {"kind": "stop_loop"}, session(2, 1.477), Refusal, id="only with its last answer"
        ),
        pytest.param(
            {"kind": "stop_loop"}, session(2, 1, holds=[held(9)]), Go, id="and never waits"
        ),
    ],
)
def test_the_verdict(given, gauge, outcome):
    assert type(decide(facts(**given), [gauge])) is outcome


@pytest.mark.parametrize(
    ("own", "is_written", "usd", "until_requests"),
    [
        pytest.param(held(0.3), False, 0.744, 7, id="an unwritten response costs its hold"),
        pytest.param(held(9), False, 0.888, 7, id="at most one estimate"),
        pytest.param(held(0.3), True, 0.444, 6, id="a written one is spend"),
        pytest.param(held(0.3, at="here"), False, 0.444, 6, id="a second hook holds no more"),
        pytest.param(held(0.3, ends_ms=450), True, 0.744, 7, id="a prompt on an answer's heels"),
    ],
)
def test_the_response_that_led_here_counts_before_it_is_written(
    own, is_written, usd, until_requests
):
    known = facts(own_hold=own, is_written=is_written, requests_made=5)
    hold = decide(known, [session(1 + usd, 1)]).hold
    assert (to_usd(hold.amount), hold.until_requests) == (usd, until_requests)
    assert isinstance(decide(known, [session(1 + usd - 0.0001, 1)]), Refusal)


@pytest.mark.parametrize(("spent", "waits"), [(1, False), (3, True), (4, False)])
def test_the_transcript_is_waited_for_only_if_it_could_change_the_verdict(spent, waits):
    known = facts(is_written=False, can_wait_for_transcript=True)
    assert isinstance(decide(known, [session(4, spent)]), Wait) is waits


def test_a_spawn_that_has_not_started_when_its_batch_ends_loses_its_hold():
    declined, other = held(1, "spawn:t1", "t1"), held(1, "spawn:t2", "t2")
    known = facts(tool_use_ids=["t1"], session_holds=[declined, other, held(1, "a1", "t1")])
    assert decide(known, []).lapsing == [(declined, NOW + 3000)]


@pytest.mark.parametrize(
    ("spent", "earlier", "stops"),
    [
        pytest.param(3.9, [], False, id="its parent goes on"),
        pytest.param(4, [], True, id="unless the ceiling is spent"),
        pytest.param(3.9, [7, 8], False, id="it may ask three times"),
        pytest.param(3.9, [6, 7, 8], True, id="but not four"),
        pytest.param(3.9, [4, 5, 6], False, id="unless it has worked in between"),
    ],
)
def test_a_refused_spawn(spent, earlier, stops):
    known = facts("spawn", thread=None, requests_made=9, refused_spawns=earlier)
    assert decide(known, [session(4, spent)]).stops is stops


def test_a_spawn_does_not_wait_for_holds():
    assert not decide(facts("spawn", thread=None), [session(4, 1, holds=[held(3)])]).stops


PARENT = report_request(thread(), 1)


@pytest.mark.parametrize(
    ("ceiling", "lookahead", "known", "needed"),
    [
        pytest.param(10, "safe", {}, 0.444 + 0.16, id="two tight estimates"),
        pytest.param(10, "safe", {"thread": thread(1000)}, 0.084 + 0.1042, id="or less"),
        pytest.param(10, "tight", {}, 0.08 + 0.08, id="one under tight"),
        pytest.param(0.7, "safe", {}, 0.444 + 0.14, id="a fifth of a small ceiling"),
        pytest.param(0.3, "tight", {}, 0.08 + 0.08, id="but two summaries"),
        pytest.param(10, "safe", {"thread": thread(has_missed=True)}, 0.928, id="after a miss"),
        pytest.param(10, "safe", {"subagents_wrapped_up": True}, 0.928, id="with reports to save"),
        pytest.param(10, "safe", {"family": Family(0, PARENT)}, 0.604 + 0.488, id="a parent"),
        pytest.param(10, "safe", {"family": Family(2)}, 0.604 + 0.888 + 0.08, id="siblings"),
        pytest.param(10, "safe", {"family": Family(99)}, 0.604 + 2.5 + 2.5, id="a wide fan-out"),
    ],
)
def test_an_agent_is_asked_to_wrap_up_when_this_much_is_left(ceiling, lookahead, known, needed):
    def is_asked(left):
        gauge = session(ceiling, ceiling - left, lookahead)
        return decide(facts(lookahead=lookahead, **known), [gauge]).wrap_up is not None

    assert (is_asked(needed), is_asked(needed - 0.0001)) == (False, True)


NEAR = session(10, 9.5)


@pytest.mark.parametrize(
    ("known", "gauge", "asked"),
    [
        pytest.param({"asked_to_wrap_up": (NEAR.key, "before")}, NEAR, False, id="once"),
        pytest.param({"asked_to_wrap_up": ("lifted", "before")}, NEAR, True, id="for each ceiling"),
        pytest.param({"has_worked": False}, NEAR, False, id="not before any work"),
        pytest.param({}, session(10, 9.99, "off"), False, id="not under off"),
        pytest.param({}, session(10, 9.5, mode="warn"), False, id="not in warn mode"),
        pytest.param({"family": Family(0, None, [NEAR.key])}, session(10, 1), True, id="together"),
    ],
)
def test_who_is_asked_to_wrap_up(known, gauge, asked):
    assert (decide(facts(**known), [gauge]).wrap_up is not None) is asked


@pytest.mark.parametrize(("spent", "outcome"), [(9.06, Go), (9.07, Refusal)])
def test_a_subagent_that_carries_on_is_stopped_before_its_parents_room(spent, outcome):
    known = facts(family=Family(0, PARENT), asked_to_wrap_up=(NEAR.key, "before"))
    assert type(decide(known, [session(10, spent)])) is outcome


@pytest.mark.parametrize(("spent", "warned"), [(7.15, False), (7.16, True)])
def test_the_warning_goes_by_spend_holds_and_the_estimate(spent, warned):
    assert bool(decide(facts(), [session(10, spent, holds=[held(0.4)])]).warnings) is warned


@pytest.mark.parametrize("kind", ["tool", "spawn", "request", "stop_loop"])
def test_warn_mode_holds_for_any_limit(kind):
    def gauge(mode):
        return Tally(
            "new", Policy(PRICES, mode=mode), 3, 3, str, state="It is used up.", advice="Stop."
        )

    assert isinstance(decide(facts(kind), [gauge("enforce")]), Refusal)
    assert decide(facts(kind), [gauge("warn")]).advice in ((), [])


def test_a_ceiling_is_judged_at_its_own_prices():
    free = b'{"%s": {"input": 0, "output": 0, "cache_read": 0, "cache_write": 0}}' % MODEL.encode()
    known = Facts("request", NextRequest([], thread()), Policy(Prices(None, free)), NOW)
    gauge = Ceiling("day", Policy(PRICES), from_usd(2), from_usd(1.9), str, title="")
    assert isinstance(decide(known, [gauge]), Refusal)


CAPPED = {"output_limit": 64_000}


@pytest.mark.parametrize(
    ("known", "gauge", "max_tokens", "usd"),
    [
        pytest.param({}, session(9, 1), None, 1.044, id="far from it, the whole output is held"),
        pytest.param({"output_limit": 0}, session(2, 1), None, 0.444, id="no mod, no cap"),
        pytest.param({"has_worked": False}, session(2, 1, add=print), 43_600, 0.84, id="near"),
        pytest.param({"at_limit": "ask"}, session(2, 1, add=print), 59_600, 1, id="no landing"),
        pytest.param({}, session(2, 1.556), 4000, 0.444, id="the least that is useful"),
        pytest.param({"family": Family(3)}, session(4, 1), 27_600, 0.68, id="a fair part"),
        pytest.param({}, session(4, 1, holds=[held(2.4)]), 19_600, 0.6, id="what holds leave"),
        pytest.param({}, session(2, 1.7, "tight"), 19_600, 0.22, id="tight expects a hit"),
        pytest.param({}, session(2, 1.9, "off"), None, 0.444, id="never under off"),
        pytest.param({}, session(2, 1.5, mode="warn"), None, 0.444, id="nor in warn mode"),
        pytest.param({"thinking_budget": 9000}, session(2, 1.5), 9600, 0.5, id="above thinking"),
        pytest.param({"thinking_budget": 63_999}, session(9, 7.9), None, 1.044, id="or whole"),
        pytest.param({"kind": "side"}, session(2, 1), 4000, 0.444, id="a side request"),
        pytest.param({"kind": "side"}, session(9, 1), None, 1.044, id="unless there is plenty"),
    ],
)
def test_the_mod_caps_the_output_at_what_the_hold_pays_for(known, gauge, max_tokens, usd):
    hold = decide(facts(**CAPPED | known), [gauge]).hold
    assert (hold.max_tokens, to_usd(hold.amount)) == (max_tokens, usd)


@pytest.mark.parametrize(
    ("gauge", "outcome"),
    [
        pytest.param(session(2, 1.557), Refusal, id="too little to be useful"),
        pytest.param(session(4, 1, holds=[held(2.44)]), Wait, id="too little just now"),
    ],
)
def test_a_cap_is_never_too_low(gauge, outcome):
    assert type(decide(facts(**CAPPED), [gauge])) is outcome


FIXED = {"fixed_output": 64_000, "has_mod": True}


@pytest.mark.parametrize(
    ("known", "ceiling", "usd"),
    [
        pytest.param(FIXED, 2, 1.044, id="what cannot be capped is reserved whole"),
        pytest.param(CAPPED | {"thinking_budget": 9599}, 2, 0.5, id="as is a thinking budget"),
        pytest.param({"fixed_output": 64_000}, 2, 0.904, id="hooks reserve up to a quarter"),
        pytest.param({"fixed_output": 64_000}, 9, 1.044, id="and no more than the whole"),
        pytest.param(FIXED | {"lookahead": "tight"}, 2, 0.08, id="tight reserves none"),
        pytest.param(FIXED | {"kind": "spawn"}, 2, 0.444, id="the mod asks about a spawn again"),
        pytest.param(
            CAPPED | {"server_tools": [ServerTool(2)]}, 2, 0.554, id="searches are reserved for"
        ),
    ],
)
def test_a_request_goes_only_if_its_worst_case_fits(known, ceiling, usd):
    def with_left(left):
        gauge = session(ceiling, ceiling - left, known.get("lookahead", "safe"))
        return type(decide(facts(**known), [gauge]))

    assert (with_left(usd), with_left(usd - 0.0001)) == (Go, Refusal)


def test_an_advisor_is_bounded_only_where_its_own_bounds_do_not_fit():
    known = facts(**CAPPED, server_tools=[ServerTool(3, "claude-opus-5-5", 128_000)])
    assert decide(known, [session(50, 1)]).advisor is None
    assert decide(known, [session(5, 1)]).advisor == ServerTool(1, "claude-opus-5-5", 8000)
    assert isinstance(decide(known, [session(2, 1)]), Refusal)


FULL, NEARLY = session(10, 9.7, add=print), session(10, 9.5, add=print)


@pytest.mark.parametrize(
    ("known", "gauges", "outcome"),
    [
        pytest.param({"at_limit": "wrap_up"}, [FULL], Refusal, id="wrap_up stops"),
        pytest.param({"at_limit": "wait"}, [FULL], Park, id="wait parks"),
        pytest.param({}, [FULL], Park, id="as does ask"),
        pytest.param({"kind": "tool"}, [session(1, 1, add=print)], Park, id="its tools still run"),
        pytest.param({}, [FULL, session(1, 1)], Refusal, id="not if any limit cannot be raised"),
        pytest.param(
            {}, [session(1, 1, subagents_only=True, add=print)], Refusal, id="nor at a share"
        ),
        pytest.param({"kind": "side"}, [FULL], Refusal, id="nor for a side request"),
        pytest.param({"parked_on": [FULL.key]}, [NEARLY], Park, id="all park for one question"),
        pytest.param({"parked_on": [FULL.key], "at_limit": "wait"}, [NEARLY], Go, id="or go on"),
        pytest.param({"choices": {FULL.key: "rest"}}, [FULL], Go, id="the rest needs no reserve"),
        pytest.param(
            {"choices": {FULL.key: "rest"}}, [session(10, 9.95, add=print)], Park, id="till it ends"
        ),
        pytest.param({"choices": {FULL.key: "stop"}}, [NEARLY], Refusal, id="stop stops all"),
    ],
)
def test_at_the_limit(known, gauges, outcome):
    assert type(decide(facts(**{"at_limit": "ask"} | known), gauges)) is outcome


@pytest.mark.parametrize(
    ("known", "asked"),
    [({}, False), ({"choices": {FULL.key: "wrap_up"}}, True), ({"at_limit": "wrap_up"}, True)],
)
def test_an_agent_that_can_park_wraps_up_only_when_the_user_says_so(known, asked):
    assert bool(decide(facts(**{"at_limit": "ask"} | known), [NEARLY]).wrap_up) is asked
