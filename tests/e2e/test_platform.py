"""The stops that every platform must make. They need no shell, so they also run on Windows."""

import itertools
from decimal import Decimal

import psutil
import pytest

from rig.billing import STANDARD
from rig.harness import Rig, find_claude
from rig.scenarios import Reply, ToolCall, done, fanout
from support.processes import (
    all_processes,
    damage_runtime,
    eventually,
    mod_launchers,
    session_processes,
)

pytestmark = pytest.mark.skipif(not find_claude(), reason="needs the CLI in claude-agent-sdk")
REQUEST = STANDARD.usd()
FIVE_REQUESTS = ("--session", "0.018", "--lookahead", "off")


@pytest.fixture
def rig(machine):
    rig = Rig(machine)
    yield rig
    rig.close()


def start(rig, wrap_model=lambda model: model, **options):
    """Agents write one file after another."""
    folder, numbers = rig.machine.project / "src", itertools.count()
    folder.mkdir(exist_ok=True)

    def writer(chat):
        file = {"file_path": str(folder / f"{next(numbers)}.txt"), "content": "done\n"}
        return Reply("Writing the next file.", (ToolCall("Write", file),))

    return rig.start(wrap_model(writer), args=["--allowedTools", "Write"], **options)


def finish(rig, session):
    """Returns the outcome, and how many files were written."""
    outcome = session.finish()
    assert outcome.requests, outcome.stdout + outcome.stderr
    eventually(lambda: not all_processes(session.process.pid), "brake's processes to end")
    return outcome, len(list((rig.machine.project / "src").glob("*.txt")))


def run(rig, wrap_model=lambda model: model, **options):
    return finish(rig, start(rig, wrap_model, **options))


def run_with(rig, actions, **options):
    """By turn, something to do with the CLI's process id while that request is at the API."""

    def acting(writer):
        def model(chat):
            if action := actions.pop(chat.turn, None):
                action(rig.sessions[-1].process.pid)
            return writer(chat)

        return model

    result = run(rig, acting, **options)
    assert not actions
    return result


def park(rig):
    """An agent that waits at its ceiling, with two of its seven requests still to make."""
    rig.brake("init", *FIVE_REQUESTS, "--at-limit", "wait")
    session = start(rig, lambda writer: lambda chat: (writer if chat.turn < 6 else done)(chat))
    session.wait_until(lambda: "parked" in str(rig.json("show")["waiting"]), "the agent to park")
    assert len(session.requests) == 5
    return session


def test_a_runaway_is_stopped(rig):
    rig.brake("init", *FIVE_REQUESTS)
    outcome, written = run(rig)
    assert (len(outcome.requests), written) == (5, 4)
    assert rig.receipts()[-1]["total_cost_usd"] == float(outcome.billed)


def test_a_fan_out_is_stopped_and_its_parent_goes_on(rig):
    rig.brake("init", "--session", "100", "--fanout", "0.03", "--lookahead", "off")
    outcome, _ = run(rig, lambda writer: fanout(writer, done))
    billed = outcome.billed_to("worker-1", "worker-2", "worker-3")
    assert Decimal("0.03") <= billed < Decimal("0.03") + 3 * REQUEST
    assert outcome.final_text == "All checks are done."


def test_a_launch_from_a_subfolder_is_stopped_or_doctor_gives_the_way(rig, machine):
    rig.brake("init", *FIVE_REQUESTS)
    below = machine.project / "src"
    below.mkdir()
    doctor = rig.brake("doctor", cwd=below, check=False)
    if doctor.returncode:  # Windows
        assert "brake init --user" in doctor.stdout
        assert run(rig, cwd=below, max_requests=6)[0].hit_cap
        rig.brake("init", "--user")
    assert len(run(rig, cwd=below)[0].requests) == 5


def test_after_off_nothing_is_stopped(rig, machine):
    rig.brake("init", *FIVE_REQUESTS)
    rig.brake("off")
    outcome, written = run(rig, max_requests=6)
    assert (outcome.hit_cap, written) == (True, 6)
    assert not (machine.project / ".claude" / "settings.local.json").exists()


def test_the_mod_caps_answers_that_no_hook_would_see(rig):
    rig.brake("init", "--session", "0.4")
    outcome = rig.run("endless-answer", max_requests=12)
    assert 0 < outcome.billed <= Decimal("0.4")
    assert rig.receipts()[-1]["protection"] == "capped"


@pytest.mark.parametrize("command", [("raise", 1), ("off",)], ids=["raise", "off"])
def test_a_parked_agent_goes_on(rig, command):
    session = park(rig)
    rig.brake(*command)
    outcome, written = finish(rig, session)
    assert (len(outcome.requests), written, outcome.final_text) == (7, 6, "All checks are done.")


def test_a_runaway_is_stopped_though_the_process_and_the_mods_launcher_are_killed(rig):
    def kill(find):
        def action(claude):
            [pid] = find(claude)
            psutil.Process(pid).kill()

        return action

    rig.brake("init", *FIVE_REQUESTS)
    outcome, written = run_with(rig, {1: kill(session_processes), 3: kill(mod_launchers)})
    assert (len(outcome.requests), written) == (5, 4)
    assert rig.receipts()[-1]["total_cost_usd"] == float(outcome.billed)


def test_a_runaway_is_stopped_by_the_runtime_that_an_upgrade_gave_it(rig):
    def upgrade(claude):
        seen.append(set(session_processes(claude)))
        damage_runtime()
        rig.brake("init")

    def look(claude):
        seen.append(set(session_processes(claude)))

    seen = []
    rig.brake("init", *FIVE_REQUESTS)
    outcome, written = run_with(rig, {1: upgrade, 3: look})
    assert (len(outcome.requests), written) == (5, 4)
    assert len(seen[1] - seen[0]) == 1


def test_off_lets_a_running_session_go_on(rig):
    rig.brake("init", *FIVE_REQUESTS)
    outcome, written = run_with(rig, {1: lambda _: rig.brake("off")}, max_requests=7)
    assert (outcome.hit_cap, written) == (True, 7)
