import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from brake.base.clock import Clock
from brake.hooks import thermostat as steps
from support.sessions import OPUS, Talk, read


def alert(talk, **fields):
    return "\n".join(talk.step(steps.after_turn, "Stop", **fields).for_user)


def alerting_turns(talk, count, first=1, **options):
    return [n for n in range(first, first + count) if alert(talk.turn(**options))]


def test_an_alert_fires_at_the_setpoint_and_again_after_each_cooldown(machine):
    machine.configure(thermostat={"cost": 3, "antipatterns": False})
    assert alerting_turns(Talk(machine, start=0), 24, output=100_000) == [3, 13, 23]


@pytest.mark.parametrize(
    ("config", "under", "at"),
    [
        pytest.param({}, 49.99, 50, id="$50 by default"),
        pytest.param({"session": 10}, 5.99, 6, id="60% of a lower ceiling"),
        pytest.param({"session": 100}, 49.99, 50, id="a high ceiling"),
        pytest.param({"session": 10, "thermostat": {"cost": 8}}, 7.99, 8, id="a given setpoint"),
    ],
)
def test_the_cost_setpoint(machine, config, under, at):
    machine.configure(**config)
    talk = Talk(machine)
    talk.transcript.spend(under)
    assert not alert(talk)
    talk.transcript.subagent("helper").spend(at - under)
    assert f"${at}.00" in alert(talk, prompt_id="next")


@pytest.mark.parametrize(
    ("settings", "turns"),
    [
        pytest.param({"cost": 0}, [], id="zero is off"),
        pytest.param({"turns": 2, "cooldown_turns": 2}, [2, 4], id="turns"),
        pytest.param({"turns": 1, "disable": True}, [], id="disabled"),
        pytest.param({"time_sec": 150}, [1], id="age"),
        pytest.param({"time_sec": 1000}, [], id="young"),
        pytest.param({"context_k": 12}, [3], id="context"),
        pytest.param({"cache_hit_min": 90}, [3], id="cache hit, from the third turn"),
        pytest.param({"cache_hit_min": 60}, [], id="cache hit high enough"),
        pytest.param({"window_tokens": 30_000}, [3], id="window"),
        pytest.param({"window_tokens": 30_000, "window_count_cached": False}, [], id="uncached"),
        pytest.param({"window_tokens": 1, "window_sec": 60}, [], id="before the window"),
        pytest.param({"cost": 0.075}, [4], id="api mode"),
        pytest.param({"cost": 0.075, "cost_mode": "subscription"}, [], id="subscription mode"),
    ],
)
def test_each_setpoint_trips_on_its_turn(machine, settings, turns):
    machine.configure(thermostat=settings)
    assert alerting_turns(Talk(machine), 4, output=1000) == turns


def test_the_window_covers_other_projects_and_their_subagents(machine):
    machine.configure(thermostat={"window_tokens": 1_000_000})
    machine.transcript(project=machine.home / "other").subagent("a").request(input=1_500_000)
    text = alert(Talk(machine).turn())
    assert "1.5M tok/5h" in text
    assert "estimate" in text


@pytest.mark.parametrize(("warm_turns", "fires"), [(2, False), (3, False), (4, True)])
def test_a_sudden_cache_drop_alerts_with_no_setpoint(machine, warm_turns, fires):
    talk = Talk(machine)
    assert alerting_turns(talk, warm_turns) == []
    assert ("dropped" in alert(talk.go_cold().turn())) is fires


def test_the_first_cost_crossing_is_not_hidden_by_another_triggers_cooldown(machine):
    machine.configure(thermostat={"turns": 1, "cost": 3})
    assert alerting_turns(Talk(machine, start=0), 6, output=100_000) == [1, 3]


