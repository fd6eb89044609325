"""A validated config, as the rest of brake sees it. Amounts are picodollars; None is no limit."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, TypedDict

    class Team(TypedDict):
        """With a `problem`, the `mode` is `invalid` and there is no other field."""

        problem: str
        mode: str
        url: str
        loopback: bool
        subject: dict[str, str]
        routing: str
        """Tells one server, subject and unit from another."""
        unit: str
        cost: int
        slice: int
        offline_usd: int | None
        skip_tools: str
        skip_names: list[str] | None
        """The names in `skip_tools`, if it is no more than a list of them."""
        fail_closed: bool
        ttl_ms: int

    class Thermostat(TypedDict, total=False):
        """Only what was given; `brake.thermostat.settings` has the defaults."""

        alert: str
        cost: int
        time_sec: int
        turns: int
        context_k: int
        cache_hit_min: float
        window_tokens: int
        window_sec: int
        window_count_cached: bool
        cooldown_turns: int
        antipatterns: bool
        min_waste: int
        hold_prompt: bool
        cost_mode: str
        autodelegate_k: int
        subagent_model: str
        disable: bool
        report_file: str
        report_max_age: int


class Config:
    root: str = ""
    """The project's folder, which holds `.brake/`."""
    problems: tuple[str, ...] | list[str] = ()
    """Why the files cannot be used as they are; the values are then the last good ones."""
    warnings: tuple[str, ...] | list[str] = ()
    """What was ignored, such as an unknown key. It includes `ignored`."""
    ignored: tuple[str, ...] | list[str] = ()
    """What arrived with the repository and waits for `brake trust`, and files that are gone."""
    displaced: Mapping[str, Mapping[str, Any]] | None = None
    """The variables that the repository's settings set without approval."""

    session: int | None = None
    fanout: int | None = None
    per_subagent: int | None = None
    branch: int | None = None
    # For this project alone, so only a project's config or the environment sets them.
    hour: int | None = None
    day: int | None = None
    week: int | None = None
    month: int | None = None
    subagents_at_once: int | None = None
    subagents_per_session: int | None = None
    repeats: int | None = None
    plan_5h: float | None = None
    plan_7d: float | None = None
    plan_pace: float | None = None
    extra_usage: int | None = None
    own_caps: Mapping[str, float] | None = None
    """The last seven, and `max_raise`, as the project or the environment sets them."""

    opted_out: tuple[str, ...] | list[str] = ()
    """The limits that the system, the user, their variables or an approved project set to none."""

    strict: bool = False
    mode: str = "enforce"
    lookahead: str = "safe"
    at_limit: str | None = None
    """None asks in the terminal and wraps up elsewhere."""
    max_raise: int | None = None
    contact: str | None = None
    warn_at: float = 80
    transcript_wait_ms: int = 1500
    prices: Mapping[str, Mapping[str, float]] | None = None
    notify: str | None = None
    desktop_notify: bool = True

    thermostat: Thermostat | None = None
    team: Team | None = None

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.__dict__.update(values)

    @property
    def machine(self) -> Config:
        """The user's config over the system's. Its periods and plan limits bind every project."""
        return Config(self.__dict__.get("user") or {})

    @property
    def system(self) -> Config:
        """The administrator's config alone, which every other field already obeys."""
        return Config(self.__dict__.get("system") or {})

    @property
    def trusted(self) -> Config:
        """Without the repository's unapproved values. It judges a run's budget and a team's."""
        changes = self.__dict__.get("when_trusted")
        return Config(self.__dict__ | changes | {"when_trusted": None}) if changes else self

    def setters(self, limit: str) -> list[Config]:
        """Each config that sets a limit, with the `mode`, `lookahead` and `prices` that judge it.

        A repository's looser ones judge only its own limit, so the user's then holds beside it.
        """
        found = [self]
        if shapes := self.__dict__.get("arrived_shapes"):
            both = [self.trusted, Config(self.__dict__ | shapes)]
            users, its = ((c.own_caps or {}).get(limit, getattr(c, limit)) for c in both)
            found = found if users == its else both
        return [config for config in found if getattr(config, limit) is not None]
