"""`brake team`: a budget shared through a Cycles server."""

import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

import click

from brake.base import paths
from brake.base.errors import BrakeError
from brake.base.money import to_usd
from brake.base.text import printable
from brake.claude.settings import adopt_network_variables, hook_environment
from brake.cli.options import AMOUNT
from brake.cli.output import json_option, print_json, warn
from brake.config import team as section
from brake.config.editing import current_document
from brake.config.keys import DOLLAR_UNIT, LEVELS, MODES, TEAM_VARIABLES, UNITS
from brake.config.kinds import server_url
from brake.config.load import checked_config
from brake.config.model import Config
from brake.config.roots import find_root
from brake.config.team import check_key, saved_keys
from brake.install.presence import has_hooks
from brake.team import joining
from brake.team.balances import scope_of
from brake.team.client import settings
from brake.team.status import (
    account_lines,
    balance_line,
    pending_text,
    send_pending,
    status_lines,
    team_status,
)

_project_option = click.option(
    "--project", is_flag=True, help="Use this project's config, not the user's."
)


def _subject_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for level in reversed(LEVELS):
        default = " By default, the key's." if level == "tenant" else ""
        click.option(f"--{level}", metavar="NAME", help=f"The {level} to charge.{default}")(command)
    return command


@click.group()
def command() -> None:
    """Share one budget across machines, through a Cycles server.

    \b
    Examples:
      brake team connect https://cycles.example.com
      brake team status
    """
    adopt_network_variables(os.getcwd())


@command.command()
@click.argument("url")
@_subject_options
@click.option(
    "--mode",
    type=click.Choice(MODES, case_sensitive=False),
    help="Charge real token spend, or a flat amount per tool call. The default suits the budget.",
)
@click.option("--slice", type=AMOUNT, help="The most to reserve ahead of need ($1).")
@click.option("--unit", type=click.Choice(UNITS), help="The flat mode's unit.")
@click.option("--cost", type=click.IntRange(1), help="The flat mode's amount per call (1).")
@click.option("--fail-closed/--fail-open", default=None, help="Refuse calls during an outage.")
@click.option(
    "--offline-usd", type=AMOUNT, help="The most this machine may spend during an outage ($5)."
)
@_project_option
def connect(url: str, project: bool, **flags: Any) -> None:
    """Check an API key and its budget, and save them.

    The key comes from CYCLES_API_KEY, a prompt or standard input. It is saved in the user's
    state folder, and is sent to this URL only.

    \b
    Examples:
      brake team connect https://cycles.example.com
      brake team connect https://cycles.example.com --agent ana --fail-closed < key.txt
    """
    try:
        url = server_url(url.strip())
    except ValueError as rule:
        raise click.BadParameter(f"it {rule}.", param_hint="URL") from None
    given = {name: value for name, value in flags.items() if value is not None}
    given |= {
        name: f"{to_usd(given[name]):.9f}" for name in given.keys() & {"slice", "offline_usd"}
    }
    if given.keys() & {"unit", "cost"}:
        given.setdefault("mode", "flat")
    if given.get("mode") == "dollars" and flags["unit"] not in (None, DOLLAR_UNIT):
        raise click.UsageError("--mode dollars charges in USD_MICROCENTS. Leave out --unit.")
    config_file, _ = _config_files(project)
    team = joining.join(config_file, url, _read_key(url), given)
    charge = "real token spend" if team["mode"] == "dollars" else "a flat amount per tool call"
    click.echo(f"Connected to {url} as {scope_of(team['subject'])}, charging {charge}.")
    click.echo(f"Saved in {printable(config_file)}. It applies wherever brake's hooks run.")
    if joining.variables_name_another(url):
        warn("CYCLES_BASE_URL names another server, and wins for as long as it is set.")
    own, local = map(current_document, _config_files(project=False))
    for warning in section.resolve(own, local, {})[1]:
        warn(printable(warning))
    _show_what_applies(team)


