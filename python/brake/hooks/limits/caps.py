"""Limits that both the user's config and a project's may set, each in its own mode."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.config.model import Config


class Cap:
    def __init__(self, key: str, limit: float, settings: Config, project: str | None) -> None:
        """With no `project`, it is the user's."""
        self.key = key
        self.limit = limit
        self.enforced = settings.mode != "warn"
        self.project = project


def caps(config: Config, key: str) -> list[Cap]:
    found = []
    own = getattr(config, key) if config.own_caps is None else config.own_caps.get(key)
    if own is not None:
        found.append(Cap(key, own, config, config.root))
    if (users := getattr(config.machine, key)) is not None:
        found.append(Cap(key, users, config.machine, None))
    return found
