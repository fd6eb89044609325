"""The prices in force: the built-in table, a newer download, a contract, the config's overrides."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from brake._core import BUILT_IN_PRICES, Prices, dump_json, parse_json
from brake.base import paths
from brake.claude.folders import managed_settings
from brake.claude.policy import policies
from brake.config.layers import stamp
from brake.config.model import Config


def downloaded_table() -> str:
    return paths.state("prices.json")


def load_prices(config: Config) -> Prices:
    """The same object for as long as the prices stay the same."""
    overrides = dump_json(config.prices) if config.prices else None
    # A user can write the download, which would loosen an administrator's limits.
    download = None if config.system_values else (downloaded_table(), stamp(downloaded_table()))
    return _prices(overrides, download, contract(config))


def contract(config: Config) -> bytes | None:
    """`modelPricing` as JSON, which Claude Code takes from managed settings alone."""
    folder = config.env.get("CLAUDE_CONFIG_DIR", "")
    files = tuple((path, stamp(path)) for path in managed_settings(config.env))
    # A user can write the copy of the server's settings too.
    trusts_copy = not config.system_values and (not folder or _is_users_own(folder, config.root))
    return _read_contract(folder, files, trusts_copy=trusts_copy)


@lru_cache(maxsize=16)
def _is_users_own(folder: str, root: str) -> bool:
    """A repository's settings can name a config folder that the repository has brought along."""
    real, home = Path(folder).resolve(), Path.home().resolve()
    if root and (project := Path(root).resolve()) != home and real.is_relative_to(project):
        return False
    return home in real.parents and real.relative_to(home).parts[0].startswith(".")


@lru_cache(maxsize=4)
def _read_contract(
    folder: str, files: tuple[tuple[str, str], ...], *, trusts_copy: bool
) -> bytes | None:
    """`files` has their stamps, so that a change is read."""
    merged: dict[str, Any] = {}
    for policy in reversed(policies({"CLAUDE_CONFIG_DIR": folder}, with_server=trusts_copy)):
        if isinstance(own := policy.values.get("modelPricing"), dict):
            rows = [each.get("overrides") for each in (merged, own)]
            rates = {
                model: row for each in rows if isinstance(each, dict) for model, row in each.items()
            }
            merged |= own | {"overrides": rates}
    return dump_json(merged) if merged else None


@lru_cache(maxsize=16)
def _prices(
    overrides: bytes | None, download: tuple[str, str] | None, terms: bytes | None
) -> Prices:
    with suppress(ValueError):
        if download and (table := updated_table()):
            return Prices(dump_json(table), overrides, terms)
    return Prices(None, overrides, terms)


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
