"""Time whole processes, in turns, so that a busy moment slows them all alike."""

import contextlib
import os
import random
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from support.machine import Machine
from support.processes import all_processes, session_processes

_WARM_UP_CALLS = 5
_SLOW_ROUNDS = 10
_IDLE_SECONDS = 10
# Linux charges a child with the peak of whoever started it, so a small process starts it.
_PEAK_MEMORY = """
import posix, sys
_, status, usage = posix.wait4(posix.posix_spawn(sys.argv[1], sys.argv[1:], posix.environ), 0)
open("peak", "w").write(str(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)))
sys.exit(bool(status))
"""


@dataclass
class Workload:
    machine: Machine
    command: list[str]
    check: Callable[[str], bool]
    """Whether the output shows that the work was done."""
    prepare: Callable[[], str | None] = lambda: None
    """Runs before the clock starts, and may return the standard input."""
    slow: bool = False
    processor_time: bool = False

    def milliseconds(self, through=()) -> float:
        command = [*through, *map(str, self.command)]
        source, output, errors = (self.machine.root / name for name in ("in", "out", "err"))
        source.write_text(self.prepare() or "")
        with (
            contextlib.chdir(self.machine.project),
            source.open() as stdin,
            output.open("w") as stdout,
            errors.open("w") as stderr,
        ):
            files = enumerate((stdin, stdout, stderr))
            actions = [(os.POSIX_SPAWN_DUP2, file.fileno(), number) for number, file in files]
            served, start = self._served_ns() if self.processor_time else 0, time.perf_counter()
            pid = os.posix_spawn(command[0], command, self.machine.env, file_actions=actions)
            _, status, usage = os.wait4(pid, 0)
            elapsed = time.perf_counter() - start
        if status or not self.check(output.read_text()):
            said = output.read_text()[:1000] + errors.read_text()[:1000]
            sys.exit(f"{' '.join(command)[:200]} did not do its work ({status}):\n{said}")
        if not self.processor_time:
            return 1000 * elapsed
        return 1000 * (usage.ru_utime + usage.ru_stime) + (self._served_ns() - served) / 1e6

    def idle_milliseconds(self) -> float:
        """The processor time that all of the session's processes take while nobody calls."""
        time.sleep(1)
        before = self._served_ns()
        time.sleep(_IDLE_SECONDS)
        return (self._served_ns() - before) / 1e6

    def _served_ns(self) -> int:
        claude = self.machine.env.get("CLAUDE_PID")
        # This is how Linux numbers a process's clock of processor time.
        return sum(time.clock_gettime_ns(~pid << 3 | 2) for pid in all_processes(claude))

    def megabytes(self) -> float:
        """For a hook, what the session's process holds now; else the command's peak."""
        if "hook" in self.command:
            [process] = session_processes(self.machine.env["CLAUDE_PID"])
            status = Path(f"/proc/{process}/status").read_text()
            return int(status.partition("VmRSS:")[2].split()[0]) * 1024 / 1e6
        self.milliseconds(through=[sys.executable, "-I", "-S", "-c", _PEAK_MEMORY])
        return int((self.machine.project / "peak").read_text()) / 1e6


def median_times(workloads: dict[str, Workload], rounds: int) -> dict[str, float]:
    for workload in workloads.values():
        for _ in range(1 if workload.slow else _WARM_UP_CALLS):
            workload.milliseconds()
    # Writing out the copied data would otherwise compete with the first rounds.
    os.sync()
    samples = {name: [] for name in workloads}
    order, dice = list(workloads), random.Random(0)
    for number in range(rounds):
        dice.shuffle(order)
        for name in order:
            if not workloads[name].slow or number % max(1, rounds // _SLOW_ROUNDS) == 0:
                samples[name].append(workloads[name].milliseconds())
    return {name: statistics.median(times) for name, times in samples.items()}
