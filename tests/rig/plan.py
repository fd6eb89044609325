"""A subscription's usage windows, as the API reports them in response headers."""

import math
import threading
import time
from dataclasses import dataclass, field

_WEEK_SECONDS_LEFT = 4 * 86_400


@dataclass
class Plan:
    """The 5-hour window fills by `step` points a request, the 7-day one by a tenth of that."""

    percent: float
    step: float
    window_seconds: float = 7200
    week_percent: float = 30.0
    model_percent: float | None = None
    """A weekly window of the model's own, which fills by `model_step` points a request."""
    model_step: float = 2
    is_whole: bool = False
    """Report whole percentages, as the real server does."""
    overage_requests: int = field(default=0, init=False)
    _resets_at: int = field(default=0, init=False)
    _week_resets_at: int = field(default=0, init=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    def charge(self) -> None:
        """Count one request. The first starts the clock; one in a full window is paid overage."""
        now = time.time()
        if not self._resets_at:
            self._week_resets_at = math.ceil(now + _WEEK_SECONDS_LEFT)
        elif now >= self._resets_at:
            self.percent = 0
        if now >= self._resets_at:
            self._resets_at = math.ceil(now + self.window_seconds)
        if self.percent >= 100:
            self.overage_requests += 1
        else:
            self.use(self.step)
            if self.model_percent is not None:
                self.model_percent = min(100, self.model_percent + self.model_step)

    def use(self, points: float) -> None:
        """Points of the 5-hour window. A test calls it for use on another device."""
        with self._lock:
            self.percent = min(100, self.percent + points)
            self.week_percent = min(100, self.week_percent + points / 10)

    def headers(self) -> dict[str, str]:
        if not self._resets_at:
            return {}
        status = "rejected" if self.percent >= 100 else "allowed"
        values = {
            "status": status,
            "reset": self._resets_at,
            "representative-claim": "five_hour",
            "5h-status": status,
            "5h-utilization": self._share(self.percent),
            "5h-reset": self._resets_at,
            "7d-status": "allowed",
            "7d-utilization": self._share(self.week_percent),
            "7d-reset": self._week_resets_at,
            "overage-status": "allowed",
        }
        if self.model_percent is not None:
            values["7d_oi-utilization"] = self._share(self.model_percent)
            values["7d_oi-reset"] = self._week_resets_at
        return {f"anthropic-ratelimit-unified-{name}": str(v) for name, v in values.items()}

    def _share(self, percent: float) -> float:
        return round((int(round(percent, 6)) if self.is_whole else percent) / 100, 4)
