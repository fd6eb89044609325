"""The thermostat's settings with their defaults. A setpoint of 0 is off."""

from brake.base.money import DOLLAR
from brake.config.model import Config, Thermostat

SUBSCRIPTION_LABEL = "an estimate without cache reads; a plan is not billed by the token"
_DEFAULT_COST = 50 * DOLLAR
_PERCENT_OF_CEILING = 60


class ThermostatSettings(Thermostat):
    def __init__(self, config: Config) -> None:
        super().__init__(**config.thermostat or {})

    @property
    def prices_reads(self) -> bool:
        return self.cost_mode == "api"

    def cost_setpoint(self, ceiling: int | None) -> int:
        """`ceiling` is the session's, raises included."""
        if self.cost is not None:
            return self.cost
        if ceiling is None:
            return _DEFAULT_COST
        return min(_DEFAULT_COST, ceiling * _PERCENT_OF_CEILING // 100)
