"""`brake run`"""

import os
import sys
import time
from typing import Any, NoReturn

import click
import orjson

from brake._core import Ledger, LedgerError, Prices
from brake.base.clock import now_ms
from brake.base.errors import BrakeError
from brake.base.files import make_private_folder, open_private
from brake.base.processes import child_environment
from brake.base.repository import refuse_tracked_link
from brake.base.text import printable
from brake.cli.options import AMOUNT
from brake.cli.output import warn
from brake.config.load import checked_config, load_config
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.overview.gauges import waiting_agents
from brake.runs.child import Child
from brake.runs.job import begin_job, end_job, watch_job
from brake.runs.launch import RunStart, start_run
from brake.runs.receipt import describe_run, run_receipt, step_summary
from brake.runs.run import Run, runs_in
from brake.runs.supervise import POLL_SECONDS, Supervisor
from brake.runs.watch import Watcher, watching
from brake.state.ledger import open_ledger

STOPPED = 3
ESCAPED = 4
UNFINISHED = 5
# A limit on subagents alone would let the main agent run for ever.
_LIMITS_ON_ALL = (
    "session",
    "hour",
    "day",
    "week",
    "month",
    "plan_5h",
    "plan_7d",
    "plan_per_session",
)


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.option("--budget", type=AMOUNT, help="For all its sessions together.")
@click.option("--receipt", "receipt_path", metavar="FILE", help="Write the run's receipt here.")
@click.option("--begin", is_flag=True, help="Print the variables that cover a job's later steps.")
@click.option("--end", is_flag=True, help="Report on the run that --begin began.")
@click.option("--watch", "watched", hidden=True)
@click.argument("words", nargs=-1, metavar="-- COMMAND...")
def command(
    budget: int | None,
    receipt_path: str | None,
    begin: bool,
    end: bool,
    watched: str | None,
    words: tuple[str, ...],
) -> None:
    """Run a command under one budget, with no `init`.

    The budget covers every Claude Code session that the command starts. Leave it out to go by the
    config's limits alone. The exit code is the command's, 3 if brake stopped the run, 4 if a
    session escaped the brake, or 5 if an agent wrapped up near a limit with work left.

    \b
    Examples:
      brake run --budget 5 -- claude -p "Fix the failing tests"
      brake run --budget 20 --receipt receipt.json -- ./review-every-file.sh
      brake run --budget 5 --begin >> "$GITHUB_ENV"
    """
    if sum(map(bool, (words, begin, end, watched))) != 1:
        raise click.UsageError("Give one of these: a COMMAND, --begin or --end.")
    if (begin and receipt_path) or (end and budget is not None):
        raise click.UsageError("--budget goes with --begin, and --receipt with --end.")
    if watched:
        watch_job(runs_in(watched)[0], _lenient_prices())
    elif begin:
        _begin(budget)
    elif end:
        _end(receipt_path)
    else:
        _wrap(budget, words, receipt_path)


def _wrap(budget: int | None, words: tuple[str, ...], receipt_path: str | None) -> None:
    config = checked_config()
    prices, started_ms = load_prices(config.trusted), now_ms()
    launch = _start(budget, words, config)
    if receipt_path:
        _write(receipt_path, b"", "wb")  # Before any money is spent.
    with watching(launch.run) as watcher:
        watcher.adopt_orphans()
        try:
            child = Child(words, launch.env)
        except OSError as error:
            warn(f"Cannot run {printable(words[0])}: {error.strerror}.")
            sys.exit(127 if isinstance(error, FileNotFoundError) else 126)
        watcher.add_command(child.process.pid)
        supervisor = Supervisor(launch.run, watcher, prices, lambda text: warn(printable(text)))
        code = _supervise(child, watcher, supervisor)
    _finish(launch.run, started_ms, prices, code, receipt_path)


