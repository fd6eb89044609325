"""Many hooks at once over a few sessions: are the totals exact, and is any call slow or failed?

Usage: python tests/stress/concurrency.py [CALLS] [AT_ONCE]
It runs the frozen binary named by BRAKE_TEST_BINARY, else the source. Every two sessions share a
Claude Code, and so a process.
"""

import json
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from support import installed
from support.machine import Machine
from support.places import BRAKE
from support.processes import living_claude

SESSIONS = 8
REQUEST_USD = 0.004


def claudes(stack: ExitStack) -> list[dict[str, str]]:
    """The variables of each session."""
    living = [stack.enter_context(living_claude()) for _ in range(SESSIONS // 2)]
    return [env for env in living for _ in range(2)]


def stress(machine: Machine, calls: int, at_once: int) -> dict:
    limits = ("--session", 100_000, "--fanout", 100_000, "--day", 100_000)
    assert machine.run("init", *limits, command=BRAKE).returncode == 0
    settings = json.loads((machine.project / ".claude" / "settings.local.json").read_bytes())
    entry = settings["hooks"]["PreToolUse"][0]["hooks"][0]
    hook = [entry["command"], *entry["args"]]
    mains = [machine.transcript() for _ in range(SESSIONS)]

    def work(number):
        """Returns its session, and for each call the seconds that it took and what it said."""
        main = mains[number % SESSIONS]
        agent = main if number < SESSIONS else main.subagent(f"a{number}")
        outcomes = []
        for turn in range(number, calls, at_once):
            agent.request(input=1000, output=200)
            event = agent.event("PostToolBatch" if turn // at_once % 2 else "PreToolUse")
            began = time.perf_counter()
            done = machine.run(command=hook, stdin=json.dumps(event), env=envs[number % SESSIONS])
            said = done.stdout + done.stderr + "exit code" * done.returncode
            outcomes.append((time.perf_counter() - began, said))
        return main.session_id, outcomes

    with ExitStack() as stack, ThreadPoolExecutor(at_once) as pool:
        envs = claudes(stack)
        workers = list(pool.map(work, range(at_once)))
    # With the transcripts gone, `show` can only tell what the hooks themselves recorded.
    machine.projects.rename(machine.root / "gone")
    wrong = []
    for main in mains:
        made = sum(len(outcomes) for session, outcomes in workers if session == main.session_id)
        shown = machine.json("show", "--session-id", main.session_id, command=BRAKE)
        counted = (shown["spent_usd"], shown["budgets"]["day"]["spent_usd"])
        if counted != (round(made * REQUEST_USD, 9), round(calls * REQUEST_USD, 9)):
            wrong.append(counted)
    seconds = sorted(took for _, outcomes in workers for took, _ in outcomes)
    return {
        "calls": len(seconds),
        "wrong_totals": wrong,
        "complaints": [said for _, outcomes in workers for _, said in outcomes if said][:5],
        "median_seconds": round(statistics.median(seconds), 3),
        "slowest_seconds": round(seconds[-1], 3),
    }


def refusals(machine: Machine, calls: int, at_once: int) -> dict:
    """Each refusal also writes a receipt, which is the most that a hook ever does."""
    assert machine.run("init", "--session", 1, "--day", 1000, command=BRAKE).returncode == 0
    mains = [machine.transcript() for _ in range(SESSIONS)]
    agents = [mains[number % SESSIONS].subagent(f"a{number}") for number in range(calls)]
    for agent in (*mains, *agents):
        agent.spend(1)

    hook = [*installed.runtime_command(machine), "hook"]

    def refuse(number, agent):
        stdin = json.dumps(agent.event("PreToolUse"))
        return machine.run(command=hook, stdin=stdin, env=envs[number % SESSIONS])

    with ExitStack() as stack, ThreadPoolExecutor(at_once) as pool:
        envs = claudes(stack)
        answers = list(pool.map(refuse, range(calls), agents))
    receipts = machine.receipts()
    return {
        "refused": sum('"continue":false' in done.stdout for done in answers),
        "receipts": len(receipts),
        "complaints": [done.stderr for done in answers if done.stderr],
    }


if __name__ == "__main__":
    calls, at_once = [*map(int, sys.argv[1:]), *(5000, 64)[len(sys.argv) - 1 :]]
    with tempfile.TemporaryDirectory() as scratch:
        result = stress(Machine(Path(scratch)), calls, at_once)
    with tempfile.TemporaryDirectory() as scratch:
        refused = refusals(Machine(Path(scratch)), 256, at_once)
    print(json.dumps([result, refused], indent=2))
    sys.exit(bool(result["wrong_totals"] or result["complaints"] or refused["complaints"]))
