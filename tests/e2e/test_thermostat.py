"""Alerts in the real CLI, judged by the requests that the API served."""

import re
import time
from dataclasses import replace

from rig.billing import Usage
from rig.scenarios import done


def a_dime_a_turn(chat):
    return replace(done(chat), usage=Usage(cache_read=35_000, output=9300))


def install(rig, **config):
    rig.machine.configure(session=25, **config)
    rig.brake("init")


def test_an_alert_is_free_and_fires_at_its_setpoint_and_after_the_cooldown(rig):
    install(rig, thermostat={"cost": 0.2, "cooldown_turns": 3})
    outcome = rig.interact(a_dime_a_turn, [f"Prompt {n}" for n in range(1, 7)])
    assert re.findall(r"thermostat · turn (\d).*?(\$[\d.]+)", outcome.stdout) == [
        ("2", "$0.20"),
        ("5", "$0.50"),
    ]
    assert len(outcome.requests) == 6
    assert not outcome.heard("thermostat ·")


def test_ask_mode_costs_exactly_one_request(rig):
    install(rig, alert="ask", thermostat={"cost": 0.2})
    outcome = rig.interact(a_dime_a_turn, ["One", "Two", "Three"])
    assert len(outcome.requests) == 4
    assert outcome.heard("AskUserQuestion, offering") == [outcome.requests[2]]


def test_under_print_ask_mode_costs_nothing_and_the_session_leaves_its_report(rig):
    install(rig, alert="ask", thermostat={"cost": 0.1})
    outcome = rig.run(a_dime_a_turn)
    assert len(outcome.requests) == 1
    assert any("cost setpoint" in text for text in outcome.said("systemMessage"))
    for transcript in rig.machine.projects.glob("*/*.jsonl"):
        transcript.unlink()
    report = rig.json("cooldown")
    assert (report["total_cost_usd"], report["turns"]) == (float(outcome.billed), 1)


def test_the_typed_commands_cost_nothing(rig):
    install(rig)
    outcome = rig.interact(a_dime_a_turn, ["One", "/thermostat", "/thermostat-week"])
    assert "Cost $0.10" in outcome.stdout
    assert "Total 1 $0.10 1" in outcome.stdout
    assert len(outcome.requests) == 1


def test_a_prompt_that_would_rewrite_an_expired_cache_waits_for_a_second_enter(rig):
    def large(chat):
        return replace(done(chat), usage=Usage(output=10, cache_write_5m=500_000))

    first = rig.run(large)
    [transcript] = rig.machine.projects.glob("*/*.jsonl")
    earlier = time.strftime("%Y-%m-%dT%H:%M", time.gmtime(time.time() - 600))
    text = re.sub(r'(?<="timestamp":")[\d-]+T\d\d:\d\d', earlier, transcript.read_text("utf-8"))
    transcript.write_text(text, "utf-8")
    install(rig)
    terminal = rig.terminal("answer", resume=first.session_id)
    terminal.enter("Go on")
    assert "500K tokens for about $1.25" in terminal.screen
    assert terminal.requests == []
    terminal.press("\r")
    terminal.wait_until(lambda: terminal.requests, "the prompt to be sent")
    assert len(terminal.finish().heard("Go on", "main")) == 1
