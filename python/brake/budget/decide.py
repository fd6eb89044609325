"""Whether an agent may go on. Every gate, replay and benchmark asks here."""

from collections.abc import Sequence
from dataclasses import replace

from brake._core import Hold
from brake.budget.estimate import LEAST_OUTPUT, LONG_OUTPUT
from brake.budget.facts import SPAWNING, Action, Facts
from brake.budget.gauge import Ceiling, Choice, Gauge, Tally
from brake.budget.outcome import Go, NewHold, Outcome, Park, Refusal, Wait
from brake.budget.projection import Outlook, Projection

# A refused spawn leaves its agent running, but one that only asks again bills for nothing.
_MOST_SPAWN_ROUNDS = 3
# Two responses in a row can look two apart, as the first may not be written when it is refused.
_MOST_REQUESTS_APART = 2
# A background agent's start can trail the end of the batch that spawned it.
_START_GRACE_MS = 3_000
# No event tells when a side request ends, and a large hold of its would stall the agents.
_MOST_SIDE_PART = 4
# These stay the same from one request to the next, since a changed tool can miss the cache.
_ADVISOR_USES, _ADVISOR_OUTPUT = 1, 8_000


def decide(facts: Facts, gauges: Sequence[Gauge]) -> Outcome:
    outcome, tools = _decide(facts, gauges), facts.request.server_tools
    advisor = next((tool for tool in tools if tool.advisor), None)
    if not (advisor and facts.output_limit) or (isinstance(outcome, Go) and not outcome.max_tokens):
        return outcome
    bounded = advisor._replace(
        uses=min(advisor.uses, _ADVISOR_USES), max_tokens=min(advisor.max_tokens, _ADVISOR_OUTPUT)
    )
    request = replace(facts.request, server_tools=[bounded if t is advisor else t for t in tools])
    outcome = _decide(replace(facts, request=request), gauges)
    return replace(outcome, advisor=bounded) if isinstance(outcome, Go) else outcome


def _decide(facts: Facts, gauges: Sequence[Gauge]) -> Outcome:
    outlook = Outlook(facts)
    gauges = [gauge for gauge in gauges if facts.choices.get(gauge.key) != Choice.GO_ON]
    every, cap, crowded = _project(outlook, gauges)
    enforced = [each for each in every if each.gauge.policy.enforced]
    if facts.can_wait_for_transcript and _transcript_matters(outlook, enforced):
        return Wait()
    if causes := [each for each in enforced if each.refuses or each.choice == Choice.STOP]:
        return _refuse(facts, causes)
    # One question is for all agents, so those that still fit leave the rest to its answer.
    beside = facts.parked_on if (facts.action, facts.at_limit) == (Action.REQUEST, "ask") else ()
    if causes := [each for each in enforced if each.parks_all and each.gauge.key in beside]:
        return Park(causes)
    if facts.action == Action.STOP_LOOP:
        return Go()  # No request may follow at all, so nothing is held or waited for.
    if causes := [each for each in enforced if each.is_held_up or each in crowded]:
        waits = facts.action != Action.SPAWN or all(each.refills for each in causes)
        return Wait(causes) if waits and facts.can_wait else _refuse(facts, causes)
    return _admit(outlook, every, enforced, cap)


def _project(
    outlook: Outlook, gauges: Sequence[Gauge]
) -> tuple[list[Projection], int | None, list[Projection]]:
    """Also the cap on the output, if one applies, and where holds would make it too low."""
    facts = outlook.facts
    known = [gauge for gauge in gauges if not isinstance(gauge, Tally) or gauge.known]
    if facts.output_limit and facts.action in (Action.REQUEST, Action.SIDE):
        every = [Projection(gauge, outlook, caps=True) for gauge in known]
        if capping := [each for each in every if each.caps]:
            cap, crowded = _output_cap(facts, capping)
            return every, max(cap, facts.thinking_budget + 1), crowded
    return [Projection(gauge, outlook) for gauge in known], None, []


