"""The time, in the ledger's unit."""

import threading
import time

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


class Clock:
    """The system's. All that handles an event is given one, so a test can bring its own."""

    def __init__(self) -> None:
        self._sleepers = threading.Condition()

    def now_ms(self) -> int:
        return now_ms()

    def sleep(self, ms: int) -> None:
        """For this long at most: `wake` ends it early."""
        with self._sleepers:
            self._sleepers.wait(ms / SECOND)

    def wake(self) -> None:
        with self._sleepers:
            self._sleepers.notify_all()


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def local_time(at_ms: int, pattern: str = "%a %H:%M") -> str:
    return time.strftime(pattern, time.localtime(at_ms // SECOND))


def timestamp(at_ms: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(max(0, at_ms) // SECOND))
