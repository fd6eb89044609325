"""`brake init`"""

import os
import sys
from collections.abc import Iterable
from typing import Any

import click

from brake._core import LedgerError
from brake.base import paths
from brake.base.clock import DAY, now_ms
from brake.base.errors import BrakeError
from brake.base.text import printable
from brake.claude.folders import transcript_folders
from brake.claude.settings import enabled_plugins, settings_sources
from brake.cli.findings import warn_of
from brake.cli.init_questions import DEFAULT_SESSION_USD, ask_limits
from brake.cli.init_summary import print_summary
from brake.cli.managed import init_managed
from brake.cli.options import setting_options
from brake.cli.output import warn
from brake.cli.report_output import print_lines
from brake.config.editing import current_document
from brake.config.keys import LIMITS
from brake.config.load import checked_config, read_config
from brake.config.model import Config
from brake.config.roots import find_root
from brake.doctor import claude_code, coverage, folders, stop, tracked, trust
from brake.doctor import settings as settings_check
from brake.doctor import status_line as status_line_check
from brake.doctor.subject import Subject
from brake.install import advice
from brake.install.adoption import adopted_values, antelier_config
from brake.install.compatibility import refuse_older_claude
from brake.install.edits import has_own_hooks
from brake.install.launcher import is_on_path, launchers, place_for_launcher, write_launcher
from brake.install.other_tools import find_other_tools, remove_other_tool, tool_named_in
from brake.install.scope import Scope
from brake.install.settings import Settings
from brake.install.setup import check_settings, install
from brake.install.spelling import brake_command, shell_line
from brake.reports.read_only import ledger_for_report, state_is_read_only
from brake.reports.views.table import paragraphs
from brake.state.periods import PERIODS
from brake.state.recovery import back_up


@click.command()
@setting_options
@click.option("--user", is_flag=True, help="Cover every project, through your own settings.")
@click.option(
    "--managed", is_flag=True, help="As an administrator: bind every user of the machine."
)
@click.option("--print", "only_print", is_flag=True, help="With --managed: only print the files.")
@click.option(
    "--remove-others",
    is_flag=True,
    help="Remove hooks of antelier-stop, claude-thermostat and Cycles without asking.",
)
def command(
    settings: dict[str, Any], user: bool, managed: bool, only_print: bool, remove_others: bool
) -> None:
    """Set budgets and put the brake into Claude Code.

    With no flags, on a terminal, it proposes limits for the whole machine from your history.
    Run it again to upgrade, to repair, or to change some budgets and keep the rest. With --user,
    hour, day, week and month are ceilings on the whole machine.

    \b
    Examples:
      brake init
      brake init --session 4 --fanout 2 --per-subagent 0.75
      brake init --user --day 50 --plan-5h 90
      sudo brake init --managed --day 50 --max-raise 10
    """
    if managed and (user or remove_others):
        raise click.UsageError("--managed goes with neither --user nor --remove-others.")
    if managed:
        init_managed(settings, only_print=only_print)
        return
    if only_print:
        raise click.UsageError("--print needs --managed.")
    launch_dir = os.getcwd()
    scope = Scope.of_user() if user else Scope.of_project(find_root(launch_dir))
    guided = not (settings or user or remove_others) and _on_terminal()
    if guided:
        scope, settings = _guided_choice(scope, launch_dir)
        user = not scope.root
    check_settings(scope)
    refuse_older_claude(scope.root, strict=settings.get("strict") is True)
    warn_of(tracked.check_scope(scope))
    first_values, origin = _first_values(scope, settings)
    launcher = _ask_for_launcher() if guided else None
    skills_left = install(scope, settings, first_values, launch_dir)
    config = read_config(None) if user else checked_config(launch_dir)

    print_summary(scope, config, origin, launch_dir, guided=guided)
    for name in skills_left:
        click.echo(f"You have a /{name} of your own, so no skill was added for it.")
    for warning in advice.ceilings_too_small(config, launch_dir):
        warn(f"warning: {warning}")
    subject = Subject(launch_dir)
    for part in (claude_code, settings_check, coverage, folders, status_line_check, trust):
        warn_of(part.check(subject))
    _offer_to_remove_other_tools(launch_dir, without_asking=remove_others)
    _read_history(config)
    if guided:
        _finish(subject, launcher)


