"""One `init` or `off` at a time."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from brake import paths
from brake.errors import BrakeError
from brake.locks import try_lock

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
