"""The command line. A command's module is loaded only when it runs."""

import errno
import gc
import importlib
import os
import sys
from contextlib import suppress

import click

from brake import _core
from brake.base.errors import BrakeError
from brake.base.text import printable_lines
from brake.config.load import use_own_brake_home
from brake.state.ledger import rebuild_ledger

# Command name: "module" or "module:attribute" under brake.cli. The attribute defaults to `command`.
COMMANDS: dict[str, dict[str, str]] = {
    "Every day": {
        "init": "init",
        "raise": "raise_",
        "show": "show",
        "top": "top",
        "daily": "spend:daily",
        "pause": "pause:pause",
        "resume": "pause:resume",
    },
    "Set up": {
        "set": "set_",
        "trust": "trust",
        "doctor": "doctor",
        "demo": "demo",
        "run": "run",
        "team": "team",
        "off": "off",
    },
    "Spend": {
        "cost": "cost",
        "weekly": "spend:weekly",
        "monthly": "spend:monthly",
        "session": "spend:session",
        "blocks": "spend:blocks",
        "report": "report",
        "prices": "prices",
    },
    "Advice": {
        "thermostat": "thermostat",
        "cooldown": "cooldown",
        "trend": "trend",
        "suggest": "suggest",
        "replay": "replay",
    },
    "For Claude Code and shells": {
        "hook": "hook:hook",
        "status": "hook:status",
        "mcp": "mcp",
        "completion": "completion",
    },
}
_TARGETS = {name: target for group in COMMANDS.values() for name, target in group.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_TARGETS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _TARGETS:
            return None
        module, _, attribute = _TARGETS[cmd_name].partition(":")
        command: click.Command = getattr(
            importlib.import_module(f"brake.cli.{module}"), attribute or "command"
        )
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in COMMANDS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(title):
                formatter.write_dl([(n, c.get_short_help_str(64)) for n, c in commands if c])


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(_core.VERSION, prog_name="brake", message="%(prog)s %(version)s")
@click.pass_context
def brake(context: click.Context) -> None:
    """A local dollar-budget brake for Claude Code.

    With no command it shows your spend, your limits, what is running and the latest stops.

    \b
    Examples:
      brake init
      brake
      brake raise 5 --day
    """
    if "CLAUDE_PID" in os.environ:  # A session's shell also has the repository's variables.
        use_own_brake_home(os.curdir, os.environ)
    if not context.invoked_subcommand:
        from brake.cli.home import show_home

        show_home()


def run_cli() -> None:
    try:
        _run_or_rebuild()
    except (BrakeError, _core.LedgerError, OSError) as error:
        click.echo(f"brake: {printable_lines(_with_way_out(error))}", err=True)
        sys.exit(1)


def _run_or_rebuild() -> None:
    # Windows shells leave wildcards to us, but click would rewrite `$HOME` in a prompt too.
    takes_paths = sys.argv[1:2] in (["cost"], ["replay"])
    with suppress(_core.LedgerDamaged):
        brake(prog_name="brake", windows_expand_args=takes_paths)
        return
    # Windows moves no file that is open, and the command's objects may still hold the ledger.
    gc.collect()
    raise BrakeError(f"{rebuild_ledger()} Run the command again.")


def _with_way_out(error: Exception) -> str:
    if isinstance(error, _core.LedgerError):
        return f"{error}. Run `brake doctor`."
    if not isinstance(error, OSError):
        return str(error)
    cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return f"{cause}. Let your user read and write there, and try again."
    return f"{cause}.{' Make room, and try again.' * (error.errno == errno.ENOSPC)}"
