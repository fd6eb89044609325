"""What the checks look at, each part worked out once, and what they report."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from brake._core import Ledger, LedgerError
from brake.claude.folders import transcript_folders
from brake.claude.settings import Level, SettingsSource, hook_environment, settings_sources
from brake.config.keys import KEYS
from brake.config.load import read_config
from brake.config.model import Config
from brake.config.roots import find_root
from brake.install.compatibility import ClaudeCopy, copies_in_use
from brake.install.current import stable_link
from brake.install.entries import hooks_in, is_our_hook
from brake.install.presence import is_managed, own_plugins
from brake.install.scope import MANAGED_INIT, managed_link
from brake.state.ledger import ledger_path, open_ledger

_RECENT_SESSIONS = 20
_MOST_MS_FOR_A_SESSION = 1000


class Health(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "fail"


@dataclass(frozen=True)
class CheckResult:
    status: Health
    message: str
    fix: str | None = None


@dataclass(frozen=True)
class InstalledHook:
    source: SettingsSource
    event: str
    matcher: object
    entry: dict[str, Any]


class Inspection:
    def __init__(self, launch_dir: str, launch_env: Mapping[str, str] = os.environ) -> None:
        self.launch_dir = launch_dir
        self.launch_env = launch_env
        self.root = find_root(launch_dir)
        self.sources = settings_sources(launch_dir, launch_env)
        ours = {key.variable for key in KEYS.values()}
        self.overrides = {
            name: (value, source)
            for source in reversed(self.sources)
            for name, value in source.variables().items()
            if name in ours and value.strip()
        }
        """Settings that hooks get from an `env` of Claude Code's, and a shell does not."""
        self.env = hook_environment(launch_dir, launch_env)
        self.has_plugin = bool(own_plugins(launch_dir, launch_env))
        self.is_managed = is_managed(launch_env)

    @cached_property
    def config(self) -> Config:
        return read_config(self.launch_dir, self.env)

    @cached_property
    def hooks(self) -> list[InstalledHook]:
        """Ours, from every settings file."""
        found = []
        for source in self.sources:
            if source.level is Level.MANAGED and not self.is_managed:
                continue
            hooks = source.read().get("hooks", {})
            for event, group, _, entry in hooks_in(hooks):
                if is_our_hook(entry):
                    found.append(
                        InstalledHook(source, event, hooks[event][group].get("matcher"), entry)
                    )
        return found

    @property
    def init(self) -> str:
        """The command that renews this install."""
        levels = {hook.source.level for hook in self.hooks}
        if levels == {Level.MANAGED}:
            return MANAGED_INIT
        return "`brake init --user`" if levels - {Level.MANAGED} == {Level.USER} else "`brake init`"

    @property
    def runtimes(self) -> list[str]:
        """The stable links that the hooks need."""
        if not self.is_managed:
            return [stable_link()]
        has_own = any(hook.source.level is not Level.MANAGED for hook in self.hooks)
        return [managed_link(), *[stable_link()] * has_own]

    @property
    def is_everywhere(self) -> bool:
        return any(not hook.source.is_in_project for hook in self.hooks)

    @cached_property
    def copies(self) -> list[ClaudeCopy]:
        """Of Claude Code."""
        return copies_in_use(None if self.is_everywhere else self.root)

    @cached_property
    def ledger(self) -> Ledger:
        """The user's, only to read. An empty one stands in if it is missing or unusable."""
        try:
            if os.path.exists(ledger_path()):
                ledger = open_ledger()
                if not ledger.problems():
                    return ledger
        except (LedgerError, OSError):
            pass
        return Ledger(None)

    @cached_property
    def transcripts(self) -> list[Path]:
        """Newest first."""
        files = (path for top in transcript_folders() for path in Path(top).glob("*/*.jsonl"))
        return sorted(filter(Path.is_file, files), key=os.path.getmtime, reverse=True)

    @cached_property
    def recent(self) -> tuple[Ledger, list[Path]]:
        """The latest sessions' transcripts, and a ledger in memory that has read them."""
        ledger = Ledger(None)
        return ledger, [
            path
            for path in self.transcripts[:_RECENT_SESSIONS]
            if ledger.read_session(str(path), path.stem, _MOST_MS_FOR_A_SESSION).complete
        ]
