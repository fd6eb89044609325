"""What `init` says about the limits that it leaves in force."""

from brake.base.clock import now_ms
from brake.base.money import dollars
from brake.base.text import plural, printable
from brake.budget.estimate import DEFAULT_MODEL, smallest_ceiling
from brake.claude.settings import chosen_model
from brake.config.keys import KEYS, LIMITS
from brake.config.kinds import PERCENT, USD
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.state.periods import PERIODS

_SHARES = ("fanout", "per_subagent")


def limits_in_force(config: Config) -> list[str]:
    return [f"{label} {_shown(name, value)}" for name, label, value in _limits(config)]


def subagents_admitted(config: Config) -> str | None:
    pools = [pool for pool in (config.session, config.fanout) if pool is not None]
    if config.per_subagent is None or not pools:
        return None
    count = min(pools) // config.per_subagent if config.per_subagent else 0
    if config.subagents_at_once is not None:
        count = min(count, config.subagents_at_once)
    share = dollars(config.per_subagent)
    return f"These amounts admit {plural(count, 'subagent')} at once, at a full {share} each."


def ceilings_too_small(config: Config, launch_dir: str) -> list[str]:
    if config.lookahead == "off" or config.mode == "warn":
        return []
    prices, chosen, now = load_prices(config), chosen_model(launch_dir) or DEFAULT_MODEL, now_ms()
    rates = prices.rates(chosen, now)
    warnings = []
    for name, label, ceiling in _limits(config):
        main = name not in _SHARES
        needed = smallest_ceiling(prices, chosen, now, main=main, lookahead=config.lookahead)
        if KEYS[name].kind is USD and name != "extra_usage" and ceiling < needed:
            whose = "a subagent's" if name in _SHARES else "a"
            model = printable(rates.model) + (" (estimated)" if rates.estimated else "")
            warnings.append(
                f"{label} {dollars(int(ceiling))} is too small to admit {whose} first request, "
                f"which could cost {dollars(needed)} on {model}. "
                "Raise it, or use `--lookahead off` to stop only once it is spent."
            )
    return warnings


def _limits(config: Config) -> list[tuple[str, str, float]]:
    """Key, label and value."""
    own = [(name, name, getattr(config, name)) for name in LIMITS]
    machine = [(name, f"machine-wide {name}", getattr(config.machine, name)) for name in PERIODS]
    return [limit for limit in own + machine if limit[2] is not None]


def _shown(name: str, value: float) -> str:
    kind = KEYS[name].kind
    return dollars(int(value)) if kind is USD else f"{value:g}{'%' if kind is PERCENT else ''}"
