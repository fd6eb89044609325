"""With the mod, what the team has granted bounds the length of an answer."""

from contextlib import closing

import pytest

from support.claude_code import ClaudeCode, SimulatedClock
from support.cycles_double import HANG_UP
from support.replies import stops
from support.team import DOLLAR, DOLLARS_MODE, USD
from support.transcripts import MODEL

LIMIT = 128_000
BODY = {"model": MODEL, "max_tokens": LIMIT, "bytes": 50_000}
# At $10 a million, in microcents.
TOKEN = 1000


@pytest.fixture
def session(machine, double):
    """Each is in a Claude Code of its own, and has made one small request."""
    running = []

    def start():
        claude = ClaudeCode(machine, double.env | DOLLARS_MODE, SimulatedClock())
        main = machine.transcript()
        claude.hook("SessionStart", main, source="startup")
        running.append((claude, claude.load_mod(main, attended=False)))
        main.request(output=100, cache_read=20_000)
        return running[-1][1], main

    yield start
    for claude, mod in running:
        mod.close()
        claude.close()


def allowed(mod, agent):
    """The output that the agent's next request may have; 0 if it is not sent."""
    answer = mod.ask("ModRequest", agent, model=MODEL)
    if not (answer.get("refusal") or answer.get("wait")):
        answer = mod.ask("ModSend", agent, **BODY)
    if any(answer.get(key) for key in ("refusal", "wait", "ask_again")):
        return 0
    return answer["max_tokens"] or LIMIT


def test_far_from_the_end_nothing_is_capped_and_small_answers_ask_nobody(double, session):
    double.fund(1000 * DOLLAR, USD)
    mod, main = session()
    assert allowed(mod, main) == LIMIT
    asked = len(double.received)
    for _ in range(20):
        main.request(output=1000, cache_read=20_000)
        assert allowed(mod, main) == LIMIT
    assert len(double.received) == asked
    assert [allowed(mod, main.subagent(f"a{n}")) for n in range(5)] == [LIMIT] * 5


@pytest.mark.parametrize("funds", [1, 3, 10])
def test_parallel_answers_and_a_side_request_fit_what_is_reserved(double, session, funds):
    budget = double.fund(funds * DOLLAR, USD)
    mod, main = session()
    caps = [allowed(mod, agent) for agent in (main, main.subagent("a1"), main.subagent("a2"))]
    side = mod.ask("ModSideRequest", main, **BODY)
    assert sum(caps) * TOKEN <= budget.reserved <= funds * DOLLAR
    assert min(caps) >= 16_000 or funds == 1
    assert (
        side.get("refusal")
        or side.get("wait")
        or side["max_tokens"] * TOKEN <= budget.reserved - sum(caps) * TOKEN
    )


def test_a_side_request_near_the_end_is_reserved_and_capped(double, session):
    budget = double.fund(DOLLAR, USD)
    mod, main = session()
    cap = mod.ask("ModSideRequest", main, **BODY)["max_tokens"]
    assert 16_000 * TOKEN <= cap * TOKEN <= budget.reserved <= DOLLAR


def test_a_long_answer_leaves_the_other_sessions_theirs(double, session):
    budget = double.fund(3 * DOLLAR, USD)
    caps = [allowed(*session()) for _ in range(4)]
    assert min(caps) >= 16_000
    assert sum(caps) * TOKEN <= budget.reserved


def test_the_cap_lifts_once_the_budget_is_funded(double, session):
    budget = double.fund(2 * DOLLAR, USD)
    mod, main = session()
    assert allowed(mod, main) < LIMIT
    double.credit(budget, 1000 * DOLLAR)
    main.request(output=30_000, cache_read=20_000)
    assert allowed(mod, main) == LIMIT


def test_in_an_outage_all_sessions_answers_fit_the_offline_bound(machine, double, session):
    machine.configure(team={"offline_usd": 1.5})
    double.before = lambda request: HANG_UP
    caps = [allowed(*session()) for _ in range(4)]
    assert 0.4 * 1.5 * DOLLAR <= sum(caps) * TOKEN <= 1.5 * DOLLAR


@pytest.mark.parametrize(("funds", "stopped"), [(0.6, False), (0.21, False), (0.19, True)])
def test_hooks_alone_need_no_more_of_a_small_budget_than_of_a_ceiling(
    machine, double, funds, stopped
):
    del machine.env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"]
    double.fund(int(funds * DOLLAR), USD)
    with closing(ClaudeCode(machine, double.env | DOLLARS_MODE, SimulatedClock())) as claude:
        claude.hook("SessionStart", main := machine.transcript(), source="startup", model=MODEL)
        reply = claude.hook("UserPromptSubmit", main)
    assert ("could cost $0.20" in str(reply), stops(reply)) == (stopped, stopped)


@pytest.mark.parametrize("mode", [{}, DOLLARS_MODE])
def test_a_machines_first_session_lowers_an_output_limit_that_it_cannot_cap(machine, double, mode):
    del machine.env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"]
    double.fund(DOLLAR, USD)
    with (
        closing(ClaudeCode(machine, double.env | mode, SimulatedClock())) as claude,
        closing(claude.load_mod(main := machine.transcript(), attended=False)) as mod,
    ):
        answer = mod.ask("ModStart", main, model=MODEL, first=True, can_cap=False)
    assert answer["output_limit"] == 25_000
