"""The rules that a session runs under: each limit with its amount, and how it is judged."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from brake._core import Prices
from brake.budget.gauge import Policy
from brake.config.keys import DEFAULT_CEILINGS, KEYS, LIMITS
from brake.config.load import load_config
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.context import Context
from brake.state.controls import CEILINGS
from brake.state.periods import PERIODS
from brake.state.session import LAUNCH, Launch

_PLAN_LIMITS = ("plan_5h", "plan_7d", "plan_pace", "plan_per_session", "extra_usage")
_JUDGING = ("mode", "lookahead", "prices", "max_raise", "warn_at", "strict", "billing_day")
_RECORDED = ("BRAKE_RUN", *(KEYS[key].variable for key in (*LIMITS, *_JUDGING)))


@dataclass(frozen=True)
class Rule:
    key: str
    value: float
    """In picodollars, percent or a count, as its key has it."""
    policy: Policy
    project: str | None
    """The root of the project that it is for; None for the user's, which spans the machine."""
    by_token: bool = False
    """It is a default, and counts only money that is paid by the token."""
    by_admin: bool = False
    billing_day: int = 1

    @property
    def amount(self) -> int:
        return int(self.value)


Rules = Mapping[str, list[Rule]]
"""By key. The user and a project can each set a limit, and then both hold."""


@lru_cache(maxsize=16)
def rules_of(config: Config, prices: Prices) -> Rules:
    """It may read the price table. Both arguments stay the same objects until a source changes."""
    rules: dict[str, list[Rule]] = {}
    for rule in _each_rule(config, prices):
        rules.setdefault(rule.key, []).append(rule)
    return rules


def policy_of(settings: Config, config: Config, prices: Prices) -> Policy:
    """For a limit that is set in `settings`, a layer of `config`, whose table is `prices`."""
    own = prices if settings.prices == config.prices else load_prices(settings)
    set_with = "brake set {}" if settings.root else "brake set {} --user"
    return Policy(own, settings.lookahead, settings.mode, set_with)


def launch_of(config: Config, launch_dir: str) -> Launch:
    variables = {name: config.env[name] for name in _RECORDED if name in config.env}
    return {"directory": launch_dir, "variables": variables}


def under_its_own_rules(context: Context) -> Context:
    """For a session that is judged from outside, where other variables and files are in force.

    The files are read anew, so a `brake set` reaches a session that is idle or runs a command.
    """
    if not (launch := context.state.get(LAUNCH)):
        return context
    given = context.config.env
    neutral = {n: v for n, v in given.items() if n not in _RECORDED and n != "CLAUDE_PID"}
    config = load_config(launch["directory"], neutral | launch["variables"])
    return replace(context, config=config, prices=load_prices(config))


def default_ceilings(config: Config) -> dict[str, int]:
    """By key, those on money paid by the token, where the user has set only plan limits.

    A repository's unapproved ceiling replaces none of them.
    """
    own, machine = config.trusted, config.machine
    if all(getattr(config, key) is None for key in _PLAN_LIMITS) or any(
        getattr(each, key) is not None for each in (own, machine) for key in ("session", *PERIODS)
    ):
        return {}
    return {key: amount for key, amount in DEFAULT_CEILINGS.items() if key not in config.opted_out}


def _each_rule(config: Config, prices: Prices) -> Iterator[Rule]:
    machine = config.machine
    for key in LIMITS:
        is_cap = key not in (*CEILINGS, *PERIODS, "branch")
        layers = [(settings, config.root) for settings in config.setters(key)]
        users = (
            [machine] if (is_cap or key in PERIODS) and getattr(machine, key) is not None else []
        )
        for settings, project in (*layers, *((each, None) for each in users)):
            value = getattr(settings, key)
            if is_cap:
                if project is not None and settings.own_caps is not None:
                    value = settings.own_caps.get(key)
                policy = Policy(prices, config.lookahead, settings.mode)
            else:
                # A project's own prices must not make its spend look cheaper to the machine.
                policy = policy_of(settings, config, prices)
            if value is not None:
                by_admin = project is None and getattr(config.system, key) is not None
                day = settings.billing_day
                yield Rule(key, value, policy, project, by_admin=by_admin, billing_day=day)
    for key, amount in default_ceilings(config).items():
        policy = policy_of(config.trusted, config, prices)
        yield Rule(key, amount, policy, None, by_token=True, billing_day=config.billing_day)
