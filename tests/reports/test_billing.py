"""What the bill has beyond a request's own counts at the list price."""

import json
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from brake._core import Prices
from brake.base import paths
from brake.base.clock import now_ms
from brake.budget.estimate import Estimate, NextRequest
from brake.claude import folders
from brake.config.load import load_config
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.state.ledger import open_ledger
from brake.state.reported import record_total
from support.claude_code import ClaudeCode
from support.in_process import as_json, printed
from support.transcripts import MODEL

ROW = {"input": 1, "output": 4, "cacheRead": 0.5, "cacheWrite": 3}


def counts(input, output, kind=None, model=None):
    return {"type": kind, "model": model, "input_tokens": input, "output_tokens": output}


def respond(transcript, usage, model=MODEL, stop_reason="end_turn", at=None, **fields):
    message = {"model": model, "stop_reason": stop_reason, "usage": usage}
    transcript.append("assistant", at, message=message, **fields)


def fall_back(transcript, declined_after=8000):
    first = counts(100_000, declined_after, "message", "claude-fable-5")
    second = counts(100_000, 2000, "fallback_message", "claude-opus-4-8")
    usage = counts(100_000, 2000) | {"iterations": [first, second]}
    respond(transcript, usage, "claude-opus-4-8", requestedModel="claude-fable-5")


def thread_of(transcript):
    ledger = open_ledger()
    ledger.read_session(str(transcript.path), transcript.session_id, 5000)
    return ledger.thread(transcript.session_id, "", Prices())


@pytest.fixture
def manage(machine, monkeypatch):
    folder = machine.root / "managed"
    monkeypatch.setattr(folders, "managed_folder", lambda: str(folder))

    def write(pricing, name="managed-settings.json"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps({"modelPricing": pricing}))

    return write


def output_rate(model=MODEL, config=None, **options):
    config = config or load_config(os.getcwd(), os.environ)
    return load_prices(config).rates(model, now_ms(), **options).output / 1e6


@pytest.mark.parametrize(("output", "declined"), [(8000, {"claude-fable-5": 1.4}), (0, {})])
def test_an_attempt_that_was_declined_partway_is_billed_at_its_own_model(machine, output, declined):
    fall_back(machine.transcript(), output)
    cost = as_json("cost")
    assert (cost["requests"], cost["cost_by_model_usd"]) == (
        1,
        declined | {"claude-opus-4-8": 0.55},
    )


def test_a_ledger_of_the_last_release_counts_its_transcripts_again(machine):
    main = machine.transcript()
    fall_back(main)
    whole = main.path.read_text()
    main.path.write_text(
        whole.replace("iterations", "iterationz").replace("requestedM", "requestedX")
    )
    assert as_json("cost")["total_cost_usd"] == 0.55
    main.path.write_text(whole)
    status = main.path.stat()
    # The same rows in that release's tables, with a cursor that says the file has been read.
    with closing(sqlite3.connect(paths.state("ledger.db"))) as new:
        old = sqlite3.connect(":memory:")
        old.executescript((Path(__file__).parents[1] / "formats/v2/ledger.sql").read_text())
        for (table,) in old.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table'"
        ).fetchall():
            names = [column[1] for column in old.execute(f"PRAGMA table_info({table})")]
            old.execute(f"DELETE FROM {table}")
            rows = new.execute(f"SELECT {', '.join(names)} FROM {table}")
            old.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(names))})", rows)
        old.execute(
            "UPDATE files SET modified_ns = ?, changed_ns = ?",
            (status.st_mtime_ns, status.st_ctime_ns),
        )
        old.commit()
    for path in Path(paths.state()).glob("*.db*"):
        path.unlink()
    with closing(old), closing(sqlite3.connect(paths.state("ledger.db"))) as file:
        old.backup(file)

    cost = as_json("cost")
    assert (cost["requests"], cost["total_cost_usd"]) == (1, 1.95)


def test_an_advisor_does_not_double_the_context_of_the_next_request(machine):
    turns = [counts(100_000, 100, "message"), counts(101_000, 900, "advisor_message", "opus")]
    usage = counts(201_000, 300) | {"iterations": [*turns, counts(101_000, 200, "message")]}
    advised, plain = machine.transcript(), machine.transcript()
    respond(advised, usage)
    respond(plain, counts(101_000, 300))

    ahead = [Estimate(NextRequest((), thread_of(t)), Prices(), now_ms()) for t in (advised, plain)]
    assert ahead[0].safe == ahead[1].safe
    assert thread_of(advised).latest.cost == (405_000 + 422_000) * 10**6


@pytest.mark.parametrize(
    ("model", "rate"),
    [
        ("eu.anthropic.claude-sonnet-4-5-20250929-v1:0", 16.5),
        ("us-gov.anthropic.claude-sonnet-5", 12),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/US.anthropic.claude-sonnet-5[1m]", 11),
        ("apac.anthropic.claude-sonnet-9", 11),
        ("global.anthropic.claude-sonnet-5", 10),
        ("anthropic.claude-sonnet-5", 10),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", 15),
        ("us.anthropic.claude-3-7-sonnet-20250219-v1:0", 15),
    ],
)
def test_a_regional_profile_costs_more_in_the_count_and_ahead(machine, model, rate):
    main = machine.transcript()
    main.request(output=1_000_000, model=model)
    assert as_json("cost")["total_cost_usd"] == rate
    assert (
        Estimate(NextRequest([model], thread_of(main)), Prices(), now_ms()).output_rate
        == rate * 10**6
    )


