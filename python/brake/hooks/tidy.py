"""Looking after the ledger and the state folder when a session begins and ends."""

import os
from contextlib import suppress

from brake._core import LedgerDamaged, LedgerError
from brake.base import paths
from brake.base.clock import DAY, HOUR
from brake.base.files import read_json, remove_older, write_atomic
from brake.base.git import worktrees
from brake.base.processes import pid_of
from brake.claude.folders import remember_folder
from brake.claude.protocol import HOOK_TIMEOUTS
from brake.context import Call
from brake.doctor.unbraked import news_for_session
from brake.events.event import Event, SessionEnd, SessionStart
from brake.install.entries import our_hooks
from brake.install.leftovers import sweep_state
from brake.install.record import InstallRecord
from brake.install.registry import vanished
from brake.install.scope import Scope
from brake.limits.periods import earliest_start
from brake.limits.rules import rules_of
from brake.state.ledger import back_up, backup_path
from brake.state.network import network_warning
from brake.state.session import MACHINE, WARNED, Note, SessionState
from brake.state.sweep import read_recent

# Longer than any period, and than Claude Code keeps a transcript by default.
_KEPT_MS = 35 * DAY
_PRUNED: Note[int] = Note("pruned")


def look_around(call: Call, event: SessionStart) -> None:
    """At the start of a session."""
    now = call.clock.now_ms()
    sweep_state(call.config.root)
    projects = os.path.dirname(os.path.dirname(call.event.transcript_path))
    if event.env.get("CLAUDE_CONFIG_DIR") and os.path.basename(projects) == "projects":
        is_bound = bool(call.config.system_values)
        remember_folder(os.path.dirname(projects), for_every_ledger=is_bound)
    _see_project(call)
    # After a time with no hooks, the first prompt should meet all that was spent meanwhile.
    if (since_ms := earliest_start(rules_of(call.config, call.prices), now)) is not None:
        read_recent(call.ledger, since_ms, now, call.left_ms() // 4, whole=True)
    machine = SessionState(call.ledger, MACHINE)
    if abs(now - (machine.get(_PRUNED) or 0)) > DAY:
        machine.set(_PRUNED, now)
        call.ledger.prune(now - _KEPT_MS)
        for folder in ("warned", "wired"):
            remove_older(paths.state(folder), now - _KEPT_MS)
        _warn_of_network(call, machine)


def tell_of_unbraked_spend(call: Call, event: SessionStart) -> None:
    """At the start of a session, before the ledger notes that a hook has seen it."""
    if news := news_for_session(call.ledger, call.prices, call.clock.now_ms()):
        call.reply.tell_user(news)


def keep_backup(call: Call, event: Event) -> None:
    """At the end of a session, and at the start of one in case the last had no end."""
    fresh_ms = call.clock.now_ms() - (0 if isinstance(event, SessionEnd) else HOUR)
    try:
        is_whole = back_up(call.ledger, fresh_ms, call.left_ms() // 2)
    except LedgerDamaged:
        raise
    except (LedgerError, OSError) as error:
        call.reply.fail(f"{backup_path()} cannot be written ({error}).", advisory=True)
    else:
        if not is_whole:
            raise LedgerDamaged("it was restored, so the event must be handled again")


def tell_plugin(call: Call, event: Event) -> None:
    """Let the plugin's copy of the hook step aside while the one from `brake init` runs.

    A settings file alone proves nothing, since Claude Code may be ignoring it. So the installed
    hook leaves a note, which the plugin's `scripts/hook.sh` trusts until that file changes.
    """
    if not pid_of(event.process) or "CLAUDE_PLUGIN_ROOT" in event.env:
        return
    note = paths.state("wired", str(pid_of(event.process)))
    with suppress(OSError, ValueError):  # Both copies run then, which is only slower.
        if isinstance(event, SessionStart) or _is_stale(note):
            _write_note(note, call)


def _is_stale(note: str) -> bool:
    with open(note, "rb") as file:
        _, settings = file.read().splitlines()
    return os.stat(note).st_mtime_ns <= os.stat(settings).st_mtime_ns


def _write_note(note: str, call: Call) -> None:
    for scope in (Scope.of_project(call.config.root), Scope.of_user()):
        settings = read_json(scope.settings)
        hooks = settings.get("hooks") if isinstance(settings, dict) else None
        if our_hooks(hooks).keys() >= HOOK_TIMEOUTS.keys():
            write_atomic(note, os.fsencode(f"{call.session_id}\n{scope.settings}\n"), durable=False)
            return


def _see_project(call: Call) -> None:
    root = call.config.root
    # The record of `init` also tells of a move to another disk, or one that no hook saw.
    scope = Scope.of_project(root)
    if (installed_as := InstallRecord.read(scope).scope_id) not in ("", scope.id):
        for former in vanished():
            if former.root and former.id == installed_as:
                call.ledger.move_project(former.root, root)
    call.ledger.see_project(root, worktrees(root))


def _warn_of_network(call: Call, machine: SessionState) -> None:

    if (warning := network_warning()) and machine.once(WARNED, "network"):
        call.reply.tell_user("brake: " + " ".join(warning))
