"""`brake pause` and `brake resume`."""

import click

from brake.base.clock import now_ms
from brake.base.text import printable
from brake.cli.output import warn
from brake.install.registry import other_installs
from brake.state import controls


@click.command()
def pause() -> None:
    """Stop every session on this machine at its next checkpoint.

    \b
    Example:
      brake pause
    """
    controls.pause(now_ms())
    click.echo("Paused: every session stops at its next checkpoint. `brake resume` lifts that.")
    for other in map(printable, other_installs()):
        warn(f"warning: sessions that use {other} go on. Pause with that as BRAKE_HOME too.")


@click.command()
def resume() -> None:
    """Lift a pause.

    \b
    Example:
      brake resume
    """
    was_paused = controls.is_paused()
    controls.resume()
    click.echo(
        "Resumed. Send a stopped session a prompt to go on." if was_paused else "Not paused."
    )
