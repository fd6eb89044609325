"""An agent's thread, rebuilt from its recorded requests."""

from dataclasses import dataclass

from brake._core import Request
from brake.budget.estimate import context_of


@dataclass
class PastThread:
    """An agent's thread as the ledger had it after one of its requests."""

    latest: Request
    requests: int
    cache_ttl_ms: int
    wrote_1h: bool
    has_missed: bool

    @property
    def hour_cache(self) -> bool:
        return self.wrote_1h or not (self.latest.agent_id or self.cache_ttl_ms)


def thread_after(before: PastThread | None, request: Request) -> PastThread:
    was = before or PastThread(request, 0, 0, False, False)
    context = context_of(was.latest)
    should_hit = (
        request.at_ms - was.latest.at_ms < was.cache_ttl_ms and context_of(request) >= context
    )
    ttl_ms = 300_000 if request.cache_write_5m else 3_600_000 if request.cache_write_1h else 0
    return PastThread(
        request,
        was.requests + 1,
        ttl_ms or was.cache_ttl_ms,
        was.wrote_1h or bool(request.cache_write_1h),
        was.has_missed or (should_hit and request.cache_read < context // 2),
    )
