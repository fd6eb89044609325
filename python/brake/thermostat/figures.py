"""A session's figures now, and the tokens in the rolling window, from the ledger's totals."""

from collections.abc import Iterable

from brake._core import Ledger, Prices, Request, Usage
from brake.base.clock import MINUTE, SECOND
from brake.budget.estimate import context_of
from brake.claude.transcripts import HEAD_BYTES, main_entries, time_ms
from brake.state.spend import OfSession, spent
from brake.state.sweep import read_recent
from brake.thermostat.settings import ThermostatSettings

_MOST_RECENT = 4096
CAVEAT = "a local estimate; /usage has the real quota"


class SessionFigures:
    """Cost and tokens include subagents; context and cache hit are the main thread's."""

    def __init__(
        self, ledger: Ledger, prices: Prices, settings: ThermostatSettings, session_id: str
    ) -> None:
        self.usage = ledger.session_usage(session_id, prices)
        self.by_model: dict[str, int] = {}
        self.delegated = 0
        for row in self.usage:
            cost = row.cost if settings.prices_reads else row.cost - row.cache_read_cost
            self.by_model[row.model] = self.by_model.get(row.model, 0) + cost
            self.delegated += cost if row.agent_id else 0
        self.counted = sum(self.by_model.values())
        """The transcripts' total."""
        spend = spent(ledger, prices, OfSession(session_id))
        self.transcript = session.transcript if (session := ledger.session(session_id)) else ""
        self.cost = self.counted + spend.side
        """With the requests that only Claude Code's own total shows, as ceilings count it."""
        self.estimated = sorted({row.model for row in self.usage if row.estimated})
        self.model = max(self.by_model, key=self.by_model.__getitem__, default="")
        self.started_ms = min((row.first_ms for row in self.usage), default=0)
        self.last_ms = max((row.last_ms for row in self.usage), default=0)
        self.hit = hit_rate(row for row in self.usage if not row.agent_id)
        thread = ledger.thread(session_id, "", prices)
        self.requests = thread.requests if thread else 0
        self.context = context_of(thread.latest) if thread else 0
        self.current_model = thread.latest.model if thread else ""
        self.long_cache = bool(thread and thread.cache_ttl_ms > 5 * MINUTE)

    def began_ms(self) -> int:
        """At the first prompt, unless a fork copied that from its parent. It reads the file."""
        first = 0
        for row in main_entries(self.transcript, HEAD_BYTES):
            at = time_ms(row)
            if row["type"] == "assistant":
                first = first if at >= self.started_ms else 0
                break
            first = first or at
        return min(filter(None, (first, self.started_ms)), default=0)


def hit_rate(rows: Iterable[Usage | Request]) -> int:
    """Cache reads, in whole percent of the prompt tokens."""
    read = prompt = 0
    for row in rows:
        read += row.cache_read
        prompt += context_of(row)
    return 100 * read // prompt if prompt else 0


def is_main(request: Request) -> bool:
    return not request.agent_id and not request.aside


def last_requests(ledger: Ledger, prices: Prices, session_id: str, count: int) -> list[Request]:
    """The main thread's last `count`, with the subagents' requests that lie among them."""
    last = count = min(count, _MOST_RECENT)
    while count > 0:
        requests = ledger.requests(session_id, prices, last)
        main = [index for index, request in enumerate(requests) if is_main(request)][-count:]
        if len(main) == count or len(requests) < last or last >= _MOST_RECENT:
            return requests[main[0] :] if main else []
        last *= 4
    return []


def short_count(count: int) -> str:
    """`950`, `12K` or `1.5M`."""
    if count >= 1_000_000:
        return f"{count / 1_000_000:.1f}M"
    return f"{count // 1000}K" if count >= 1000 else str(count)


def window_now(
    ledger: Ledger, prices: Prices, settings: ThermostatSettings, now_ms: int, within_ms: int
) -> int:
    """0, with nothing scanned, while the window is off."""
    if not settings.window_tokens:
        return 0
    since = window_start(settings, now_ms)
    read_recent(ledger, since, now_ms, within_ms)
    return sum(counted_tokens(row, settings) for row in ledger.usage_since(since, prices))


def window_start(settings: ThermostatSettings, end_ms: int) -> int:
    return max(0, end_ms - settings.window_sec * SECOND)


def counted_tokens(row: Usage, settings: ThermostatSettings) -> int:
    cached = row.cache_read if settings.window_count_cached else 0
    return row.input + row.cache_write_5m + row.cache_write_1h + row.output + cached


def hours(seconds: int) -> str:
    return f"{round(seconds / 3600, 2):g}h"
