"""What the user can do about an alert, with commands that Claude Code really has."""

from __future__ import annotations

import os

from brake.base.files import read_object
from brake.base.money import dollars
from brake.claude.files import front_matter, read_markdown
from brake.claude.folders import claude_path
from brake.thermostat.rows import field

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake._core import Prices
    from brake.thermostat.triggers import Reading

_LARGE_CONTEXT = 50_000
_LEAST_COMPACT_WINDOW = 100_000
_AUTO_COMPACT_WINDOW = 400_000  # Claude Code's default, where the model's window is larger.
_LARGE_RULE = 8000  # Characters.


def delegation_order(reading: Reading) -> str:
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


def price_ratio(prices: Prices, model: str, other: str, at_ms: int) -> float:
    """How many times `other`'s output rate `model` costs; 0 if either price is unknown."""
    own, cheaper = prices.rates(model, at_ms), prices.rates(other, at_ms)
    return 0 if own.estimated or not cheaper.output else own.output / cheaper.output


def choices(reading: Reading, prices: Prices, root: str, window_size: int) -> list[str]:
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
    if large and not _compacts_early(root, figures.current_model, window):
        earlier = max(_LEAST_COMPACT_WINDOW, window * 70 // 100)
        if earlier < window:
            entries.append(
                f"/autocompact {earlier // 1000}k: compact earlier, in later sessions too"
            )
    return [*entries, "/clear: start a new task"]


def rules_tip(root: str) -> str:
    """Empty unless a large rule loads in every session."""
    for folder in (claude_path("rules"), os.path.join(root, ".claude", "rules")):
        files = (os.path.join(at, name) for at, _, names in os.walk(folder) for name in names)
        for path in (path for path in files if path.endswith(".md")):
            text = read_markdown(path)
            if len(text) > _LARGE_RULE and not front_matter(text, "paths"):
                return (
                    f"Tip: {path} loads in every session. Make it a skill, or narrow it with "
                    "`paths`; `brake thermostat audit` sizes the rest."
                )
    return ""


def _switch_to_sonnet(reading: Reading, prices: Prices, ratio: float) -> list[str]:
    figures = reading.figures
    if "sonnet" in figures.current_model:
        return []
    rates = prices.rates("sonnet", reading.now, prompt=figures.context)
    write = rates.cache_write_1h if figures.long_cache else rates.cache_write_5m
    return [
        f"/model sonnet: for a run of routine turns; {figures.current_model} costs {ratio:.2g}x, "
        f"but switching rewrites the context for about {dollars(figures.context * write)}"
    ]


def _compacts_early(root: str, model: str, window_size: int) -> bool:
    percent = os.environ.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "")
    if percent.isdecimal() and int(percent) <= 75:
        return True
    sizes: list[object] = [os.environ.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW")]
    for path in (
        claude_path("settings.json"),
        os.path.join(root, ".claude", "settings.json"),
        os.path.join(root, ".claude", "settings.local.json"),
    ):
        settings = read_object(path)
        own = field(field(settings, "modelSettings"), model)
        sizes += [settings.get("autoCompactWindow"), own.get("autoCompactWindow")]
    return any(str(size).isdecimal() and int(str(size)) <= window_size * 0.75 for size in sizes)