@pytest.mark.parametrize(("antipatterns", "fires"), [(True, True), (False, False)])
def test_waste_interrupts_once_with_its_price(machine, antipatterns, fires):
    machine.configure(thermostat={"cooldown_turns": 0, "antipatterns": antipatterns})
    talk = Talk(machine).turn(*[read()] * 3, tokens=200_000)
    assert ("`/p/notes.md` 3 times, with no edit. About $1.04" in alert(talk)) is fires
    assert not alert(talk.turn(*[read("/p/other.md")] * 3, tokens=200_000))


def test_the_reply_to_an_alert_is_no_turn(machine):
    machine.configure(thermostat={"turns": 2})
    talk = Talk(machine).turn()
    assert not alert(talk)
    assert not alert(talk.call(), stop_hook_active=True)
    assert "turn 2" in alert(talk.turn())


def test_two_copies_of_the_hook_count_one_turn_and_alert_once(machine):
    machine.configure(thermostat={"turns": 1, "cooldown_turns": 0})
    talk = Talk(machine)
    with ThreadPoolExecutor(2) as pool:
        for turn in (1, 2):
            talk.turn()
            ids = [f"prompt-{turn}"] * 2
            replies = pool.map(lambda i: machine.hook("Stop", talk.transcript, prompt_id=i), ids)
            [text] = [reply["systemMessage"] for reply in replies if reply]
            assert f"turn {turn} " in text


