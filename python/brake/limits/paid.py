"""Ceilings on money that is paid by the token, where the user has set only plan limits."""

from brake.budget.defaults import DEFAULT_CEILINGS
from brake.config.model import Config

_PLAN_LIMITS = ("plan_5h", "plan_7d", "plan_pace", "plan_per_session", "extra_usage")
_CEILINGS = ("session", "hour", "day", "week", "month")


def default_ceilings(config: Config) -> dict[str, int]:
    """Those that apply, by key. A repository's unapproved ceiling replaces none of them."""
    own, machine = config.trusted, config.machine
    if all(getattr(config, key) is None for key in _PLAN_LIMITS) or any(
        getattr(each, key) is not None for each in (own, machine) for key in _CEILINGS
    ):
        return {}
    return {key: amount for key, amount in DEFAULT_CEILINGS.items() if key not in config.opted_out}
