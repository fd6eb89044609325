"""An agent that works with pauses, and the cache writes that they cause."""

import time

_MINUTES = {"5m": 5, "1h": 60}


def work(transcript, lifetime, minutes, start=None):
    """Ten requests on a context of 100,000 tokens, `minutes` apart. By default they end now."""
    start = time.time() - 10 * 60 * minutes if start is None else start
    for number in range(10):
        is_cached = number and minutes < _MINUTES[lifetime]
        kind = "cache_read" if is_cached else f"cache_write_{lifetime}"
        transcript.request(**{kind: 100_000}, tool=None, at=start + number * 60 * minutes)
