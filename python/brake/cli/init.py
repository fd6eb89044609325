"""`brake init`"""

import os
import sys
from typing import Any

import click

from brake._core import VERSION, LedgerError
from brake.base import paths
from brake.base.clock import DAY, now_ms
from brake.base.errors import BrakeError
from brake.base.text import printable
from brake.claude.folders import transcript_folders
from brake.claude.settings import Level, enabled_plugins, repository_root, settings_sources
from brake.cli.findings import warn_of
from brake.cli.init_wizard import run_wizard
from brake.cli.managed import init_managed
from brake.cli.options import setting_options
from brake.cli.output import ProgressLine, print_lines, warn
from brake.cli.savings import offer_savings
from brake.config.editing import current_document
from brake.config.load import checked_config, read_config
from brake.config.model import Config
from brake.config.roots import find_root
from brake.doctor.claude_code import check_claude_code, check_coverage, check_settings
from brake.doctor.config import check_trust, default_ceilings_note
from brake.doctor.hooks import check_scope_tracked, check_status_line, check_stop
from brake.doctor.inspection import Health, Inspection
from brake.doctor.runtime import check_folders
from brake.install import advice
from brake.install.compatibility import refuse_older_claude
from brake.install.current import installed_version
from brake.install.editor import SettingsEditor
from brake.install.edits import other_machines
from brake.install.other_tools import (
    adopted_values,
    antelier_config,
    find_other_tools,
    remove_other_tool,
    tool_named_in,
)
from brake.install.path_command import is_on_path, path_commands, place_on_path, write_path_command
from brake.install.proposal import likely_billing, needs_limits, proposed_limits, recent_history
from brake.install.runtime import runtime_is_newer
from brake.install.scope import Scope
from brake.install.setup import install, install_elsewhere, refuse_unusable_settings
from brake.install.spelling import brake_command, shell_line
from brake.reports.suggest import Past
from brake.reports.table import paragraphs, screen_width
from brake.state.ledger import back_up, ledger_for_report, state_is_read_only
from brake.state.periods import PERIODS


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

    Where no limit is set or given, it chooses some from your history, and on a terminal it asks
    first. Run it again to upgrade every install, to repair, or to change some budgets and keep the
    rest. With --user, hour, day, week and month are ceilings on the whole machine.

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
    is_bare = not (settings or user or remove_others)
    guided = _on_terminal() and (not (settings or remove_others) or needs_limits(scope, settings))
    if guided:
        refuse_older_claude(scope.root, strict=False)
        scope, chosen = run_wizard(scope, launch_dir, ask_scope=is_bare)
        settings, user = chosen | settings, not scope.root
    refuse_unusable_settings(scope)
    refuse_older_claude(scope.root, strict=settings.get("strict") is True)
    warn_of(check_scope_tracked(scope))
    first_values, origin = _first_values(scope, settings, launch_dir)
    path_command = _ask_for_path_command() if guided else None
    skills_left = install(scope, settings, first_values, launch_dir)
    others, faults = install_elsewhere(scope, launch_dir)
    config = read_config(None) if user else checked_config(launch_dir)

    _print_summary(scope, config, origin, launch_dir, guided=guided)
    for other in others:
        click.echo(f"Also up to date: {printable(other.settings)}")
    for other, error in faults:
        warn(printable(f"warning: the hooks in {other.settings} are not up to date: {error}"))
    for name in skills_left:
        click.echo(f"You have a /{name} of your own, so no skill was added for it.")
    for warning in advice.ceilings_too_small(config, launch_dir):
        warn(f"warning: {warning}")
    inspection = Inspection(launch_dir)
    for check in (
        check_claude_code,
        check_settings,
        check_coverage,
        check_folders,
        check_status_line,
        check_trust,
    ):
        warn_of(check(inspection))
    _offer_to_remove_other_tools(launch_dir, without_asking=remove_others)
    _read_history(config)
    if guided:
        offer_savings(scope, config, launch_dir)
        _finish(inspection, path_command)


def _ask_for_path_command() -> str | None:
    place = place_on_path()
    question = f"Put the `brake` command in {printable(os.path.dirname(place or ''))}?"
    return place if place and click.confirm(question, True) else None


