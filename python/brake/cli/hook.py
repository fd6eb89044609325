"""Help for the two commands that Claude Code runs. `__main__` sends real calls past this."""

import click

from brake.process.single import answer_once


@click.command()
@click.option("--strict", is_flag=True, help="Refuse when the budget cannot be checked.")
def hook(strict: bool) -> None:
    """Answer one Claude Code hook event, given as JSON on stdin.

    \b
    Example:
      brake hook < PreToolUse.json
    """
    answer_once(["hook", *(["--strict"] if strict else [])])


@click.command()
def status() -> None:
    """Print the status line for the JSON on stdin.

    \b
    Example:
      brake status < StatusLine.json
    """
    answer_once(["status"])
