"""Raises and the pause. They are files beside the ledger, as no transcript could rebuild them."""

import os
from collections.abc import Iterator

from brake.base import paths
from brake.base.errors import BrakeError
from brake.base.files import open_private, read_json, remove, write_json
from brake.base.money import dollars
from brake.config.model import Config

CEILINGS = ("session", "fanout", "per_subagent")
_VERSION = 1


def ceilings(config: Config, session_id: str) -> dict[str, int]:
    """Those that are set, with the session's raises."""
    raised = raises(session_id)
    return {
        name: amount + raised.get(name, 0)
        for name in CEILINGS
        if (amount := getattr(config, name)) is not None
    }


def ceiling(config: Config, session_id: str, name: str) -> int | None:
    return ceilings(config, session_id).get(name)


def raises(scope: str, now_ms: int = 0) -> dict[str, int]:
    """By limit. `scope` is a session's id, whose raises never end, or is a `period_scope`."""
    raised: dict[str, int] = {}
    for _, name, amount, has_ended in _raises(scope, now_ms):
        if not has_ended:
            raised[name] = raised.get(name, 0) + amount
    return raised


def period_scope(root: str | None) -> str:
    """For limits that outlast a session: a project's or, with no `root`, the machine's."""
    return f"periods of {root}" if root else "periods"


def add_raise(
    config: Config,
    scope: str,
    name: str,
    amount: int,
    now_ms: int,
    request_id: str = "",
    until_ms: int = 0,
) -> None:
    """Raises BrakeError if it is more than `max_raise` leaves."""
    if amount <= 0:
        raise BrakeError("A raise must be more than $0.")
    left = raise_left(config, raises(scope, now_ms).get(name, 0))
    if left is not None and amount > left and not _has_raise(scope, request_id):
        why = f"allows {dollars(left)} more on the {name} ceiling"
        why = why if config.max_raise else "forbids raises"
        ask = f"Ask {config.contact}." if config.contact else "`brake set` changes that."
        raise BrakeError(f"Nothing was raised: `max_raise` {why}. {ask}")
    _write_raise(scope, name, amount, now_ms, request_id, until_ms)


def raise_left(config: Config, raised: int) -> int | None:
    return None if config.max_raise is None else max(0, config.max_raise - raised)


def _write_raise(
    scope: str, name: str, amount: int, now_ms: int, request_id: str, until_ms: int
) -> None:
    """Each raise is a file, so none needs a lock and the same `request_id` counts once."""
    file = paths.safe_name(request_id or os.urandom(8).hex()) + ".json"
    unit = "hundredths" if name.startswith("plan_") else "picodollars"
    entry = {"version": _VERSION, "ceiling": name, unit: amount, "at_ms": now_ms}
    ending = {"until_ms": until_ms} if until_ms else {}
    write_json(os.path.join(_raises_folder(scope), file), entry | ending)
    for path, _, _, has_ended in _raises(scope, now_ms):
        if has_ended:
            remove(path)


def _has_raise(scope: str, request_id: str) -> bool:
    file = paths.safe_name(request_id) + ".json"
    return bool(request_id) and os.path.exists(os.path.join(_raises_folder(scope), file))


def _raises(scope: str, now_ms: int) -> Iterator[tuple[str, str, int, bool]]:
    """Each one's file, its limit, its amount, and whether its period has ended."""
    folder = _raises_folder(scope)
    try:
        files = [os.path.join(folder, n) for n in os.listdir(folder) if n.endswith(".json")]
    except OSError:
        return
    for file in files:
        try:
            entry = read_json(file)
            amount = entry["hundredths"] if "hundredths" in entry else entry["picodollars"]
            yield file, entry["ceiling"], int(amount), 0 < entry.get("until_ms", 0) <= now_ms
        except (OSError, ValueError, KeyError, TypeError):
            continue  # One that cannot be read lifts nothing, which errs toward stopping.


def is_paused() -> bool:
    return os.path.exists(_pause_file())


def pause(now_ms: int) -> None:
    try:
        write_json(_pause_file(), {"version": _VERSION, "at_ms": now_ms})
    except OSError:
        # A full disk has room for an empty file, which pauses as well.
        os.close(open_private(_pause_file(), os.O_CREAT | os.O_WRONLY))


def resume() -> None:
    remove(_pause_file())


def _raises_folder(scope: str) -> str:
    return paths.state("raises", paths.safe_name(scope))


def _pause_file() -> str:
    return paths.state("paused.json")
