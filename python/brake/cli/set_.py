"""`brake set`"""

import os
from typing import Any

import click

from brake.base import paths
from brake.base.money import dollars, from_usd
from brake.base.repository import home_folder
from brake.base.text import printable
from brake.cli.findings import warn_of
from brake.cli.output import warn
from brake.config.editing import current_document, parse_assignment, update_config
from brake.config.keys import KEYS, LIMITS, TEAM_VARIABLES
from brake.config.kinds import USD, shown
from brake.config.load import load_config
from brake.config.model import Config
from brake.config.roots import find_root
from brake.doctor.claude_code import check_other_projects
from brake.doctor.inspection import Inspection
from brake.doctor.runtime import check_folders
from brake.install.presence import has_hooks
from brake.install.refresh import refresh_hooks


class _WithKeys(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Keys"):
            formatter.write_dl([(name, key.help) for name, key in KEYS.items()])


# Unknown options pass as words, so that `-1` gets its own message and `--day 30` works.
@click.command("set", cls=_WithKeys, context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, required=True, metavar="KEY VALUE [KEY VALUE]...")
@click.option("--user", is_flag=True, help="Change your own config, which covers every project.")
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False),
    help="Change this folder's project, not the current one.",
)
def command(words: tuple[str, ...], user: bool, project: str | None) -> None:
    """Change settings. Running sessions follow at once.

    `none` removes a setting. With --user, and in your home folder, it changes your own config,
    where hour, day, week and month are ceilings on the whole machine.

    \b
    Examples:
      brake set session 10 fanout 4
      brake set day 30 --user
      brake set per_subagent none
      brake set thermostat.cost 20
    """
    user = user or (project is None and find_root(os.curdir) == home_folder())
    project = project or os.curdir
    root = find_root(project)
    path = paths.user_config() if user else paths.project_config(root)
    assignments = _assignments(words, current_document(path))
    changes: dict[str, Any] = {}
    for (*parents, last), value in assignments:
        section = changes
        for name in parents:
            section[name] = section.get(name) or {}
            section = section[name]
        section[last] = value
    update_config(path, changes)

    saved = current_document(path)
    for names, value in assignments:
        name = printable(".".join(names))
        is_removed = value is None and name not in saved
        click.echo(f"Removed {name}." if is_removed else f"Set {name} to {_said(name, value)}.")
    click.echo(f"Saved in {printable(path)}.")
    _explain_what_is_not_in_force(changes, load_config(root, os.environ), user=user)
    if "strict" in changes:
        refresh_hooks(root, user=user)
    if not has_hooks(os.path.abspath(project)):
        click.echo(f"No hooks enforce this here yet. Run `brake init{' --user' if user else ''}`.")
    elif user:
        inspection = Inspection(os.path.abspath(project))
        warn_of([*check_other_projects(inspection), *check_folders(inspection)])


def _assignments(words: tuple[str, ...], present: dict[str, Any]) -> list[tuple[list[str], Any]]:
    found = []
    remaining = iter(words)
    for word in remaining:
        key, joined, attached = word.partition("=")
        text = attached if joined else next(remaining, None)
        if text is None:
            raise click.UsageError(f"{shown(key)} needs a value, as in `brake set session 4`.")
        try:
            found.append(parse_assignment(key, text, present))
        except ValueError as error:
            raise click.UsageError(f"{printable(key)}: {error}") from None
    return found


def _said(name: str, value: Any) -> str:
    if value is None:
        return "none"
    return dollars(from_usd(value)) if name in KEYS and KEYS[name].kind is USD else shown(value)


def _explain_what_is_not_in_force(changes: dict[str, Any], config: Config, *, user: bool) -> None:
    for warning in config.warnings:
        if warning in config.ignored or any(name in warning for name in changes):
            warn(warning)
    for name in (name for name in KEYS if name in changes and name != "prices"):
        if not any(shown(name) in warning for warning in config.warnings):
            _explain_if_overruled(name, changes[name], config, user=user)
    for field in changes.get("team") or ():
        if os.environ.get(variable := TEAM_VARIABLES.get(field, "")):
            warn(f"{variable} is set, and outranks team.{field}. Unset it to change that.")
    if changes.get("team") and not config.team:
        warn("no team is connected here, so that has no effect. Run `brake team connect URL`.")


def _explain_if_overruled(name: str, value: Any, config: Config, *, user: bool) -> None:
    key = KEYS[name]
    wanted = key.default if value is None else from_usd(value) if key.kind is USD else value
    in_force, users = getattr(config, name), getattr(config.machine, name)
    if key.in_user_config == "machine":
        if not user and users is not None and (wanted is None or wanted > users):
            warn(
                f"the whole machine's {name} ceiling of {dollars(users)} still holds. "
                f"`brake set {name} VALUE --user` changes that."
            )
        if user:
            return
    if name in ("mode", "lookahead") and not user and wanted != users:
        _explain_machine_limits(name, config.machine)
    if in_force == wanted:
        return
    if os.environ.get(key.variable):
        source = f"{key.variable} is set. Unset it"
    elif name in config.system_values and in_force == getattr(config.system, name):
        source = "the system's config sets it. Ask its administrator"
    elif user:
        source = f"this project's config sets it. Run `brake set {name} none`"
    else:
        source = f"your user config sets it. Run `brake set {name} VALUE --user`"
    said = dollars(in_force) if key.kind is USD and in_force is not None else shown(in_force)
    warn(f"{name} is {said} here, because {source} to change that.")


def _explain_machine_limits(name: str, machine: Config) -> None:
    """Caps have their own config's `mode`, but the project's `lookahead`."""
    kinds = ("machine", "cap") if name == "mode" else ("machine",)
    held = [
        k for k in LIMITS if KEYS[k].in_user_config in kinds and getattr(machine, k) is not None
    ]
    if held:
        warn(
            f"{name} is still {getattr(machine, name)} for the whole machine's {', '.join(held)}. "
            f"`brake set {name} VALUE --user` changes that."
        )
