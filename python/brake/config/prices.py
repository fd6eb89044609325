"""The price table in force: the built-in one, under a newer download and the config's overrides."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from brake._core import BUILT_IN_PRICES, Prices, dump_json, parse_json
from brake.base import paths
from brake.config.layers import stamp
from brake.config.model import Config


def downloaded_table() -> str:
    return paths.state("prices.json")


def load_prices(config: Config) -> Prices:
    """The same object for as long as the prices stay the same."""
    overrides = dump_json(config.prices) if config.prices else None
    # A user can write the download, which would loosen an administrator's limits.
    download = None if config.system_values else (downloaded_table(), stamp(downloaded_table()))
    return _prices(overrides, download)


@lru_cache(maxsize=16)
def _prices(overrides: bytes | None, download: tuple[str, str] | None) -> Prices:
    with suppress(ValueError):
        if download and (table := updated_table()):
            return Prices(dump_json(table), overrides)
    return Prices(None, overrides)


def built_in_table() -> dict[str, Any]:
    table: dict[str, Any] = parse_json(BUILT_IN_PRICES.encode())
    return table


def updated_table() -> dict[str, Any] | None:
    """The download holds only the models that it changed, so a later release's others show."""
    try:
        with open(downloaded_table(), "rb", buffering=0) as file:
            download = parse_json(file.readall())
        built_in = built_in_table()
        if download["as_of"] < built_in["as_of"]:
            return None
        own = {key: download[key] for key in ("version", "as_of", "source")}
        return built_in | own | {"models": built_in["models"] | download["models"]}
    except (OSError, ValueError, KeyError, TypeError):
        return None
