"""One session's hooks, run against a team server."""

import json
import subprocess
import threading
import time
from pathlib import Path

from support.cycles_double import HANG_UP
from support.places import FROM_SOURCE

DOLLAR = 100_000_000
USD = "USD_MICROCENTS"
DOLLARS_MODE = {"BRAKE_TEAM_MODE": "dollars"}


def denial(reply) -> str:
    return reply.get("hookSpecificOutput", {}).get("permissionDecisionReason", "")


def context(reply) -> str:
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def state_files(machine, pattern="*") -> list[Path]:
    """All but the last known balance and unit."""
    found = machine.home.rglob(f"team/**/{pattern}")
    known = ("balance.json", "units.json")
    return [path for path in found if path.is_file() and path.name not in known]


class Member:
    def __init__(self, machine, server, **env):
        self.machine = machine
        self.server = server
        self.env = server.env | env
        self.transcript = machine.transcript()
        self.transcript.prompt()

    def hook(self, event, **fields):
        return self.machine.hook(event, self.transcript, env=self.env, **fields)

    def ask(self, **fields):
        """The model calls a tool."""
        self.transcript.request(output=10)
        return self.hook("PreToolUse", **fields)

    def use_tool(self):
        assert not denial(self.ask())
        return self.hook("PostToolUse")

    def spend(self, usd):
        """The model spends, and its tools run."""
        self.transcript.spend(usd)
        self.transcript.result()
        return self.hook("PostToolBatch")

    def status(self):
        return self.machine.json("team", "status", env=self.env)

    def receipt(self):
        return json.loads(max(self.machine.receipts()).read_text())

    def wait_past_renewal(self):
        """With a TTL of one second."""
        time.sleep(0.5)

    def hook_killed(self, event, moment, kind):
        """Kill the hook `before` or `after` the server acts on its first request of that kind."""
        reached = threading.Event()
        process = subprocess.Popen(
            [*FROM_SOURCE, "hook"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self.machine.env | self.env,
            cwd=self.machine.project,
        )

        def kill(request):
            if request.kind != kind:
                return None
            process.kill()
            reached.set()
            return HANG_UP

        setattr(self.server, moment, kill)
        process.communicate(json.dumps(self.transcript.event(event)).encode(), timeout=60)
        setattr(self.server, moment, lambda request: None)
        assert reached.wait(5), f"{event} sent no {kind}"
