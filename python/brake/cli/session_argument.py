"""A session's id as a command's last argument, which means the same as --session-id."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click


def session_argument(command: Callable[..., None]) -> Callable[..., None]:
    @click.argument("session", required=False)
    @wraps(command)
    def with_session(session: str | None, session_id: str | None, **options: Any) -> None:
        if session is not None and session_id is not None:
            raise click.UsageError("Give the session once: as an argument, or with --session-id.")
        command(session_id=session_id if session is None else session, **options)

    return with_session


class SessionGroup(click.Group):
    """A word that names no subcommand is a session's id."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = next((n for n, word in enumerate(args) if not word.startswith("-")), None)
        if at is not None and args[at] not in self.commands and "--session-id" not in args:
            args = [*args[:at], "--session-id", *args[at:]]
        return super().parse_args(ctx, args)
