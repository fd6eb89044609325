"""One process at a time changes a session's meter."""

from __future__ import annotations

import os
import time

from brake.clock import now_ms
from brake.cycles.client import DEADLINE_MS, UNREACHABLE, CyclesError
from brake.locks import try_lock

LOCK = ".lock"


class MeterLock:
    """Entering raises CyclesError if the holder, who waits on the server, takes too long."""

    def __init__(self, meter_path: str, within_ms: int) -> None:
        self._path = os.path.join(os.path.dirname(meter_path), LOCK)
        self._deadline_ms = now_ms() + min(within_ms, DEADLINE_MS)

    def __enter__(self) -> None:
        while (descriptor := try_lock(self._path)) is None:
            if now_ms() >= self._deadline_ms:
                raise CyclesError(UNREACHABLE, "another hook is still waiting for the server")
            time.sleep(0.005)
        self._descriptor = descriptor

    def __exit__(self, *error: object) -> None:
        os.close(self._descriptor)
