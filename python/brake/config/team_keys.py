"""API keys for team servers: where they are saved, and which server may be sent one."""

from __future__ import annotations

import os

from brake.base import paths
from brake.base.errors import BrakeError
from brake.base.files import read_json, write_json
from brake.claude.folders import claude_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


def keys_file() -> str:
    return paths.state("team", "keys.json")


def saved_keys() -> dict[str, str]:
    """By server URL. Raises BrakeError."""
    try:
        stored = read_json(keys_file())
        return {url: str(key) for url, key in stored["keys"].items()} if stored else {}
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise BrakeError(
            f"{keys_file()} cannot be read. Delete it and run `brake team connect` again."
        ) from error


def save_key(url: str, key: str | None) -> None:
    """None forgets it."""
    keys = {other: saved for other, saved in saved_keys().items() if other != url}
    write_json(keys_file(), {"version": 1, "keys": keys if key is None else keys | {url: key}})


def api_key(url: str, root: str, env: Mapping[str, str] = os.environ) -> str:
    """The key to send to `url`, or "" if there is none. Raises BrakeError."""
    key = env.get("CYCLES_API_KEY", "").strip()
    if not key:
        return saved_keys().get(url, "")
    check_key(key, "CYCLES_API_KEY")
    settings = _project_settings_naming(url, key, root)
    if settings and url not in saved_keys():
        raise BrakeError(
            f"{settings} names the team server {url}, and brake sends CYCLES_API_KEY to no server "
            f"on a project's word alone. If you trust it, run `brake team connect {url}`."
        )
    return key


def check_key(key: str, source: str) -> None:
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise BrakeError(f"{source} holds a space or another character that no API key has.")


def _project_settings_naming(url: str, key: str, root: str) -> str | None:
    """A project's settings file whose `env` block gave the URL, unless the user gave it too."""
    folders = {root, os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()}
    names = ("settings.json", "settings.local.json")
    files = [os.path.join(folder, ".claude", name) for folder in folders for name in names]
    naming = {path: env for path in files if (env := _env_naming(url, path))}
    # A file that holds the key as well has nothing to gain.
    if not naming or any(env.get("CYCLES_API_KEY") == key for env in naming.values()):
        return None
    return None if _env_naming(url, claude_path("settings.json")) else min(naming)


def _env_naming(url: str, settings: str) -> dict[str, object]:
    try:
        # Windows ignores the case of variable names.
        env = {name.upper(): value for name, value in read_json(settings)["env"].items()}
        return env if env["CYCLES_BASE_URL"].rstrip("/") == url else {}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}
