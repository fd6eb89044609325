"""What a projection means, in words."""

from collections.abc import Sequence

from brake.base.money import DOLLAR, dollars
from brake.budget.gauge import Ceiling, Choice, Tally
from brake.budget.projection import Projection

NEARING = "brake: nearing the "
"""Begins the warning about a limit in dollars."""

_STEP = DOLLAR // 2


def limit_names(causes: Sequence[Projection]) -> str:
    """A limit in dollars is called a ceiling wherever a person reads of it."""
    names = (
        gauge.name.removeprefix("machine_")
        + (" ceiling" if isinstance(gauge, Ceiling) else " limit")
        for gauge in (cause.gauge for cause in causes)
    )
    return " and ".join(dict.fromkeys(names))


def standing(cause: Projection) -> str:
    """The sentence that says why it refuses."""
    if isinstance(cause.gauge, Tally):
        return cause.gauge.state
    spent = _spent(cause)
    if cause.is_spent or not cause.estimate:
        return f"{spent}."
    own = cause.estimate - cause.for_parent * cause.takes_parents_room
    upcoming = f"the next request could cost {dollars(own)}"
    if cause.refuses:
        return f"{spent}, and {upcoming} {_worst_case(cause)}."
    if cause.held and cause.choice != Choice.STOP:
        return f"{spent}, other agents' requests hold {dollars(cause.held)}, and {upcoming}."
    return f"{spent}."


def standings(causes: Sequence[Projection]) -> str:
    """Why they all refuse. What they say alike of the next request is said once."""
    sentences, said = [], set()
    for sentence, cause in {standing(cause): cause for cause in causes}.items():
        rest = sentence.removeprefix(_spent(cause))
        sentences.append(f"{_spent(cause)}." if rest in said else sentence)
        said.add(rest)
    return " ".join(sentences)


def warning(cause: Projection, *, asked_to_wrap_up: bool) -> str:
    gauge = cause.gauge
    asked = " The agent has been asked for its last answer." if asked_to_wrap_up else ""
    if not isinstance(gauge, Ceiling):
        return f"brake: {standing(cause)}{asked}"
    text = f"{NEARING}{gauge.title}: {dollars(cause.spent)} of {dollars(gauge.ceiling)} is spent"
    if cause.estimate:
        text += f", and the next requests could add {dollars(cause.ahead)}"
    return f"{text}.{asked} {cheaper_ways([cause])}".rstrip()


def cheaper_ways(causes: Sequence[Projection]) -> str:
    """What would let the work go on with no more money, if anything."""
    ways, commands = [], [cause.gauge.policy.set_with for cause in causes]
    if all(cause.fits_compacted for cause in causes):
        ways.append("after `/compact`, which makes a cache miss cheaper")
    if all(commands) and all(cause.fits_without_reserve for cause in causes):
        tight = " and ".join(f"`{c.format('lookahead tight')}`" for c in dict.fromkeys(commands))
        ways.append(f"with {tight}, which keeps no reserve for a miss")
    return f"More work would fit {', or '.join(ways)}." if ways else ""


def wrap_up(cause: Projection, *, subagent: bool) -> str:
    return (
        f"brake: the budget is nearly used up ({_used(cause)}). "
        "Please wrap up now. Call no more tools, and "
        f"tell {'the agent that started you' if subagent else 'the user'} what is done, what you "
        "found and what remains. If you carry on you will be stopped with no chance to report."
    )


def enough_to_go_on(cause: Projection, agents: int = 1) -> int:
    """A round raise that admits the next request even if the cache expires meanwhile."""
    return _raise_for(cause, agents, cause.gauge.ceiling // 2)


def enough_for_all(causes: Sequence[Projection]) -> int:
    """One raise for every limit in dollars, sized by the smallest so that none grows by much."""
    ceilings = [cause for cause in causes if isinstance(cause.gauge, Ceiling)] or causes
    least_room = min(cause.gauge.ceiling for cause in ceilings) // 2
    return max(_raise_for(cause, 1, least_room) for cause in ceilings)


def _raise_for(cause: Projection, agents: int, least_room: int) -> int:
    room = max(3 * agents * max(cause.cost.safe, cause.estimate) + cause.landing, least_room)
    needed = max(cause.spent + cause.held + room - cause.gauge.ceiling, 1)
    return -(-needed // _STEP) * _STEP


def typed(amount: int) -> str:
    """An amount as it is typed in a command, rounded up to the cent."""
    cents = -(-amount * 100 // DOLLAR)
    return f"{cents // 100}.{cents % 100:02}".removesuffix(".00")


def _worst_case(cause: Projection) -> str:
    reason = "if the cache misses"
    if cause.facts.request.keeps_missing:
        reason = "as the cache keeps missing"
    elif cause.cost.cold:
        reason = "now that the cache is cold"
    elif cause.lookahead == "tight":
        reason = "if the answer is long"
    if cause.output:
        reason = "if the answer is long, as it cannot be capped"
    if cause.takes_parents_room:
        return f"{reason}, and {dollars(cause.for_parent)} is kept for its parent"
    return reason


def _spent(cause: Projection) -> str:
    why = cause.gauge.cause if isinstance(cause.gauge, Ceiling) else ""
    return f"{why} {_used(cause)} is spent".lstrip()


def _used(cause: Projection) -> str:
    gauge = cause.gauge
    if isinstance(gauge, Ceiling):
        return f"{dollars(cause.spent)} of the {dollars(gauge.ceiling)} {gauge.title}"
    return standing(cause).rstrip(".")
