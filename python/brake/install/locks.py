"""File locks, which the system lets go of when their process dies."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from brake import paths
from brake.errors import BrakeError
from brake.files import make_private_folder, open_private

_MOST_WAIT_SECONDS = 120


@contextmanager
def installing() -> Iterator[None]:
    """Be the one process of this user that changes runtimes, settings and their records."""
    deadline = time.monotonic() + _MOST_WAIT_SECONDS
    while (held := try_lock(paths.state("install.lock"))) is None:
        if time.monotonic() > deadline:
            raise BrakeError("Another `brake init` or `brake off` is running. Let it finish.")
        time.sleep(0.05)
    try:
        yield
    finally:
        os.close(held)


def try_lock(path: str) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another holds it."""
    make_private_folder(os.path.dirname(path))
    descriptor = open_private(path, os.O_CREAT | os.O_RDWR)
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        os.close(descriptor)
        return None
    return descriptor
