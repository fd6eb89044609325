"""File locks, which the system lets go of when their process dies."""

import os
import sys

from brake.base.clock import Clock
from brake.base.files import make_private_folder, open_private

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

# Windows' C libraries differ in the number that they give a lock that is held.
_HELD = (OSError,) if sys.platform == "win32" else (BlockingIOError, PermissionError)
# Under Wine each try keeps a descriptor until the holder is done.
_MOST_TRIES = 1000


def try_lock(path: str) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another holds it."""
    make_private_folder(os.path.dirname(path))
    descriptor = open_private(path, os.O_CREAT | os.O_RDWR)
    try:
        if sys.platform == "win32":
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except _HELD:
        os.close(descriptor)
        return None
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def lock_within(path: str, within_ms: int, clock: Clock | None = None) -> int | None:
    """Like `try_lock`, after waiting up to this long for the holder."""
    clock = clock or Clock()
    began_ms = clock.now_ms()
    # A clock that is set back ends the wait too.
    while (descriptor := try_lock(path)) is None and 0 <= clock.now_ms() - began_ms < within_ms:
        clock.sleep(max(5, within_ms // _MOST_TRIES))
    return descriptor
