"""Running this machine's runtime on a made-up session that is over its budget."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass

from brake.base import paths
from brake.base.errors import BrakeError
from brake.base.files import write_json
from brake.install.sample_session import SampleSession


@dataclass(frozen=True)
class Trial:
    event: str
    command: list[str]
    """Built from a runtime's manifest. Words from a settings file could be a stranger's."""
    seconds: float


def check_runtime(command: list[str]) -> None:
    """Raises BrakeError unless it stops a session."""
    # A first start can be slow, as while a virus scanner reads the new files.
    if fault := first_fault([Trial("PreToolUse", [*command, "hook"], 60)]):
        raise BrakeError(
            f"{fault} Nothing was changed. If programs may not run from {paths.state()}, as on "
            "a noexec mount, set BRAKE_HOME to another folder and run `brake init` again."
        )


def first_fault(trials: Iterable[Trial]) -> str | None:
    """None if each of them stops the session."""
    with tempfile.TemporaryDirectory(prefix="brake-test-", ignore_cleanup_errors=True) as folder:
        session = SampleSession(folder)
        write_json(paths.project_config(str(session.project)), {"session": 1})
        session.prompt("Run the checks.")
        session.respond("true", read=0, written=0, output=500_000)
        for trial in trials:
            if fault := _fault(session, trial):
                return f"The {trial.event} hook did not stop a session over its budget: {fault}."
    return None


def _fault(session: SampleSession, trial: Trial) -> str | None:
    try:
        reply = session.send(trial.event, trial.command, trial.seconds)
    except BrakeError as error:
        return str(error)
    denied = reply.get("hookSpecificOutput", {}).get("permissionDecision") == "deny"
    if reply.get("continue") is not False or (trial.event == "PreToolUse" and not denied):
        return str(reply.get("systemMessage", "it let the session go on")).rstrip(".")
    # A strict hook that fails also stops, but it has then counted nothing.
    if not any(session.project.parent.glob("**/receipts/**/*.json")):
        return f"it refused with no receipt ({reply.get('stopReason')})"
    return None
