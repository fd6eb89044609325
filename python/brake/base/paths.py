"""Where brake keeps things."""

import os
import sys

from brake._core import digest

_SAFE = frozenset("abcdefghijklmnopqrstuvwxyz0123456789-_")
VARIABLES = ("BRAKE_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME")
_DEPENDS_ON = ("USERPROFILE" if sys.platform == "win32" else "HOME", *VARIABLES)
INSTALLED_HEADER = "brake folders 1"
# With none of these, a folder has nothing that hooks would miss by ignoring it.
_SIGNS_OF_USE = ("runtime", "config.json", "paused.json")
_found: dict[tuple[str | None, ...], tuple[str, str]] = {}


def state(*parts: str) -> str:
    """A path in the user's state folder: the ledger, runtimes, raises, the log."""
    return os.path.join(_folders()[0], *parts)


def user_config() -> str:
    return _folders()[1]


def by_variables() -> tuple[str, str]:
    """The state folder and the user's config where no install has chosen them yet."""
    if named := os.environ.get("BRAKE_HOME"):
        return named, os.path.join(named, "config.json")
    data = os.environ.get("XDG_DATA_HOME") if sys.platform not in ("win32", "darwin") else None
    folder = os.path.join(data, "brake") if data else _usual_state()
    if sys.platform == "win32":
        return folder, os.path.join(folder, "config.json")
    base = os.environ.get("XDG_CONFIG_HOME") or _home(".config")
    return folder, os.path.join(base, "brake", "config.json")


def installed_file() -> str:
    """Lists the folders of this home's installs, where none of brake's variables can move it."""
    return os.path.join(_usual_state(), "folders")


def installed() -> dict[str, str]:
    """The user's config for each state folder that `init` was run with, oldest first.

    The file is in lines, so that the plugin's shell script can read it too.
    """
    try:
        with open(installed_file(), "rb", buffering=0) as file:
            data = file.read(1 << 16)
    except OSError:
        return {}
    header, *lines = os.fsdecode(data).split("\n")
    return dict(zip(lines[::2], lines[1::2], strict=False)) if header == INSTALLED_HEADER else {}


def look_again() -> None:
    """`installed_file` has changed."""
    _found.clear()


def project_config(root: str) -> str:
    return os.path.join(root, ".brake", "config.json")


def safe_name(identifier: str) -> str:
    """A file name for an id that came from outside, distinct for distinct ids."""
    # Windows reserves a few names of up to four letters, such as `con` and `lpt1`.
    if 4 < len(identifier) <= 80 and _SAFE.issuperset(identifier):
        return identifier
    return "id-" + digest(identifier)


def _folders() -> tuple[str, str]:
    key = tuple(map(os.environ.get, _DEPENDS_ON))
    if key not in _found:
        _found[key] = _find_folders()
    return _found[key]


def _find_folders() -> tuple[str, str]:
    """An editor or cron has other variables than the shell, so an install's folders come first."""
    folder, config = by_variables()
    known = installed()
    # Settings name a hook by its path in a state folder.
    own = [each for each in known if sys.argv[0].startswith(os.path.join(each, "runtime", ""))]
    if os.environ.get("BRAKE_HOME"):
        if not own or any(os.path.exists(os.path.join(folder, name)) for name in _SIGNS_OF_USE):
            return folder, config
        config = known[own[0]]
    candidates = (folder, _usual_state(), *known)
    in_use = (each for each in candidates if os.path.isdir(os.path.join(each, "runtime")))
    folder = own[0] if own else next(in_use, folder)
    chosen = known.get(folder, config)
    has_moved = chosen != config and not os.path.exists(chosen) and os.path.exists(config)
    return folder, config if has_moved else chosen


def _usual_state() -> str:
    if sys.platform == "win32":
        return os.path.join(os.environ.get("LOCALAPPDATA") or _home("AppData", "Local"), "brake")
    if sys.platform == "darwin":
        return _home("Library", "Application Support", "brake")
    return _home(".local", "share", "brake")


def _home(*parts: str) -> str:
    return os.path.join(os.path.expanduser("~"), *parts)
