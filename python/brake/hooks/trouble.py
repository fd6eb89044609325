"""What a hook does about an error: log it, then warn once or, under `strict`, refuse."""

from __future__ import annotations

import os
import sys
import time

from brake._core import digest, dump_json
from brake.base import paths
from brake.base.errors import BrakeError
from brake.base.files import make_private_folder, open_private
from brake.base.text import printable
from brake.config.load import load_for_process
from brake.events.event import launch_dir
from brake.events.reply import GATES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.events.event import Event
    from brake.events.reply import Reply

_LONGEST_LOG = 1 << 20
_MOD_GATES = ("ModRequest", "ModSend", "ModSideRequest")
_ALWAYS_THROUGH = ("brake", "compact", "clear")


def report(event: Event, reply: Reply, *, strict: bool) -> None:
    causes = {_describe(cause): (cause, advisory) for cause, advisory in reply.failures}
    exempt = bool(event.command) and event.command[0] in _ALWAYS_THROUGH
    # The terminal does not show what a subagent's hook says, so that uses up no warning.
    hidden = bool(event.agent_id) and event.interactive and not event.is_from_mod
    for text, (cause, advisory) in causes.items():
        _log(f"{event.name} {event.session_id}: {text}", cause)
        if strict and not advisory and not exempt and event.name in (*GATES, *_MOD_GATES):
            reply.stop(
                f"brake refuses, as strict mode asks when it cannot check the budget. {text} "
                "Run `brake doctor`."
            )
        # At SessionEnd nobody would see the one warning.
        elif event.name != "SessionEnd" and not hidden and _is_news(event.session_id, text):
            reply.tell_user(f"brake: {text} Run `brake doctor`.")


def unreadable_input(error: ValueError, *, strict: bool) -> tuple[int, bytes]:
    """The exit code and output for input too malformed to name its event."""
    text = f"The hook's input cannot be read: {error}."
    _log(text, None)
    config = load_for_process(launch_dir(""))
    if ((strict or config.strict) and config.mode != "warn") or config.team:
        return 2, b""
    if not _is_news(os.environ.get("CLAUDE_CODE_SESSION_ID", ""), "input"):
        return 0, b""
    return 0, dump_json({"systemMessage": f"brake: {text} The budget was not checked."}) + b"\n"


def _describe(cause: BaseException | str) -> str:
    if isinstance(cause, str | BrakeError):
        return printable(str(cause))
    return printable(f"A check failed ({type(cause).__name__}: {cause}).")[:500]


def _log(text: str, cause: object) -> None:
    line = f"{time.strftime('%Y-%m-%dT%H:%M:%S%z')} {printable(text)}\n"
    if isinstance(cause, Exception):
        import traceback

        line += "".join(traceback.format_exception(cause))
    path = paths.state("brake.log")
    try:
        print(f"brake: {printable(text)}", file=sys.stderr)
        make_private_folder(os.path.dirname(path))
        if os.path.exists(path) and os.path.getsize(path) > _LONGEST_LOG:
            os.replace(path, path + ".1")
        with open(path, "ab", opener=open_private) as log:
            log.write(line.encode(errors="replace"))
    except OSError:
        pass  # A full disk may be the very trouble.


def _is_news(session_id: str, text: str) -> bool:
    """Remembered by an empty file, since the ledger may be what failed."""
    name = digest(f"{session_id}:{text}")
    try:
        make_private_folder(paths.state("warned"))
        os.close(open_private(paths.state("warned", name), os.O_CREAT | os.O_EXCL | os.O_WRONLY))
    except FileExistsError:
        return not os.path.isdir(paths.state("warned"))
    except OSError:
        pass
    return True
