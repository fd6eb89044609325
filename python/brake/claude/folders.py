"""Claude Code's config folders on this machine. People keep one for each account."""

import os
import sys
from collections.abc import Mapping

from brake.base import paths
from brake.base.files import write_json
from brake.base.records import usable_record


def claude_path(*parts: str, env: Mapping[str, str] = os.environ) -> str:
    """A path in the config folder of a Claude Code with this environment."""
    return os.path.join(env.get("CLAUDE_CONFIG_DIR") or usual_folder(), *parts)


def usual_folder() -> str:
    return os.path.join(os.path.expanduser("~"), ".claude")


def managed_folder() -> str:
    if sys.platform == "win32":
        return r"C:\Program Files\ClaudeCode"
    if sys.platform == "darwin":
        return "/Library/Application Support/ClaudeCode"
    return "/etc/claude-code"


def managed_settings(env: Mapping[str, str] = os.environ) -> list[str]:
    """Strongest first."""
    parts = os.path.join(managed_folder(), "managed-settings.d")
    try:
        names = sorted(os.listdir(parts), reverse=True)
    except OSError:
        names = []
    files = [os.path.join(parts, n) for n in names if n.endswith(".json") and n[0] != "."]
    # The first is Claude Code's copy of what an organisation sets on the server.
    remote = claude_path("remote-settings.json", env=env)
    return [remote, *files, os.path.join(managed_folder(), "managed-settings.json")]


def claude_folders() -> list[str]:
    """The one in use, then every other that holds transcripts. Claude Desktop's are not here."""
    home, named = os.path.expanduser("~"), os.environ.get("CLAUDE_CONFIG_DIR", "")
    candidates = [
        # Claude Code takes one folder there, and ccusage a list with commas.
        *(os.path.expanduser(name.strip()) for name in named.split(",")),
        *_children(home, ".claude"),
        os.path.join(_config_home(), "claude"),
        os.path.join(home, ".config", "claude"),
        *[folder for memory in memories() for folder in _remembered(memory)],
    ]
    in_use = claude_path()
    found: dict[object, str] = {_identity(in_use): in_use}
    for folder in candidates:
        if folder and (identity := _identity(folder)):
            found.setdefault(identity, folder)
    return list(found.values())


def other_folders() -> list[str]:
    """Those beside the one in use, also where Claude Code has run but has kept no transcript."""
    unused = [
        folder
        for folder in _children(os.path.expanduser("~"), ".claude")
        if os.path.isfile(os.path.join(folder, ".claude.json"))
        or (folder == usual_folder() and os.path.isdir(folder))
    ]
    found = {os.path.realpath(folder): folder for folder in (*claude_folders(), *unused)}
    return [folder for real, folder in found.items() if real != os.path.realpath(claude_path())]


def desktop_sessions() -> str:
    if sys.platform == "win32":
        base = os.environ.get("APPDATA") or os.path.expanduser(r"~\AppData\Roaming")
    elif sys.platform == "darwin":
        base = os.path.expanduser("~/Library/Application Support")
    else:
        base = _config_home()
    return os.path.join(base, "Claude", "local-agent-mode-sessions")


def desktop_folders() -> list[str]:
    """Claude Desktop gives each of its agent sessions a config folder, which has no hooks."""
    sessions = [
        os.path.join(session, ".claude")
        for organization in _children(desktop_sessions())
        for account in _children(organization)
        for session in _children(account)
    ]
    return [folder for folder in sessions if _identity(folder)]


def transcript_folders() -> list[str]:
    """The `projects` folder of every config folder, Claude Desktop's included."""
    return [os.path.join(folder, "projects") for folder in claude_folders() + desktop_folders()]


def remember_folder(folder: str, *, for_every_ledger: bool = False) -> None:
    """For one in an unusual place, which only its own sessions' environment names.

    With `for_every_ledger`, a session with another BRAKE_HOME finds it too.
    """
    memory = memories()[-1 if for_every_ledger else 0]
    folder, known = os.path.abspath(folder), _remembered(memory)
    if folder not in known and folder not in _children(os.path.expanduser("~"), ".claude"):
        folders = [*filter(os.path.isdir, known), folder]
        write_json(memory, {"version": 1, "folders": folders}, durable=False)


def memories() -> list[str]:
    """The one in the state folder, and the one that no variable of brake's moves."""
    own = paths.state("claude-folders.json")
    usual = os.path.join(os.path.dirname(paths.installed_file()), os.path.basename(own))
    return list(dict.fromkeys([own, usual]))


def _remembered(memory: str) -> list[str]:
    stored = usable_record(memory, {"folders": list})
    return [folder for folder in stored["folders"] if isinstance(folder, str)] if stored else []


def _config_home() -> str:
    return os.environ.get("XDG_CONFIG_HOME") or os.path.join(os.path.expanduser("~"), ".config")


def _children(folder: str, prefix: str = "") -> list[str]:
    try:
        names = [name for name in os.listdir(folder) if name.startswith(prefix)]
    except OSError:
        return []
    return [os.path.join(folder, name) for name in sorted(names)]


def _identity(folder: str) -> tuple[int, int] | None:
    """The same for links to one config folder; None unless it has transcripts."""
    if not os.path.isdir(os.path.join(folder, "projects")):
        return None
    status = os.stat(folder)
    return status.st_dev, status.st_ino