def _guided_choice(project: Scope, launch_dir: str) -> tuple[Scope, dict[str, Any]]:
    """Nothing is asked where limits have been chosen before."""
    if project.root and (os.path.exists(project.config) or adopted_values(project.root)[0]):
        return project, {}
    if _has_limit(current_document(paths.user_config())):
        return Scope.of_user() if has_own_hooks(Settings(Scope.of_user().settings)) else project, {}
    from brake.cli.init_guide import guide

    refuse_older_claude(project.root, strict=False)
    return guide(launch_dir)


def _ask_for_launcher() -> str | None:
    place = place_for_launcher()
    question = f"Put the `brake` command in {printable(os.path.dirname(place or ''))}?"
    return place if place and click.confirm(question, True) else None


def _finish(subject: Subject, launcher: str | None) -> None:
    """Prove a stop with the hooks as the settings now name them, and say what comes next."""
    if launcher:
        try:
            write_launcher(launcher)
        except OSError as error:
            warn(f"{launcher} could not be written: {error.strerror}.")
    notes = []
    for finding in stop.check(subject):
        if finding.status != "ok":
            raise BrakeError(f"{finding.message} Run `brake doctor`.")
        notes.append("Checked: the installed hooks stopped a made-up session over its budget.")
    command = brake_command()
    if off_path := [path for path in launchers() if not is_on_path(path)]:
        command = shell_line(off_path[:1])
        notes.append(f"Add {os.path.dirname(off_path[0])} to PATH to type just `brake`.")
    print_lines([*paragraphs(notes), f"Next: run `{printable(command)}` to see where you stand."])


def _has_limit(names: Iterable[str]) -> bool:
    return any(name in LIMITS for name in names)


def _first_values(scope: Scope, given: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """What a new config starts with, and a sentence on where that came from."""
    if os.path.exists(scope.config) or current_document(scope.config):
        return {}, ""
    if scope.root:
        adopted, left_out = adopted_values(scope.root)
        source = printable(antelier_config(scope.root))
        if left_out:
            names = ", ".join(left_out)
            warn(f"{source} came with this project. Not adopted: {names}. Use `brake set`.")
        if adopted:
            return adopted, f"Adopted the budgets in {source}."
    if _has_limit((*given, *current_document(paths.user_config()))):
        return {}, ""
    if _on_terminal():
        return ask_limits(user=not scope.root), ""
    said = f"No amount was given, so a session gets ${DEFAULT_SESSION_USD}."
    return {"session": DEFAULT_SESSION_USD}, f"{said} `brake set session N` changes that."


def _offer_to_remove_other_tools(launch_dir: str, *, without_asking: bool) -> None:
    for other in find_other_tools(launch_dir):
        path = printable(other.source.path)
        click.echo(f"{path} has hooks of {other.tool}, whose work brake does too.")
        reach = " for every project" if other.source.level == "user" else ""
        if not Scope.writing(other.source):
            click.echo("  That file is not yours alone, so remove them there yourself.")
        elif without_asking or (_on_terminal() and click.confirm(f"  Remove them{reach}?")):
            remove_other_tool(other)
            click.echo("  Removed them.")
        else:
            click.echo(f"  `brake init --remove-others` removes them{reach}.")
    for plugin in filter(tool_named_in, enabled_plugins(settings_sources(launch_dir))):
        name = printable(plugin)
        click.echo(f"brake also does the work of the plugin {name}.")
        click.echo(f"  To remove it, type `/plugin uninstall {name}` in Claude Code.")


def _read_history(config: Config) -> None:
    """Spend from before `init` counts, and a hook has little time to find it."""
    try:
        ledger = ledger_for_report()
        if any(getattr(c, name) is not None for c in (config, config.machine) for name in PERIODS):
            ledger.read_paths(transcript_folders(), since_ms=now_ms() - 32 * DAY)
        ledger.finish()
        if not state_is_read_only():
            back_up(ledger, now_ms())
    except (LedgerError, OSError) as error:
        warn(f"past spend could not be read ({error}). Run `brake doctor`.")


def _on_terminal() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))
