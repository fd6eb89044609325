"""`brake init --managed` and `brake off --managed`."""

import os
from typing import Any

import click

from brake.base.text import printable
from brake.cli.findings import warn_of
from brake.cli.output import print_json, warn
from brake.config import layers
from brake.config.keys import LIMITS
from brake.config.load import read_config
from brake.doctor.claude_code import check_managed, check_settings
from brake.doctor.inspection import Inspection
from brake.install import advice
from brake.install.bundle import command_in
from brake.install.compatibility import refuse_older_claude
from brake.install.current import runtime_command, version_at
from brake.install.managed import install, managed_files, system_document, uninstall
from brake.install.path_command import has_managed_command, managed_command
from brake.install.presence import is_managed
from brake.install.proposal import DEFAULT_DOLLARS
from brake.install.scope import managed_link, managed_runtimes, managed_settings_file
from brake.install.spelling import shell_line


def init_managed(given: dict[str, Any], *, only_print: bool) -> None:
    needs_limits = not (os.path.exists(layers.system_config()) or given.keys() & LIMITS)
    document = system_document(DEFAULT_DOLLARS | given if needs_limits else given)
    if only_print:
        print_json(managed_files(command_in(managed_link()), document))
        warn(f"nothing was written. These files need the runtime in {managed_runtimes()}.")
        return
    refuse_older_claude(None, strict=document.get("strict") is True)
    install(document)
    system = read_config(None).system
    limits = advice.limits_in_force(system)
    state = "is on" if is_managed() else "is installed, but not yet on,"
    click.echo(f"brake {version_at(managed_link())} {state} for every user of this machine.")
    click.echo(f"  Limits   {', '.join(limits) or 'none'}")
    click.echo(f"  Config   {layers.system_config()}")
    click.echo(f"  Hooks    {managed_settings_file()}{' (strict)' if system.strict else ''}")
    if has_managed_command():
        click.echo(f"  Command  {managed_command()}")
    else:
        click.echo(f"  Command  {printable(shell_line(runtime_command(managed_link()) or []))}")
        why = "is already there" if os.path.lexists(managed_command()) else "cannot be written"
        warn(f"{managed_command()} {why}, so this command was not put on PATH.")
    if limits and system.max_raise is None:
        click.echo("Users can tighten these limits, and raise them until you set --max-raise.")
    inspection = Inspection(os.getcwd())
    for check in (check_managed, check_settings):
        warn_of(check(inspection))


def off_managed() -> None:
    said = "brake is out of" if uninstall() else "brake was not in"
    click.echo(f"{said} the managed settings of this machine.")
    if os.path.exists(config := layers.system_config()):
        click.echo(f"{config} is kept, and still binds users who have run `brake init`.")
