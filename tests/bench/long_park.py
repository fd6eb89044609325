"""Three subagents stay parked for a long time, and then finish after a raise. Too slow for CI.

Usage: python tests/bench/long_park.py [MINUTES]
"""

# ruff: noqa: E402
import sys
import tempfile
import time
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])

from rig import scenarios
from rig.harness import Rig
from support.machine import Machine

TURNS = 8


def worker(chat):
    return scenarios.runaway(chat) if chat.turn < TURNS else scenarios.done(chat)


def main(minutes: float) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        rig = Rig(Machine(Path(folder)))
        rig.brake("init", "--session", 0.7, "--at-limit", "wait")
        model = scenarios.fanout(worker, scenarios.done)
        sessions = {"-p": rig.start(model, lifelike=True)}
        sessions["terminal"] = terminal = rig.terminal(
            model, lifelike=True, env={"BRAKE_AT_LIMIT": "ask"}
        )
        try:
            terminal.wait_idle()
            terminal.submit("Run the checks.")
            terminal.wait_for("0: Stop")
            time.sleep(60)
            before = {name: len(session.requests) for name, session in sessions.items()}
            time.sleep(60 * (minutes - 1))
            assert before == {name: len(session.requests) for name, session in sessions.items()}
            terminal.answer("1")
            rig.brake("raise", 2, "--session-id", sessions["-p"].session_id)
            terminal.wait_until(lambda: len(terminal.requests) > before["terminal"])
            for name, session in sessions.items():
                tools = session.finish().tools_run
                print(f"{name}: {tools} of {3 * TURNS} tool calls ran, {minutes:g} minutes parked")
                assert tools == 3 * TURNS
        finally:
            rig.close()


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 15)
