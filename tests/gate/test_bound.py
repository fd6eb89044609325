"""A request is priced by what it holds, and every attempt is settled, whatever becomes of it."""

import base64
import json
import random
import subprocess
import sys
import zlib

import pytest

from brake.base.clock import MINUTE
from brake.claude.tokens import PAGE_TOKENS, image_tokens, pdf_tokens, text_tokens
from brake.state.ledger import open_ledger
from rig import content
from support.claude_code import ClaudeCode
from support.in_process import as_json
from support.replies import stops
from support.transcripts import MODEL

SEND = {"model": MODEL, "max_tokens": 64_000}
USAGE = {"output_tokens": 1000, "cache_read_input_tokens": 100_000}
FIRST = 0.03
HIT = 0.02 + 1000 * 4e-6
NOISE = random.Random(0).randbytes(9000)


@pytest.fixture(autouse=True)
def usual_output_limit(machine):
    del machine.env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"]


@pytest.fixture
def mod(machine, claude):
    machine.configure(session=5)
    running = claude.load_mod(machine.transcript())
    yield running
    running.close()


def first_request(mod, transcript):
    """It costs `FIRST`, at 100 tokens a second, and leaves a warm context of 100,000."""
    mod.ask("ModRequest", transcript, model=MODEL)
    mod.ask("ModSend", transcript, **SEND)
    mod.ask("ModResponse", transcript, model=MODEL, usage=USAGE, stream={"ms": 10_000})
    return transcript


@pytest.fixture
def main(machine, mod):
    """Its second request is open."""
    transcript = first_request(mod, machine.transcript())
    mod.ask("ModRequest", transcript, model=MODEL)
    return transcript


def shown(transcript):
    return as_json("show", "--session-id", transcript.session_id)


def since_first(transcript):
    return pytest.approx(shown(transcript)["spent_usd"] - FIRST, abs=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(base64.encodebytes(NOISE), id="base64"),
        pytest.param(NOISE.hex(" ").encode(), id="hex"),
        pytest.param(",".join(map(str, NOISE)).encode(), id="digits"),
        pytest.param("予算を超えないでください。".encode() * 99, id="another script"),
    ],
)
def test_dense_text_is_a_token_a_byte(text):
    assert 0.95 * len(text) <= text_tokens(text) <= len(text)


def test_prose_is_not_dense():
    assert text_tokens(b"Stay under the ceiling.  " * 100) == 1000


@pytest.mark.parametrize(
    ("data", "tokens"),
    [
        (content.png(28, 57), 3),
        (content.png(4000, 4000), 4784),
        (b"\xff\xd8\xff\xe0\0\4ab\xff\xc0\0\x11\x08\0\x38\0\x54", 6),
        (b"\xff\xd8\xff\xe0\0\0", 4784),
        (b"GIF89a", 4784),
    ],
    ids=range(5),
)
def test_an_image_counts_by_its_sides_or_as_the_largest(data, tokens):
    assert image_tokens(data) == tokens


def test_a_pdf_counts_by_its_pages_packed_or_not():
    packed = b"<< /Type /ObjStm >>\nstream\n" + zlib.compress(content.pdf(40)) + b"\nendstream"
    assert (pdf_tokens(content.pdf(7)), pdf_tokens(packed)) == (7 * PAGE_TOKENS, 40 * PAGE_TOKENS)


@pytest.mark.parametrize(("spent", "stopped"), [(1.37, False), (1.38, True)])
def test_hooks_alone_reserve_a_quarter_and_say_that_they_are_no_bound(
    machine, claude, spent, stopped
):
    machine.configure(session=2)
    (main := machine.transcript()).spend(spent - 0.006)
    main.request(output=0, cache_read=30_000)
    reply = claude.hook("PostToolBatch", main)
    assert stops(reply) is stopped
    assert stopped or "can still cross it" in reply["systemMessage"]


@pytest.mark.parametrize(
    ("limits", "start", "lowered"),
    [
        pytest.param({"session": 2}, {}, 50_000, id="to a quarter"),
        pytest.param({"session": 9, "day": 1}, {}, 25_000, id="of the least ceiling"),
        pytest.param({"session": 0.4}, {}, 16_000, id="never below 16,000"),
        pytest.param({"session": 3}, {}, None, id="only if it is more"),
        pytest.param({"session": 2}, {"output_limit": 30_000}, None, id="nor above the user's"),
        pytest.param({"fanout": 1, "per_subagent": 1}, {}, None, id="nor for a share"),
        pytest.param({"session": 2, "lookahead": "tight"}, {}, None, id="nor under tight"),
        pytest.param({"session": 2}, {"can_cap": True}, None, id="nor where a cap will do"),
        pytest.param({"session": 2}, {"first": False}, None, id="nor when it is too late"),
        pytest.param(
            {"session": 0.4}, {"can_cap": True, "model": "claude-haiku-4-5"}, 20_000, id="thinking"
        ),
    ],
)
def test_an_output_limit_that_must_be_reserved_is_lowered(machine, mod, limits, start, lowered):
    machine.configure(**{"session": None} | limits)
    fields = {"model": MODEL, "first": True, "can_cap": False} | start
    answer = mod.ask("ModStart", machine.transcript(), **fields)
    assert (answer.get("output_limit"), len(answer["say"])) == (lowered, int(bool(lowered)))


