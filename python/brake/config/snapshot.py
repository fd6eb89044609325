"""Validating the config afresh, and storing the result for later hook calls."""

from __future__ import annotations

import os
import time

from brake.base import paths
from brake.base.clock import DAY, now_ms
from brake.base.files import write_json
from brake.base.pruning import remove_older
from brake.claude.folders import claude_path
from brake.config import layers, thermostat
from brake.config.approvals import approvals_path
from brake.config.arrived import settings_files
from brake.config.load import SNAPSHOT_VERSION, stamp
from brake.config.merge import merged_values
from brake.config.model import Config
from brake.config.roots import search_root
from brake.config.team_keys import keys_file
from brake.config.team_units import units_file

_KEPT_MS = 30 * DAY


def take_snapshot(launch_dir: str, path: str) -> Config:
    root, absent = search_root(launch_dir)
    files = [layers.system_config(), paths.user_config(), paths.project_config(root)]
    files += [keys_file(), units_file(), *thermostat.watched(os.environ)]
    files += [claude_path("settings.json"), *settings_files(root, launch_dir)]
    settled = not any(map(_just_written, files))
    memories = [approvals_path(root), *map(layers.last_good_path, files[1:3])]
    # Merging may itself write those, once.
    for _attempt in range(2):
        # Stamped before they are read, so that an edit in between shows at the next call.
        sources = dict.fromkeys(absent, "") | {f: stamp(f) for f in (*files, *memories)}
        values, _ = merged_values(root, os.environ, launch_dir)
        if all(sources[memory] == stamp(memory) for memory in memories):
            break
    if settled:
        snapshot = {"version": SNAPSHOT_VERSION, "sources": sources, "values": values}
        try:
            write_json(path, snapshot, durable=False)
            remove_older(os.path.dirname(path), now_ms() - _KEPT_MS)
        except (OSError, ValueError, OverflowError):
            pass  # Without a snapshot every call validates, which is only slower.
    return Config(values)


def _just_written(path: str) -> bool:
    """A second edit within one tick of the file system's clock could leave the stamp the same."""
    try:
        written = os.stat(path).st_mtime
    except OSError:
        return False
    tick = 2 if written.is_integer() else 0.016
    return abs(time.time() - written) < tick