def _output_cap(facts: Facts, capping: Sequence[Projection]) -> tuple[int, list[Projection]]:
    """The output that every ceiling pays for, and where other agents' holds leave too few."""
    tokens, crowded = facts.output_limit, []
    for each in capping:
        rate = each.cost.output_rate
        left = each.gauge.ceiling - each.spent
        alone, now = (left - each.input) // rate, (left - each.held - each.input) // rate
        if isinstance(each.gauge, Ceiling) and each.gauge.refills:
            # It was filled for this request. If another took that first, it is filled again.
            if now < min(
                facts.output_limit, LONG_OUTPUT if each.gauge.rationed else facts.output_limit
            ):
                crowded.append(each)
            tokens = min(tokens, now)
            continue
        # An answer that is cut short is paid for twice, so a turn is worth waiting for.
        wanted = LEAST_OUTPUT if facts.action == Action.SIDE else LONG_OUTPUT
        wanted = max(wanted, each.least_output)
        if now < min(alone, facts.output_limit, wanted):
            crowded.append(each)
        # A fair part leaves the other agents theirs, and room for last answers.
        fair = ((left - each.landing) // each.spenders - each.input) // rate
        if facts.action == Action.SIDE and now < _MOST_SIDE_PART * facts.output_limit:
            fair = 0
        tokens = min(tokens, now, max(fair, wanted))
    return tokens, crowded


def _transcript_matters(outlook: Outlook, enforced: Sequence[Projection]) -> bool:
    """Whether the response that led here is still to be read, and could change the verdict."""
    if outlook.is_written or any(each.is_spent for each in enforced):
        return False
    return any(
        each.total + each.landing + outlook.cost.safe >= each.gauge.ceiling
        for each in enforced
        if isinstance(each.gauge, Ceiling) and not each.refills
    )


def _refuse(facts: Facts, causes: Sequence[Projection]) -> Park | Refusal:
    if facts.action != Action.SIDE and all(cause.parks for cause in causes):
        return Park(causes)
    if any(cause.choice == Choice.STOP for cause in causes):
        return Refusal(causes, remark="You chose to stop.")
    if facts.action == Action.STOP_LOOP:
        return Refusal(causes, remark="A Stop hook was keeping it going.")
    if facts.action != Action.SPAWN or any(
        c.is_spent and not c.gauge.subagents_only for c in causes
    ):
        return Refusal(causes)
    made, earlier = facts.requests_made, facts.refused_spawns
    in_a_row = made - max(earlier, default=made) <= _MOST_REQUESTS_APART
    rounds = sorted({made, *(earlier if in_a_row else ())})
    stops = len(rounds) > _MOST_SPAWN_ROUNDS
    remark = "It kept asking for subagents that were refused." if stops else ""
    return Refusal(causes, stops=stops, remark=remark, refused_spawns=rounds)


def _admit(
    outlook: Outlook, every: list[Projection], enforced: list[Projection], cap: int | None
) -> Go | Refusal:
    facts = outlook.facts
    together = facts.family.landing_with if facts.family else ()
    landing = [p for p in enforced if p.is_landing or (p.landing and p.gauge.key in together)]
    wrap_up = None
    if landing and facts.has_worked:
        key, checkpoint = facts.asked_to_wrap_up or ("", "")
        if key not in [each.gauge.key for each in every]:
            wrap_up = landing[0] if facts.can_tell_agent else None
        elif checkpoint != facts.checkpoint and (causes := _in_parents_room(landing)):
            return Refusal(causes)
    hold = None if facts.action == Action.TOOL else _hold(outlook, every, cap)
    return Go(
        hold=hold and _kept_small(facts, hold, enforced),
        lapsing=_declined_spawns(facts),
        wrap_up=wrap_up,
        siblings_follow=bool(
            wrap_up and facts.family and wrap_up.is_shared and wrap_up.gauge.key not in together
        ),
        warnings=[
            p for p in every if not p.refuses and (p is wrap_up or p.has_reached(facts.warn_at))
        ],
        would_stop=[each for each in every if each.refuses],
        advice=[
            each.gauge
            for each in enforced
            if facts.action == Action.REQUEST
            and isinstance(each.gauge, Tally)
            and each.gauge.advice
        ],
    )


def _in_parents_room(landing: Sequence[Projection]) -> list[Projection]:
    """Where a subagent that carries on would use up what its parent needs to answer."""
    causes = [p for p in landing if p.spent + p.estimate + p.for_parent > p.gauge.ceiling]
    for cause in causes:
        cause.estimate += cause.for_parent
        cause.takes_parents_room = True
    return causes


def _hold(outlook: Outlook, every: Sequence[Projection], cap: int | None) -> NewHold:
    """Taken with no ceiling of its own too, for agents under one that this agent shares."""
    facts, cost, unwritten = outlook.facts, outlook.cost, outlook.unwritten
    lookahead = facts.policy.lookahead
    until = (0 if facts.action == Action.SPAWN else facts.requests_made) + 1 + bool(unwritten)
    if cap is None:
        amount = cost.under(lookahead)
        if facts.has_mod and lookahead == "safe" and facts.action != Action.SPAWN:
            amount = max(amount, cost.input_under("safe") + facts.fixed_output * cost.output_rate)
        return NewHold(max([amount + unwritten, *(each.estimate for each in every)]), until)
    return NewHold(
        max(each.input + cap * each.cost.output_rate for each in every if each.caps),
        until,
        cap if cap < facts.output_limit else None,
    )


def _kept_small(facts: Facts, hold: NewHold, enforced: Sequence[Projection]) -> NewHold:
    for gauge in (each.gauge for each in enforced if isinstance(each.gauge, Tally)):
        if facts.thinking_budget < gauge.most_output < (hold.max_tokens or facts.output_limit):
            hold = replace(hold, max_tokens=gauge.most_output)
    return hold


def _declined_spawns(facts: Facts) -> list[tuple[Hold, int]]:
    """The batch is over, so a spawn in it that has not started was most likely declined."""
    return [
        (hold, min(hold.expires_ms, facts.now_ms + _START_GRACE_MS))
        for hold in facts.session_holds
        if facts.action == Action.REQUEST
        and hold.agent_id.startswith(SPAWNING)
        and hold.checkpoint in facts.tool_use_ids
    ]