def _show_what_applies(saved: Mapping[str, Any]) -> None:
    """Variables and the other config file may make it differ from what was saved."""
    env = hook_environment(os.getcwd())
    config = checked_config(env=env)
    if not config.team or config.team.get("url", saved["url"]) != saved["url"]:
        return
    report = _status(config, env)
    if (subject := report.get("subject", saved["subject"])) != saved["subject"]:
        names = [TEAM_VARIABLES[n] for n in subject if subject[n] != saved["subject"].get(n)]
        cause = " and ".join(filter(env.get, names)) or "the other config file"
        warn(f"here the subject is {scope_of(subject)}, because of {cause}.")
    rows = [row for row in report.get("balances", ()) if row["unit"] == report["unit"]]
    if rows:
        click.echo("\n  ".join(["The budgets that apply:", *map(balance_line, rows)]))
    if report.get("refusal"):
        warn(f"the server refuses calls at present ({report['refusal']}).")
    for warning in (*report["problems"], *report.get("warnings", ())):
        warn(printable(warning))


def _status(config: Config, env: Mapping[str, str]) -> dict[str, Any]:
    report = team_status(config, env)
    if report["state"] == "active":
        report["hooks"] = bool(env.get("BRAKE_RUN")) or has_hooks(os.getcwd())
        if not report["hooks"]:
            report["warnings"].append(
                "No hooks of brake's are installed here, so nothing is checked or charged. "
                "Run `brake init --user`, or start Claude Code with `brake run`."
            )
    return report


@command.command()
@json_option
def status(as_json: bool) -> None:
    """Send what is pending, then show the settings, the budgets and any shortfall.

    \b
    Examples:
      brake team status
      brake team status --json
    """
    env = hook_environment(os.getcwd())
    config = checked_config(env=env)
    for warning in config.warnings:
        warn(printable(warning))
    report = _status(config, env)
    if as_json:
        print_json(report)
    else:
        click.echo("\n".join(map(printable, status_lines(report))))


@command.command()
@json_option
def sync(as_json: bool) -> None:
    """Send the charges that the server has not heard of. Exits 1 if some could not be sent.

    \b
    Examples:
      brake team sync
    """
    env = hook_environment(os.getcwd())
    config = checked_config(env=env)
    accounts = send_pending(config, env)
    if as_json:
        print_json(accounts)
    else:
        click.echo("\n".join(map(printable, account_lines(accounts, settings(config)["unit"]))))
    sys.exit(1 if accounts["pending"]["failure"] and accounts["pending"]["charges"] else 0)


@command.command()
@_project_option
def disconnect(project: bool) -> None:
    """Stop using the team server, and forget its key.

    Pending charges are sent first. Any that cannot be are kept, and sent if you connect again.

    \b
    Examples:
      brake team disconnect
    """
    config_file, other = _config_files(project)
    _send_before_leaving()
    url = joining.leave(config_file, other)
    click.echo(printable(f"Disconnected from {url}." if url else f"{config_file} names no team."))
    if os.environ.get("CYCLES_BASE_URL"):
        warn("CYCLES_BASE_URL is set, and still applies.")


def _send_before_leaving() -> None:
    env = hook_environment(os.getcwd())
    try:
        config = checked_config(env=env)
        pending, unit = send_pending(config, env)["pending"], settings(config)["unit"]
    except BrakeError:
        return  # No team is active, or its settings are the very reason to leave.
    if pending["charges"]:
        unsent = pending_text(pending, unit)
        warn(f"the server has not heard of {unsent}. Connect again to settle up.")


def _config_files(project: bool) -> tuple[str, str]:
    """The chosen one, then the other."""
    own, local = paths.user_config(), paths.project_config(find_root(os.getcwd()))
    return (local, own) if project else (own, local)


def _read_key(url: str) -> str:
    elsewhere = joining.variables_name_another(url)
    key = "" if elsewhere else os.environ.get("CYCLES_API_KEY", "").strip()
    saved = saved_keys().get(url, "")
    if not key and sys.stdin.isatty():
        label = "API key (Enter keeps the saved one)" if saved else "API key"
        key = click.prompt(label, "", hide_input=True, show_default=False, err=True)
    elif not key:
        key = sys.stdin.buffer.read(4096).decode("utf-8-sig", "replace")
    key = key.strip() or saved
    if not key:
        otherwise = "unset CYCLES_BASE_URL" if elsewhere else "set CYCLES_API_KEY"
        raise BrakeError(f"No API key was given for {url}. Pipe the key in, or {otherwise}.")
    check_key(key, "The key")
    return key
