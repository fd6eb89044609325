"""How many subagents may run: at once, in a whole session, and by their shares."""

from collections.abc import Callable, Iterator

from brake._core import Agent
from brake.base.money import dollars
from brake.base.text import plural
from brake.budget.facts import SPAWNING, Action, Facts
from brake.budget.gauge import Policy, Tally
from brake.context import Call, Context
from brake.limits.limit import Checkpoint, Limit, Subject, by_raising, by_setting
from brake.limits.rules import Rule
from brake.state import controls
from brake.state.session import CAUTIONS, RESTARTED, Note
from brake.state.spend import OfFamily, OfSubagents, live_agents, spent

_WITHOUT_SHARE: Note[bool] = Note("unreserved:")


class SubagentCounts(Limit):
    KEYS = ("subagents_at_once", "subagents_per_session")

    def gauges(self, point: Checkpoint) -> Iterator[Tally]:
        context, subject = self.context, self.subject
        if subject.action not in (Action.SPAWN, None) and not subject.agent_id:
            return
        for rule in self.rules("subagents_at_once"):
            live = live_agents(context.ledger, context.session_id, point.now_ms)
            # An agent that is resumed joins the end of the queue.
            restarted = context.state.all(RESTARTED)
            live.sort(key=lambda agent: restarted.get(agent.id, agent.started_ms))
            yield self._gauge(point, rule, live, "running")
        for rule in self.rules("subagents_per_session"):
            started = context.ledger.agents(context.session_id)
            yield self._gauge(point, rule, started, "started in this session")

    def _gauge(self, point: Checkpoint, rule: Rule, agents: list[Agent], verb: str) -> Tally:
        ids, own = [agent.id for agent in agents], self.subject.agent_id
        if self.subject.action == Action.SPAWN:
            holds = self.session_holds(point)
            ahead = len(ids) + sum(hold.agent_id.startswith(SPAWNING) for hold in holds)
        else:
            # Workflow agents start with no spawn to refuse, so the latecomers are stopped instead.
            ahead = [*ids, own].index(own)
        wait = "wait for one to finish" if rule.key == "subagents_at_once" and rule.amount else ""
        return Tally(
            rule.key,
            rule.policy,
            rule.amount,
            ahead,
            lambda _: by_setting(self.context, rule, ahead + 1, wait),
            state=f"{plural(ahead, 'subagent')} already {verb}, and {rule.key} is {rule.amount}.",
            subagents_only=True,
        )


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
