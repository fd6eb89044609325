"""When an alert is due, what it says, and what the user can do about it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from brake._core import Prices
from brake.base.money import dollars
from brake.base.text import plural, printable
from brake.claude.files import front_matter, read_markdown
from brake.claude.folders import claude_path
from brake.claude.settings import settings_sources
from brake.claude.transcripts import member
from brake.thermostat.bill import price_ratio
from brake.thermostat.figures import CAVEAT, SessionFigures, hours, short_count
from brake.thermostat.settings import SUBSCRIPTION_LABEL, ThermostatSettings
from brake.thermostat.waste import Waste

_LARGE_CONTEXT = 50_000
_LEAST_COMPACT_WINDOW = 100_000
_AUTO_COMPACT_WINDOW = 400_000  # Claude Code's default, where the model's window is larger.
_LARGE_RULE = 8000  # Characters.


@dataclass(slots=True)
class Measurement:
    """A session at the end of a turn, beside its setpoints."""

    figures: SessionFigures
    settings: ThermostatSettings
    ceiling: int | None
    now: int
    turn: int = 0
    turn_hit: int | None = None
    window: int = 0

    @property
    def cost_setpoint(self) -> int:
        return self.settings.cost_setpoint(self.ceiling)

    @property
    def age_sec(self) -> int:
        return max(0, self.now - (self.figures.began_ms() or self.now)) // 1000


def cost_reason(reading: Measurement) -> str:
    if not 0 < reading.cost_setpoint <= reading.figures.cost:
        return ""
    spent, setpoint = dollars(reading.figures.cost), dollars(reading.cost_setpoint)
    return f"The session has cost {spent}; the cost setpoint is {setpoint}."


def _time_reason(reading: Measurement) -> str:
    if not 0 < reading.settings.time_sec <= reading.age_sec:
        return ""
    return f"The session began {reading.age_sec // 60} minutes ago."


def _turns_reason(reading: Measurement) -> str:
    if not 0 < reading.settings.turns <= reading.turn:
        return ""
    return f"The session has reached {reading.turn} turns."


def _context_reason(reading: Measurement) -> str:
    if not 0 < reading.settings.context_k <= reading.figures.context // 1000:
        return ""
    return f"The context is {short_count(reading.figures.context)} tokens; every turn pays for it."


def _cache_hit_reason(reading: Measurement) -> str:
    hit, least = reading.figures.hit, reading.settings.cache_hit_min
    if reading.turn < 3 or hit >= least or not reading.figures.requests:
        return ""
    return f"The cache hit rate is {hit}%, under the setpoint of {least:g}%."


def cache_drop(reading: Measurement) -> str:
    hit, last = reading.figures.hit, reading.turn_hit
    if reading.turn < 4 or hit <= 50 or last is None or hit - last < 30:
        return ""
    return (
        f"The cache hit rate dropped {hit - last} points, from {hit}% to {last}% in the last turn. "
        "Likely causes: a pause, a model switch, a large file or compaction."
    )


def _window_reason(reading: Measurement) -> str:
    if not 0 < reading.settings.window_tokens <= reading.window:
        return ""
    return (
        f"{short_count(reading.window)} tokens in the last {hours(reading.settings.window_sec)} "
        f"window, over all projects ({CAVEAT})."
    )


TRIGGERS = {
    "cost": cost_reason,
    "time": _time_reason,
    "turns": _turns_reason,
    "context": _context_reason,
    "cache_hit": _cache_hit_reason,
    "cache_drop": cache_drop,
    "window": _window_reason,
}


def tripped(reading: Measurement) -> list[tuple[str, str]]:
    """The name and reason of each trigger that holds."""
    return [(name, reason) for name, trigger in TRIGGERS.items() if (reason := trigger(reading))]


def waste_reason(finding: Waste) -> str:
    return f"{finding.evidence} About {dollars(finding.saving or 0)} so far. {finding.advice}"


def as_message(reading: Measurement, reasons: list[str], choices: list[str], tip: str) -> str:
    menu = [f"  {choice}" for choice in (*choices, _continue(reading))]
    lines = [*_facts(reading, reasons), "You can:", *menu, tip]
    return "\n".join(printable(line) for line in lines if line)


def as_question(reading: Measurement, reasons: list[str], choices: list[str], tip: str) -> str:
    # AskUserQuestion takes at most four options.
    menu = [f"  {choice}" for choice in (*choices[:3], _continue(reading))]
    lines = [
        *_facts(reading, reasons),
        "Tell the user this, and ask straight away with AskUserQuestion, offering:",
        *menu,
        tip and f"Pass this on too. {tip}",
        delegation_order(reading),
        "Then act on the answer. Only the user can run a slash command: say what to type.",
    ]
    return "\n".join(printable(line) for line in lines if line)


def _facts(reading: Measurement, reasons: list[str]) -> list[str]:
    figures, settings = reading.figures, reading.settings
    minutes = reading.age_sec // 60
    segments = (
        (reading.turn, f"turn {reading.turn}"),
        (minutes, f"{minutes}m"),
        (figures.cost, dollars(figures.cost)),
        (figures.context, f"{short_count(figures.context)} ctx"),
        (figures.hit, f"{figures.hit}% cached"),
        (reading.window, f"{short_count(reading.window)} tok/{hours(settings.window_sec)}"),
    )
    lines = [" · ".join(["thermostat", *(text for value, text in segments if value)])]
    lines += [f"- {reason}" for reason in reasons]
    if figures.estimated:
        lines.append(f"The price of {', '.join(figures.estimated)} is estimated.")
    if not settings.prices_reads:
        lines.append(f"Subscription mode: the cost is {SUBSCRIPTION_LABEL}.")
    return lines


def _continue(reading: Measurement) -> str:
    quiet = plural(max(1, reading.settings.cooldown_turns), "turn")
    return f"Continue: the next alert is at least {quiet} away; /thermostat mute ends them"


def delegation_order(reading: Measurement) -> str:
    """For Claude; empty unless auto-delegation is due."""
    settings = reading.settings
    least = max(settings.autodelegate_k * 1000, _LARGE_CONTEXT)
    if not settings.autodelegate_k or reading.figures.context < least:
        return ""
    model = f' with model "{settings.subagent_model}"' if settings.subagent_model else ""
    return (
        "The context is large: delegate your next exploration (reading, searching, shell lookups) "
        f"to a subagent, through the Agent tool{model}."
    )


def choices(
    reading: Measurement,
    prices: Prices,
    root: str,
    window_size: int,
    env: Mapping[str, str] = os.environ,
) -> list[str]:
    """The best first. To continue is always a further choice."""
    figures, settings = reading.figures, reading.settings
    large = figures.context >= _LARGE_CONTEXT
    entries = []
    if figures.context // 1000 >= settings.context_k:
        entries.append("/compact: the same task on a smaller context")
    if large:
        mark = " (recommended)" if delegation_order(reading) else ""
        hint = f" on {settings.subagent_model}" if mark and settings.subagent_model else ""
        entries.append(f"Delegate to a subagent{hint}{mark}: keeps tool output out of this context")
    if (ratio := price_ratio(prices, figures.current_model, "sonnet", reading.now)) > 1:
        entries += _switch_to_sonnet(reading, prices, ratio)
    window = min(window_size, _AUTO_COMPACT_WINDOW)
    if large and not _compacts_early(root, figures.current_model, window, env):
        earlier = max(_LEAST_COMPACT_WINDOW, window * 70 // 100)
        if earlier < window:
            entries.append(
                f"/autocompact {earlier // 1000}k: compact earlier, in later sessions too"
            )
    return [*entries, "/clear: start a new task"]


def rules_tip(root: str, env: Mapping[str, str] = os.environ) -> str:
    """Empty unless a large rule loads in every session."""
    for folder in (claude_path("rules", env=env), os.path.join(root, ".claude", "rules")):
        files = (os.path.join(at, name) for at, _, names in os.walk(folder) for name in names)
        for path in (path for path in files if path.endswith(".md")):
            text = read_markdown(path)
            if len(text) > _LARGE_RULE and not front_matter(text, "paths"):
                return (
                    f"Tip: {path} loads in every session. Make it a skill, or narrow it with "
                    "`paths`; `brake thermostat audit` sizes the rest."
                )
    return ""


def _switch_to_sonnet(reading: Measurement, prices: Prices, ratio: float) -> list[str]:
    figures = reading.figures
    if "sonnet" in figures.current_model:
        return []
    rates = prices.rates("sonnet", reading.now, prompt=figures.context)
    write = rates.cache_write_1h if figures.long_cache else rates.cache_write_5m
    return [
        f"/model sonnet: for a run of routine turns; {figures.current_model} costs {ratio:.2g}x, "
        f"but switching rewrites the context for about {dollars(figures.context * write)}"
    ]


def _compacts_early(root: str, model: str, window_size: int, env: Mapping[str, str]) -> bool:
    percent = env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "")
    if percent.isdecimal() and int(percent) <= 75:
        return True
    sizes: list[object] = [env.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW")]
    for source in settings_sources(root, env):
        settings = source.read()
        own = member(member(settings, "modelSettings"), model)
        sizes += [settings.get("autoCompactWindow"), own.get("autoCompactWindow")]
    return any(str(size).isdecimal() and int(str(size)) <= window_size * 0.75 for size in sizes)
