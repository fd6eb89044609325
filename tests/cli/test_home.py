import json
import os
import re
import time

import pytest

from brake.base.clock import DAY, HOUR, now_ms
from brake.config.load import load_config
from brake.overview import home
from brake.overview.view import moment
from brake.state.ledger import open_ledger
from brake.state.session import WAITING, SessionState
from brake.team.balances import LastBalance, save_tightest
from support.in_process import as_json, at, printed
from support.places import FROM_SOURCE
from support.replies import stops
from support.terminal import on_terminal


def words(text):
    return " ".join(text.split())


def status(machine, main, env=None, **fields):
    return machine.run("status", stdin=json.dumps(main.event("Status", **fields)), env=env).stdout


def test_before_init_it_shows_the_history_a_forecast_and_how_to_start(machine, monkeypatch):
    for day, usd in (("01-05", 7), ("02-20", 40), ("03-01", 20), ("03-18", 9), ("03-22", 5)):
        machine.transcript().spend(usd, at(f"2026-{day} 00:00"))
    monkeypatch.setattr(home, "now_ms", lambda: int(at("2026-03-22 12:00") * 1000))

    screen = words(printed())

    assert "Today $5.00 March $34.00 about $53 by its end" in screen  # $2 a day for 9.5 days.
    assert "February $40.00 Earlier $7.00" in screen
    assert screen.endswith("nothing is stopped. Run `brake init`.")


def test_a_stop_in_another_project_shows_with_a_command_that_works_from_here(machine):
    machine.configure(session=50, day=4)
    main = machine.transcript("7c1e90ab-0000-4000-8000-000000000000")
    main.spend(4)
    assert stops(machine.hook("UserPromptSubmit", main))
    os.chdir(machine.home)

    screen = printed()

    assert re.search(r"Stopped \d\d:\d\d: 7c1e90ab project", screen)
    assert "day $4.00/$4.00 reached midnight" in words(screen)
    command = re.search(r"`.* (raise .* --day --session-id 7c1e90ab)`", screen)
    assert "until midnight" in printed(*command[1].split())
    assert "Stopped" not in printed()
    assert not stops(machine.hook("UserPromptSubmit", main))


def test_a_stop_is_left_out_once_the_session_has_gone_on(machine):
    machine.configure(day=4)
    main = machine.transcript()
    main.spend(4)
    assert stops(machine.hook("UserPromptSubmit", main))
    assert "Stopped" in printed()
    main.spend(0.01, time.time() + 5)
    assert "Stopped" not in printed()


def test_every_limit_shows_how_near_it_is_within_80_columns(machine):
    machine.configure(session=50, per_subagent=2, hour=10, month=1200, plan_7d=90)
    main = machine.transcript()
    main.spend(5)
    machine.hook("PostToolBatch", main)

    screen = printed()

    assert "hour $5.00 $10.00 █████░░░░░ 50%" in words(screen)
    assert "plan_7d no reading 90%" in words(screen)
    assert all(name in screen for name in ("session", "per_subagent", "month"))
    assert max(map(len, screen.splitlines())) <= 80


def test_a_session_parked_since_last_night_is_still_listed(machine):
    main, ledger = machine.transcript("parked-1"), open_ledger()
    ledger.see_session("parked-1", str(main.path), str(machine.project), now_ms() - 9 * HOUR)
    waiting = {"reason": "parked at the day ceiling", "pid": os.getpid(), "parked_on": []}
    SessionState(ledger, "parked-1").set(WAITING, waiting)

    for command in ((), ("top",)):
        assert "parked-1 is waiting: parked at the day ceiling" in printed(*command)


def test_ids_are_as_long_as_it_takes_to_tell_them_apart(machine):
    for session_id in ("aaaaaaaa-11-x", "aaaaaaaa-12-x", "bbbbbbbb-11-x"):
        machine.transcript(session_id).spend(1)
    listed = [line.split()[0] for line in printed("top").splitlines()[2:5]]
    assert listed == ["aaaaaaaa-11", "aaaaaaaa-12", "bbbbbbbb"]


def test_the_teams_balance_is_in_every_view(machine, monkeypatch):
    team = {"CYCLES_BASE_URL": "http://127.0.0.1:9", "CYCLES_API_KEY": "k"}
    team |= {"CYCLES_DEFAULT_TENANT": "acme", "BRAKE_TEAM_MODE": "dollars"}
    for name, value in team.items():
        monkeypatch.setenv(name, value)
    balance = LastBalance("tenant:acme", "USD_MICROCENTS", 300 * 10**8, 500 * 10**8, 0)
    save_tightest(
        load_config(str(machine.project), os.environ).team, [balance], int(time.time() * 1000)
    )
    main = machine.transcript()
    main.spend(1)

    assert "team $200.00 / $500.00" in status(machine, main, team)
    assert as_json("show")["budgets"]["team"]["spent_usd"] == 200
    assert "Team: $200.00 of $500.00" in printed("top")
    assert "team $200.00 $500.00" in words(printed())


