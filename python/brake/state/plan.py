"""How much of a subscription's windows is used, by account, as the server last said."""

import os
from collections.abc import Mapping
from functools import cache
from typing import NotRequired, TypedDict

from brake._core import Ledger, digest
from brake.base.clock import DAY, HOUR, MINUTE
from brake.claude.folders import claude_path
from brake.events.event import Windows
from brake.state.session import MACHINE, Note, SessionState


class Reading(TypedDict):
    used: float
    resets_ms: int
    """0 if the server did not say."""
    at_ms: int
    heard_ms: int
    """The time of the response that brought it."""
    step: NotRequired[float]
    """The points that a request has added, on average over the latest `steps`."""
    steps: NotRequired[int]


class Login(TypedDict):
    account: str
    """Empty for a session that is on no plan."""
    keyed: bool
    """Whether its environment had a key. A session can be resumed with or without one."""


WINDOWS = {"plan_5h": "5-hour", "plan_7d": "7-day"}
"""By config key, what a sentence calls each."""
LENGTH_MS = {"plan_5h": 5 * HOUR, "plan_7d": 7 * DAY}
FRESH_MS = 10 * MINUTE
LOGIN: Note[Login] = Note("login")
_READINGS: Note[dict[str, Reading]] = Note("plan:")
"""For the machine, by account."""
_MODEL_READINGS: Note[dict[str, Reading]] = Note("plan_models:")
"""For the machine, by account, then by model or family: weekly windows of their own."""
_ACCOUNT_IN: Note[str] = Note("account:")
"""For the machine, by config folder: the account that was last heard there."""
_UNASSIGNED: Note[Reading] = Note("")
"""For the machine, by window: 0.1 stored one reading for all accounts."""

# The request that fills a window can take it a little past 100.
_MOST_PERCENT = 110
# Parallel responses end out of order, so a small fall is old news.
_DISORDER_POINTS = 5
_MOST_STEPS = 20
_FAMILIES = ("opus", "sonnet", "haiku")
_KEY_VARIABLES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
    "CLAUDE_CODE_USE_GATEWAY",
    "ANTHROPIC_PROFILE",
)


def readings(windows: Windows, now_ms: int) -> dict[str, tuple[float, int]]:
    """For each window that makes sense: the percent used, and when it resets (0 if not said)."""
    found = {}
    for key, (percent, second) in windows.items():
        if (used := amount(percent, _MOST_PERCENT)) is not None:
            length_ms = LENGTH_MS.get(key, LENGTH_MS["plan_7d"])
            resets = amount(second, (now_ms + length_ms + HOUR) / 1000) or 0
            found[key] = (min(100, used), int(resets * 1000))
    return found


def record(
    ledger: Ledger,
    session_id: str,
    env: Mapping[str, str],
    windows: Mapping[str, tuple[float, int]],
    *,
    heard_ms: int,
    now_ms: int,
    account_id: str | None = None,
) -> None:
    """Only the mod knows an `account_id`. Without one, a config folder stands for the account."""
    machine, folder = SessionState(ledger, MACHINE), _folder()
    account = account_of(ledger, session_id, env) or machine.get(_ACCOUNT_IN, folder) or folder
    if account_id is not None:
        account = digest(account_id) if account_id else folder
        machine.set(_ACCOUNT_IN, account, folder)
    note_login(ledger, session_id, env, account)
    known = machine.get(_READINGS, account) or {}
    for key, (used, resets_ms) in windows.items():
        new: Reading = {"used": used, "resets_ms": resets_ms, "at_ms": now_ms, "heard_ms": heard_ms}
        known[key] = _merged(known[key], new) if key in known else new
        machine.set(_UNASSIGNED, None, key)
    machine.set(_READINGS, known, account)


def record_models(
    ledger: Ledger, account: str, model: str, windows: Mapping[str, tuple[float, int]], now_ms: int
) -> None:
    """A window that the server does not name after a family is that of the model that answered."""
    machine = SessionState(ledger, MACHINE)
    before = machine.get(_MODEL_READINGS, account) or {}
    known = {name: r for name, r in before.items() if not is_of(name, model)}
    for name, (used, resets_ms) in sorted(windows.items(), key=lambda each: each[1]):
        owner = name if name in _FAMILIES else model
        new: Reading = {"used": used, "resets_ms": resets_ms, "at_ms": now_ms, "heard_ms": now_ms}
        known[owner] = _merged(before[owner], new) if owner in before else new
    if known != before:
        machine.set(_MODEL_READINGS, known, account)


