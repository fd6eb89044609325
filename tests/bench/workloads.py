"""What is timed. Each workload has a HOME of its own, with brake installed from the binary."""

import copy
import itertools
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

from bench.data import history
from bench.measure import Workload
from bench.peers import peer
from support.cycles_double import CyclesDouble
from support.installed import runtime_command
from support.machine import Machine
from support.transcripts import MODEL, Transcript

_FAR = 500_000  # dollars
CEILINGS = {"session": _FAR, "fanout": _FAR, "per_subagent": 1000}
_PERIODS = dict.fromkeys(("hour", "day", "week", "month"), _FAR)
_SETPOINTS = {
    "cost": _FAR,
    "time_sec": 10**8,
    "turns": 10**6,
    "context_k": 900,
    "cache_hit_min": 1,
    "window_tokens": 10**12,
}
EVERYTHING = {
    **CEILINGS,
    **_PERIODS,
    "subagents_at_once": 1000,
    "subagents_per_session": 1000,
    "plan_5h": 90,
    "plan_7d": 90,
    "plan_pace": 10,
    "extra_usage": 0,
    "branch": _FAR,
    "repeats": 1000,
    "strict": True,
    "notify": "true",
    "thermostat": _SETPOINTS,
}


class Workshop:
    def __init__(self, binary: Path, last_release: Path | None, folder: Path, cleanup: ExitStack):
        self._binary, self._last_release = binary, last_release
        self._folder, self._cleanup = folder, cleanup
        self._numbers = itertools.count(1)

    def of_last_release(self) -> "Workshop":
        shop = copy.copy(self)
        shop._binary = self._last_release
        return shop

    def python(self) -> Workload:
        return Workload(self._machine(), [sys._base_executable, "-I", "-S", "-c", "pass"], _silent)

    def call(
        self, data, config=EVERYTHING, event="PreToolUse", *, past=None, env=None, is_read=True
    ) -> Workload:
        """An allowed call on a session that has grown by one request since the last."""
        machine = self._machine()
        command = self._install(machine)
        machine.configure(**config)
        if config is EVERYTHING:
            (machine.home / ".config" / "brake").mkdir(parents=True, exist_ok=True)
            (machine.home / ".config" / "brake" / "config.json").write_text(json.dumps(_PERIODS))
            (machine.project / ".git").mkdir(exist_ok=True)
            (machine.project / ".git" / "HEAD").write_text("ref: refs/heads/fix\n")
        if past:
            _link_history(machine, past)
        transcript = _copy_session(machine, data)
        if is_read:
            machine.json("daily", command=command)
        machine.env |= {"CLAUDE_PROJECT_DIR": str(machine.project), **(env or {})}
        machine.run("status", stdin=_status(transcript), command=command)
        steps = iter(range(10**6))

        def grow() -> str:
            if event == "Stop":
                transcript.prompt()
            else:
                transcript.result("A line of a tool's output.\n" * 80)
            tool = None if event == "Stop" else ("Bash", {"command": f"make step-{next(steps)}"})
            transcript.request(3, 150, 60_000, 0, 600, tool=tool, gitBranch="fix")
            fields = transcript.event(event)
            for call in fields.get("tool_calls", ()):  # The same call each time would be a loop.
                call["tool_input"] = tool[1]
            return json.dumps(fields)

        strict = ["--strict"] if config.get("strict") else []
        return Workload(machine, [*command, "hook", *strict], _not_stopped, grow)

    def status_line(self) -> Workload:
        """A redraw after a request."""
        call = self.call("1 MB")
        command = [*call.command[: call.command.index("hook")], "status"]

        def grow() -> str:
            event = json.loads(call.prepare())
            return _status(call.machine.transcript(event["session_id"]))

        return Workload(call.machine, command, lambda output: "$" in output, grow)

    def after_requests(self, data: str, count: int) -> Workload:
        """A call to a process that has read the session itself, and answered for `count` more."""
        call = self.call(data, EVERYTHING, "PostToolBatch", is_read=False)
        for _ in range(count):
            call.milliseconds()
        return call

    def among_past_sessions(self, count: int) -> Workload:
        """A new session's first call under a `month` ceiling, after `count` others."""
        machine = self._machine()
        command = self._install(machine)
        machine.configure(month=_FAR, strict=True)
        earlier = time.time() - 3600
        for _ in range(count):
            past = machine.transcript()
            past.request(3, 150, 60_000, 0, 600, at=earlier)
            os.utime(past.path, (earlier, earlier))
        machine.json("daily", command=command)

        def grow() -> str:
            transcript = machine.transcript()
            transcript.request(3, 150, 60_000, 0, 600)
            return json.dumps(transcript.event("PreToolUse"))

        hook = [*command, "hook", "--strict"]
        return Workload(machine, hook, _not_stopped, grow, processor_time=True)

    def among_subagents(self, count: int) -> Workload:
        """A new subagent's first event, which comes before it has a transcript."""
        machine = self._machine()
        command = self._install(machine)
        machine.configure(**CEILINGS, strict=True)
        main, ids = machine.transcript(), (f"a{number:016x}" for number in range(10**6))
        main.request(3, 150, 60_000, 0, 600)
        agents = [main.subagent(next(ids)) for _ in range(count)]
        for agent in agents:
            agent.request(3, 150, 60_000, 0, 600)
        machine.json("daily", command=command)
        # As that many hooks would have left them.
        with closing(sqlite3.connect(next(machine.home.rglob("ledger.db")))) as db, db:
            rows = [(main.session_id, agent.agent_id) for agent in agents]
            db.executemany("INSERT INTO agents VALUES (?, ?, '', 'finished', 1, 1)", rows)

        def grow() -> str:
            agents[-1].request(3, 150, 60_000, 0, 600)
            agents.append(main.subagent(next(ids)))
            return json.dumps(agents[-1].event("SubagentStart"))

        hook = [*command, "hook", "--strict"]
        return Workload(machine, hook, _not_stopped, grow, processor_time=True)

    def team_call(self, mode: str) -> Workload:
        server = self._cleanup.enter_context(CyclesDouble(validate=False))
        budget = server.fund(10**14, "USD_MICROCENTS" if mode == "dollars" else "CREDITS")
        workload = self.call("1 MB", env=server.env | {"BRAKE_TEAM_MODE": mode})
        workload.check = lambda output: _not_stopped(output) and budget.reserved > 0
        return workload

    def show(self) -> Workload:
        call = self.call("1 MB")
        call.milliseconds()
        command = call.command[: call.command.index("hook")]
        return Workload(call.machine, [*command, "show"], lambda output: "$" in output)

    def screen(self) -> Workload:
        """Bare `brake`, beside a running session that has grown since the last look."""
        call = self.call("1 MB", past="a year")
        call.milliseconds()
        del call.machine.env["CLAUDE_PROJECT_DIR"]

        def grow() -> None:
            call.prepare()

        command = call.command[: call.command.index("hook")]
        return Workload(call.machine, command, lambda output: "month" in output, grow)

    def read(self, data: str, report: str, *, first: bool) -> Workload:
        machine = self._machine()
        command = self._install(machine)
        _link_history(machine, data)
        paths = [machine.projects] if report == "cost" else []
        requests = history(data).requests

        def ledgers() -> list[Path]:
            return list(machine.home.glob("**/brake/*.db*"))

        def counted_all(output: str) -> bool:
            result = json.loads(output)
            can_forget = report == "cost" or bool(ledgers())
            return can_forget and result.get("totals", result)["requests"] == requests

        def forget() -> None:
            for path in ledgers() if first else ():
                path.unlink()

        return Workload(machine, [*command, report, *paths, "--json"], counted_all, forget, first)

    def long_history(self, *arguments: str) -> Workload:
        """A report on 15,000 sessions that the ledger has read."""
        machine = self._machine()
        command = self._install(machine)
        _link_history(machine, "15,000 sessions")
        total = machine.json("daily", command=command)["totals"]["total_cost_usd"]

        def covered_all(output: str) -> bool:
            result = json.loads(output)
            return result.get("totals", result)["total_cost_usd"] == total

        report = [*command, *arguments, "--json"]
        return Workload(machine, report, covered_all, slow=True, processor_time=True)

    def cat(self, data: str) -> Workload:
        files = sorted(history(data).projects.rglob("*.jsonl"))
        command = ["/bin/sh", "-c", 'exec cat "$@" >/dev/null', "sh", *files]
        return Workload(self._machine(), command, _silent, slow=True)

    def ccusage_statusline(self, data: str) -> Workload:
        machine = self._machine()
        transcript = _copy_session(machine, data)
        options = ["--offline", "--no-cache", "--cost-source", "ccusage"]
        command = [peer("ccusage"), "statusline", *options]
        slow = data != "1 MB"
        return Workload(machine, command, lambda o: "$" in o, lambda: _status(transcript), slow)

    def ccusage_daily(self, data: str) -> Workload:
        machine = self._machine()
        _link_history(machine, data)
        command = [peer("ccusage"), "daily", "--offline", "--json"]
        return Workload(machine, command, lambda output: json.loads(output)["daily"], slow=True)

    def tokscale(self, data: str) -> Workload:
        machine = self._machine()
        transcript = _copy_session(machine, data)
        machine.env["TOKSCALE_PRICING_CACHE_ONLY"] = "1"
        command = [peer("tokscale"), "--json", "--client", "claude", "--no-spinner"]

        def grow() -> None:
            transcript.request(3, 150, 60_000, 0, 600)

        return Workload(machine, command, lambda output: json.loads(output)["entries"], grow)

    def _machine(self) -> Machine:
        return Machine(self._folder / str(next(self._numbers)))

    def _install(self, machine: Machine) -> list[str]:
        """Run `init`, and return the command that Claude Code would run, less `hook`."""
        done = machine.run("init", "--session", _FAR, command=[self._binary])
        assert done.returncode == 0, done.stderr
        claude = self._cleanup.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        machine.env["CLAUDE_PID"] = str(claude.pid)
        return runtime_command(machine)


def _copy_session(machine: Machine, data: str) -> Transcript:
    [source] = history(data).sessions()
    transcript = machine.transcript(source.stem)
    shutil.copy2(source, transcript.path)
    shutil.copytree(source.with_suffix(""), transcript.path.with_suffix(""))
    return transcript


def _link_history(machine: Machine, data: str) -> None:
    source = history(data).projects
    shutil.copytree(source, machine.projects, copy_function=os.link, dirs_exist_ok=True)


def _status(transcript: Transcript) -> str:
    window = {"used_percentage": 10, "resets_at": int(time.time()) + 4 * 3600}
    project = str(transcript.project)
    return json.dumps(
        transcript.event("Status")
        | {
            "model": {"id": MODEL, "display_name": "Sonnet 5"},
            "workspace": {"current_dir": project, "project_dir": project},
            "rate_limits": {"five_hour": window, "seven_day": window},
        }
    )


def _silent(output: str) -> bool:
    return not output


def _not_stopped(output: str) -> bool:
    """Under `strict` a failure stops too, so this also shows that the hook did its work."""
    return "stopReason" not in output and "deny" not in output
