"""Redraw a full screen until the user quits."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.live import Live
from rich.text import Text

from brake.cli.output import print_lines

_SECONDS_PER_FRAME = 2


def watch(frame: Callable[[], list[str]]) -> None:
    live = Live(screen=True, auto_refresh=False, redirect_stdout=False)
    if live.console.is_dumb_terminal:
        print_lines(frame())
        return
    # Being terminated must give the terminal back too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), _keys() as next_key, live:
        key = ""
        while key.lower() != "q":
            lines = [f"brake top  {time.strftime('%H:%M:%S')}  q quits", "", *frame()]
            live.update(Text.from_ansi("\n".join(lines), no_wrap=True), refresh=True)
            key = next_key()


@contextmanager
def _keys() -> Iterator[Callable[[], str]]:
    """Gives a function that waits up to one frame for a key."""
    if not sys.stdin.isatty():
        yield _no_key
    elif sys.platform == "win32":
        import msvcrt

        def polled() -> str:
            for _ in range(_SECONDS_PER_FRAME * 20):
                if msvcrt.kbhit():
                    return msvcrt.getwch()
                time.sleep(0.05)
            return ""

        yield polled
    else:
        import select
        import termios
        import tty

        def awaited() -> str:
            if not select.select([sys.stdin], [], [], _SECONDS_PER_FRAME)[0]:
                return ""
            return os.read(sys.stdin.fileno(), 1).decode("latin-1") or "q"

        before = termios.tcgetattr(sys.stdin)
        try:
            tty.setcbreak(sys.stdin)
            yield awaited
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)


def _no_key() -> str:
    time.sleep(_SECONDS_PER_FRAME)
    return ""