def _finish(inspection: Inspection, path_command: str | None) -> None:
    """Prove a stop with the hooks as the settings now name them, and say what comes next."""
    if path_command:
        try:
            write_path_command(path_command)
        except OSError as error:
            warn(f"{path_command} could not be written: {error.strerror}.")
    notes = []
    for finding in check_stop(inspection):
        if finding.status is not Health.OK:
            raise BrakeError(f"{finding.message} Run `brake doctor`.")
        notes.append("Checked: the installed hooks stopped a made-up session over its budget.")
    command = brake_command()
    if off_path := [path for path in path_commands() if not is_on_path(path)]:
        command = shell_line(off_path[:1])
        notes.append(f"Add {os.path.dirname(off_path[0])} to PATH to type just `brake`.")
    print_lines([*paragraphs(notes), f"Next: run `{printable(command)}` to see where you stand."])


def _first_values(
    scope: Scope, given: dict[str, Any], launch_dir: str
) -> tuple[dict[str, Any], str]:
    """What a config with no limit starts with, and a sentence on where that came from."""
    values: dict[str, Any] = {}
    said = []
    if scope.root and not (os.path.exists(scope.config) or current_document(scope.config)):
        values, left_out = adopted_values(scope.root)
        source = printable(antelier_config(scope.root))
        if left_out:
            names = ", ".join(left_out)
            warn(f"{source} came with this project. Not adopted: {names}. Use `brake set`.")
        if values:
            said.append(f"Adopted the budgets in {source}.")
    if needs_limits(scope, given):
        with ProgressLine() as progress:
            past = Past(recent_history(launch_dir, progress.reading))
        values |= proposed_limits(likely_billing(launch_dir), past)
        said.append("No limit was given, so brake chose these. `brake set` changes them.")
    return values, " ".join(said)


def _offer_to_remove_other_tools(launch_dir: str, *, without_asking: bool) -> None:
    for other in find_other_tools(launch_dir):
        path = printable(other.source.path)
        click.echo(f"{path} has hooks of {other.tool}, whose work brake does too.")
        reach = " for every project" if other.source.level is Level.USER else ""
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


def _print_summary(
    scope: Scope, config: Config, origin: str, launch_dir: str, *, guided: bool
) -> None:
    """`origin` says where a new config's values came from."""
    user = not scope.root
    where = printable(scope.root or "every project")
    if guided:
        click.echo()
    click.echo(f"brake {installed_version()} is on in {where}.")
    if origin:
        click.echo(origin)
    limits = advice.limits_in_force(config)
    listed = ", ".join(limits) or "none; set one, as in `brake set session 25`"
    click.echo(_wrapped(limits) if guided and limits else f"  Limits  {listed}")
    click.echo(f"  Config  {printable(scope.config)}")
    click.echo(f"  Hooks   {printable(scope.settings)}{' (strict)' if config.strict else ''}")
    if note := default_ceilings_note(config):
        click.echo(note)
    if config.extra_usage is not None:
        click.echo("Only the switch in your Claude account makes extra usage exactly zero.")
    if admitted := advice.subagents_admitted(config):
        click.echo(admitted)
    if user and os.path.exists(own := paths.project_config(find_root(launch_dir))):
        click.echo(f"In this project, {printable(own)} applies on top of that.")
    if scope.root and not repository_root(scope.root):
        click.echo("Outside git, sessions launched in a subfolder need `brake init --user`.")
    devcontainer = os.path.join(scope.folder, os.pardir, ".devcontainer")
    if machines := other_machines(SettingsEditor(scope.settings)):
        click.echo(f"The hooks also go on working for {printable(', '.join(machines))}.")
    elif (user and not guided) or os.path.exists(devcontainer):
        click.echo(
            "The hooks name a path of this machine. On another, or in a container, that gets "
            f"these settings they fail until `brake init{scope.flag}` has run there too."
        )
    if config.mode == "warn":
        click.echo("The mode is `warn`: at these limits brake only reports what it would stop.")
    if runtime_is_newer():
        click.echo(f"This is the older brake {VERSION}, so the newer runtime was kept.")


def _wrapped(limits: list[str]) -> str:
    lines = ["  Limits "]
    for limit in limits:
        if len(lines[-1]) + len(limit) + 2 > screen_width():
            lines.append(" " * 9)
        lines[-1] += f" {limit},"
    return "\n".join(lines).removesuffix(",")
