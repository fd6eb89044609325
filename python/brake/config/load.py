"""Loading the config: for hooks, again only when a source has changed; for commands, checked."""

import os
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from brake.base import paths
from brake.base.errors import BrakeError
from brake.claude.folders import claude_path
from brake.claude.settings import SHARED_NAME
from brake.config import layers, team, thermostat
from brake.config.layers import stamp
from brake.config.merge import merge
from brake.config.model import Config
from brake.config.roots import find_root, search_root
from brake.config.trust import (
    Override,
    Unapproved,
    approvals_path,
    at_launch,
    may_set_home,
    settings_files,
)

# The variables on which a config depends.
_PREFIXES = (
    *("BRAKE_", "CYCLES_", "CLAUDE_THERMOSTAT_", "CLAUDE_COOLDOWN_"),
    *("CLAUDE_CONFIG_DIR", "CLAUDE_PID"),
)
_MOST_CACHED = 64


@dataclass(frozen=True)
class _Loaded:
    config: Config
    env: dict[str, str]
    """As the caller gave it."""
    stamps: dict[str, str]
    """Of every file that was read, or that would have been."""


_cache: dict[tuple[object, ...], _Loaded] = {}
_loading = threading.Lock()


def load_config(launch_dir: str, env: Mapping[str, str]) -> Config:
    """Never fails for a bad file: that gives `problems` and the last good values.

    While `env` and the sources stay the same, so does the object that is returned. The home and
    state folders are this process's; see `own_brake_home`.
    """
    launch_dir = os.path.abspath(launch_dir)
    ours = {name: value for name, value in env.items() if _is_read(name)}
    key = (launch_dir, paths.state(), paths.user_config(), frozenset(ours.items()))
    with _loading:
        loaded = _cache.pop(key, None)
        if not loaded or any(stamp(path) != seen for path, seen in loaded.stamps.items()):
            loaded = _read(launch_dir, ours)
        if loaded.env != env:
            own = {n: v for n, v in loaded.config.env.items() if _is_read(n)}
            own |= {n: v for n, v in env.items() if n not in ours}
            loaded = _Loaded(replace(loaded.config, env=own), dict(env), loaded.stamps)
        if loaded.stamps:
            _cache[key] = loaded
        if len(_cache) > _MOST_CACHED:
            del _cache[next(iter(_cache))]
    return loaded.config


def own_brake_home(launch_dir: str, env: Mapping[str, str]) -> str | None:
    """The `BRAKE_HOME` that is the user's own or approved; None for the usual folders.

    A process asks once, as it starts, and sets its variable to the answer. Approvals are in the
    state folder, which cannot be asked about itself, so the variable is changed for the moment.
    """
    given = env.get("BRAKE_HOME")
    if given is None or not may_set_home(launch_dir):
        return given
    launched = at_launch("BRAKE_HOME", Override([given.strip()], None), env) or None
    before = os.environ.get("BRAKE_HOME")
    _set_variable("BRAKE_HOME", launched)
    try:
        override = Unapproved(find_root(launch_dir), launch_dir, env).overrides.get("BRAKE_HOME")
    finally:
        _set_variable("BRAKE_HOME", before)
    return override.own or launched if override and override.explains(given) else given


def use_own_brake_home(launch_dir: str, env: Mapping[str, str]) -> None:
    _set_variable("BRAKE_HOME", own_brake_home(launch_dir, env))


def load_for_process(launch_dir: str) -> Config:
    """For a process that serves one project: it also takes on the config's variables.

    That can move the state folder, so open the ledger afterwards.
    """
    use_own_brake_home(launch_dir, os.environ)
    config = load_config(launch_dir, os.environ)
    for name in config.unapproved_variables:
        if name != "BRAKE_HOME":
            _set_variable(name, config.env.get(name))
    return config


def read_config(launch_dir: str | None, env: Mapping[str, str] = os.environ) -> Config:
    """For a command. With no `launch_dir`, it is that of a project that has no config."""
    if launch_dir is None:
        return merge(None, env)
    unapproved = Unapproved(find_root(launch_dir), launch_dir, env)
    own = unapproved.own_variables()
    # Outside Claude Code, this process's own variables are the user's.
    if "CLAUDE_PID" not in os.environ:
        own = {name: os.environ[name] for name in unapproved.overrides if name in os.environ} | own
    return merge(unapproved, own)


def checked_config(launch_dir: str | None = None, env: Mapping[str, str] = os.environ) -> Config:
    """For a command, to which a mistake in the config is an error."""
    config = read_config(launch_dir or os.getcwd(), env)
    if mistakes := [*config.problems, *config.unknown_keys]:
        raise BrakeError("\n".join(mistakes))
    return config


def _read(launch_dir: str, env: Mapping[str, str]) -> _Loaded:
    """There are no stamps if they might miss a change."""
    root, absent = search_root(launch_dir)
    configs = [paths.user_config(), paths.project_config(root)]
    files = [layers.system_config(), *configs, team.keys_file(), team.units_file()]
    files += [claude_path(SHARED_NAME, env=env), *settings_files(root, launch_dir, env)]
    files += [approvals_path(root), *map(layers.last_good_path, configs)]
    # Stamped before they are read, so that an edit in between shows at the next call.
    stamps = dict.fromkeys(absent, "") | {path: stamp(path) for path in files}
    is_settled = not any(map(_just_written, files))
    unapproved = Unapproved(root, launch_dir, env)
    own = unapproved.own_variables()
    for path in thermostat.watched(own):
        stamps[path] = stamp(path)
        is_settled = is_settled and not _just_written(path)
    return _Loaded(merge(unapproved, own), dict(env), stamps if is_settled else {})


def _is_read(variable: str) -> bool:
    return variable.upper().startswith(_PREFIXES)


def _just_written(path: str) -> bool:
    """A second edit within one tick of the file system's clock could leave the stamp the same."""
    try:
        written = os.stat(path).st_mtime
    except OSError:
        return False
    tick = 2 if written.is_integer() else 0.016
    return abs(time.time() - written) < tick


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
