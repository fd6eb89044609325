"""Get the data that genai-prices publishes, and read models' prices out of it."""

import os
import re
from collections.abc import Iterable
from datetime import date
from typing import Any
from urllib.parse import urljoin, urlsplit

from brake._core import http_request
from brake.state.summary import TOKEN_KINDS

PUBLISHED = "https://genai-prices.pydantic.dev/v1/prices"
_LARGEST = 32 << 20
_TIMEOUT_MS = 60_000
_MOST_REDIRECTS = 10
ModelPrices = dict[str, Any]
"""The five rates, and perhaps `fast`, `long_context` and `from`, as the price table has them."""

_KEYS = {
    "input": ["input_mtok"],
    "output": ["output_mtok"],
    "cache_read": ["cache_read_mtok"],
    "cache_write_5m": ["cache_write_5m_mtok", "cache_write_mtok"],
    "cache_write_1h": ["cache_write_1h_mtok"],
}
# The ledger tells long requests apart in steps of this many tokens.
_THRESHOLD_STEP = 100_000


def fetch(source: str) -> bytes:
    """Raises OSError and ValueError."""
    if _is_url(source):
        data = _download(source)
    else:
        with open(source, "rb") as file:
            data = file.read(_LARGEST + 1)
    if len(data) > _LARGEST:
        raise ValueError(f"it is larger than {_LARGEST >> 20} MB")
    return data


def shown_source(source: str) -> str:
    """Receipts name the source and get shared, so a URL's secrets and a file's folder stay out."""
    if not _is_url(source):
        return os.path.basename(os.path.normpath(source))
    place = source.partition("://")[2].partition("?")[0].partition("#")[0]
    return place.rpartition("@")[2]


def _is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def _download(url: str) -> bytes:
    for _ in range(_MOST_REDIRECTS):
        if urlsplit(url).username:
            raise ValueError(
                "a URL with a password is not supported; download it and give the file"
            )
        status, headers, body = http_request(url, [], None, _TIMEOUT_MS, direct=False)
        if status // 100 == 2:
            return body
        if status // 100 != 3 or "location" not in headers:
            raise OSError(f"the server answered {status}")
        url = urljoin(url, headers["location"])
    raise OSError("the server redirects without end")


class Unsupported(Exception):
    """A model is priced in a way that the table cannot hold."""


def providers_in(document: Any) -> Any:
    return document.get("providers") if isinstance(document, dict) else document


def published_prices(providers: Any) -> tuple[dict[str, list[ModelPrices]], dict[str, str]]:
    """Each model's rates, oldest first, and why any model was left out. Raises ValueError."""
    models, left_out = {}, {}
    try:
        for model in (m for p in providers if p["id"] == "anthropic" for m in p["models"]):
            key = re.sub(r"-(latest|\d{8})$", "", model["id"].lower()).replace(".", "-")
            try:
                models[key] = price_history(model)
            except Unsupported as reason:
                left_out[key] = str(reason)
            except ValueError as error:
                raise ValueError(f"{key}: {error}") from None
    except (AttributeError, LookupError, TypeError):
        raise ValueError("it is not in the format of genai-prices") from None
    return models, left_out


def price_history(model: dict[str, Any]) -> list[ModelPrices]:
    entries = model["prices"] if isinstance(model["prices"], list) else [model]
    variants = [v for v in model.get("price_variants") or () if v["when"] == {"speed": "fast"}]
    history = []
    for entry in entries:
        prices = entry["prices"]
        rates = _rates(prices) | _long_context(prices)
        if constraint := entry.get("constraint"):
            if "start_date" not in constraint:
                raise Unsupported("its price depends on the time of day")
            rates["from"] = date.fromisoformat(constraint["start_date"]).isoformat()
        # A variant lists today's fast rates, which say nothing of earlier ones.
        if variants and entry is entries[-1]:
            rates["fast"] = _rates(prices | variants[0]["prices"])
        history.append(rates)
    if not history:
        raise ValueError("it has no prices")
    return sorted(history, key=lambda rates: rates.get("from", ""))


