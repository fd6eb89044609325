"""Amounts and settings on the command line."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import click

from brake.base.money import from_usd
from brake.config.keys import KEYS
from brake.config.kinds import SWITCH, usd
from brake.config.model import Key


class _Amount(click.ParamType):  # type: ignore[type-arg]  # Not generic in click 8.2.
    name = "usd"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            return from_usd(usd(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)


_SWITCHES = [name for name, key in KEYS.items() if key.kind is SWITCH]
AMOUNT = _Amount()
"""Dollars as people type them, in picodollars."""


def setting_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add a flag for each setting. Those given arrive as `settings`, ready for `update_config`."""

    @wraps(command)
    def with_settings(*arguments: Any, **options: Any) -> Any:
        typed = {name: options.pop(name) for name in KEYS}
        typed |= {name: False for name in _SWITCHES if options.pop(f"no_{name}")}
        settings = {name: _parse(KEYS[name], v) for name, v in typed.items() if v is not None}
        return command(*arguments, settings=settings, **options)

    for key in reversed(KEYS.values()):
        declare = partial(click.option, key.flag, key.name, help=key.help)
        if key.kind is SWITCH:
            negated = f"--no-{key.flag[2:]}"
            click.option(negated, is_flag=True, help=f"Same as {key.flag} false.")(with_settings)
            declare(is_flag=False, flag_value="true", metavar="[true|false]")(with_settings)
        else:
            declare(metavar=key.kind.name)(with_settings)
    return with_settings


def _parse(key: Key, value: object) -> Any:
    try:
        return key.parse(value)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=f"'{key.flag}'") from None
