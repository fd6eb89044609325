"""What a limit is, what it makes its gauges from, and the sentences that say how to lift one."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from brake._core import Hold, Thread
from brake.base.money import CENT
from brake.base.text import printable
from brake.budget.facts import Action, Facts
from brake.budget.gauge import Gauge
from brake.budget.messages import typed
from brake.context import Call, Context
from brake.install.spelling import brake_command, shell_line
from brake.limits.rules import Rule, Rules
from brake.state import controls
from brake.state.sweep import read_recent

_READING_MS = 1000
_SHORT_ID = 8


@dataclass
class Subject:
    """Whose limits they are."""

    context: Context
    rules: Rules
    agent_id: str = ""
    action: Action | None = None
    """None where somebody only looks."""
    notices: dict[str, str] = field(default_factory=dict)
    """By key, what the user should hear once in the session."""
    read_since_ms: int | None = None
    """How far back other sessions have been read for these gauges."""


@dataclass(frozen=True)
class Checkpoint:
    """How things stand for one agent, by one reading of the ledger."""

    now_ms: int
    thread_id: str = ""
    """The name under which the ledger knows the agent."""
    thread: Thread | None = None
    holds: Sequence[Hold] = ()
    """Other agents', on the whole machine."""
    facts: Facts | None = None
    """None where somebody only looks."""


class Limit:
    """It lasts for one event or one screen. An error in it costs only its own gauges."""

    KEYS: tuple[str, ...] = ()

    def __init__(self, subject: Subject) -> None:
        self.subject, self.context = subject, subject.context

    @classmethod
    def applies(cls, subject: Subject) -> bool:
        return any(key in subject.rules for key in cls.KEYS)

    def observe(self, call: Call, look: Callable[[], Facts]) -> None:
        """Record what an event tells. No screen calls it, and no other method records anything."""

    def prepare(self) -> None:
        """Read files, which must come before the ledger is locked."""

    def gauges(self, point: Checkpoint) -> Iterable[Gauge]:
        """Runs under the lock, so it reads nothing but the ledger."""
        raise NotImplementedError

    @property
    def is_view(self) -> bool:
        return self.subject.action is None

    def rules(self, *keys: str) -> list[Rule]:
        return [rule for key in keys or self.KEYS for rule in self.subject.rules.get(key, ())]

    def session_holds(self, point: Checkpoint) -> list[Hold]:
        return [hold for hold in point.holds if hold.session_id == self.context.session_id]

    def read_other_sessions(
        self, roots: list[str] | None, since_ms: int, *, whole: bool = False
    ) -> None:
        """For `prepare`. `roots` are a project's root and worktrees; None for the machine."""
        context, subject = self.context, self.subject
        within_ms = min(_READING_MS, context.left_ms() // 3)
        if self.is_view and not within_ms:
            return
        if roots:
            context.ledger.see_project(roots[0], roots[1:])
        if subject.read_since_ms is not None and subject.read_since_ms <= since_ms and not whole:
            return
        now_ms = context.clock.now_ms()
        if read_recent(context.ledger, since_ms, now_ms, within_ms, whole=whole).complete:
            subject.read_since_ms = since_ms
        else:
            text = "brake is still reading earlier sessions; totals may read low."
            subject.notices["history"] = text

    def lifter(self, name: str, raised: int = 0, otherwise: str = "") -> Callable[[int], str]:
        """For `Gauge.lift`. `otherwise` follows the sentence on raising."""
        return lambda amount: (
            f"{by_raising(self.context, name, amount, raised)} {otherwise}".strip()
        )

    def raiser(self, scope: str, name: str, until_ms: int = 0) -> Callable[[int, str], None]:
        """For `Gauge.add`."""
        add = partial(controls.add_raise, self.context.config, scope, name)
        return lambda amount, request: add(amount, self.context.clock.now_ms(), request, until_ms)


def by_raising(context: Context, name: str, amount: int, raised: int = 0) -> str:
    """`amount` is in dollars. No more is advised than `max_raise` leaves."""
    env = context.config.env
    if (left := controls.raise_left(context.config, raised)) is not None:
        if left < CENT:
            further = " further" * bool(raised)
            return f"`max_raise` allows no{further} raise. To go on, change that or the limit."
        amount = amount if name.startswith("plan_") else min(amount, left // CENT * CENT)
    words = f"raise {typed(amount)}" + ("" if name == "session" else f" --{name.replace('_', '-')}")
    return f"To go on, run `{brake_command(env)} {words}{_naming_session(context)}`."


def typed_in_session(context: Context, lift: str, *, names_limit: bool = True) -> str:
    """A gauge's `lift` for someone at this session's prompt, where `/brake` is shorter."""
    run = re.escape(f"run `{brake_command(context.config.env)} ")
    raising = rf"{run}(raise \S+)( --[\w-]+)?{re.escape(_naming_session(context))}`"
    lift = re.sub(raising, r"type `/brake \1\2`" if names_limit else r"type `/brake \1`", lift)
    return re.sub(rf"{run}resume`", "type `/brake resume`", lift)


def _naming_session(context: Context) -> str:
    """By the start of its id, if a command can look that up in the ledger."""
    session_id, start = context.session_id, context.session_id[:_SHORT_ID]
    if not (isinstance(context, Call) and context.is_on_copy):
        alike = [each.id for each in context.ledger.sessions() if each.id.startswith(start)]
        session_id = start if alike == [session_id] else session_id
    return f" --session-id {printable(shell_line([session_id]))}"


def by_setting(context: Context, rule: Rule, value: object, otherwise: str = "") -> str:
    """The change lasts, so it comes last."""
    env, key = context.config.env, rule.key
    where = printable(shell_line(["--project", rule.project])) if rule.project else "--user"
    way = f"run `{brake_command(env)} set {key} {value} {where}`"
    if rule.project and (variable := f"BRAKE_{key.upper()}") in env:
        way = f"start Claude Code again with {variable}={value}"
    return f"To go on, {f'{otherwise}, or ' if otherwise else ''}{way}."