def test_an_answer_that_is_written_after_the_hook_starts_is_counted(machine, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
    machine.configure(thermostat={"cost": 0.05})
    talk = Talk(machine).turn()
    assert not alert(talk, prompt_id="1", last_assistant_message="Working.")
    talk.prompt()
    monkeypatch.setattr(Clock, "sleep", lambda *_: talk.call(output=4000))
    assert "$0.07" in alert(talk, prompt_id="2", last_assistant_message="Working.")


@pytest.mark.parametrize(
    ("start", "model", "settings", "offered"),
    [
        pytest.param(9000, "claude-sonnet-5", {}, {"/compact"}, id="small"),
        pytest.param(9000, OPUS, {"context_k": 100}, {"/model sonnet"}, id="costly model"),
        pytest.param(9000, "claude-opus-99", {}, {"/compact"}, id="unknown price"),
        pytest.param(60_000, "haiku", {}, {"/compact", "Delegate", "/autocompact"}, id="large"),
    ],
)
def test_the_menu_fits_the_situation(machine, start, model, settings, offered):
    machine.configure(thermostat={"turns": 1, **settings})
    text = alert(Talk(machine, start, model).turn())
    entries = ("/compact", "Delegate", "/model sonnet", "/autocompact", "/clear", "Continue")
    assert {entry for entry in entries if entry in text} == offered | {"/clear", "Continue"}


@pytest.mark.parametrize(
    ("window", "own", "offer"),
    [
        pytest.param(200_000, None, "140k", id="a small window"),
        pytest.param(1_000_000, None, "280k", id="under the default of 400k"),
        pytest.param(1_000_000, 900_000, "280k", id="a setting above the default"),
        pytest.param(1_000_000, 250_000, None, id="already earlier"),
        pytest.param(100_000, None, None, id="nothing lower exists"),
    ],
)
def test_compacting_earlier_is_earlier_than_now(machine, window, own, offer):
    machine.configure(thermostat={"turns": 1})
    talk = Talk(machine, 60_000).turn()
    (machine.home / ".claude" / "settings.json").write_text(json.dumps({"autoCompactWindow": own}))
    text = alert(talk, context_window={"context_window_size": window})
    assert re.findall(r"/autocompact (\w+)", text) == ([offer] if offer else [])


@pytest.mark.parametrize(
    ("tier", "usd"), [("cache_write_5m", "$0.50"), ("cache_write_1h", "$0.80")]
)
def test_a_switch_of_model_comes_with_the_price_of_the_rewrite(machine, tier, usd):
    machine.configure(thermostat={"turns": 1})
    talk = Talk(machine, 200_000, OPUS)
    talk.tier = tier
    assert f"2.5x, but switching rewrites the context for about {usd}" in alert(talk.turn())


def test_sonnet_is_not_offered_to_a_session_that_has_moved_to_haiku(machine):
    machine.configure(thermostat={"turns": 1})
    talk = Talk(machine, model=OPUS).turn(output=50_000)
    talk.model = "claude-haiku-4-5"
    assert "/model" not in alert(talk.turn())


@pytest.mark.parametrize(
    ("rule", "tips"),
    [
        pytest.param(None, False, id="no such folder"),
        pytest.param("Be brief.", False, id="a small rule"),
        pytest.param("---\npaths: src/**\n---\n" + "x" * 9000, False, id="loaded on demand"),
        pytest.param("x" * 9000, True, id="a large rule"),
    ],
)
def test_the_tip_names_only_a_rule_that_is_there_and_large(machine, rule, tips):
    machine.configure(thermostat={"turns": 1})
    path = machine.home / ".claude" / "rules" / "style.md"
    if rule:
        path.parent.mkdir(parents=True)
        path.write_text(rule)
    text = alert(Talk(machine).turn())
    assert ("Tip" in text, str(path) in text) == (tips, tips)


@pytest.mark.parametrize(("start", "orders"), [(150_000, 1), (149_000, 0)])
def test_an_order_to_delegate_reaches_claude_once_with_the_next_prompt(machine, start, orders):
    machine.configure(thermostat={"turns": 1, "autodelegate_k": 150, "subagent_model": "haiku"})
    talk = Talk(machine, start).turn()
    assert alert(talk).count("(recommended)") == orders
    told = [talk.step(steps.before_prompt, "UserPromptSubmit").for_model for _ in range(2)]
    assert [sum('model "haiku"' in text for text in texts) for texts in told] == [orders, 0]


@pytest.mark.parametrize(
    ("entrypoint", "ceiling", "asks"),
    [
        pytest.param("cli", 100, True, id="interactive"),
        pytest.param(None, 100, True, id="tried from a script"),
        pytest.param("sdk-cli", 100, False, id="never in -p"),
        pytest.param("cli", 0.4, False, id="never past a ceiling"),
    ],
)
def test_ask_mode_buys_a_request_only_where_it_can(machine, entrypoint, ceiling, asks):
    machine.configure(alert="ask", session=ceiling, thermostat={"turns": 1})
    stdin = json.dumps(Talk(machine, 60_000, OPUS).turn().transcript.event("Stop"))
    done = machine.run(
        "hook", stdin=stdin, env=entrypoint and {"CLAUDE_CODE_ENTRYPOINT": entrypoint}
    )
    assert done.returncode == (2 if asks else 0)
    assert ("systemMessage" in done.stdout) is not asks
    assert done.stderr.count("\n  ") == (4 if asks else 0)


def test_terminal_escapes_in_a_path_stay_out_of_the_alert(machine):
    text = alert(Talk(machine).turn(*[read("/p/\x1b[2J.md")] * 3, tokens=200_000))
    assert "[2J.md" in text
    assert "\x1b" not in text


@pytest.mark.parametrize("beside_plugin", [False, True])
def test_each_stop_with_no_prompt_id_and_no_new_line_is_one_turn(
    machine, monkeypatch, beside_plugin
):
    machine.configure(thermostat={"turns": 2, "cooldown_turns": 2})
    talk = Talk(machine).turn()

    def stop():
        text = alert(talk)
        with monkeypatch.context() as plugin:
            plugin.setenv("CLAUDE_PLUGIN_ROOT", "plugin")
            return text + alert(talk) if beside_plugin else text

    assert [turn for turn in range(1, 6) if stop()] == [2, 4]


def test_age_runs_from_the_first_prompt_and_not_from_its_answer(machine):
    machine.configure(thermostat={"time_sec": 3600})
    talk = Talk(machine)
    talk.transcript.prompt(at=talk.at - 3600)
    assert "began 63 minutes ago" in alert(talk.call())