@pytest.mark.parametrize(("usd", "code"), [(2, ""), (8.5, "33"), (10, "31")])
def test_the_status_line_shows_the_nearest_limit_in_colour_with_its_reset(machine, usd, code):
    machine.configure(session=35, day=10)
    main = machine.transcript()
    main.spend(usd)
    day = f"day ${usd:.2f} / $10.00, resets midnight"

    coloured = f"\x1b[{code}m{day}\x1b[0m" if code else day
    assert status(machine, main) == f"${usd:.2f} / $35.00 · {coloured}\n"
    assert status(machine, main, {"NO_COLOR": "1"}).endswith(f"· {day}\n")


@pytest.mark.parametrize(
    ("tokens", "idle", "shown"),
    [
        (200_000, 5, ""),
        (200_000, 100, "cache expires in 3m (+$0.46)"),
        (200_000, 400, "cache expired (+$0.46)"),
        (20_000, 100, ""),
    ],
)
def test_the_status_line_counts_down_to_a_costly_expiry(machine, tokens, idle, shown):
    main = machine.transcript()
    main.request(cache_write_5m=tokens, at=time.time() - idle)
    assert status(machine, main).strip().split(" · ")[2:] == [shown] * bool(shown)


@pytest.mark.parametrize(
    ("hours", "said"),
    [(-1, "11:00"), (12, "midnight"), (-12, "00:00"), (26, "Tue 14:00"), (9 * 24, "Mar 11")],
)
def test_moments(hours, said):
    now = int(at("2026-03-02 12:00") * 1000)
    assert moment(now + hours * DAY // 24, now) == said


def test_a_person_who_types_status_is_sent_to_the_screen(machine):
    assert "run `brake`." in on_terminal([*FROM_SOURCE, "status"], machine.env)[1]
    assert on_terminal(FROM_SOURCE, machine.env)[1].startswith("Spend on this machine")


def test_help_begins_with_the_everyday_commands():
    assert re.search(r"help .*\n\nEvery day:\n  init .*\n  raise ", printed("--help"))


def test_a_session_shows_with_its_title_or_else_its_branch(machine):
    titled, plain = machine.transcript("titled"), machine.transcript("plain")
    titled.append("custom-title", customTitle="Fix \x1b[2Jthe cart")
    for main in (titled, plain):
        main.request(output=1000, gitBranch="fix/cart")

    for command in ((), ("top",)):
        assert "titled project: Fix \ufffd[2Jthe cart" in printed(*command)
        assert "plain project: fix/cart" in printed(*command)
    assert "project: fix/cart" in printed("session")


def test_show_gives_the_last_progress_of_each_stopped_subagent(machine):
    machine.configure(per_subagent=1)
    main = machine.transcript()
    for number in range(7):
        agent = main.subagent(f"a{number}")
        agent.spend(1 + number, text=f"Found {number}\nof the callers.")
        assert stops(machine.hook("PreToolUse", agent))

    shown = printed("show")

    assert all(f"last words: Found {number} of the callers." in shown for number in range(7))


@pytest.mark.parametrize("command", [(), ("show",)])
def test_warn_mode_names_the_limits_that_still_stop(machine, command):
    printed("set", "day", "9", "--user")
    machine.configure(session=5, mode="warn")
    said = "The mode is warn for session: brake only reports. It still stops at day."
    assert said in words(printed(*command))
    printed("set", "mode", "warn", "--user")
    assert "and stops nothing." in words(printed(*command))


@pytest.mark.parametrize("command", [(), ("show",)])
@pytest.mark.parametrize(
    ("settings", "cause"),
    [('{"disableAllHooks": true}', "turns every hook off"), ("{// no\n}", "Claude Code ignores")],
)
def test_settings_that_switch_the_hooks_off_are_named(machine, command, settings, cause):
    (machine.project / ".claude").mkdir(exist_ok=True)
    (machine.project / ".claude" / "settings.json").write_text(settings)
    assert re.search(f"brake may stop nothing here.*{cause}", words(printed(*command)))


def test_a_misspelled_limit_is_named(machine):
    machine.configure(dya=1)
    assert 'did you mean "day"?' in words(printed())


def test_a_limit_that_two_configs_set_has_one_row(machine):
    printed("set", "repeats", "10", "--user")
    machine.configure(repeats=20)
    assert re.findall(r"repeats 0 (\d+)", words(printed())) == ["10"]