def test_ones_own_rates_already_hold_the_regional_premium(machine):
    machine.configure(
        prices={MODEL: {"input": 2.2, "output": 11, "cache_read": 0, "cache_write": 0}}
    )
    assert output_rate(f"us.anthropic.{MODEL}") == 11


@pytest.mark.parametrize(
    ("model", "multiplier", "counted"),
    [(f"us.anthropic.{MODEL}", 1, 1.1), (MODEL, 0.5, 0.5), (MODEL, 2, 2)],
)
def test_side_spend_is_what_claude_codes_total_has_at_its_own_prices(
    machine, manage, model, multiplier, counted
):
    manage({"multiplier": multiplier})
    main = machine.transcript()
    main.spend(1, model=model)
    thread_of(main)
    prices = load_prices(load_config(os.getcwd(), os.environ))
    record_total(open_ledger(), prices, main.session_id, int(1.5e12 * multiplier), now_ms(), model)
    cost = as_json("cost")
    assert (cost["total_cost_usd"], cost["side_cost_usd"]) == (counted, counted / 2)
    assert ("organisation's prices" in printed("cost")) == (multiplier != 1)


def test_a_contracts_row_is_charged_as_written_times_its_multiplier(manage):
    long = ROW | {"output": 8, "abovePromptTokens": 200_000}
    manage({"multiplier": 0.5, "overrides": {"claude-opus-5": ROW | {"longPrompt": long}}})
    manage({"overrides": {"House-Model": ROW | {"output": 6}}}, "managed-settings.d/more.json")
    assert output_rate("us.anthropic.claude-opus-5-v1:0", fast=True, region="us") == 2
    assert output_rate("claude-opus-5", prompt=200_001) == 4
    assert output_rate("house-model") == 3
    assert output_rate() == 5
    assert not load_prices(Config()).rates("house-model", 0).estimated


@pytest.mark.parametrize(
    "pricing",
    [
        [],
        {"multiplier": 0},
        {"multiplier": 11},
        {"multiplier": "0.5"},
        {"overrides": 3},
        {"overrides": {MODEL: {"output": 1}}},
        {"overrides": {MODEL: ROW | {"input": -1}}},
    ],
)
def test_an_invalid_contract_leaves_the_list_price(manage, pricing):
    manage(pricing)
    assert output_rate() == 10


def test_a_repository_cannot_bring_a_contract(machine, manage):
    free = {"modelPricing": {"multiplier": 0.01}}
    folder = machine.project / ".claude"
    folder.mkdir(exist_ok=True)
    moved = {"CLAUDE_CONFIG_DIR": str(folder)}
    for name in ("settings.json", "remote-settings.json"):
        (folder / name).write_text(json.dumps(free | {"env": moved}))
    assert output_rate(config=load_config(str(machine.project), {**os.environ, **moved})) == 10


def test_the_users_copy_of_the_servers_contract_loosens_no_administrators_limit(machine, manage):
    copy = Path(folders.managed_settings()[0])
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_text(json.dumps({"modelPricing": {"multiplier": 0.5}}))
    assert output_rate() == 5
    assert output_rate(config=Config(system_values={"day": 1}, env=os.environ)) == 10


def test_an_agent_may_not_write_that_copy(machine):
    machine.configure(session=5)
    write = {"file_path": folders.managed_settings()[0], "content": "{}"}
    reply = machine.hook("PreToolUse", machine.transcript(), tool_name="Write", tool_input=write)
    assert "remote-settings.json" in json.dumps(reply["hookSpecificOutput"])


def test_reports_mark_old_requests_that_have_no_final_count(machine):
    main = machine.transcript()
    respond(main, counts(9000, 3), stop_reason=None)
    respond(main, counts(9000, 3), at=time.time() - 7200)
    assert "~" not in printed("cost")
    for _ in range(2):
        respond(main.subagent("a1"), counts(9000, 3), stop_reason=None, at=time.time() - 7200)

    assert as_json("cost", machine.projects)["unfinished_requests"] == 2
    for command in ("cost", "daily", "session", "blocks"):
        text = " ".join(printed(command).split())
        assert "~$0.07" in text and "no final output count for 2 requests" in text, command


def test_a_session_is_told_once_of_a_model_with_no_price(machine):
    machine.configure(session=50)
    main, told = machine.transcript(), []
    for model in (MODEL, "house-1", "house-1"):
        main.request(output=10, model=model)
        told.append("no price is known for house-1" in str(machine.hook("PostToolBatch", main)))
    assert told == [False, True, False]


def test_under_print_that_is_said_where_claude_code_shows_it(machine):
    main = machine.transcript()
    main.request(output=10, model="house-1")
    claude = ClaudeCode(machine, {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"})
    answer = claude.answer(["hook"], main.event("SessionEnd"))
    claude.close()
    assert answer.exit_code == 2
    assert b"no price is known for house-1" in answer.stderr
