"""What is done about an error: it is logged, and the user is warned once or the agent refused."""

import os
import traceback
from collections.abc import Mapping
from contextlib import suppress

from brake._core import digest
from brake.base import paths
from brake.base.clock import Clock, local_time
from brake.base.diagnostics import to_stderr
from brake.base.errors import BrakeError
from brake.base.files import make_private_folder, open_private
from brake.base.text import printable
from brake.claude.protocol import launch_dir
from brake.config.load import load_config
from brake.context import Mod
from brake.events.event import (
    GATES,
    AgentRequest,
    Compaction,
    Event,
    ModEvent,
    Prompt,
    Send,
    SessionEnd,
    SideRequest,
)
from brake.events.reply import Reply

_LONGEST_LOG = 1 << 20
_ALWAYS_THROUGH = (["brake"], ["compact"], ["clear"])


class Troubles:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._told: set[str] = set()

    def report(self, event: Event, reply: Reply, mod: Mod | None, *, strict: bool) -> None:
        failures = {_describe(failure.cause): failure for failure in reply.failures}
        is_gate = isinstance(event, (*GATES, AgentRequest, Send, SideRequest))
        is_gate |= isinstance(event, Compaction) and not event.manual
        if isinstance(event, Prompt) and event.command[:1] in _ALWAYS_THROUGH:
            is_gate = False
        # An error must not be the thing that lets a waiting request go.
        is_let_go = (
            isinstance(event, ModEvent)
            and (event.waiting or (mod and (event.session_id, event.agent_id) in mod.held_up))
            and not reply.wait
        )
        # The terminal does not show what a subagent's hook says, and nobody sees a last word.
        is_unseen = isinstance(event, SessionEnd) or (
            bool(event.agent_id) and event.interactive and not isinstance(event, ModEvent)
        )
        for text, (cause, advisory) in failures.items():
            self._log(f"{event.name} {event.session_id}: {text}", cause)
            if is_gate and not advisory and strict:
                reply.stop(
                    f"brake refuses, as strict mode asks when it cannot check the budget. {text} "
                    "Run `brake doctor`."
                )
            elif is_gate and not advisory and is_let_go and isinstance(cause, Exception):
                reply.stop(
                    f"brake keeps back a request that did not fit. {text} Run `brake doctor`."
                )
            elif not is_unseen and self._is_news(event.session_id, text):
                reply.tell_user(f"brake: {text} Run `brake doctor`.")

    def unreadable(
        self, error: ValueError, env: Mapping[str, str], cwd: str, *, strict: bool
    ) -> tuple[int, dict[str, str]]:
        """The exit code and output for input too malformed to name its event."""
        text = f"The hook's input cannot be read: {error}."
        self._log(text, None)
        config = load_config(launch_dir(env, cwd), env)
        if ((strict or config.strict) and config.mode != "warn") or config.team:
            return 2, {}
        if not self._is_news(env.get("CLAUDE_CODE_SESSION_ID", ""), "input"):
            return 0, {}
        return 0, {"systemMessage": f"brake: {text} The budget was not checked."}

    def _log(self, text: str, cause: object) -> None:
        line = f"{local_time(self._clock.now_ms(), '%Y-%m-%dT%H:%M:%S%z')} {printable(text)}\n"
        if isinstance(cause, Exception) and not isinstance(cause, BrakeError):
            line += "".join(traceback.format_exception(cause))
        path = paths.state("brake.log")
        with suppress(OSError):  # A full disk may be the very trouble.
            to_stderr(f"brake: {printable(text)}")
            make_private_folder(os.path.dirname(path))
            if os.path.exists(path) and os.path.getsize(path) > _LONGEST_LOG:
                os.replace(path, path + ".1")
            with open(path, "ab", opener=open_private) as log:
                log.write(line.encode(errors="replace"))

    def _is_news(self, session_id: str, text: str) -> bool:
        """Remembered here and by an empty file, since the ledger may be what failed."""
        if (name := digest(f"{session_id}:{text}")) in self._told:
            return False
        self._told.add(name)
        try:
            make_private_folder(paths.state("warned"))
            flags = os.O_CREAT | os.O_EXCL | os.O_WRONLY
            os.close(open_private(paths.state("warned", name), flags))
        except FileExistsError:
            return not os.path.isdir(paths.state("warned"))
        except OSError:
            pass
        return True


def _describe(cause: BaseException | str) -> str:
    if isinstance(cause, str | BrakeError):
        return printable(str(cause))
    return printable(f"A check failed ({type(cause).__name__}: {cause}).")[:500]
