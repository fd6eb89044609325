import time

import pytest

from brake.hooks import thermostat as steps
from brake.state.ledger import open_ledger
from brake.thermostat.notes import set_muted
from support.sessions import OPUS, Talk


@pytest.fixture(autouse=True)
def interactive(monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")


def idle(machine, minutes=6, tokens=200_000, tier="cache_write_5m"):
    talk = Talk(machine, tokens, OPUS, began=time.time() - 60 * minutes)
    talk.tier = tier
    return talk.turn()


def outcome(talk, **fields):
    reply = talk.step(steps.before_prompt, "UserPromptSubmit", **fields)
    return "held" if reply.handed_back else "told" if reply.for_user else "silent"


def test_a_costly_prompt_is_handed_back_once_with_its_price(machine):
    talk = idle(machine)
    reply = machine.hook("UserPromptSubmit", talk.transcript, {"CLAUDE_CODE_ENTRYPOINT": "cli"})
    assert reply["decision"] == "block"
    assert "200K tokens for about $1.25; cached, they cost $0.10" in reply["reason"]
    assert open_ledger().holds(round(time.time() * 1000)) == []
    assert outcome(talk) == "silent"


@pytest.mark.parametrize(
    ("session", "expected"),
    [
        pytest.param({"minutes": 4}, "silent", id="still cached"),
        pytest.param({"minutes": 59, "tier": "cache_write_1h"}, "silent", id="an hour's cache"),
        pytest.param({"minutes": 61, "tier": "cache_write_1h"}, "held", id="past the hour"),
        pytest.param({"tokens": 100_000}, "told", id="under a dollar"),
        pytest.param({"tokens": 40_000}, "silent", id="small"),
    ],
)
def test_the_warning_grows_with_the_loss(machine, session, expected):
    assert outcome(idle(machine, **session)) == expected


@pytest.mark.parametrize("config", [{"mode": "warn"}, {"thermostat": {"hold_prompt": False}}])
def test_holding_can_be_turned_off(machine, config):
    machine.configure(**config)
    assert outcome(idle(machine)) == "told"


def test_a_prompt_that_nobody_could_send_again_is_never_held(machine, monkeypatch):
    assert outcome(idle(machine), prompt="<task-notification>done") == "silent"
    scheduled = idle(machine)
    scheduled.step(steps.after_turn, "Stop", session_crons=[{"id": "1"}])
    assert outcome(scheduled) == "told"
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    assert outcome(idle(machine)) == "told"


def test_there_is_no_warning_for_the_remedies_or_after_them(machine):
    assert outcome(idle(machine), prompt="/clear") == "silent"
    assert outcome(idle(machine).compact()) == "silent"


def test_a_muted_session_is_not_warned(machine):
    talk = idle(machine)
    set_muted(open_ledger(), talk.id, muted=True)
    assert outcome(talk) == "silent"


@pytest.mark.parametrize("warned", [True, False])
def test_a_cache_drop_that_was_foretold_is_not_announced_again(machine, warned):
    talk = idle(machine)
    for _ in range(5):
        talk.turn().step(steps.after_turn, "Stop")
    if warned:
        assert outcome(talk) == "held"
    assert bool(talk.go_cold().turn().step(steps.after_turn, "Stop").for_user) is not warned
