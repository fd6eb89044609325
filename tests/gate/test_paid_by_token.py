"""Where only plan limits are set, money that is paid by the token meets ceilings of its own."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from brake.base.clock import DAY
from support.in_process import as_json, printed
from support.replies import run_printed_command, stops
from support.transcripts import MODEL

KEY = {"ANTHROPIC_API_KEY": "made-up"}
USAGE = {"output_tokens": 10}
PROVIDERS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD")
VARIABLES = [f"CLAUDE_CODE_USE_{name}" for name in (*PROVIDERS, "GATEWAY")]


@pytest.fixture(autouse=True)
def subscriber():
    printed("set", "plan_5h", 90, "--user")


def spend(machine, claude, usd, env=KEY):
    main = machine.transcript()
    claude.hook("SessionStart", main, env, source="startup")
    main.spend(usd)
    return main, claude.hook("PostToolBatch", main, env)


@pytest.mark.parametrize(
    "variable", ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE", *VARIABLES]
)
def test_every_provider_meets_the_session_ceiling(machine, claude, variable):
    _, reply = spend(machine, claude, 26, {variable: "1"})

    assert "$26.00 of the $25.00 session ceiling on money paid by the token" in reply["stopReason"]


def test_a_key_helper_counts_as_a_key(machine, claude):
    main = machine.transcript()
    (machine.home / ".claude" / "settings.json").write_text(json.dumps({"apiKeyHelper": "key.sh"}))
    claude.hook("UserPromptSubmit", main)
    main.spend(26)

    assert stops(claude.hook("PostToolBatch", main))


def test_it_is_said_once_and_a_raise_lifts_it(machine, claude):
    main, first = spend(machine, claude, 1)
    assert "session $25.00, day $50.00, month $500.00" in first["systemMessage"]
    assert claude.hook("PreToolUse", main, KEY) == {}
    main.spend(25)

    run_printed_command(machine, claude.hook("PostToolBatch", main, KEY)["stopReason"])

    assert not stops(claude.hook("PostToolBatch", main, KEY))


def test_the_plans_own_work_is_left_alone_and_fills_no_ceiling(machine, claude):
    on_plan, reply = spend(machine, claude, 600, {})
    assert not stops(reply), "a missing reading proves nothing"
    window = {"used_percentage": 5, "resets_at": int(time.time()) + 3600}
    claude.status_line(on_plan, rate_limits={"five_hour": window})

    assert [stops(spend(machine, claude, 20)[1]) for _ in range(3)] == [False, False, True]
    assert not stops(claude.hook("PostToolBatch", on_plan))
    assert as_json("show", "--session-id", on_plan.session_id)["budgets"]["machine_day"][
        "spent_usd"
    ] == pytest.approx(60)


def test_the_day_starts_anew_and_the_month_goes_on(machine, claude, clock):
    tenth = (datetime.now(UTC) + timedelta(days=35)).replace(day=10, hour=12)
    clock.sleep(int(tenth.timestamp() * 1000) - clock.now_ms())
    for _ in range(3):
        spend(machine, claude, 20)
    clock.sleep(DAY)
    main, reply = spend(machine, claude, 1)

    assert not stops(reply)
    shown = claude.hook("UserPromptSubmit", main, KEY, prompt="/brake")["stopReason"]
    assert "$1.00 of $50.00" in shown
    assert "$61.00 of $500.00" in shown


def test_a_session_that_is_resumed_with_a_key_starts_from_nothing(machine, claude):
    main, _ = spend(machine, claude, 100, {})
    claude.hook("SessionStart", main, KEY, source="resume")
    assert not stops(claude.hook("UserPromptSubmit", main, KEY))
    main.spend(25)
    assert stops(claude.hook("PostToolBatch", main, KEY))

    claude.hook("SessionStart", main, source="resume")

    assert not stops(claude.hook("UserPromptSubmit", main))


@pytest.mark.parametrize("has_windows", [False, True])
def test_a_login_pays_by_the_token_once_a_response_carries_no_windows(machine, claude, has_windows):
    main = machine.transcript()
    mod = claude.load_mod(main, attended=False)
    resets = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    windows = [{"kind": "five_hour", "percentUsed": 5, "resetsAt": resets}] * has_windows
    usage = {"output_tokens": 2_600_000}
    mod.ask("ModResponse", main, model=MODEL, usage=usage, rateLimits=windows)

    assert ("refusal" in mod.ask("ModRequest", main, model=MODEL)) != has_windows


def test_none_opts_out_of_one_ceiling(machine, claude):
    printed("set", "session", "none", "--user")

    assert not stops(spend(machine, claude, 30)[1])
    assert "day ceiling" in spend(machine, claude, 30)[1]["stopReason"]


def test_a_ceiling_that_was_set_replaces_them_and_counts_everything(machine, claude):
    printed("set", "day", 100, "--user")

    assert not stops(spend(machine, claude, 60)[1])
    assert "$120.00 of the $100.00" in spend(machine, claude, 60, {})[1]["stopReason"]


@pytest.mark.parametrize("values", [{"session": 1000}, {"session": None, "day": None}])
def test_a_repository_cannot_lift_them(machine, claude, values):
    (machine.project / ".brake").mkdir()
    (machine.project / ".brake" / "config.json").write_text(json.dumps(values))

    assert stops(spend(machine, claude, 26)[1])
