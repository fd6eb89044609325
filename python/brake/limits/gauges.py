"""All of a session's limits, and their gauges. Each limit fails alone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from brake._core import LedgerError
from brake.budget.facts import Facts
from brake.budget.gauge import Gauge, Policy, Tally
from brake.context import Call, Context
from brake.install.spelling import brake_command
from brake.limits.branch import BranchCeiling
from brake.limits.limit import Checkpoint, Limit, Subject
from brake.limits.periods import Periods
from brake.limits.plan import ExtraUsage, PlanPerSession, PlanWindows
from brake.limits.repeats import Repeats
from brake.limits.rules import rules_of
from brake.limits.run import RunBudget
from brake.limits.session import ParentCeilings, SessionCeilings
from brake.limits.subagents import FullShares, SubagentCounts
from brake.limits.team import TeamBalance, TeamBudget
from brake.state.controls import is_paused


class Pause(Limit):
    """`brake pause`: an order rather than a budget, so it holds in every mode."""

    @classmethod
    def applies(cls, subject: Subject) -> bool:
        return is_paused()

    def gauges(self, point: Checkpoint) -> Iterator[Tally]:
        def lift(_: int) -> str:
            command = brake_command(self.context.config.env)
            return f"To go on, run `{command} resume`."

        state = "Every session on this machine is paused."
        yield Tally("pause", Policy(self.context.prices), 0, 0, lift, state=state, unit="none")


LIMITS: tuple[type[Limit], ...] = (
    Pause,
    RunBudget,
    SessionCeilings,
    ParentCeilings,
    FullShares,
    BranchCeiling,
    Periods,
    SubagentCounts,
    PlanWindows,
    PlanPerSession,
    ExtraUsage,
    Repeats,
    TeamBudget,
    TeamBalance,
)


class Limits:
    """Each call of `gauges` follows one of `prepare`."""

    def __init__(self, subject: Subject, kinds: Sequence[type[Limit]] = LIMITS) -> None:
        self.subject, self._kinds = subject, kinds
        self.errors: list[Exception] = []
        self._made: dict[type[Limit], Limit] = {}
        self._ready: list[Limit] = []

    def prepare(self, event: tuple[Call, Callable[[], Facts]] | None = None) -> None:
        subject = self.subject
        subject.rules = rules_of(subject.context.config, subject.context.prices)
        self._ready, self.errors, subject.read_since_ms = [], [], None
        for kind in self._kinds:
            with self._alone():
                if kind.applies(subject):
                    limit = self._made.get(kind) or self._made.setdefault(kind, kind(subject))
                    if event:
                        limit.observe(*event)
                    limit.prepare()
                    self._ready.append(limit)

    def gauges(self, point: Checkpoint) -> list[Gauge]:
        gauges: list[Gauge] = []
        for limit in self._ready:
            with self._alone():
                gauges += limit.gauges(point)
        return gauges

    @contextmanager
    def _alone(self) -> Iterator[None]:
        try:
            yield
        except LedgerError:
            raise  # Without the ledger no limit can count, so that has a fallback of its own.
        except Exception as error:
            self.errors.append(error)


def view_gauges(
    context: Context, kinds: Sequence[type[Limit]] = LIMITS
) -> tuple[list[Gauge], list[str]]:
    """A session's gauges as the gate would read them now, and why any is missing."""
    limits = Limits(Subject(context, {}), kinds)
    limits.prepare()
    return limits.gauges(Checkpoint(context.clock.now_ms())), [str(e) for e in limits.errors]
