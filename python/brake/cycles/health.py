"""The team's part of `brake doctor`."""

from brake.config.model import Config
from brake.cycles.status import team_status


def check(config: Config) -> list[str]:
    """Problems, each with its fix. With no team it opens no socket."""
    return list(team_status(config)["problems"])
