"""Replies that no sound server can be made to give."""

import time

import pytest

from support.cycles_double import HANG_UP, Canned, CyclesDouble
from support.replies import stops
from support.team import DOLLAR, DOLLARS_MODE, USD, Member, context, denial, state_files


def error(status, code, message="", **headers):
    return Canned(status, {"error": code, "message": message, "request_id": "r"}, headers)


def script(double, reply, kind="reserve"):
    double.before = lambda request: reply if request.kind == kind else None


def allow(decision="ALLOW", **fields):
    return Canned(200, {"decision": decision, "reservation_id": "r/1", **fields})


@pytest.mark.parametrize(
    ("reply", "released"),
    [
        pytest.param(Canned(200, b"<html>"), False, id="not JSON"),
        pytest.param(Canned(200, []), False, id="not an object"),
        pytest.param(Canned(200, b" " * (5 << 20)), False, id="endless"),
        pytest.param(allow(reservation_id=""), False, id="empty id"),
        pytest.param(allow(reservation_id=7), False, id="id not a string"),
        pytest.param(allow("MAYBE"), True, id="unknown decision"),
        pytest.param(allow(["ALLOW"]), True, id="decision not a string"),
        pytest.param(allow("DENY"), True, id="deny with an id"),
        pytest.param(allow(caps={}), True, id="caps on a plain allow"),
        pytest.param(allow("ALLOW_WITH_CAPS"), True, id="caps missing"),
        pytest.param(allow("ALLOW_WITH_CAPS", caps={"max_cost": 1}), True, id="unknown cap"),
        pytest.param(allow("ALLOW_WITH_CAPS", caps={"max_tokens": True}), True, id="mistyped cap"),
        pytest.param(allow("ALLOW_WITH_CAPS", caps={"tool_denylist": "x"}), True, id="not a list"),
    ],
)
def test_a_malformed_reply_denies_even_when_failing_open(machine, double, reply, released):
    script(double, reply)
    assert "MALFORMED_REPLY" in denial(Member(machine, double).ask())
    paths = [request.path for request in double.received[1:]]
    assert paths == ["/v1/reservations/r%2F1/release"] * released


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        pytest.param(Canned(200, {"decision": "DENY", "reason_code": "NEW"}), "NEW", id="deny"),
        pytest.param(error(409, "BUDGET_CLOSED"), "BUDGET_CLOSED", id="closed"),
        pytest.param(error(409, "DEBT_OUTSTANDING"), "repay", id="debt"),
        pytest.param(error(401, "UNAUTHORIZED", "KEY_EXPIRED"), "KEY_EXPIRED", id="expired key"),
        pytest.param(error(400, "UNREACHABLE"), "HTTP_400", id="a code that looks like ours"),
        pytest.param(Canned(418, b"\xff"), "HTTP_418", id="any other 4xx"),
        pytest.param(Canned(409, b"{", {"Content-Length": 99}), "HTTP_409", id="cut short"),
        pytest.param(error(403, "X", "\x1b[2J" + CyclesDouble().key), "\ufffd[2J[key]", id="echo"),
    ],
)
@pytest.mark.parametrize("mode", ["flat", "dollars"])
def test_a_refusal_stops_the_agent(machine, double, reply, cause, mode):
    script(double, reply)
    answer = Member(machine, double, BRAKE_TEAM_MODE=mode).ask()
    assert stops(answer)
    assert cause in denial(answer)


def test_the_key_follows_no_redirect_and_no_proxy_on_loopback(machine, double):
    with CyclesDouble() as other:
        script(double, Canned(307, headers={"Location": f"{other.url}/v1/reservations"}))
        member = Member(machine, double, ALL_PROXY=other.url, HTTP_PROXY=other.url)
        assert "redirect" in denial(member.ask())
        assert (other.received, double.kinds()) == ([], ["reserve"])


