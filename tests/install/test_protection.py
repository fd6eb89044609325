"""The settings that load the mod, and what `doctor` makes of them."""

import json

import pytest

from brake.hooks.guard.settings import enforcement_of
from brake.install.mod.entries import PLUGIN
from support.claude_code import ClaudeCode
from support.transcripts import MODEL


@pytest.fixture
def settings(brake, machine):
    brake("init", "--session", 4)
    return machine.project / ".claude" / "settings.local.json"


def found(brake):
    checks = json.loads(brake("doctor", "--json"))["checks"]
    [finding] = [each for each in checks if each["check"] == "protection"]
    return f"{finding['status']}: {finding['message']}"


def test_doctor_names_what_lowers_the_protection(brake, machine, settings, monkeypatch):
    assert found(brake).startswith("ok: Every request capped")
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "1")
    assert found(brake).startswith("ok: Every agent's request gated: Bedrock")
    machine.pretend_claude("2.1.333")
    assert found(brake).startswith("warn: Hooks only, which are no bound: Claude Code 2.1.333")
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"enabledPlugins": {}}))
    assert found(brake).startswith("warn: Hooks only, which are no bound: no settings file")
    assert "ask and wait act as wrap_up" in found(brake)


def test_doctor_gives_what_sessions_have_shown(brake, machine, settings):
    claude = ClaudeCode(machine)
    mod = claude.load_mod(main := machine.transcript())
    usage = {"output_tokens": 100_000}
    mod.ask("ModResponse", main, model=MODEL, usage=usage, cap_was="accepted", total_usd=1.25)
    mod.close()
    claude.close()
    assert found(brake).endswith(
        "accepted 1 capped request and rejected 0. In the last 1 session, "
        "brake's own count came to $1.00 and Claude Code's to $1.25."
    )


def test_doctor_sees_a_session_in_which_the_mod_did_not_run(brake, machine, settings):
    transcript = machine.transcript()
    transcript.spend(1)
    machine.hook("PreToolUse", transcript)
    assert found(brake).startswith("warn: Hooks only, which are no bound: the mod did not run")


@pytest.mark.parametrize(
    ("change", "loosens"),
    [
        ({"enabledPlugins": {PLUGIN: False}}, True),
        ({"enabledPlugins": {}}, True),
        ({"extraKnownMarketplaces": {"brake-runtime": {"source": "elsewhere"}}}, True),
        ({"enabledPlugins": {PLUGIN: True, "other@place": True}}, False),
    ],
)
def test_the_guard_keeps_the_mods_settings(settings, change, loosens):
    before = settings.read_text()
    after = json.dumps(json.loads(before) | change)
    assert enforcement_of(before).is_loosened_by(enforcement_of(after)) is loosens
