"""Requests to a Cycles server, and reading its answers: a grant, a refusal or an outage."""

import urllib.parse
from collections.abc import Mapping
from typing import Any

from brake import _core
from brake.base.errors import BrakeError
from brake.base.text import printable
from brake.config.model import Config
from brake.config.team import api_key

DEADLINE_MS = 4_000
MALFORMED = "MALFORMED_REPLY"
UNREACHABLE = "UNREACHABLE"
NETWORK_SETUP = "NETWORK_SETUP"
_LISTS = ("tool_allowlist", "tool_denylist")
_ADVICE = {
    "max_tokens": "use at most {:,} tokens",
    "max_steps_remaining": "take at most {:,} more steps",
    "cooldown_ms": "leave {:,} ms between calls",
}


class CyclesError(BrakeError):
    """A request that did not succeed. `status` is 0 when no reply came."""

    def __init__(
        self,
        code: str,
        message: str,
        status: int = 0,
        *,
        request_id: str = "",
        details: Mapping[str, Any] | None = None,
        retry_after_ms: int = 0,
    ) -> None:
        self.code = printable(code[:128])
        self.message = printable(message[:300])
        self.status = status
        self.request_id = request_id
        self.details = details or {}
        self.retry_after_ms = retry_after_ms
        super().__init__(f"{self.code}: {self.message}" if self.message else self.code)

    @property
    def outage(self) -> bool:
        """The server gave no verdict, so the same request may succeed later."""
        # The reference server answers so when it cannot reach Redis to check the key.
        lost_store = self.status == 401 and self.message == "INTERNAL_ERROR"
        return self.code == UNREACHABLE or self.status == 429 or self.status >= 500 or lost_store


class Client:
    """Every method raises CyclesError. Paths start at `/v1`; ids in them go through `quote`."""

    def __init__(self, url: str, key: str, *, loopback: bool) -> None:
        self.url = url
        self.tenant = ""
        """The key's tenant, if the latest reply named it."""
        self._key = key
        self._loopback = loopback

    def post(self, path: str, body: Mapping[str, Any]) -> dict[str, Any]:
        return self.request(path, _core.dump_json(body), DEADLINE_MS)

    def get(
        self, path: str, query: Mapping[str, object] | None = None, within_ms: int = DEADLINE_MS
    ) -> dict[str, Any]:
        """Parameters that are None are left out."""
        pairs = [
            f"{name}={quote(str(value).lower() if isinstance(value, bool) else str(value))}"
            for name, value in (query or {}).items()
            if value is not None
        ]
        return self.request(f"{path}?{'&'.join(pairs)}" if pairs else path, None, within_ms)

    def request(self, path: str, body: bytes | None, within_ms: int) -> dict[str, Any]:
        headers = [("X-Cycles-API-Key", self._key)] if self._key else []
        try:
            status, heard, data = _core.http_request(
                self.url + path, headers, body, within_ms, direct=self._loopback
            )
        except PermissionError as error:
            raise CyclesError(NETWORK_SETUP, f"{self.url}: {error}") from None
        except OSError as error:
            raise CyclesError(UNREACHABLE, f"{self.url} did not answer ({error})") from None
        except ValueError as error:
            raise CyclesError(MALFORMED, str(error)) from None
        self.tenant = heard.get("x-cycles-tenant", "")
        # What the server says reaches the model and the log, so it must not echo the key.
        if len(self._key) >= 8:
            data = data.replace(self._key.encode(), b"[key]")
        try:
            reply = _core.parse_json(data)
        except ValueError:
            reply = None
        if not 200 <= status < 300:
            raise _failure(status, reply if isinstance(reply, dict) else {}, heard)
        if not isinstance(reply, dict):
            raise CyclesError(MALFORMED, "the reply is not a JSON object", status)
        return reply


def settings(config: Config) -> Mapping[str, Any]:
    """The team section. Raises BrakeError unless it is active."""
    if config.team is None:
        raise BrakeError(
            "No team budget is set up. Run `brake team connect URL`, or set CYCLES_BASE_URL, "
            "CYCLES_API_KEY and CYCLES_DEFAULT_TENANT."
        )
    if config.team["problem"]:
        raise BrakeError(f"The team settings are invalid: {config.team['problem']}")
    return config.team


