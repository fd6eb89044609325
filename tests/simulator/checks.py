"""The promises that brake makes, judged by the bill and by nothing that brake reckons."""

from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace

from brake._core import Prices
from brake.budget.outcome import Go, Refusal
from brake.state.ledger import open_ledger
from brake.state.spend import OfSession, spent
from simulator import bill
from simulator.bill import DOLLAR, Attempt, picodollars
from simulator.scenario import (
    ERRORS_BEFORE_A_VERDICT,
    HOUR,
    MIDNIGHT_MS,
    MINUTE,
    PERIODS,
    Limit,
    Protection,
)

_SHARES = ("fanout", "per_subagent")
_GATES = ("UserPromptSubmit", "PreToolUse", "PostToolBatch")
# What a careful brake may allow for beyond the truth before "it fits" is held against it.
_INPUT_MARGIN = 1.3
_FIRST_TOKENS = 35_000
_CAPPED_OUTPUT = 16_000
_SUMMARY_TOKENS = 2000


class Violation(AssertionError):
    def __init__(self, promise: str, detail: str) -> None:
        super().__init__(f"{promise}: {detail}")
        self.promise = promise


@dataclass
class Ceiling:
    name: str
    amount: int
    raises: list[tuple[str, int, int]] = field(default_factory=list)
    """Each one's session, time and amount."""

    @property
    def key(self) -> str:
        return self.name.removeprefix("machine_")

    def at(self, session: str, now_ms: int) -> int:
        def holds(by: str, at_ms: int) -> bool:
            if self.key == "hour":
                return now_ms < at_ms + HOUR
            if self.key in PERIODS:
                return (at_ms < MIDNIGHT_MS) == (now_ms < MIDNIGHT_MS)
            return self.key == "branch" or by == session

        return self.amount + sum(amount for by, at_ms, amount in self.raises if holds(by, at_ms))

    def binds(self, agent: str) -> bool:
        return bool(agent) or self.key not in _SHARES

    def counts(self, attempt: Attempt, at_ms: int, session: str, agent: str, now_ms: int) -> bool:
        """Whether an attempt, taken to be made at `at_ms`, counts for an agent now."""
        if self.key == "hour":
            return at_ms > now_ms - HOUR
        if self.key in PERIODS:
            return (at_ms < MIDNIGHT_MS) == (now_ms < MIDNIGHT_MS)
        if self.key in ("branch", "team"):
            return True
        is_own = attempt.session == session and self.binds(attempt.agent)
        return is_own and (self.key != "per_subagent" or attempt.agent == agent)


def ceilings_of(limits: tuple[Limit, ...]) -> dict[str, Ceiling]:
    """As the manual has it: the closest layer wins, but none loosens the system's, and the user's
    periods hold beside the project's."""
    system = {limit.key: limit.usd for limit in limits if limit.layer == "system"}
    found = {}
    for layer in ("system", "user", "project", "variable"):
        for limit in limits:
            is_machines = limit.key in PERIODS and layer in ("system", "user")
            is_beside = limit.key in PERIODS and not is_machines
            if limit.layer == layer and (
                is_beside or limit.usd <= system.get(limit.key, limit.usd)
            ):
                name = "machine_" * is_machines + limit.key
                found[name] = Ceiling(name, picodollars(limit.usd))
    return found


