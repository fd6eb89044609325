"""`brake trust`"""

import json
import os
import sys

import click

from brake.base.errors import BrakeError
from brake.base.text import printable
from brake.config.roots import find_root
from brake.config.trust import Unapproved
from brake.install.refresh import refresh_hooks


@click.command("trust")
@click.option("--yes", "-y", is_flag=True, help="Approve without asking, as in a script.")
def command(yes: bool) -> None:
    """Review and approve the settings that came with this project.

    Until you do, they can only add and tighten limits. A value that changes needs approval again.

    \b
    Examples:
      brake trust
      brake trust --yes
    """
    root = find_root(os.getcwd())
    unapproved = Unapproved(root, os.getcwd(), os.environ)
    if problems := unapproved.project.problems:
        raise BrakeError("\n".join([*problems, "Nothing was approved."]))
    files = {unapproved.project.source: unapproved.values, **unapproved.variables}
    if not any(files.values()):
        click.echo(f"Nothing in {printable(root)} needs your approval.")
        return
    for path, values in files.items():
        if values:
            click.echo(printable(path))
        for name, value in values.items():
            # In full and in ASCII, so that nothing can hide in a value.
            note = "  (a command that runs as you)" * (name in ("notify", "BRAKE_NOTIFY"))
            click.echo(printable(f"  {name} = {json.dumps(value)}{note}"))
    if not yes and not sys.stdin.isatty():
        raise BrakeError("Nothing was approved. Run this in a terminal, or add --yes.")
    if not yes and not click.confirm("Approve these values?"):
        raise BrakeError("Nothing was approved.")
    unapproved.approve()
    if "strict" in unapproved.values:
        refresh_hooks(root, user=False)
    click.echo("Approved. Running sessions follow at once.")
