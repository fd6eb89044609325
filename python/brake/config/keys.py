"""Every setting, once. Validation, flags, `brake set`, variables and the schema come from here.

A new setting is a line in KEYS and a field, with its default, in `Config`.
"""

from brake.config import team_fields, thermostat
from brake.config.key import Key, always, by_name, higher, lower, towards
from brake.config.kinds import COMMAND, COUNT, PERCENT, POINTS, PRICES, SWITCH, TEXT, USD, choice

FORMAT_VERSION = 1

_LIMITS = by_name(
    Key("session", USD, "Ceiling on one session, subagents included.", lower),
    Key("fanout", USD, "Ceiling on a session's subagents together.", lower),
    Key("per_subagent", USD, "Ceiling on each subagent.", lower),
    Key("branch", USD, "Ceiling on each git branch but the default one.", lower),
    Key("hour", USD, "Ceiling on the last 60 minutes.", lower, "machine"),
    Key("day", USD, "Ceiling on a calendar day.", lower, "machine"),
    Key("week", USD, "Ceiling on a calendar week.", lower, "machine"),
    Key("month", USD, "Ceiling on a calendar month.", lower, "machine"),
    Key("subagents_at_once", COUNT, "Most subagents running at once.", lower, "cap"),
    Key("subagents_per_session", COUNT, "Most subagents in one session.", lower, "cap"),
    Key(
        "repeats",
        COUNT,
        "Most times running that an agent may repeat a tool call with the same result.",
        lower,
        "cap",
    ),
    Key("plan_5h", PERCENT, "Most of the plan's 5-hour window to use.", lower, "cap"),
    Key("plan_7d", PERCENT, "Most of the plan's 7-day window to use.", lower, "cap"),
    Key("plan_pace", POINTS, "Most that the 7-day window may run ahead of pace.", lower, "cap"),
    Key("extra_usage", USD, "Ceiling on what is paid past the plan in a month.", lower, "cap"),
)
LIMITS = tuple(_LIMITS)
DEFAULT_CEILINGS = ("session", "day", "month")
"""Where only plan limits are set, these bind money paid by the token unless they are `none`."""
KEYS = _LIMITS | by_name(
    Key("strict", SWITCH, "Stop the agent when brake itself fails.", higher),
    Key(
        "mode",
        choice("enforce", "warn"),
        "Stop at a limit, or only report it.",
        towards("warn", "enforce"),
        shapes=True,
    ),
    Key(
        "lookahead",
        choice("safe", "tight", "off"),
        "How early to stop before a ceiling.",
        towards("off", "tight", "safe"),
        shapes=True,
    ),
    Key(
        "at_limit",
        choice("ask", "wrap_up", "wait"),
        "What happens at a limit. Unset: ask in the terminal, wrap_up elsewhere.",
    ),
    Key("max_raise", USD, "Most that raises may add to a ceiling in one session.", lower, "cap"),
    Key("contact", TEXT, "Whom to ask for more budget."),
    Key("warn_at", PERCENT, "Warn at this share of a ceiling.", always),
    Key(
        "transcript_wait_ms",
        COUNT,
        "Longest wait for a request to reach the transcript.",
        higher,
        shapes=True,
    ),
    Key("prices", PRICES, "Your own rates by model, in USD per million tokens.", shapes=True),
    Key("notify", COMMAND, "Run this on a warning or a stop, with JSON on stdin."),
    Key("desktop_notify", SWITCH, "Show a desktop notification on a warning or a stop.", always),
)

# These have variables and rules for layers of their own, in `thermostat.py` and `team.py`.
SECTIONS = {"thermostat": thermostat.FIELDS, "team": team_fields.FIELDS}
ALERT = thermostat.ALERT
NAMES = (*KEYS, *SECTIONS, ALERT.name, "version", "$schema")