def _supervise(child: Child, watcher: Watcher, supervisor: Supervisor) -> int:
    """The command's exit code, or minus a signal that did not come from brake."""
    told: set[str] = set()
    next_telling, is_ended = 0.0, False

    def tend() -> None:
        nonlocal next_telling
        child.reap_orphans()
        if time.monotonic() > next_telling:
            next_telling = time.monotonic() + 1
            _tell_of_parking({p["session_id"] for p in watcher.running_sessions()}, told)

    while (code := child.wait(POLL_SECONDS)) is None:
        tend()
        supervisor.look()
        if not is_ended and (is_ended := supervisor.is_looping()):
            child.process.terminate()
    was_interrupted = bool(child.interruption)
    for _ in supervisor.stay(lambda: bool(child.interruption)):
        tend()
        time.sleep(POLL_SECONDS)
    if child.interruption and not was_interrupted:
        return -child.interruption
    is_ended = is_ended or supervisor.has_ended(child.process.pid)
    return STOPPED if is_ended and not was_interrupted else code


def _begin(budget: int | None) -> None:
    launch = _start(budget, (), checked_config())
    before = child_environment()
    lines = [f"{name}={value}" for name, value in launch.env.items() if value != before.get(name)]
    if any(len(line.splitlines()) > 1 for line in lines):
        raise BrakeError("A folder of brake's has a line break in its name.")
    begin_job(launch.run)
    click.echo("\n".join(lines))


def _end(receipt_path: str | None) -> None:
    run, started_ms, was_watched = end_job(os.environ)
    if not was_watched:
        warn("warning: The process that watched the run was ended, so an escape could go unseen.")
    _finish(run, started_ms, _lenient_prices(), 0, receipt_path)


def _lenient_prices() -> Prices:
    """A job may have checked out a config with a mistake, which must not hide a stop."""
    return load_prices(load_config(os.getcwd(), os.environ).trusted)


def _start(budget: int | None, words: tuple[str, ...], config: Config) -> RunStart:
    if budget is None and not _has_a_limit(config):
        raise click.UsageError(
            "Missing option '--budget': no team, plan, session or period limit is enforced here."
        )
    launch = start_run(budget, words, strict=config.strict)
    for warning in (*launch.warnings, *checked_config(env=launch.env).ignored):
        warn(f"warning: {warning}")
    return launch


def _has_a_limit(config: Config) -> bool:
    if config.team and not config.team["problem"]:
        return True
    limits = (getattr(layer, key) for layer in (config, config.machine) for key in _LIMITS_ON_ALL)
    return config.mode != "warn" and any(limit is not None for limit in limits)


def _tell_of_parking(sessions: set[str], told: set[str]) -> None:
    """Each reason once, and again if agents are parked anew."""
    if not sessions:
        return
    try:
        ledger = open_ledger(200)
        reasons = {why for session in sessions for why in waiting_agents(ledger, session).values()}
    except (LedgerError, OSError):
        return
    parked = {reason for reason in reasons if reason.startswith("parked")}
    for reason in sorted(parked - told):
        warn(f"Agents are {reason}.")
    told.clear()
    told.update(parked)


def _finish(
    run: Run, started_ms: int, prices: Prices, code: int, receipt_path: str | None
) -> NoReturn:
    try:
        receipt = run_receipt(run, started_ms, open_ledger(), prices)
    except (LedgerError, OSError) as error:
        warn(f"warning: Only transcripts were counted: {error}. Run `brake doctor`.")
        receipt = run_receipt(run, started_ms, Ledger(None), prices)
    if code < 0:
        code = 128 - code
    elif receipt["escaped"]:
        code = ESCAPED
    elif receipt["stopped"]:
        code = STOPPED
    elif receipt["told_to_wrap_up"]:
        code = UNFINISHED
    _report(receipt | {"exit_code": code}, receipt_path)
    sys.exit(code)


def _report(receipt: dict[str, Any], receipt_path: str | None) -> None:
    """A file that cannot be written does not hide how the run ended."""
    json = orjson.dumps(receipt, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    for path, data, mode in (
        (receipt_path, json, "wb"),
        (summary, step_summary(receipt).encode(), "ab"),
    ):
        try:
            if path:
                _write(path, data, mode)
        except BrakeError as error:
            warn(str(error))
    warn("\n".join(describe_run(receipt)))


def _write(path: str, data: bytes, mode: str) -> None:
    """In place, since it may be a pipe or a file that others add to."""
    try:
        refuse_tracked_link(path)
        make_private_folder(os.path.dirname(os.path.abspath(path)))
        with open(path, mode, opener=open_private) as file:
            file.write(data)
    except OSError as error:
        raise BrakeError(f"Cannot write {printable(path)}: {error.strerror}.") from None
