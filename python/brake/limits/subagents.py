"""How many subagents may run: at once, in a session, by their shares, and before brake asks."""

from collections.abc import Callable, Iterator, Sequence

from brake._core import Agent
from brake.base.clock import MINUTE
from brake.base.money import dollars
from brake.base.text import plural
from brake.budget.estimate import Estimate, NextRequest
from brake.budget.facts import SPAWNING, Action, Facts
from brake.budget.gauge import Ask, Choice, Policy, Tally
from brake.context import Call, Context
from brake.limits.limit import Checkpoint, Limit, Subject, by_raising, by_setting
from brake.limits.rules import Rule
from brake.state import controls
from brake.state.mod import ASKED_AT, TURN_BEGAN
from brake.state.session import CAUTIONS, RESTARTED, Note
from brake.state.spend import OfFamily, OfSubagents, live_agents, spent

_WITHOUT_SHARE: Note[bool] = Note("unreserved:")
_PATIENCE_MS = 2 * MINUTE
_FAN_OUT = "ask_at_subagents"
_MORE = 10
_CHEAPER_MODELS = ("sonnet", "haiku")


class SubagentCounts(Limit):
    KEYS = ("subagents_at_once", "subagents_per_session")

    @classmethod
    def applies(cls, subject: Subject) -> bool:
        return super().applies(subject) or _may_fan_out(subject)

    def gauges(self, point: Checkpoint) -> Iterator[Tally]:
        context, subject = self.context, self.subject
        if subject.action not in (Action.SPAWN, None) and not subject.agent_id:
            return
        for rule in self._binding(point, "subagents_at_once"):
            live = live_agents(context.ledger, context.session_id, point.now_ms)
            # An agent that is resumed joins the end of the queue.
            restarted = context.state.all(RESTARTED)
            live.sort(key=lambda agent: restarted.get(agent.id, agent.started_ms))
            yield self._gauge(point, rule, live, "running")
        for rule in self._binding(point, "subagents_per_session"):
            started = context.ledger.agents(context.session_id)
            yield self._gauge(point, rule, started, "started in this session")
        if _may_fan_out(subject):
            yield from self._fan_out(point)

    def _binding(self, point: Checkpoint, key: str) -> list[Rule]:
        """An agent that the person let past a count in an earlier turn may finish its work."""
        context, own = self.context, self.subject.agent_id
        if self.subject.action != Action.SPAWN and point.thread and _can_ask(point):
            agent = context.ledger.agent(context.session_id, own)
            began_ms = context.state.get(RESTARTED, own) or (agent.started_ms if agent else 0)
            if 0 < began_ms < _turn_began(context):
                return [rule for rule in self.rules(key) if not self._may_be_waived(rule)]
        return self.rules(key)

    def _may_be_waived(self, rule: Rule) -> bool:
        return not rule.by_admin and self.context.config.max_raise != 0

    def _gauge(self, point: Checkpoint, rule: Rule, agents: list[Agent], verb: str) -> Tally:
        ids, own = [agent.id for agent in agents], self.subject.agent_id
        if self.subject.action == Action.SPAWN:
            holds = self.session_holds(point)
            ahead = len(ids) + sum(hold.agent_id.startswith(SPAWNING) for hold in holds)
        else:
            # Workflow agents start with no spawn to refuse, so the latecomers are stopped instead.
            ahead = [*ids, own].index(own)
        wait = "wait for one to finish" if rule.key == "subagents_at_once" and rule.amount else ""
        state = f"{plural(ahead, 'subagent')} already {verb}, and {rule.key} is {rule.amount}."
        ask, turn = None, ""
        if _can_ask(point) and self._may_be_waived(rule) and ahead >= rule.amount:
            turn = str(_turn_began(self.context))
            title = f"At the {rule.key} limit of {rule.amount}. New ones wait."
            ask = _fan_out_question(self.context, point, title, agents, Choice.REFUSE)
        return Tally(
            rule.key,
            rule.policy,
            rule.amount,
            ahead,
            lambda _: by_setting(self.context, rule, ahead + 1, wait),
            state=state,
            subagents_only=True,
            period=turn,
            ask=ask,
        )

    def _fan_out(self, point: Checkpoint) -> Iterator[Tally]:
        """Once in a session, a turn's many subagents are priced before more of them start."""
        context, is_spawn = self.context, self.subject.action == Action.SPAWN
        if not _can_ask(point) or (point.thread and not is_spawn):
            return
        began_ms, count = _turn_began(context), context.config.ask_at_subagents
        if (context.state.get(ASKED_AT, _FAN_OUT) or began_ms) < began_ms:
            return
        agents = [a for a in context.ledger.agents(context.session_id) if a.started_ms >= began_ms]
        ids, own = [agent.id for agent in agents], self.subject.agent_id
        ahead = len(ids) if is_spawn else [*ids, own].index(own)
        if ahead >= count - 1:
            title = f"This turn has reached {plural(count, 'subagent')}. New ones wait."
            yield Tally(
                _FAN_OUT,
                Policy(context.prices),
                count - 1,
                ahead,
                lambda _: "More can start after the user's next prompt.",
                state="No more subagents are to start in this turn.",
                subagents_only=True,
                key=_FAN_OUT,
                ask=_fan_out_question(context, point, title, agents, Choice.GO_ON),
            )


