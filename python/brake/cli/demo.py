"""`brake demo`"""

import os
import tempfile
import textwrap

import click

from brake import _core
from brake.base.errors import BrakeError
from brake.base.money import dollars
from brake.base.processes import own_command
from brake.install.current import runtime_command
from brake.install.self_test import SampleSession

_INIT = ["init", "--session", "2"]
_MOST_REQUESTS = 60
_FIRST_CONTEXT = 24_000
_GROWTH = 6_000
_OUTPUT = 4_000


@click.command()
def command() -> None:
    """Watch the brake stop a runaway session.

    The session is made up and costs nothing. The hook is really installed, in a scratch project
    that is removed afterwards, and no Claude account is needed.

    \b
    Examples:
      brake demo
    """
    with tempfile.TemporaryDirectory(prefix="brake-demo-", ignore_cleanup_errors=True) as folder:
        session = SampleSession(folder)
        _heading(f"$ brake {' '.join(_INIT)}")
        click.echo(session.run([*own_command(), *_INIT]))
        runtime = runtime_command(os.path.join(session.env["BRAKE_HOME"], "runtime", "current"))
        assert runtime
        hook = [*runtime, "hook"]

        _heading("> Fix the flaky test.   (a made-up agent that never gives up)")
        reason = _run_away(session, hook)
        _heading("\nRefused. The agent is stopped, and the user reads:", "red")
        click.echo(_indented(reason))
        session.send("SessionEnd", hook)

        _heading("\n$ brake show")
        click.echo(session.run([*runtime, "show"]))
    click.echo("The scratch project is gone. `brake init` puts the brake into a real one.")


def _run_away(session: SampleSession, hook: list[str]) -> str:
    """Play the session until a hook stops it, and return the reason."""

    def stop_reason(event: str) -> str:
        reply = session.send(event, hook)
        told = reply.get("hookSpecificOutput", {}).get("additionalContext")
        for listener, text in (("user", reply.get("systemMessage")), ("agent", told)):
            if text:
                click.secho(_indented(f"To the {listener}: {text}"), fg="yellow")
        return str(reply["stopReason"]) if reply.get("continue") is False else ""

    stop_reason("SessionStart")
    reason = stop_reason("UserPromptSubmit")
    session.prompt("Fix the flaky test.")
    context = 0
    for number in range(1, _MOST_REQUESTS):
        if reason:
            return reason
        written = _GROWTH if context else _FIRST_CONTEXT
        session.respond("npm test", read=context, written=written, output=_OUTPUT)
        context += written
        rows, _ = _core.total([str(session.transcript)], _core.Prices())
        spent = dollars(sum(row.cost for row in rows))
        click.echo(f"  request {number:>2}   Bash(npm test)   {spent} spent")
        if not (reason := stop_reason("PreToolUse")):
            session.tool_result("1 failing")
            reason = stop_reason("PostToolBatch")
    raise BrakeError("The hook never stopped the session. Please report this.")


def _heading(text: str, colour: str | None = None) -> None:
    click.secho(text, bold=True, fg=colour)


def _indented(text: str) -> str:
    wrapper = textwrap.TextWrapper(78, "    ", "    ")
    # A line with a command or a path stays whole, as Claude Code would give it.
    lines = text.splitlines()
    return "\n".join(f"    {line}" if "/" in line else wrapper.fill(line) for line in lines)
