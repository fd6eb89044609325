"""What a limit is, and what it makes its gauges from."""

from __future__ import annotations

from brake.base.clock import now_ms
from brake.budget.gauge import Policy
from brake.config.prices import load_prices

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from brake._core import Hold, Thread
    from brake.budget.facts import Facts, Kind
    from brake.budget.gauge import Gauge
    from brake.config.model import Config
    from brake.events.call import Call
    from brake.state.spend import Spend


_READING_MS = 1000


class Checkpoint:
    """How things stand for one agent, by one reading of the ledger."""

    def __init__(
        self,
        facts: Facts,
        spend: Spend,
        thread_id: str,
        thread: Thread | None,
        holds: Sequence[Hold],
    ) -> None:
        self.facts = facts
        self.spend = spend
        self.thread_id = thread_id
        """The name under which the ledger knows the agent."""
        self.thread = thread
        self.holds = holds
        """Other agents', on the whole machine."""


class Limit:
    """It lasts for one call. An error in it costs only its own gauges."""

    def __init__(self, call: Call, kind: Kind) -> None:
        self.call = call
        self.kind = kind

    def prepare(self, look: Callable[[], Checkpoint]) -> None:
        """Files and the network, which must come before the ledger is locked."""

    def gauges(self, point: Checkpoint) -> Iterable[Gauge]:
        """Runs under the lock, so it touches nothing but the ledger."""
        raise NotImplementedError

    def policy(self, settings: Config) -> Policy:
        """For a limit that is set in `settings`. It may read the price table, so call it early."""
        call = self.call
        prices = call.prices if settings.prices == call.config.prices else load_prices(settings)
        set_with = "brake set {}" if settings.root else "brake set {} --user"
        return Policy(prices, settings.lookahead, settings.mode, set_with)

    def read_other_sessions(
        self, roots: list[str] | None, since_ms: int, *, whole: bool = False
    ) -> None:
        """For `prepare`. `roots` are a project's root and worktrees; None for the machine."""
        from brake.state.sweep import read_recent

        ledger, within_ms = self.call.ledger, min(_READING_MS, self.call.left_ms() // 3)
        if self.kind == "view" and not within_ms:
            return
        if roots:
            ledger.see_project(roots[0], roots[1:])
        read_since_ms = self.call.read_since_ms
        if read_since_ms is not None and read_since_ms <= since_ms and not whole:
            return
        if read_recent(ledger, since_ms, now_ms(), within_ms, whole=whole).complete:
            self.call.read_since_ms = since_ms
        else:
            self.warn_once(
                "history", "brake is still reading earlier sessions; totals may read low."
            )

    def lifter(self, name: str, raised: int = 0, otherwise: str = "") -> Callable[[int], str]:
        """For `Gauge.lift`. `otherwise` follows the sentence on raising."""

        def lift(amount: int) -> str:
            from brake.limits.lifts import by_raising

            raising = by_raising(name, amount, self.call.event.session_id, self.call.config, raised)
            return f"{raising} {otherwise}" if otherwise else raising

        return lift

    def raiser(self, scope: str, name: str, until_ms: int = 0) -> Callable[[int, str], None]:
        """For `Gauge.add`."""

        def add(amount: int, request_id: str) -> None:
            from brake.state.raising import add_raise

            add_raise(self.call.config, scope, name, amount, request_id, until_ms)

        return add

    def warn_once(self, key: str, text: str) -> None:
        if self.kind != "view":
            self.call.warn_once(key, text)
