"""What `brake init` says of the install that it made."""

import os

import click

from brake._core import VERSION
from brake.base import paths
from brake.base.text import printable
from brake.claude.settings import repository_root
from brake.config.model import Config
from brake.config.roots import find_root
from brake.doctor.config import default_ceilings_note
from brake.install import advice
from brake.install.current import installed_version
from brake.install.edits import other_machines
from brake.install.runtime import runtime_is_newer
from brake.install.scope import Scope
from brake.install.settings import Settings
from brake.reports.table import screen_width


def print_summary(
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
    if admitted := advice.subagents_admitted(config):
        click.echo(admitted)
    if user and os.path.exists(own := paths.project_config(find_root(launch_dir))):
        click.echo(f"In this project, {printable(own)} applies on top of that.")
    if scope.root and not repository_root(scope.root):
        click.echo("Outside git, sessions launched in a subfolder need `brake init --user`.")
    devcontainer = os.path.join(scope.folder, os.pardir, ".devcontainer")
    if machines := other_machines(Settings(scope.settings)):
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