def test_a_hold_lasts_as_long_as_its_request_is_open(clock, mod, main):
    for _ in range(6):
        clock.sleep(20 * MINUTE)
        mod.ask("ModProgress", main)
    assert len(open_ledger().holds(clock.now_ms())) == 1


@pytest.mark.parametrize(
    ("stream", "usd"),
    [
        pytest.param({"ms": 80_000, "counted_usd": HIT}, HIT + 0.1, id="by the pace, and more"),
        pytest.param({"ms": 80_000, "counted_usd": 0.404}, 0.504, id="a miss shows in the total"),
        pytest.param({"ms": 10**7, "counted_usd": HIT}, HIT + 0.64, id="up to its cap"),
        pytest.param({"ms": 80_000, "counted_usd": 0}, 0, id="the server's error is free"),
        pytest.param(
            {"ms": 1, "tokens": 4000, "characters": 9000, "counted_usd": HIT + 0.03},
            HIT + 0.04,
            id="text that passed counts once",
        ),
    ],
)
def test_an_attempt_that_broke_off_is_charged(mod, main, stream, usd):
    total = FIRST + stream["counted_usd"]
    said = mod.ask("ModLost", main, stream=stream, total_usd=total)["say"]
    assert (since_first(main), bool(said)) == (usd, bool(usd))


def test_its_thinking_hides_no_side_spend(mod, main):
    mod.ask("ModLost", main, stream={"ms": 80_000, "counted_usd": HIT})
    mod.ask("ModResponse", main, model=MODEL, unfinished=True, total_usd=FIRST + HIT + 0.05)
    assert since_first(main) == HIT + 0.1 + 0.05


def test_esc_after_two_seconds_costs_little(mod, main):
    mod.ask("ModResponse", main, model=MODEL, unfinished=True, stream={"ms": 2000})
    assert since_first(main) == HIT + 0.0025


def test_with_no_pace_known_a_stated_one_is_used(machine, mod):
    mod.ask("ModRequest", main := machine.transcript(), model=MODEL)
    mod.ask("ModResponse", main, model=MODEL, unfinished=True, stream={"ms": 10_000})
    assert shown(main)["spent_usd"] == pytest.approx(0.12 + 0.02)


def test_the_next_session_charges_what_a_killed_process_had_open(machine, claude, clock):
    machine.configure(session=5)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        mod = ClaudeCode(machine, {"CLAUDE_PID": str(process.pid)}, clock).load_mod(
            killed := machine.transcript()
        )
        first_request(mod, killed)
        mod.ask("ModRequest", killed, model=MODEL)
        mod.ask("ModProgress", killed, stream={"ms": 75_000})
        claude.hook("UserPromptSubmit", machine.transcript())
        assert since_first(killed) == 0
        process.kill()
    clock.sleep(MINUTE)
    for _ in range(2):
        claude.hook("UserPromptSubmit", machine.transcript())
    assert since_first(killed) == 0.404 + 0.004 + 0.1  # With 1,000 tokens that no size shows.
    mod.close()


def test_behind_a_gateway_that_reports_no_tokens_the_sizes_count(machine, mod):
    mod.ask("ModRequest", main := machine.transcript(), model=MODEL)
    mod.ask("ModSend", main, **SEND, input_tokens=200_000)
    stream = {"ms": 9000, "thinking_ms": 5000, "tokens": 30_000}
    assert "no tokens" in mod.ask("ModResponse", main, model=MODEL, stream=stream)["say"][0]
    assert shown(main)["spent_usd"] == pytest.approx(0.804 + 0.31)


def test_strict_still_stops_behind_such_a_gateway(machine, claude, mod):
    machine.configure(session=5, strict=True)
    mod.ask("ModRequest", main := machine.transcript(), model=MODEL)
    mod.ask("ModResponse", main, model=MODEL, stream={"ms": 9000, "tokens": 300})
    assert stops(claude.hook("PostToolBatch", main, tool_calls=[{"tool_use_id": "toolu_1"}]))


@pytest.mark.parametrize("attended", [False, True])
def test_a_compaction_reserves_its_whole_output_and_a_typed_one_asks(machine, claude, attended):
    machine.configure(session=1)
    mod = claude.load_mod(main := machine.transcript(), attended=attended)
    first_request(mod, main)
    assert "refusal" not in mod.ask("ModRequest", main, model=MODEL)
    assert "refusal" in mod.ask("ModCompaction", main)
    typed = mod.ask("ModCompaction", main, manual=True)
    assert ("refusal" in typed, "at most $1.06" in json.dumps(typed)) == (False, attended)
    mod.close()


@pytest.mark.parametrize(
    ("once", "protection"),
    [({}, "capped"), ({"can_cap": False}, "gated"), ({"thinking_budget": 63_999}, "gated")],
)
def test_a_session_is_capped_only_if_every_request_was(mod, main, once, protection):
    mod.ask("ModSend", main, **SEND, **once)
    mod.ask("ModSend", main, **SEND)
    assert shown(main)["protection"] == protection


def test_a_request_that_went_out_without_the_mod_is_not_forgotten(machine, claude):
    machine.configure(session=5)
    claude.hook("UserPromptSubmit", main := machine.transcript())
    main.spend(0.1)
    first_request(mod := claude.load_mod(main), main)
    assert shown(main)["protection"] == "hooks"
    mod.close()