def _may_fan_out(subject: Subject) -> bool:
    config, action = subject.context.config, subject.action
    may_be_new = action == Action.SPAWN or (action == Action.REQUEST and subject.agent_id != "")
    return may_be_new and config.ask_at_subagents > 0 and config.mode != "warn"


def _can_ask(point: Checkpoint) -> bool:
    return point.facts is not None and point.facts.at_limit == "ask"


def _turn_began(context: Context) -> int:
    return context.state.get(TURN_BEGAN) or 0


def _fan_out_question(
    context: Context, point: Checkpoint, title: str, agents: Sequence[Agent], unanswered: Choice
) -> Ask:
    prices, models = context.prices, point.facts.request.models if point.facts else ()

    def first_request(*names: str) -> Estimate:
        return Estimate(NextRequest(names, main=False), prices, point.now_ms)

    own = first_request(*models)
    by_agent = context.ledger.session_spend(context.session_id, prices)
    if costs := [cost for agent in agents if (cost := by_agent.get(agent.id))]:
        each = sum(costs) // len(costs)
        price = f"They have cost {dollars(each)} each so far."
    else:
        each = own.input_under("safe")
        price = f"A first request costs about {dollars(each)}."
    price += f" Ten more would cost at least {dollars(_MORE * each)}."
    answers = {Choice.GO_ON: "Go on"}
    lower = (name for name in _CHEAPER_MODELS if first_request(name).output_rate < own.output_rate)
    if cheaper := next(lower, ""):
        theirs = _MORE * each * first_request(cheaper).output_rate // own.output_rate
        answers[Choice.CHEAPER] = f"Use {cheaper} for new ones (ten: {dollars(theirs)})"
    answers[Choice.REFUSE] = "Start no more"
    return Ask([title, price], answers, _PATIENCE_MS, unanswered, cheaper)


class FullShares(Limit):
    """With look-ahead off, each live subagent needs its whole `per_subagent` to be left."""

    @classmethod
    def applies(cls, subject: Subject) -> bool:
        context, agent_id = subject.context, subject.agent_id
        is_on = agent_id and context.config.lookahead == "off" and context.config.per_subagent
        return bool(is_on and context.state.get(_WITHOUT_SHARE, agent_id))

    def observe(self, call: Call, look: Callable[[], Facts]) -> None:
        self._ceilings = controls.ceilings(call.config, call.session_id)
        if not _shortfalls(call, self._ceilings):
            call.state.set(_WITHOUT_SHARE, None, call.event.agent_id)

    def gauges(self, point: Checkpoint) -> list[Tally]:
        return _shortfalls(self.context, self._ceilings)


def check_share(call: Call) -> None:
    """A subagent's start cannot be refused, so it is marked, and its calls are refused."""
    agent_id, config = call.event.agent_id, call.config
    if config.lookahead != "off" or config.per_subagent is None:
        return
    if short := _shortfalls(call, controls.ceilings(config, call.session_id)):
        call.state.once(_WITHOUT_SHARE, agent_id)
        call.state.set(CAUTIONS, short[0].state, agent_id)
        call.warn_once(f"unreserved:{agent_id}", f"brake: {short[0].state}")


def _shortfalls(context: Context, ceilings: dict[str, int]) -> list[Tally]:
    ledger, session_id = context.ledger, context.session_id
    live = len(live_agents(ledger, session_id, context.clock.now_ms()))
    needed = live * ceilings["per_subagent"]

    def gauge(name: str, used: int) -> Tally:
        state = (
            f"{plural(live, 'live subagent')} at {dollars(ceilings['per_subagent'])} each need "
            f"{dollars(needed)}, but {dollars(used)} of the {dollars(ceilings[name])} {name} "
            f"ceiling is spent, which leaves {dollars(max(0, ceilings[name] - used))}."
        )
        return Tally(
            name,
            Policy(context.prices, context.config.lookahead, context.config.mode),
            ceilings[name],
            used + needed,
            lambda amount: by_raising(context, name, amount),
            state=state,
            subagents_only=True,
        )

    used = {
        "session": spent(ledger, context.prices, OfFamily(session_id)).total,
        "fanout": spent(ledger, context.prices, OfSubagents(session_id)).total,
    }
    return [gauge(n, s) for n, s in used.items() if n in ceilings and s + needed > ceilings[n]]
