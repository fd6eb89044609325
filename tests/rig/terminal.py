"""The CLI's interactive interface, in a pseudo-terminal."""

import contextlib
import json
import os
import subprocess
import threading
import time
from pathlib import Path
from typing import Any

import pyte

from rig.outcome import Outcome
from rig.session import PATIENCE_SECONDS, Launch, Session

ROWS, COLUMNS = 150, 500  # roomy, so that messages neither wrap nor scroll away
_INPUT = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"
_SETTLE_MS = 500  # the CLI is idle for an instant before a background result wakes it
_QUESTION_SETTLES_SECONDS = 0.5  # and the CLI waits 0.4 before it takes a digit


class Terminal(Session):
    """Waits on the status that the CLI publishes about itself, not on silence."""

    _last_screen: str | None = None
    _session_id: str | None = None

    def __init__(self, launch: Launch, rows: int = ROWS, columns: int = COLUMNS) -> None:
        self._rows, self._columns = rows, columns
        super().__init__(launch)

    @property
    def screen(self) -> str:
        """The text on the screen, without blank lines and rules."""
        with self._drawing:
            rows = [self._screen.buffer[row] for row in range(self._rows)]
            lines = ["".join(r[x].data for x in range(max(r, default=-1) + 1)) for r in rows]
        return "\n".join(" ".join(line.split()) for line in lines if line.strip(" ─"))

    @property
    def session_id(self) -> str | None:
        self._session_id = self._status().get("sessionId", self._session_id)
        return self._session_id

    def answer_to(self, line: str) -> str:
        """What the screen shows between the last such typed line and the next."""
        self.wait_for(f"{_INPUT} {line}\n")
        return self.screen.rpartition(f"{_INPUT} {line}\n")[2].partition(_INPUT)[0]

    def wait_for(self, text: str) -> None:
        self.wait_until(lambda: text in self.screen, f"{text!r} on the screen")

    def wait_idle(self, since_ms: float = 0) -> None:
        """Wait until no agent works, background ones included."""

        def idle() -> bool:
            status = self._status()
            changed = status.get("statusUpdatedAt", 0)
            return status.get("status") == "idle" and since_ms <= changed < _now_ms() - _SETTLE_MS

        self.wait_until(idle, "the CLI to be idle")

    def enter(self, line: str) -> None:
        """Type a prompt or command and wait until it is dealt with."""
        self.wait_idle()
        self.wait_idle(since_ms=self.submit(line))

    def submit(self, line: str) -> float:
        """Type a line and press Enter. Returns the time of that, in milliseconds."""
        self.wait_until(lambda: self._status().get("status"), "the CLI to start")
        self.press("\x15" + line)  # Ctrl+U first: a blocked prompt returns to the input box.
        # An Enter in the same read as the text would count as pasted.
        self.wait_until(lambda: self._typed().startswith(line[:80].strip()), f"{line!r} to echo")
        pressed = _now_ms()
        self.press("\r")
        return pressed

    def answer(self, key: str, then: str = "") -> None:
        """Press an option of brake's question, which ignores keys in its first moments."""
        self.wait_for(f"{key}: ")
        time.sleep(_QUESTION_SETTLES_SECONDS)
        self.press(key)
        self.wait_until(
            lambda: then in self.screen if then else f"{key}: " not in self.screen,
            f"the answer {key} to be taken",
        )

    def choose(self, key: str) -> None:
        """Pick an option of Claude Code's own dialog, which also ignores its first moments."""
        self.wait_for(f"{key}. ")
        for _ in range(PATIENCE_SECONDS):
            time.sleep(1)
            if f"{key}. " not in self.screen:
                return
            self.press(key)

    def press(self, keys: str) -> None:
        os.write(self._keyboard, keys.encode())

    def finish(self) -> Outcome:
        """Leave with /exit once idle."""
        self.wait_idle()
        self._session_id, self._last_screen = self.session_id, self.screen
        self.submit("/exit")
        return super().finish()

    def close(self) -> None:
        super().close()
        self._tty.close()

    def _spawn(self) -> subprocess.Popen[bytes]:
        import termios  # Absent on Windows, where these tests are collected and then skipped.

        self._keyboard, tty = os.openpty()
        self._tty = os.fdopen(tty, "rb", buffering=0)
        termios.tcsetwinsize(tty, (self._rows, self._columns))
        self._screen = pyte.Screen(self._columns, self._rows)
        self._drawing = threading.Lock()
        threading.Thread(target=self._draw, daemon=True).start()
        # A session leader that opens a terminal by name makes it its controlling terminal.
        attach = ["sh", "-c", 'exec "$@" <>"$0" >&0 2>&0', os.ttyname(tty)]
        return self._start(attach + self.launch.argv)

    def _draw(self) -> None:
        stream = pyte.ByteStream(self._screen)
        with contextlib.suppress(OSError):  # The terminal's other end has closed.
            while data := os.read(self._keyboard, 65536):
                with self._drawing:
                    stream.feed(data)
        os.close(self._keyboard)

    def _typed(self) -> str:
        """What stands in the input box."""
        boxes = [line for line in self.screen.split("\n") if line.startswith(_INPUT)]
        return boxes[-1].removeprefix(_INPUT).strip() if boxes else ""

    def _status(self) -> dict[str, Any]:
        env = self.launch.env
        folder = Path(env.get("CLAUDE_CONFIG_DIR") or Path(env["HOME"], ".claude"), "sessions")
        for path in folder.glob("*.json"):
            with contextlib.suppress(OSError, ValueError):  # Another session's, or half written.
                if os.getsid(int(path.stem)) == self.process.pid:
                    return json.loads(path.read_bytes())
        return {}

    def _output(self) -> str:
        return self._last_screen or self.screen


def _now_ms() -> int:
    return time.time_ns() // 1_000_000
