"""The settings, each declared once with its kind, help and default, and the validated `Config`.

Validation, flags, variables, `brake set`, the schema and the manual all come from these fields.
Amounts are picodollars, and None is no limit.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal, TypedDict

from brake.base.money import DOLLAR
from brake.config.kinds import (
    COMMAND,
    COUNT,
    LARGE_COUNT,
    MODEL_ALIAS,
    PERCENT,
    POINTS,
    PRICES,
    SWITCH,
    TEXT,
    THOUSANDS,
    USD,
    Kind,
    choice,
    whole,
)


def lower(new: Any, old: Any) -> bool:
    """None is no limit."""
    return old is None or (new is not None and new < old)


def higher(new: Any, old: Any) -> bool:
    return bool(new > old)


def towards(*loose_to_tight: str) -> Callable[[Any, Any], bool]:
    return lambda new, old: loose_to_tight.index(new) > loose_to_tight.index(old)


def never(new: Any, old: Any) -> bool:
    return False


def always(new: Any, old: Any) -> bool:
    """For a setting that can loosen nothing."""
    return True


@dataclass(frozen=True)
class Key:
    name: str
    kind: Kind
    help: str
    tighter: Callable[[Any, Any], bool] = never
    """Whether a source that may only tighten can change the old value to the new."""
    in_user_config: Literal["default", "cap", "machine"] = "default"
    """What the user's value is to a project: a `default` that it may replace, a `cap` that it may
    only lower, or a separate ceiling on the whole `machine`."""
    default: Any = None
    variable: str = ""
    is_limit: bool = False
    judges_limits: bool = False
    """The setting says how limits are judged, so it can loosen only where there is a limit."""

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def schema(self) -> dict[str, Any]:
        return {"description": self.help, **self.kind.schema}

    def parse(self, value: object) -> Any:
        """A top-level value as a clean file holds it; None for none. Raises ValueError."""
        word = value.strip().lower() if isinstance(value, str) else ""
        if value is None or word in ("none", "null") or (word == "off" and self.default is None):
            return None
        return self.kind.parse(value)

    def is_loosened(self, new: Any, old: Any) -> bool:
        new, old = (self.default if value is None else value for value in (new, old))
        return new != old and not self.tighter(new, old)


def setting(*key: Any, default: Any = None, **options: Any) -> Any:
    """A field that users can set. The arguments are those of `Key` after its name."""
    declared = replace(Key("", *key, **options), default=default)
    return field(default=default, metadata={"key": declared})


limit = partial(setting, is_limit=True)


@dataclass(frozen=True, kw_only=True)
class Thermostat:
    """A setpoint of 0 is off."""

    alert: str = setting(
        choice("message", "ask"), "Show an alert for free, or have Claude ask.", default="message"
    )
    cost: int | None = setting(USD, "Alert at this session cost; 0 is off.")
    time_sec: int = setting(LARGE_COUNT, "Alert at this session age, in seconds.", default=0)
    turns: int = setting(COUNT, "Alert at this many turns.", default=0)
    context_k: int = setting(THOUSANDS, "Alert at this context, in thousands of tokens.", default=0)
    cache_hit_min: float = setting(PERCENT, "Alert under this cache-hit rate.", default=0)
    window_tokens: int = setting(
        LARGE_COUNT, "Alert at this many tokens in the rolling window.", default=0
    )
    window_sec: int = setting(
        LARGE_COUNT, "Length of the rolling window, in seconds.", default=18_000
    )
    window_count_cached: bool = setting(
        SWITCH, "Count cache reads in the rolling window.", default=True
    )
    cooldown_turns: int = setting(COUNT, "Turns from one alert to the earliest next.", default=10)
    antipatterns: bool = setting(SWITCH, "Look for waste in the latest tool calls.", default=True)
    min_waste: int = setting(USD, "The least waste that is worth an interruption.", default=DOLLAR)
    hold_prompt: bool = setting(
        SWITCH, "Hold a prompt once if it would rewrite a costly expired cache.", default=True
    )
    cost_mode: str = setting(
        choice("api", "subscription", "claude-code"),
        "Whether cache reads are priced.",
        default="api",
    )
    autodelegate_k: int = setting(
        THOUSANDS, "Context, in thousands, at which an alert orders delegation.", default=0
    )
    subagent_model: str = setting(MODEL_ALIAS, "The model in that order.", default="")
    disable: bool = setting(SWITCH, "Give no alerts or cache warnings.", default=False)
    # Only variables set these: a cloned repository must not choose a file for brake to overwrite.
    report_file: str = ""
    report_max_age: int | None = None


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
    fail_closed: bool
    ttl_ms: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Config:
    session: int | None = limit(USD, "Ceiling on one session, subagents included.", lower)
    fanout: int | None = limit(USD, "Ceiling on a session's subagents together.", lower)
    per_subagent: int | None = limit(USD, "Ceiling on each subagent.", lower)
    branch: int | None = limit(USD, "Ceiling on each git branch but the default one.", lower)
    # These four are this project's own. `machine` has those of the user's config.
    hour: int | None = limit(USD, "Ceiling on the last 60 minutes.", lower, "machine")
    day: int | None = limit(USD, "Ceiling on a calendar day.", lower, "machine")
    week: int | None = limit(USD, "Ceiling on a calendar week.", lower, "machine")
    month: int | None = limit(USD, "Ceiling on a month, from its billing day.", lower, "machine")
    subagents_at_once: int | None = limit(COUNT, "Most subagents running at once.", lower, "cap")
    subagents_per_session: int | None = limit(COUNT, "Most subagents in one session.", lower, "cap")
    repeats: int | None = limit(
        COUNT,
        "Most times running that an agent may repeat up to four tool calls with the same results.",
        lower,
        "cap",
    )
    plan_5h: float | None = limit(PERCENT, "Most of the plan's 5-hour window to use.", lower, "cap")
    plan_7d: float | None = limit(PERCENT, "Most of the plan's 7-day window to use.", lower, "cap")
    plan_pace: float | None = limit(
        POINTS, "Most that the 7-day window may run ahead of pace.", lower, "cap"
    )
    plan_per_session: float | None = limit(
        POINTS, "Most of the 7-day window that one session, or one run, may use.", lower, "cap"
    )
    extra_usage: int | None = limit(
        USD, "Ceiling on what is paid past the plan in a month.", lower, "cap"
    )

    strict: bool = setting(SWITCH, "Stop the agent when brake itself fails.", higher, default=False)
    mode: str = setting(
        choice("enforce", "warn"),
        "Stop at a limit, or only report it.",
        towards("warn", "enforce"),
        default="enforce",
        judges_limits=True,
    )
    lookahead: str = setting(
        choice("safe", "tight", "off"),
        "How early to stop before a ceiling.",
        towards("off", "tight", "safe"),
        default="safe",
        judges_limits=True,
    )
    billing_day: int = setting(
        whole(1, 31), "The day that a month begins on.", default=1, judges_limits=True
    )
    at_limit: str | None = setting(
        choice("ask", "wrap_up", "wait"),
        "What happens at a limit. Unset: ask in the terminal, wrap_up elsewhere.",
    )
    ask_at_subagents: int = setting(
        COUNT,
        "In the terminal, ask once when a turn reaches this many subagents; 0 is off.",
        lambda new, old: new > 0 and (new < old or not old),
        default=10,
    )
    max_raise: int | None = setting(
        USD, "Most that raises may add to a ceiling in one session or period.", lower, "cap"
    )
    contact: str | None = setting(TEXT, "Whom to ask for more budget.")
    warn_at: float = setting(PERCENT, "Warn at this share of a ceiling.", always, default=80)
    transcript_wait_ms: int = setting(
        COUNT,
        "Longest wait for a request to reach the transcript.",
        higher,
        default=1500,
        judges_limits=True,
    )
    prices: Mapping[str, Mapping[str, float]] | None = setting(
        PRICES, "Your own rates by model, in USD per million tokens.", judges_limits=True
    )
    notify: str | None = setting(COMMAND, "Run this on a warning or a stop, with JSON on stdin.")
    desktop_notify: bool = setting(
        SWITCH, "Show a desktop notification on a warning or a stop.", always, default=True
    )

    thermostat: Mapping[str, Any] | None = None
    """The fields of `Thermostat` that were given."""
    team: Team | None = None

    root: str = ""
    """The project's folder, which holds `.brake/`."""
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The caller's variables, with the user's own in place of a repository's unapproved ones."""
    own_caps: Mapping[str, float] | None = None
    """The caps as the project or the environment sets them, without the user's config."""
    opted_out: Collection[str] = ()
    """The limits that the system, the user, their variables or an approved project set to none."""
    unapproved_variables: Collection[str] = ()
    """The names of those that the repository's settings set."""

    problems: Sequence[str] = ()
    """Why the files cannot be used as they are; the values are then the last good ones."""
    warnings: Sequence[str] = ()
    """What was ignored. It includes `unknown_keys` and `ignored`."""
    unknown_keys: Sequence[str] = ()
    """A sentence for each."""
    ignored: Sequence[str] = ()
    """Sentences on what waits for `brake trust`, and on files that are gone."""

    system_values: Mapping[str, Any] = field(default_factory=dict)
    """The fields that the administrator's config sets."""
    machine_values: Mapping[str, Any] = field(default_factory=dict)
    """The fields that the user's config or the administrator's sets."""
    trusted_values: Mapping[str, Any] = field(default_factory=dict)
    """The fields that would differ without the repository's unapproved values."""
    repository_policy: Mapping[str, Any] = field(default_factory=dict)
    """The repository's unapproved `mode`, `lookahead` and `prices`, which judge only its limits."""

    @cached_property
    def machine(self) -> Config:
        """The user's config over the system's. Its periods and plan limits bind every project."""
        return Config(**self.machine_values, system_values=self.system_values, env=self.env)

    @cached_property
    def system(self) -> Config:
        """The administrator's config alone, which every other field already obeys."""
        return Config(**self.system_values, system_values=self.system_values, env=self.env)

    @cached_property
    def trusted(self) -> Config:
        """Without the repository's unapproved values. It judges a run's budget and a team's."""
        changes = self.trusted_values
        return replace(self, **changes, trusted_values={}) if changes else self

    def setters(self, name: str) -> list[Config]:
        """Each config that sets a limit, with the `mode`, `lookahead` and `prices` that judge it.

        A repository's looser ones judge only its own limit, so the user's then holds beside it.
        """
        found = [self]
        if self.repository_policy:
            both = [self.trusted, replace(self, **self.repository_policy)]
            users, its = ((c.own_caps or {}).get(name, getattr(c, name)) for c in both)
            found = found if users == its else both
        return [config for config in found if getattr(config, name) is not None]
