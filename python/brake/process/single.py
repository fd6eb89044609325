"""`brake hook` and `brake status` where there is no session's process: a host for this one run."""

import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from brake._core import read_input
from brake.hooks.host import WHAT_STATUS_IS, Caller, Host

_writing = threading.Lock()


def answer_once(arguments: Sequence[str]) -> NoReturn:
    """Leaves by `os._exit`, since tearing Python down would take longer than the work."""
    if arguments[0] == "status" and (sys.stdin is None or sys.stdin.isatty()):
        _write(WHAT_STATUS_IS.encode())
        os._exit(0)
    host, exit_code = Host(), 0
    caller = Caller(arguments, dict(os.environ), _working_directory(), is_gone=lambda: False)
    if "--mod" in arguments:
        host.serve_mod(caller, sys.stdin.buffer, _write)
    else:
        answer = host.answer(caller, read_input)
        exit_code = answer.exit_code
        _write(answer.stdout, answer.stderr)
        host.rest()
    host.close()
    os._exit(exit_code)


def _write(stdout: bytes, stderr: bytes = b"") -> None:
    for stream, data in ((sys.stdout, stdout), (sys.stderr, stderr)):
        with _writing, suppress(OSError):
            if stream and data:
                stream.buffer.write(data)
                stream.flush()


def _working_directory() -> str:
    """Empty if it has been deleted."""
    try:
        return os.getcwd()
    except OSError:
        return ""
