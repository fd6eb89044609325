"""Looking after the ledger and the state folder when a session begins and ends."""

from __future__ import annotations

import os

from brake._core import LedgerDamaged, LedgerError
from brake.base import paths
from brake.base.clock import DAY, HOUR, now_ms
from brake.base.git import worktrees
from brake.base.pruning import remove_older
from brake.claude.folders import remember_folder
from brake.doctor.unbraked import news_for_session
from brake.install.leftovers import sweep_state
from brake.install.record import InstallRecord
from brake.install.scope import Scope
from brake.state.ledger import back_up, backup_path
from brake.state.periods import period_limits
from brake.state.session import MACHINE, WARNED, Note, SessionState
from brake.state.sweep import read_recent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.events.call import Call

# Longer than any period, and than Claude Code keeps a transcript by default.
_KEPT_MS = 35 * DAY
_PRUNED: Note[int] = Note("pruned")


def step(call: Call) -> None:
    """At the start of a session."""
    now = now_ms()
    sweep_state(call.config.root)
    projects = os.path.dirname(os.path.dirname(call.event.transcript_path))
    if os.environ.get("CLAUDE_CONFIG_DIR") and os.path.basename(projects) == "projects":
        is_bound = bool(call.config.system_values)
        remember_folder(os.path.dirname(projects), for_every_ledger=is_bound)
    _see_project(call)
    # After a time with no hooks, the first prompt should meet all that was spent meanwhile.
    if limits := period_limits(call.config, now):
        since_ms = min([limit.start_ms for limit in limits])
        read_recent(call.ledger, since_ms, now, call.left_ms() // 4, whole=True)
    machine = SessionState(call.ledger, MACHINE)
    if abs(now - (machine.get(_PRUNED) or 0)) > DAY:
        machine.set(_PRUNED, now)
        call.ledger.prune(now - _KEPT_MS)
        for folder in ("warned", "wired"):
            remove_older(paths.state(folder), now - _KEPT_MS)
        _warn_of_network(call, machine)


def tell_of_unbraked_spend(call: Call) -> None:
    """At the start of a session, before the ledger notes that a hook has seen it."""
    event = call.event
    if news := news_for_session(call.ledger, call.prices, call.config, event.session_id, now_ms()):
        call.reply.tell_user(news)


def keep_backup(call: Call) -> None:
    """At the end of a session, and at the start of one in case the last had no end."""
    fresh_ms = now_ms() - (0 if call.event.name == "SessionEnd" else HOUR)
    try:
        is_whole = back_up(call.ledger, fresh_ms, call.left_ms() // 2)
    except LedgerDamaged:
        raise
    except (LedgerError, OSError) as error:
        call.reply.fail(f"{backup_path()} cannot be written ({error}).", advisory=True)
    else:
        if not is_whole:
            raise LedgerDamaged("it was restored, so the event must be handled again")


def _see_project(call: Call) -> None:
    root = call.config.root
    # The record of `init` also tells of a move to another disk, or one that no hook saw.
    scope = Scope.of_project(root)
    if (installed_as := InstallRecord.read(scope).scope_id) not in ("", scope.id):
        from brake.install.registry import vanished

        for former in vanished():
            if former.root and former.id == installed_as:
                call.ledger.move_project(former.root, root)
    call.ledger.see_project(root, worktrees(root))


def _warn_of_network(call: Call, machine: SessionState) -> None:
    from brake.state.network import network_warning

    if (warning := network_warning()) and machine.once(WARNED, "network"):
        call.reply.tell_user("brake: " + " ".join(warning))