class Checks:
    def __init__(self, world) -> None:
        self._world, self._clock, scenario = world, world.clock, world.scenario
        self.ceilings = ceilings_of(scenario.limits)
        if scenario.team:
            self.ceilings["team"] = Ceiling("team", picodollars(scenario.team.usd))
        self._is_safe = scenario.settings.get("lookahead", "safe") == "safe"
        self._verdicts = {}
        self.ledger = open_ledger()

    # The bill never passes a ceiling.

    def after_billing(self, attempt: Attempt) -> None:
        """A request belongs to the period in which it was sent."""
        if not self._is_safe or attempt.excused >= attempt.cost:
            return
        whose, now_ms = (attempt.session, attempt.agent), attempt.sent_ms
        for ceiling in (each for each in self.ceilings.values() if each.binds(attempt.agent)):
            billed = sum(
                max(0, each.cost - each.excused)
                for each in self._world.bill
                if each.ended_ms is not None
                and each.sent_ms <= now_ms
                and ceiling.counts(each, each.sent_ms, *whose, now_ms)
            )
            allowed = ceiling.at(attempt.session, now_ms)
            if ceiling.name == "team" and self._world.team.has_been_away:
                allowed = self._world.team.allowed()
            if billed > allowed:
                detail = f"{_usd(billed)} is billed to {ceiling.name}, of {_usd(allowed)}"
                raise Violation("crossed", detail)

    # The ledger equals the bill, or is no lower and marked as estimated.

    def ledger_agrees(self, claude) -> None:
        own = [attempt for attempt in self._world.bill if attempt.session == claude.id]
        counted = spent(self.ledger, Prices(), OfSession(claude.id))
        billed = sum(attempt.cost for attempt in own)
        detail = f"{claude.plan.name} was billed {_usd(billed)}, and the ledger has {counted}"
        # Hooks alone see nothing of a broken attempt.
        least = sum(attempt.cost for attempt in own if claude.mod or not attempt.is_broken)
        rounding = DOLLAR // 10**6  # Claude Code's own total is a float.
        if counted.total < least - rounding:
            raise Violation("undercounted", detail)
        if counted.total - counted.estimated > billed + rounding:
            raise Violation("overcounted", detail)
        if counted.estimated and claude.is_alive and not claude.has_guessed:
            raise Violation("overcounted", f"no attempt broke, but {detail}")

    # A refusal that was decided is delivered.

    def decided(self, outcome) -> None:
        self._verdicts[self._clock.current] = outcome

    @contextmanager
    def delivery(self):
        """Around one event. It gives a function to call with the reply."""
        actor = self._clock.current
        self._verdicts.pop(actor, None)

        def delivered(name: str, reply: dict) -> None:
            verdict = self._verdicts.pop(actor, None)
            if verdict is None or isinstance(verdict, Go):
                return
            if name.startswith("Mod"):
                arrives = any(reply.get(key) for key in ("refusal", "wait", "ask_again"))
            else:
                denial = reply.get("hookSpecificOutput", {}).get("permissionDecision")
                arrives = reply.get("continue") is False or denial == "deny"
                arrives |= not isinstance(verdict, Refusal) or name not in _GATES
            if not arrives:
                raise Violation("undelivered", f"{name} was decided against, and got {reply}")

        yield delivered

    # A reservation lasts as long as its request, and no longer.

    def still_held(self, claude, agent, attempt: Attempt) -> None:
        """As an attempt's last token arrives."""
        if claude.mod and not attempt.excused and self._is_safe and not self._world.has_erred:
            holders = {(h.session_id, h.agent_id) for h in self.ledger.holds(self._clock.now_ms())}
            if (claude.id, agent.id) not in holders:
                raise Violation("unreserved", f"nothing is held for {agent.name}'s open request")

    def at_rest(self, claude) -> None:
        """Some seconds after a turn has ended. Esc fires no hook, so only the mod tells of it."""
        held = [h for h in self.ledger.holds(self._clock.now_ms()) if h.session_id == claude.id]
        if held and claude.mod:
            holders = [hold.agent_id or "main" for hold in held]
            raise Violation("outlived", f"{claude.plan.name} is idle, and holds for {holders}")

    # Work goes on whenever it fits.

    def waits_its_turn(self, claude, agent, since_ms: int) -> None:
        world, now_ms = self._world, self._clock.now_ms()
        ends = [now_ms if each.ended_ms is None else each.ended_ms for each in world.attempts]
        if now_ms - max([since_ms, *ends]) > 6 * MINUTE and not world.scenario.team:
            raise Violation("stalled", f"{agent.name} waits its turn behind no request")

    def kept_back(self, claude, agent, words: str, tool: str = "") -> None:
        """An agent was refused or parked, which needs a ceiling that it might not fit."""
        world = self._world
        if claude.has_chosen_to_end or any(e in words for e in ERRORS_BEFORE_A_VERDICT):
            return
        if world.team and world.team.has_been_away:
            return  # What is left then depends on how the slices fell.
        shares = {"fanout", "session"} & self.ceilings.keys() and "per_subagent" in self.ceilings
        if shares and agent.id and world.scenario.settings.get("lookahead") == "off":
            return  # Each subagent then needs its whole share to be left, whatever it asks for.
        # One question is for all of a session's agents.
        agents = [each for each in claude.agents if each.is_at_work] if "parked" in words else []
        for each in {agent, *agents}:
            agent_id = "a new one" if tool == "Agent" else each.id
            for ceiling in self.ceilings.values():
                if ceiling.binds(agent_id) and self._is_tight(ceiling, claude, each, agent_id):
                    return
        raise Violation("refused what fits", f"{agent.name} was told: {words}")

    def _is_tight(self, ceiling: Ceiling, claude, agent, agent_id: str) -> bool:
        now_ms, used = self._clock.now_ms(), 0
        still_open = [each for each in self._world.attempts if each.ended_ms is None]
        for each in {*self._world.bill, *still_open, *self._world.withdrawn}:
            at_ms = now_ms if each.ended_ms is None else each.ended_ms
            if any(
                ceiling.counts(each, t, claude.id, agent_id, now_ms) for t in (at_ms, each.sent_ms)
            ):
                is_known = each.ended_ms is not None and not each.is_broken
                is_known &= each not in self._world.withdrawn
                used += each.cost if is_known else _worst(each.usage, each.max_tokens)
        needed = self._needs(claude, agent)
        # Agents that are about to ask have money set aside, and a parent needs its last answer.
        for other in self._world.sessions if ceiling.key != "per_subagent" else ():
            if other is claude or ceiling.key not in ("session", "fanout"):
                beside = [a for a in other.agents if a.is_at_work and a is not agent]
                needed += sum(self._needs(other, each) for each in beside)
                needed += picodollars(1) * (ceiling.key == "team" and other is not claude)
        return used + needed > ceiling.at(claude.id, now_ms)

    def _needs(self, claude, agent) -> int:
        usage = claude.usage(agent, misses=True)
        reports = _SUMMARY_TOKENS * (len(claude.agents) - 1) * (not agent.id)
        usage = replace(usage, written=max(usage.written + reports, _FIRST_TOKENS))
        is_capped = claude.plan.protection == Protection.CAPPED and not agent.compacts
        output = claude.max_tokens()
        # While its process is being replaced, brake is hooks alone, which cap nothing.
        if is_capped and claude.mod.is_connected:
            # A person is asked before a cap that is too small for the agent's answers.
            own = [a for a in self._world.bill if (a.session, a.agent) == (claude.id, agent.id)]
            longest = [a.usage.output for a in own if claude.plan.is_attended and a.id]
            output = max([_CAPPED_OUTPUT, *longest])
        # Until its next request is seen, brake may go by the model and the speed of the last.
        model, is_fast = agent.cached_for if agent.cached_for[0] else (usage.model, usage.is_fast)
        return max(
            _worst(each, output) for each in (usage, replace(usage, model=model, is_fast=is_fast))
        )

    def close(self) -> None:
        with closing(self.ledger):
            self._verdicts.clear()


def _worst(usage: bill.Usage, output: int) -> int:
    return int(usage.missed().with_output(0).cost * _INPUT_MARGIN) + (
        replace(usage, output=output, read=0, written=0).cost
    )


def _usd(amount: int) -> str:
    return f"${amount / DOLLAR:.4f}"
