"""The budget of `brake run`, over every session that its command has started."""

from collections.abc import Callable, Iterator

from brake.base.processes import pid_of
from brake.budget.facts import Action, Facts
from brake.budget.gauge import Ceiling, Policy
from brake.budget.messages import typed
from brake.context import Call, Context
from brake.events.event import Prompt
from brake.limits.limit import Checkpoint, Limit, Subject
from brake.limits.rules import policy_of
from brake.runs.run import VARIABLE, Run, runs_in, stretch_of
from brake.state.spend import OfStretches, spent


def runs_of(context: Context) -> list[Run]:
    """The `brake run`s that the session is inside, outermost first."""
    return runs_in(context.config.env.get(VARIABLE, ""))


def join(call: Call) -> None:
    ledger, transcript = call.ledger, call.event.transcript_path
    for run in runs_of(call):
        if is_new := not run.has(call.session_id):
            # A long resumed session must be read to its end, or its past would count as new.
            ledger.read_session(transcript, call.session_id, call.left_ms() // 2)
        try:
            if is_new:
                run.join(ledger, call.prices, call.session_id, transcript)
            run.note_hooked(call.session_id, pid_of(call.event.process))
        except OSError as error:
            call.reply.stop(f"brake cannot count this session in the run's budget: {error}.")


class RunBudget(Limit):
    _is_prompt = False

    @classmethod
    def applies(cls, subject: Subject) -> bool:
        return bool(subject.context.config.env.get(VARIABLE))

    def observe(self, call: Call, look: Callable[[], Facts]) -> None:
        self._is_prompt = isinstance(call.event, Prompt)
        join(call)

    def prepare(self) -> None:
        context, settings = self.context, self.context.config.trusted
        # It was asked for on the command line, which outranks a config's `mode`.
        prices = policy_of(settings, context.config, context.prices).prices
        self._policy = Policy(prices, settings.lookahead)
        self._members = [
            (run, run.budget, run.members()) for run in runs_of(context) if run.budget is not None
        ]
        for damage in filter(None, (run.damage() for run, _, _ in self._members)):
            self.subject.notices[damage] = f"brake: {damage}"
        if self.subject.action in (Action.TOOL, Action.SPAWN):
            return
        # Another session's last lines come after its last hook.
        until_ms = context.clock.now_ms() + context.left_ms() // 2
        for member in (member for _, _, members in self._members for member in members):
            session = context.ledger.session(member["session_id"])
            if self._is_prompt or not (session and session.ended):
                within_ms = max(0, until_ms - context.clock.now_ms())
                context.ledger.read_session(member["transcript"], member["session_id"], within_ms)

    def gauges(self, point: Checkpoint) -> Iterator[Ceiling]:
        for run, budget, members in self._members:
            stretches = [stretch_of(member) for member in members]
            sessions = {stretch.session_id for stretch in stretches}
            yield Ceiling(
                "run",
                self._policy,
                budget,
                spent(self.context.ledger, self._policy.prices, OfStretches(stretches)).total,
                _lift(budget),
                title="run budget",
                holds=[hold for hold in point.holds if hold.session_id in sessions],
                key=run.gauge_key,
            )


def _lift(budget: int) -> Callable[[int], str]:
    return lambda amount: (
        f"To go on, start a new `brake run --budget {typed(budget + amount)}`; "
        "`claude --resume` picks this session up."
    )