def connect(config: Config, env: Mapping[str, str] | None = None) -> Client:
    """A client for the configured server. Opens no socket yet. Raises BrakeError."""
    team = settings(config)
    key = api_key(team["url"], config.root, config.env if env is None else env)
    return Client(team["url"], key, loopback=team["loopback"])


def quote(text: str) -> str:
    """`text` as one path segment or query value. Dots alone would climb the path."""
    return urllib.parse.quote(text, safe="") if text.strip(".") else text.replace(".", "%2E")


def _failure(status: int, reply: dict[str, Any], headers: dict[str, str]) -> CyclesError:
    code, message, request_id, details = map(
        reply.get, ("error", "message", "request_id", "details")
    )
    if 300 <= status < 400:
        message = "the server redirects, and brake follows no redirect; set the final URL"
    retry_after = headers.get("retry-after", "")
    seconds = int(retry_after[:9]) if retry_after.isdigit() else 0
    return CyclesError(
        code if isinstance(code, str) and code not in ("", UNREACHABLE) else f"HTTP_{status}",
        message if isinstance(message, str) else "",
        status,
        request_id=request_id if isinstance(request_id, str) else "",
        details=details if isinstance(details, dict) else None,
        retry_after_ms=seconds * 1000,
    )


def reservation_id(reply: Mapping[str, Any]) -> str:
    """The id that a reply carries, sound or not, so that the hold can be released."""
    value = reply.get("reservation_id")
    return value if isinstance(value, str) else ""


def granted_caps(reply: Mapping[str, Any]) -> dict[str, Any]:
    """The caps of an allowing reply. Raises CyclesError for any other."""
    decision, caps = reply.get("decision"), reply.get("caps")
    if decision not in ("ALLOW", "ALLOW_WITH_CAPS", "DENY"):
        raise CyclesError(MALFORMED, "the decision is missing or unknown", 200)
    if decision != "ALLOW_WITH_CAPS" and "caps" in reply:
        raise CyclesError(MALFORMED, f"{decision} came with caps", 200)
    if decision == "DENY":
        if "reservation_id" in reply:
            raise CyclesError(MALFORMED, "DENY came with a reservation", 200)
        reason = reply.get("reason_code")
        raise CyclesError("DENY", reason if isinstance(reason, str) else "", 200)
    if not reservation_id(reply):
        raise CyclesError(MALFORMED, f"{decision} came with no reservation", 200)
    if decision == "ALLOW":
        return {}
    if not isinstance(caps, dict) or not all(_is_sound(*cap) for cap in caps.items()):
        raise CyclesError(MALFORMED, "the caps are missing, unknown or mistyped", 200)
    return caps


def _is_sound(name: str, value: object) -> bool:
    if name in _LISTS:
        return isinstance(value, list) and all(isinstance(v, str) and len(v) <= 256 for v in value)
    return name in _ADVICE and type(value) is int and value >= 0


def cap_refusal(caps: Mapping[str, Any], tool: str) -> str:
    """Why the caps forbid the tool, or ""."""
    allowed = caps.get("tool_allowlist")
    if allowed and tool not in allowed:
        why = f"it is not on the tool_allowlist ({printable(', '.join(allowed))[:500]})"
    elif not allowed and tool in caps.get("tool_denylist", ()):
        why = "it is on the tool_denylist"
    else:
        return ""
    return (
        f"The team budget forbids {printable(tool)}: {why}. "
        "Do not retry it. Use a tool that is allowed, or stop."
    )


def cap_advice(caps: Mapping[str, Any]) -> str:
    """The caps that only the model can keep, or ""."""
    parts = [
        f"{text.format(caps[name])} ({name})" for name, text in _ADVICE.items() if name in caps
    ]
    return f"The team budget asks you to {', '.join(parts)}." if parts else ""