@pytest.mark.parametrize(
    "reply",
    [
        pytest.param(Canned(503, b"down"), id="5xx"),
        pytest.param(error(429, "LIMIT_EXCEEDED"), id="throttled"),
        pytest.param(error(401, "UNAUTHORIZED", "INTERNAL_ERROR"), id="its Redis is down"),
        pytest.param(HANG_UP, id="connection dropped"),
        pytest.param(Canned(200, b"{", {"Content-Length": 99}), id="reply cut short"),
    ],
)
def test_an_outage_fails_open_or_closed_as_set(machine, double, reply):
    script(double, reply)
    assert not denial(Member(machine, double).ask())
    assert denial(Member(machine, double, CYCLES_CC_FAIL_CLOSED="true").ask())


def test_retry_after_is_honoured_even_at_the_sessions_end(machine, double):
    script(double, error(429, "LIMIT_EXCEEDED", **{"Retry-After": 600}))
    member = Member(machine, double)
    member.use_tool()
    member.use_tool()
    member.hook("SessionEnd")
    assert double.kinds() == ["reserve"]


def test_a_server_that_hangs_is_waited_for_once(machine, double):
    budget = double.fund(100)
    double.before = lambda request: time.sleep(30)
    member = Member(machine, double)
    member.use_tool()
    double.before = lambda request: time.sleep(2) or Canned(403)
    member.use_tool()
    time.sleep(3)
    member.use_tool()
    double.before = lambda request: None
    member.hook("SessionEnd")
    assert (budget.reserved, budget.spent) == (0, 3)


def test_a_server_that_was_slow_once_is_soon_obeyed_again(machine, double):
    double.before = lambda request: time.sleep(1) or Canned(504)
    member = Member(machine, double)
    assert not denial(member.ask())
    double.before = lambda request: Canned(403)
    time.sleep(3)
    assert stops(member.ask())


@pytest.mark.parametrize(
    ("reply", "kinds", "kept"),
    [
        pytest.param(error(409, "RESERVATION_FINALIZED"), ["event"], 0, id="finalised"),
        pytest.param(error(404, "NOT_FOUND"), ["event"], 0, id="missing"),
        pytest.param(Canned(404, b"no such route"), [], 1, id="a proxy's 404"),
        pytest.param(Canned(200, {}), [], 1, id="unconfirmed"),
        pytest.param(error(409, "IDEMPOTENCY_MISMATCH"), [], 1, id="refused"),
    ],
)
def test_a_commit_is_kept_until_it_is_confirmed(machine, double, reply, kinds, kept):
    double.fund(100)
    script(double, reply, "commit")
    Member(machine, double).use_tool()
    assert (double.kinds()[2:], len(state_files(machine))) == (kinds, kept)


def owing_five_calls(machine, double):
    member = Member(machine, double)
    script(double, Canned(503), "commit")
    for _ in range(5):
        member.use_tool()
    double.received.clear()
    return member


@pytest.mark.parametrize("event", ["SessionStart", "SessionEnd"])
@pytest.mark.parametrize("status", [409, 500])
def test_a_charge_that_always_fails_holds_up_no_other(machine, double, event, status):
    budget = double.fund(100)
    member = owing_five_calls(machine, double)
    double.before = lambda request: Canned(status) if request is double.received[0] else None
    member.hook(event)
    assert (budget.spent, len(state_files(machine))) == (4, 1)


@pytest.mark.parametrize(("status", "tries"), [(429, 1), (503, 3)])
def test_a_failing_server_is_not_sent_the_whole_backlog(machine, double, status, tries):
    double.fund(100)
    member = owing_five_calls(machine, double)
    script(double, Canned(status), "commit")
    member.hook("SessionStart")
    assert len(double.received) == tries