def _rates(prices: dict[str, Any], *, top_tier: bool = False) -> ModelPrices:
    rates: ModelPrices = {}
    for kind in TOKEN_KINDS:
        price: Any = next((prices[key] for key in _KEYS[kind] if prices.get(key) is not None), None)
        if isinstance(price, dict):
            price = price["tiers"][-1]["price"] if top_tier and price["tiers"] else price["base"]
        if price is None and kind == "cache_write_1h":
            price = 2 * rates["input"]  # Anthropic's rule, which older data leaves unsaid.
        if price is None and kind.startswith("cache"):
            raise Unsupported("it has no cache prices")
        if type(price) not in (int, float) or not price > 0:
            raise ValueError(f"its {kind} price is not a positive number")
        rates[kind] = price
    return rates


def _long_context(prices: dict[str, Any]) -> ModelPrices:
    tiered = [prices.get(key) for keys in _KEYS.values() for key in keys]
    starts = {tier["start"] for p in tiered if isinstance(p, dict) for tier in p["tiers"]}
    if not starts:
        return {}
    start = starts.pop()
    if starts or start % _THRESHOLD_STEP:
        raise Unsupported("its long-context tiers are not one multiple of 100,000 tokens")
    return {"long_context": {"above_prompt_tokens": start, **_rates(prices, top_tier=True)}}


def other_prices(
    providers: Any, wanted: Iterable[str]
) -> tuple[dict[str, list[ModelPrices]], dict[str, str]]:
    """Each wanted model's rates, oldest first, and why any was left out."""
    models, left_out = {}, {}
    for key in wanted:
        try:
            models[key] = price_history(_with_every_rate(_find(providers, key)))
        except (Unsupported, ValueError) as reason:
            left_out[key] = f"{reason}; set `prices` in the config"
        except (AttributeError, LookupError, TypeError, re.error):
            left_out[key] = "its entry cannot be read; set `prices` in the config"
    return models, left_out


def _find(providers: Any, key: str) -> dict[str, Any]:
    """By its whole id before the part after a `maker/`, and from its maker before a reseller."""
    for name in (key, key.rpartition("/")[2]):
        for provider in sorted(providers, key=lambda p: not _matches(p.get("model_match"), name)):
            for model in provider["models"]:
                if model["id"].lower() == name or _matches(model.get("match"), name):
                    return dict(model)
    raise Unsupported("the data does not have it")


def _matches(rule: dict[str, Any] | None, name: str) -> bool:
    match rule:
        case {"or": rules}:
            return any(_matches(each, name) for each in rules)
        case {"and": rules}:
            return all(_matches(each, name) for each in rules)
        case {"equals": str(text)}:
            return name == text.lower()
        case {"starts_with": str(text)}:
            return name.startswith(text.lower())
        case {"ends_with": str(text)}:
            return name.endswith(text.lower())
        case {"contains": str(text)}:
            return text.lower() in name
        case {"regex": str(pattern)}:
            return bool(re.search(pattern, name))
    return False


def _with_every_rate(model: dict[str, Any]) -> dict[str, Any]:
    """A cache with no price costs what input does, and peak hours' price serves all day."""
    entries = model["prices"] if isinstance(model["prices"], list) else [model]
    if any("start_time" in (entry.get("constraint") or ()) for entry in entries):
        entries = [{"prices": max((e["prices"] for e in entries), key=lambda p: p["output_mtok"])}]
    filled = []
    for entry in entries:
        given = {key: price for key, price in entry["prices"].items() if price}
        plain = given.get("input_mtok")
        write = given.get("cache_write_mtok", plain)
        rates = {"cache_read_mtok": plain, "cache_write_mtok": write, "cache_write_1h_mtok": write}
        filled.append({"constraint": entry.get("constraint"), "prices": rates | given})
    return {"prices": filled}
