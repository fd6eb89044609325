"""The ceilings for someone who pays by the token and has chosen none."""

from brake.base.money import DOLLAR

DEFAULT_CEILINGS = {"session": 25 * DOLLAR, "day": 50 * DOLLAR, "month": 500 * DOLLAR}
