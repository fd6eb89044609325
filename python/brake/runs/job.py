"""A run with no command to wrap: it begins in one step of a CI job and ends in a later one."""

import os
import time
from collections.abc import Mapping
from typing import Any

from brake._core import Prices
from brake.base.clock import DAY, now_ms
from brake.base.errors import BrakeError
from brake.base.files import write_json
from brake.base.processes import is_running, own_command, start_detached
from brake.base.records import usable_record
from brake.runs.run import VARIABLE, Run, runs_in
from brake.runs.supervise import POLL_SECONDS, Supervisor
from brake.runs.watch import watching

_START_SECONDS = 60
# The longest that a job on GitHub may run.
_LONGEST_MS = 5 * DAY


def begin_job(run: Run) -> None:
    start_detached([*own_command(), "run", "--watch", run.token], cwd=run.folder)
    deadline = time.monotonic() + _START_SECONDS
    while not os.path.exists(_path(run)):
        if time.monotonic() > deadline:
            raise BrakeError("The process that watches the run did not start. Run `brake doctor`.")
        time.sleep(0.02)


def watch_job(run: Run, prices: Prices) -> None:
    started_ms = now_ms()
    with watching(run) as watcher:
        supervisor = Supervisor(run, watcher, prices, tell=lambda _: None)
        job = {"version": 1, "started_ms": started_ms, "watcher": os.getpid()}
        write_json(_path(run), job, durable=False)
        while (_read(run) or {}).get("watcher") and now_ms() < started_ms + _LONGEST_MS:
            supervisor.look()
            time.sleep(POLL_SECONDS)


def end_job(env: Mapping[str, str]) -> tuple[Run, int, bool]:
    """The run, when it began, and whether it was watched until now. It can be ended again."""
    for run in reversed(runs_in(env.get(VARIABLE, ""))):
        if job := _read(run):
            was_watched = is_running(job["watcher"])
            write_json(_path(run), job | {"watcher": 0}, durable=False)
            return run, job["started_ms"], was_watched
    raise BrakeError("No run has begun. Set the variables that `brake run --begin` prints.")


def _read(run: Run) -> dict[str, Any] | None:
    return usable_record(_path(run), {"started_ms": int, "watcher": int})


def _path(run: Run) -> str:
    return os.path.join(run.folder, "job.json")
