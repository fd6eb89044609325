"""Run a command on a pseudo-terminal."""

import os
import select
import subprocess

import pytest


def on_terminal(command, env, steps=()) -> tuple[int, str]:
    """The exit code and all that was shown.

    Each step is some text to wait for and a function to call then, with a way to type.
    """
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(command, env={"TERM": "xterm"} | env, **streams)
    os.close(theirs)
    shown, steps = b"", list(steps)
    try:
        while select.select([ours], [], [], 60)[0] and (chunk := _read(ours)):
            shown += chunk
            if steps and steps[0][0].encode() in shown:
                steps.pop(0)[1](lambda keys: os.write(ours, keys.encode()))
        return process.wait(10), shown.decode()
    finally:
        process.kill()
        os.close(ours)


def _read(terminal: int) -> bytes:
    try:
        return os.read(terminal, 65536)
    except OSError:  # Linux's way of saying that the other end has closed.
        return b""
