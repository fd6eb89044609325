"""The real CLI, while the session's process and the mod's launcher fail or are upgraded."""

import os
import signal
import sys
from decimal import Decimal

import pytest

from rig import scenarios
from support.places import RELEASES, needs_release
from support.processes import (
    all_processes,
    damage_runtime,
    eventually,
    mod_launchers,
    session_processes,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a shell and Linux's signals")
CEILING = Decimal("0.6")
TURNS = 8


def runaway_with(rig, actions, least=CEILING / 2):
    """A runaway, and by turn something to do while that turn's request is at the API.

    Returns what bound its last request.
    """

    def model(chat):
        if action := actions.get(chat.turn):
            action(eventually(lambda: sessions)[0].process.pid)
        return scenarios.runaway(chat)

    sessions = []
    sessions.append(rig.start(model, lifelike=True))
    outcome = sessions[0].finish()
    eventually(lambda: not all_processes(sessions[0].process.pid), "brake's processes to end")
    assert least < outcome.billed <= CEILING
    assert "mod failed" not in outcome.stdout
    assert rig.receipts()[-1]["total_cost_usd"] == pytest.approx(float(outcome.billed))
    return rig.receipts()[-1]["protection"]


def worker(chat):
    return scenarios.runaway(chat) if chat.turn < TURNS else scenarios.done(chat)


def parked(rig):
    rig.brake("init", "--session", 0.35, "--at-limit", "wait")
    session = rig.start(worker, lifelike=True)
    session.wait_until(lambda: "parked" in str(rig.json("show")["waiting"]), "the agent to park")
    return session


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_runaway_stops_though_the_process_and_then_the_mods_launcher_fail(rig, sent):
    def fail(find):
        def send(claude):
            [pid] = find(claude)
            os.kill(pid, sent)
            failed.append(pid)

        return send

    failed = []
    rig.brake("init", "--session", CEILING)
    assert runaway_with(rig, {1: fail(session_processes), 3: fail(mod_launchers)}) == "capped"
    assert len(failed) == 2


def test_hooks_the_status_line_and_the_mod_share_one_process_across_clear(rig):
    rig.brake("init", "--session", 4)
    terminal = rig.terminal("five-commands")
    terminal.wait_for("/ $4.00")
    [process] = session_processes(terminal.process.pid)
    for line in ("Run the checks.", "/clear", "Run the checks."):
        terminal.enter(line)
    assert session_processes(terminal.process.pid) == [process]
    assert len(mod_launchers(terminal.process.pid)) == 1
    terminal.finish()
    eventually(lambda: not all_processes(terminal.process.pid), "brake's processes to end")


def test_after_an_upgrade_the_mod_and_the_hooks_share_the_new_process(rig):
    def upgrade(claude):
        [old] = session_processes(claude)
        damage_runtime()
        rig.brake("init")
        seen["old"] = old

    def end_the_old_process(claude):
        seen["mod"] = mod_launchers(claude)
        os.kill(seen["old"], signal.SIGKILL)

    def look(claude):
        seen["later"] = (mod_launchers(claude), len(session_processes(claude)))

    seen = {}
    rig.brake("init", "--session", CEILING)
    assert runaway_with(rig, {1: upgrade, 3: end_the_old_process, 4: look}) == "capped"
    assert seen["later"] == (seen["mod"], 1)


@needs_release("0.2")
def test_a_session_that_began_under_the_last_release_stops_after_an_upgrade(rig, machine):
    """Its mod stays with the old runtime, and the new hooks work as if there were no mod."""
    done = machine.run("init", "--session", CEILING, command=RELEASES["0.2"], env=rig.env)
    assert done.returncode == 0, done.stderr
    seen = []
    actions = {1: lambda _: rig.brake("init"), 3: lambda c: seen.extend(session_processes(c))}
    # Hooks alone keep back another quarter of the ceiling, for an answer that they cannot cap.
    runaway_with(rig, actions, least=CEILING / 4)
    assert len(seen) == 1


@pytest.mark.parametrize("event", ["killed", "frozen", "upgraded"])
def test_a_parked_agent_stays_parked_and_goes_on_after_a_raise(rig, event):
    session = parked(rig)
    claude, before = session.process.pid, len(session.requests)
    [first] = session_processes(claude)
    if event == "upgraded":
        damage_runtime()
        rig.brake("init")
    else:
        os.kill(first, signal.SIGKILL if event == "killed" else signal.SIGSTOP)
        eventually(lambda: set(session_processes(claude)) - {first}, "another process")
    session.wait_until(lambda: "parked" in str(rig.json("show")["waiting"]), "the agent to park")
    assert len(session.requests) == before
    rig.brake("raise", 2)
    assert session.finish().result["terminal_reason"] == "completed"
    assert max(request.chat.turn for request in session.requests) == TURNS


def test_nothing_outlives_a_parked_claude_code_that_is_killed(rig):
    session = parked(rig)
    claude = session.process.pid
    for pid in (*session_processes(claude), *mod_launchers(claude)):
        os.kill(pid, signal.SIGSTOP)
    session.process.kill()
    eventually(lambda: not all_processes(claude), "brake's processes to end")