@pytest.mark.parametrize(
    ("caps", "denied"),
    [
        pytest.param({"tool_denylist": ["Bash"]}, True, id="on the denylist"),
        pytest.param({"tool_denylist": ["bash", "Bas"]}, False, id="names match exactly"),
        pytest.param({"tool_allowlist": ["Edit"]}, True, id="off the allowlist"),
        pytest.param({"tool_allowlist": ["Bash"], "tool_denylist": ["Bash"]}, False, id="both"),
        pytest.param({"tool_allowlist": [], "tool_denylist": ["Bash"]}, True, id="empty allowlist"),
    ],
)
def test_tool_lists_are_enforced_and_leave_no_hold(machine, double, caps, denied):
    budget = double.fund(100)
    budget.caps = caps
    reply = Member(machine, double).ask()
    assert (bool(denial(reply)), stops(reply), budget.reserved) == (denied, False, int(not denied))


@pytest.mark.parametrize(("env", "unit"), [({}, "CREDITS"), (DOLLARS_MODE, USD)])
def test_other_caps_reach_the_model_and_endless_retries_are_stopped(machine, double, env, unit):
    double.fund(100 * DOLLAR, unit).caps = {"max_tokens": 2000, "tool_denylist": ["Bash"]}
    member = Member(machine, double, **env)
    assert "at most 2,000 tokens" in context(member.ask(tool_name="Edit"))
    assert "tool_denylist" in denial(member.ask())
    assert not denial(member.ask(tool_name="Edit"))
    assert [stops(member.ask()) for _ in range(5)] == [False] * 4 + [True]


def test_a_slice_is_renewed_by_the_lifetime_that_the_server_gave(machine, double):
    double.fund(100 * DOLLAR, USD)
    double.books.longest_ttl_ms = 1000
    member = Member(machine, double, **DOLLARS_MODE)
    member.hook("UserPromptSubmit")
    member.wait_past_renewal()
    member.spend(0.001)
    assert double.kinds() == ["reserve", "commit", "reserve"]


def test_no_more_is_reserved_while_a_charge_is_refused(machine, double):
    double.fund(100 * DOLLAR, USD)
    script(double, error(403, "FORBIDDEN"), "commit")
    member = Member(machine, double, **DOLLARS_MODE)
    member.hook("UserPromptSubmit")
    assert "FORBIDDEN" in member.spend(2)["stopReason"]


def test_the_last_of_a_budget_is_found_without_reading_balances(machine, double):
    budget = double.fund(100 * DOLLAR, USD)
    script(double, error(403, "FORBIDDEN"), "balances")
    member = Member(machine, double, **DOLLARS_MODE)
    member.hook("UserPromptSubmit")
    budget.allocated = budget.reserved
    member.hook("Stop")
    budget.allocated -= 1
    assert not stops(member.hook("UserPromptSubmit"))
    assert double.kinds()[2:] == ["reserve", "balances", "reserve"]


def test_balances_are_read_across_pages(machine, double):
    for number in range(250):
        double.fund(1, below=f"agent:a{number}")
    rows = Member(machine, double, CYCLES_DEFAULT_AGENT="a249").status()["balances"]
    assert [row["scope"] for row in rows] == ["tenant:acme/agent:a249"]


@pytest.mark.parametrize("mode", ["flat", "dollars"])
def test_a_no_stays_a_no_when_the_balance_lookup_hangs(machine, double, mode):
    double.fund(0)
    double.fund(0, USD)
    double.before = lambda request: time.sleep(30) if request.kind == "balances" else None
    reply = Member(machine, double, BRAKE_TEAM_MODE=mode).ask()
    assert "BUDGET_EXCEEDED. Ask the budget's owner to fund tenant:acme." in reply["stopReason"]
    assert state_files(machine, "outage.json") == []


def test_a_no_stays_a_no_when_the_smaller_request_after_it_goes_unanswered(machine, double):
    double.fund(100 * DOLLAR, USD)
    member = Member(machine, double, **DOLLARS_MODE)
    no = error(409, "BUDGET_EXCEEDED")
    double.before = lambda r: (
        None if r.kind != "reserve" else HANG_UP if double.received[1:] else no
    )
    assert "BUDGET_EXCEEDED" in member.hook("UserPromptSubmit")["stopReason"]
