"""Tool results: JSON in camelCase, hints beside it, and failures."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson
from mcp.types import CallToolResult, TextContent
from pydantic.alias_generators import to_camel

from brake.base.text import printable

Json = dict[str, Any]

_LOW_SHARE = 0.15
_CALLERS_OWN = ("metadata", "committed_metadata", "dimensions", "custom", "details")


class ToolAnswer(NamedTuple):
    value: Json
    hints: list[str]


class ToolFailure(Exception):
    """A call that did not succeed. `http_status` is 0 if no server answered."""

    def __init__(
        self,
        error: str,
        message: str,
        *,
        request_id: object = None,
        http_status: int = 0,
        details: object = None,
    ) -> None:
        super().__init__(f"{error}: {message}")
        self.fields = {
            "error": error,
            "message": message,
            "requestId": request_id,
            "httpStatus": http_status,
            "details": details,
        }


def succeeded(answer: ToolAnswer) -> CallToolResult:
    """Claude Code shows the model only `structuredContent`, so the hints are there too."""
    value = answer.value | {"hints": answer.hints} if answer.hints else answer.value
    texts = [TextContent(text=text) for text in (json_text(value), *answer.hints)]
    return CallToolResult(content=[*texts], structured_content=value)


def failed(failure: ToolFailure) -> CallToolResult:
    return CallToolResult(content=[TextContent(text=json_text(failure.fields))], is_error=True)


def json_text(value: Json) -> str:
    return orjson.dumps(value).decode()


def camel_case(value: Any) -> Any:
    """Rename the protocol's fields, but no key that a caller chose."""
    if isinstance(value, list):
        return [camel_case(item) for item in value]
    if isinstance(value, dict):
        return {to_camel(k): v if k in _CALLERS_OWN else camel_case(v) for k, v in value.items()}
    return value


def hints_for(answer: Json) -> Iterator[str]:
    """What a model should do about a server's answer."""
    if answer.get("decision") == "DENY":
        reason = printable(str(answer.get("reason_code", "no reason given")))
        yield f"Denied ({reason}). Do not do this or retry it: find a cheaper way, or stop."
    if caps := answer.get("caps"):
        yield f"Allowed only within these caps: {json_text(camel_case(caps))}"
    balances = answer.get("balances")
    for balance in balances if isinstance(balances, list) else []:
        try:
            share = balance["remaining"]["amount"] / balance["allocated"]["amount"]
            scope = printable(str(balance["scope_path"]))
        except (LookupError, TypeError, ZeroDivisionError):
            continue
        if share < _LOW_SHARE:
            yield (
                f"{scope} has {max(0, share):.0%} of its budget left. "
                "Work cheaply: skip optional work and retries."
            )
