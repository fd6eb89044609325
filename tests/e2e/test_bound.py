"""Under `safe`, a request goes out only if its worst case fits, and every attempt is settled."""

from decimal import Decimal

import pytest

from rig import content, scenarios
from rig.billing import Usage
from rig.scenarios import Reply, ToolCall, bash, by_content

OPUS = "claude-opus-5-5"


def counted(rig, outcome):
    return Decimal(str(rig.json("show", "--session-id", outcome.session_id)["spent_usd"]))


@pytest.mark.parametrize(("kind", "guard"), [("base64", False), ("pdf", True)])
def test_input_that_would_not_fit_is_not_sent(rig, kind, guard):
    calls = [bash(f"head -c 21000 /dev/urandom | base64 # {n}") for n in range(10)]
    if kind == "pdf":
        files = [rig.machine.project / f"{n}.pdf" for n in range(6)]
        for file in files:
            file.write_bytes(content.pdf(10))
        calls = [ToolCall("Read", {"file_path": str(file)}) for file in files]

    def model(chat):
        return scenarios.done(chat) if chat.turn else Reply("Reading.", tuple(calls))

    rig.brake("init", "--session", 0.8)
    outcome = rig.run(by_content(model), guard=guard)
    assert len(outcome.requests) == 1
    assert rig.receipts()[0]["refusal"]["limit"] == "session"


def test_fast_mode_is_capped_at_its_own_rates(rig):
    rig.brake("init", "--session", 2)
    outcome = rig.run("at-length", model_id=OPUS, fast=True)
    assert outcome.requests[0].reply.usage.fast
    assert 1 < outcome.billed <= 2


def test_an_advisor_is_bounded_near_a_ceiling(rig):
    rig.brake("init", "--session", 1.8)
    model = scenarios.advised(scenarios.lifelike(scenarios.runaway), output=30_000)
    outcome = rig.run(model, advisor=OPUS)
    assert outcome.requests[0].reply.usage.advisor.output == 8000
    assert 0.9 < outcome.billed <= Decimal("1.8")


def test_under_the_guard_the_output_limit_is_lowered_and_reserved(rig):
    rig.brake("init", "--session", 1)
    model = by_content(scenarios.fanout(scenarios.at_length, scenarios.at_length))
    outcome = rig.run(model, guard=True)
    assert {request.chat.body["max_tokens"] for request in outcome.requests} == {25_000}
    assert 0.5 < outcome.billed <= 1
    assert outcome.stdout.count("from 64,000 to 25,000 tokens") == 1
    assert rig.receipts()[0]["protection"] == "gated"


def test_work_goes_on_without_caps_when_the_api_rejects_one(rig):
    rig.brake("init", "--session", 0.7)
    rejected = rig.run("at-length", rejects_caps=True)
    assert (rejected.requests, rejected.exit_code) == ([], 0)
    assert "the API rejected" in rejected.stdout
    assert 0 < rig.run("at-length", rejects_caps=True).billed <= Decimal("0.7")


@pytest.mark.parametrize("guard", [False, True])
def test_answers_that_lose_their_connection_are_charged(rig, guard):
    rig.brake("init", "--session", 0.7)
    model = scenarios.dropping(scenarios.lifelike(scenarios.runaway), output=6000)
    outcome = rig.run(model, tokens_per_second=4000, guard=guard)
    assert any(request.reply.breaks for request in outcome.requests)
    assert outcome.billed <= Decimal("0.7") * Decimal("1.05")  # An estimate can be a little low.
    assert "an answer broke off" in outcome.stdout
    assert counted(rig, outcome) > Decimal(str(outcome.result["total_cost_usd"])) + Decimal("0.02")


def test_an_attempt_that_the_server_ends_with_an_error_is_free(rig):
    errors = [Reply("", usage=Usage(input=9000, output=2000), long="thinking", stream_error=True)]
    rig.brake("init", "--session", 5)
    outcome = rig.run(lambda chat: errors.pop() if errors else scenarios.done(chat))
    assert counted(rig, outcome) == outcome.billed > 0


def test_esc_costs_what_was_billed_and_no_cache_miss(rig):
    replies = [
        Reply("Done.", usage=Usage(output=100, cache_write_1h=200_000)),
        Reply("", usage=Usage(output=40_000, cache_read=200_000), long="text"),
    ]
    rig.brake("init", "--session", 20)
    terminal = rig.terminal(lambda chat: replies[chat.turn], tokens_per_second=2000)
    terminal.enter("Read it all.")
    terminal.submit("Write it all.")
    terminal.wait_for("a word.")
    terminal.press("\x1b")
    outcome = terminal.finish()
    assert outcome.aborted_requests == 1
    assert abs(counted(rig, outcome) - outcome.billed) < Decimal("0.2")  # A miss is $0.80.
