"""What is remembered of this user's installs.

The list of scopes decides whether the runtime is still needed. The list of folders serves
processes that lack the variables which chose them.
"""

import os
from contextlib import suppress
from pathlib import Path

from brake._core import LedgerError
from brake.base import paths
from brake.base.clock import HOUR, now_ms
from brake.base.errors import BrakeError
from brake.base.files import read_object, remove, write_atomic, write_json
from brake.base.records import usable_record
from brake.install.current import state_folder_of
from brake.install.editor import SettingsEditor
from brake.install.edits import has_entries, has_own_hooks, other_machines
from brake.install.entries import our_hooks, runtimes_in
from brake.install.scope import Scope
from brake.state.ledger import ledger_path, open_ledger
from brake.state.session import WAITING, SessionState


def register(scope: Scope) -> None:
    """An entry that is there stays as it is, so its time is that of the first `init`."""
    entry = {"version": 1, "folder": scope.folder, "root": scope.root}
    if read_object(scope.registration) != entry:
        write_json(scope.registration, entry)


def unregister(scope: Scope) -> None:
    remove(scope.registration)


def installs() -> list[Scope]:
    """The scopes whose settings name the runtime, or cannot be read and so might."""
    return list(filter(_is_installed, known_scopes()))


def is_installed_here(scope: Scope) -> bool:
    """Whether its hooks name the runtime in this state folder."""
    hooks = our_hooks(read_object(scope.settings).get("hooks")).values()
    folders = {os.path.realpath(state_folder_of(c)) for e in hooks for c in runtimes_in(e)}
    return os.path.realpath(paths.state()) in folders


def known_scopes() -> list[Scope]:
    """Wherever brake is installed, or its hooks have run."""
    scopes = [Scope.of_user(), *Scope.of_other_folders(), *registered().values()]
    # A project that was moved or copied is not registered, but its hooks have been seen.
    if os.path.exists(ledger_path()):
        with suppress(LedgerError, OSError):
            roots = {session.root for session in open_ledger().sessions() if session.root}
            scopes += map(Scope.of_project, sorted(roots))
    return list({scope.id: scope for scope in scopes}.values())


def has_open_sessions(scope: Scope) -> bool:
    """Whether one seems to be at work, or parked. A session that was killed never ends."""
    if os.path.exists(ledger_path()):
        with suppress(LedgerError, OSError):
            ledger = open_ledger()
            return any(
                session.seen_ms > now_ms() - HOUR or SessionState(ledger, session.id).all(WAITING)
                for session in ledger.sessions(1)
                if not session.ended and scope.root in (None, session.root)
            )
    return False


def vanished() -> list[Scope]:
    """Installs whose projects are no longer where they were."""
    return [s for s in registered().values() if s.root and not os.path.exists(s.root)]


def forget_former_place(scope_id: str) -> None:
    """A project has turned up elsewhere. If its former place is still there, it is a copy."""
    if (former := registered().get(scope_id)) and former.root and not os.path.exists(former.root):
        for suffix in (".record", ".json"):
            remove(paths.state("installs", scope_id + suffix))


def registered() -> dict[str, Scope]:
    """By the id that each had then."""
    scopes = {}
    for path in sorted(Path(paths.state("installs")).glob("*.json")):
        if stored := usable_record(str(path), {"folder": str}):
            scopes[path.stem] = Scope(stored["folder"], stored.get("root"))
    return scopes


def _is_installed(scope: Scope) -> bool:
    try:
        settings = SettingsEditor(scope.settings)
        return has_own_hooks(settings) if other_machines(settings) else has_entries(settings)
    except (BrakeError, OSError):
        return any(map(os.path.exists, scope.records))


def remember_folders() -> None:
    """Raises OSError in a home that cannot be written."""
    before = paths.installed()
    kept = {folder: config for folder, config in before.items() if os.path.isdir(folder)}
    after = kept | {os.path.abspath(paths.state()): os.path.abspath(paths.user_config())}
    if after != before:
        _write_folders(after)


def forget_folders() -> None:
    known = paths.installed()
    if known.pop(os.path.abspath(paths.state()), None):
        _write_folders(known)


def are_remembered() -> bool:
    remembered = paths.installed().get(os.path.abspath(paths.state()))
    return remembered == os.path.abspath(paths.user_config())


def other_installs() -> list[str]:
    """The state folders of this home's installs, but for the one that this process uses."""
    folders = (f for f in paths.installed() if os.path.isdir(os.path.join(f, "runtime")))
    return [f for f in folders if os.path.realpath(f) != os.path.realpath(paths.state())]


def _write_folders(known: dict[str, str]) -> None:
    lines = [path for pair in known.items() if "\n" not in "".join(pair) for path in pair]
    if lines:
        text = "".join(f"{line}\n" for line in (paths.INSTALLED_HEADER, *lines))
        write_atomic(paths.installed_file(), os.fsencode(text))
    else:
        remove(paths.installed_file())
    paths.look_again()
