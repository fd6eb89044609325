"""Each rise of a plan's window is laid to the requests that caused it, or to elsewhere."""

import random

import pytest

from brake.base.clock import HOUR, MINUTE
from brake.runs.run import VARIABLE, new_run
from brake.state.ledger import open_ledger
from brake.state.points import Points, session_points, split, total_of
from support.in_process import printed
from support.replies import stops
from support.subscriber import Account


@pytest.fixture
def account(claude):
    printed("set", "plan_5h", 90, "--user")
    return Account(claude)


def points(session):
    """Of the 5-hour window. The session's own record must agree with the machine's."""
    own = total_of(session_points(open_ledger(), session.id).values())
    assert own == pytest.approx(split(open_ledger()).by_session.get(session.id, Points()))
    return own.plan_5h


def elsewhere():
    return split(open_ledger()).elsewhere.plan_5h


def test_a_rise_is_shared_by_cost(account):
    cheap, dear = account.session(), account.session()
    for _ in range(20):
        cheap.spend(0.1)
        dear.spend(0.4)
    assert (points(cheap), points(dear)) == pytest.approx((2, 8), abs=0.5)
    assert elsewhere() == 0


def test_rounding_does_not_add_up_between_sessions_that_take_turns(account):
    first, second = account.session(), account.session()
    for _ in range(12):
        first.spend(2.5)
        second.spend(2.5)
    assert (points(first), points(second), elsewhere()) == pytest.approx((30, 30, 0), abs=1.5)


def test_the_first_request_gets_its_points_once_the_rate_is_known(account):
    session = account.session()
    session.spend(5)
    assert points(session) == 0
    session.spend(2)
    assert (points(session), elsewhere()) == pytest.approx((7, 0))


def test_a_cheap_request_that_tips_a_whole_point_sets_no_rate(account):
    account.week, session = 30.79, account.session()
    session.spend(2)
    session.spend(0.2)
    assert total_of(session_points(open_ledger(), session.id).values()).plan_7d == 1


@pytest.mark.parametrize("pause_ms", [0, 2 * MINUTE], ids=["a jump", "after a gap"])
def test_what_a_requests_cost_does_not_explain_is_elsewhere(account, clock, pause_ms):
    session = account.session()
    session.spend(1, 4)
    clock.sleep(pause_ms)
    account.use(20)
    session.spend(1, 2)
    assert (points(session), elsewhere()) == pytest.approx((6, 20))


def test_without_a_gap_a_request_takes_the_whole_rise(account):
    session = account.session()
    session.spend(1, 4)
    before = points(session)
    account.rate = 20
    session.spend(0.1)
    assert points(session) - before >= 2
    assert elsewhere() == 0


def test_a_long_answer_keeps_the_points_that_a_short_one_reported(account):
    quick, slow = account.session(), account.session()
    quick.spend(1, 3)
    slow.spend(1)
    end = slow.send(4)
    quick.spend(1, 3)
    end()
    assert (points(quick), points(slow), elsewhere()) == pytest.approx((6, 5, 0))


def test_a_new_window_starts_from_nothing(account, clock):
    session = account.session()
    session.spend(1, 3)
    clock.sleep(5 * HOUR)
    account.percent, account.resets_ms = 7, clock.now_ms() + HOUR
    session.spend(2)
    assert (points(session), elsewhere()) == pytest.approx((5, 7))


def test_a_window_that_falls_takes_no_points_back(account):
    session = account.session()
    account.percent = 60
    session.spend(1, 3)
    account.percent = 2
    session.spend(1, 3)
    assert (points(session), elsewhere()) == pytest.approx((5, 0))


def test_paid_requests_take_no_points(account):
    slow, fast = account.session(), account.session(model="claude-opus-5-5")
    for _ in range(6):
        slow.spend(0.5)
        fast.spend(1, covered=False, fast=True)
    assert (points(slow), points(fast)) == (pytest.approx(3, abs=1), 0)


def test_the_status_line_alone_brings_points(account, claude, machine, clock):
    main = machine.transcript()
    for used in (10, 12, 14):
        clock.sleep(1000)
        main.request(output=100_000, at=clock.now_ms() / 1000)
        window = {"used_percentage": used, "resets_at": account.resets_ms // 1000}
        claude.status_line(main, rate_limits={"five_hour": window})
    assert session_points(open_ledger(), main.session_id)[""] == pytest.approx((6, 0))


@pytest.mark.parametrize("seed", range(5))
def test_overlapping_sessions_end_within_two_points(account, clock, seed):
    dice, sessions = random.Random(seed), [account.session() for _ in range(3)]
    truth, away = dict.fromkeys(sessions, 0), 0
    for _ in range(3):
        for _ in range(10):
            ends = []
            for session in dice.sample(sessions, dice.randint(1, 3)):
                usd = dice.choice([0.05, 0.2, 0.5, 1.5])
                truth[session] += usd
                ends.append(session.send(usd))
            for end in dice.sample(ends, len(ends)):
                end()
        clock.sleep(5 * MINUTE)
        account.use(6)
        away += 6
    sessions[0].spend(0.01)
    assert [points(each) for each in sessions] == pytest.approx(list(truth.values()), abs=2)
    assert elsewhere() == pytest.approx(away, abs=2)


def test_groups_add_up_to_their_sessions(account):
    one, two = account.session(), account.session()
    one.spend(1, 4)
    two.spend(1, 2)
    groups = {"reads": {one.id: 3, two.id: 1}, "output": {one.id: 1, "unknown": 9}}
    found = split(open_ledger()).among(groups)
    assert [each.plan_5h for each in found.values()] == pytest.approx([5, 1])


def test_a_plan_limit_says_what_the_session_used(account):
    account.percent = 59
    session = account.session()
    session.spend(1, 12)
    session.spend(1, 19, "helper")
    assert "This session: about 31 points, 19 of them subagents." in session.ask()["refusal"]


def test_a_session_may_use_only_its_points_of_the_week(account):
    printed("set", "plan_per_session", 2, "--user")
    session, other = account.session(), account.session()
    session.spend(5, 2)
    assert "refusal" not in session.ask()
    session.spend(5, 2, "helper")

    assert "plan_per_session is 2." in session.ask()["refusal"]
    assert "refusal" not in other.ask()
    said = printed("raise", 2, "--plan-per-session", "--session-id", session.id)
    assert said.strip().endswith("by 2 points to 4%.")
    assert "refusal" not in session.ask()


def test_the_sessions_of_a_run_share_those_points(account, claude):
    printed("set", "plan_per_session", 4, "--user")
    earlier = account.session()
    earlier.spend(10, 3)
    claude.env[VARIABLE] = new_run(None).token
    assert not stops(earlier.prompt())
    for _ in range(4):
        session = account.session()
        assert not stops(session.prompt())
        session.spend(10)
    assert "This run has used about 4 points" in account.session().prompt()["stopReason"]
