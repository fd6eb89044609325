"""The price table in force: the built-in one or a newer download, under the config's overrides."""

from __future__ import annotations

from brake import paths
from brake._core import Prices, dump_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.config.model import Config


def downloaded_table() -> str:
    return paths.state("prices.json")


def load_prices(config: Config) -> Prices:
    overrides = dump_json(config.prices) if config.prices else None
    built_in = Prices(None, overrides)
    try:
        with open(downloaded_table(), "rb", buffering=0) as file:
            downloaded = Prices(file.readall(), overrides)
    except (OSError, ValueError):
        return built_in
    return downloaded if downloaded.as_of >= built_in.as_of else built_in