def model_readings(ledger: Ledger, account: str, now_ms: int) -> dict[str, Reading]:
    """By model or family, the weekly windows of their own that have not reset."""
    known = SessionState(ledger, MACHINE).get(_MODEL_READINGS, account) if account else None
    return {name: r for name, r in (known or {}).items() if now_ms < ends_ms(r)}


def is_of(owner: str, model: str) -> bool:
    """Whether the window of a model or family counts a request to `model`."""
    return owner == model or owner in model.split("-")


def note_login(ledger: Ledger, session_id: str, env: Mapping[str, str], account: str) -> None:
    state = SessionState(ledger, session_id)
    login: Login = {"account": account, "keyed": has_key(env)}
    if state.get(LOGIN) != login:
        state.set(LOGIN, login)


def account_of(ledger: Ledger, session_id: str, env: Mapping[str, str] | None = None) -> str:
    """Empty for a session that pays by the token. Only the session itself has its `env`."""
    login = SessionState(ledger, session_id).get(LOGIN)
    if login and (env is None or login["keyed"] == has_key(env)):
        return login["account"]
    if env is not None and has_key(env):
        return ""
    return SessionState(ledger, MACHINE).get(_ACCOUNT_IN, folder := _folder()) or folder


def pays_by_token(ledger: Ledger, session_id: str) -> bool:
    """As far as its events have shown. A missing reading shows nothing."""
    login = SessionState(ledger, session_id).get(LOGIN)
    return login is not None and not login["account"]


def last_readings(ledger: Ledger, account: str) -> dict[str, Reading]:
    """By window, also of one that has reset."""
    machine = SessionState(ledger, MACHINE)
    known = (machine.get(_READINGS, account) or {}) if account else {}
    for key in WINDOWS:
        old = machine.get(_UNASSIGNED, key) if account and key not in known else None
        if old and old["used"] <= 100:
            old.setdefault("heard_ms", old["at_ms"])
            known[key] = old
    return known


def current_readings(ledger: Ledger, account: str, now_ms: int) -> dict[str, Reading]:
    """Use only grows, so each is a floor until its window resets."""
    return {key: r for key, r in last_readings(ledger, account).items() if now_ms < ends_ms(r)}


def ends_ms(reading: Reading) -> int:
    return reading["resets_ms"] or reading["at_ms"] + FRESH_MS


def amount(value: object, most: float = 1e12) -> float | None:
    """None unless `value` is a number from 0 to `most`."""
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= most:
        return value
    return None


def _merged(known: Reading, new: Reading) -> Reading:
    later_ms, rise = new["heard_ms"] - known["heard_ms"], new["used"] - known["used"]
    step, steps = known.get("step", 0), known.get("steps", 0)
    if abs(new["resets_ms"] - known["resets_ms"]) > MINUTE:
        is_next = later_ms == 0 and new["resets_ms"] > known["resets_ms"]
        if not (later_ms > 0 or is_next or ends_ms(known) <= new["at_ms"]):
            return known
    elif later_ms <= -FRESH_MS:
        return known  # An idle terminal repeats what it last heard.
    elif rise < 0:
        if later_ms <= 0 or (rise >= -_DISORDER_POINTS and later_ms < FRESH_MS):
            return known
    elif later_ms < FRESH_MS and known["used"] < 100 and (rise or later_ms > 0):
        steps = min(steps + 1, _MOST_STEPS)
        step += (rise - step) / steps
    new["heard_ms"] = max(new["heard_ms"], known["heard_ms"])
    new["step"], new["steps"] = step, steps
    return new


def _folder() -> str:
    return _name_of(claude_path())


@cache
def _name_of(folder: str) -> str:
    return digest(os.path.realpath(folder))


def has_key(env: Mapping[str, str]) -> bool:
    return any(env.get(name, "").lower() not in ("", "0", "false") for name in _KEY_VARIABLES)
