"""Slash commands that the hook answers itself, at zero tokens."""

import os
from collections.abc import Sequence

from brake.base import paths
from brake.base.errors import BrakeError
from brake.base.locks import lock_within
from brake.base.money import from_usd
from brake.budget import messages
from brake.budget.gauge import Ceiling, Gauge
from brake.budget.outcome import Park, Refusal
from brake.budget.projection import Projection
from brake.claude.session_signs import queued_commands
from brake.config.kinds import usd
from brake.context import Call
from brake.events.event import Command, Event, Prompt
from brake.gate.announce import ways_on
from brake.gate.check import preview
from brake.hooks import thermostat
from brake.limits.gauges import view_gauges
from brake.overview.budgets import describe_overview, overview
from brake.overview.raising import RAISABLE, named, raise_ceiling, raise_gauges
from brake.state import controls
from brake.state.controls import CEILINGS
from brake.state.mod import ANSWERED_EARLY, EarlyAnswer
from brake.state.session import REFUSALS, WAITING, WRAP_UP, Note, Refused

_ANSWER: Note[str] = Note("raised:")
"""By request id. A second copy of the hook would find another limit in the way, or none."""

_OURS = ("brake", "thermostat", "thermostat-week")
# These make a session cheaper, so no ceiling stands in their way.
_FREE = ("compact", "clear")
_USAGE = (
    "`/brake` shows the budget. `/brake raise 2` adds $2 to the limit that stopped the session, "
    "else to its ceiling. --session, --fanout, --per-subagent, --hour, --day, --week, --month, "
    "--plan-5h or --plan-7d names another. `/brake pause` and `/brake resume` act on every session."
)


def is_ours(event: Event) -> bool:
    """A command that brake answers by stopping its prompt, which is no stop of the work."""
    return isinstance(event, Prompt) and bool(event.command) and event.command[0] in _OURS


def answer(call: Call, event: Prompt | Command) -> None:
    name, *words = event.command or [""]
    try:
        if name in _FREE:
            call.settled = True
        elif isinstance(event, Command) and event.is_queued:
            _answer_early(call, str(call.clock.now_ms()), words)
        elif name == "brake":
            call.reply.stop(
                _answered_early(call, words) or _answer_brake(call, words, event.prompt_id)
            )
        elif name in _OURS:
            command = thermostat.status if name == "thermostat" else thermostat.week
            call.reply.stop(command(call, words))
    except (BrakeError, OSError) as error:
        call.reply.stop(f"brake: {error}")


def answer_queued(call: Call) -> bool:
    """Carry out each `/brake` that was typed while agents are parked. False if there was none.

    Claude Code queues it behind their turn, but writes it into the transcript at once. In the
    terminal it leaves the words out, and the mod sends them.
    """
    for queued_at, words in queued_commands(call.event.transcript_path):
        _answer_early(call, queued_at, words)
    return bool(call.reply.for_user)


def _answer_early(call: Call, queued_at: str, words: list[str]) -> None:
    with call.ledger.transaction():
        if call.state.get(ANSWERED_EARLY, queued_at):
            return
        early: EarlyAnswer = {"words": words, "prompt_id": None}
        call.state.set(ANSWERED_EARLY, early, queued_at)
    call.reply.tell_user(_answer_brake(call, words, queued_at, is_parked=True))


def _answered_early(call: Call, words: list[str]) -> str:
    """A command that was carried out while it stood in the queue must not apply again."""
    prompt_id = call.event.prompt_id
    with call.ledger.transaction():
        for typed_at, early in call.state.all(ANSWERED_EARLY).items():
            is_this = early["words"] == words and early["prompt_id"] in (None, prompt_id)
            if is_this and words:
                early["prompt_id"] = prompt_id
                call.state.set(ANSWERED_EARLY, early, typed_at)
                return "brake did this when you typed it. To do it once more, type it again."
    return ""


def _answer_brake(call: Call, words: list[str], prompt_id: str, *, is_parked: bool = False) -> str:
    try:
        return _brake(call, words, prompt_id, is_parked=is_parked)
    except (BrakeError, OSError) as error:
        return f"brake: {error}"


def _brake(call: Call, words: list[str], prompt_id: str, *, is_parked: bool) -> str:
    verb = words[0].lower() if words else "show"
    if verb == "raise":
        return _raise(call, words[1:], prompt_id, is_parked=is_parked) or _USAGE
    if verb == "pause":
        controls.pause(call.clock.now_ms())
    elif verb == "resume":
        controls.resume()
    elif verb not in ("show", "status"):
        return _USAGE

    state = overview(call)
    return "\n".join([*describe_overview(state), *call.config.problems, *call.config.warnings])


def _raise(call: Call, words: list[str], prompt_id: str, *, is_parked: bool) -> str | None:
    """With no flag, it lifts whichever limit is in the way. None if the words make no sense."""
    spelled = {word: word.lower().lstrip("-").replace("-", "_") for word in words}
    names = [name for name in spelled.values() if name in RAISABLE]
    amounts = [word for word in words if spelled[word] not in RAISABLE]
    if len(amounts) != 1 or len(names) > 1:
        return None
    try:
        amount = from_usd(usd(amounts[0].removesuffix("%")))
    except ValueError as error:
        raise BrakeError(f"Nothing was raised: {error}") from None
    # Its words are part of the id, in case the id of a prompt that was never sent is used again.
    request_id = prompt_id and f"{prompt_id} {words}"
    gauges = view_gauges(call)[0]
    if not names:
        chosen = _in_the_way(call, gauges, is_parked=is_parked)
    else:
        chosen = [] if names[0] in CEILINGS else named(gauges, names[0], amount)
    # Raises are files, so the two copies of the hook take turns on a lock other than the ledger's.
    turn = lock_within(paths.state("raises", "lock"), call.left_ms() // 2)
    try:
        if not (said := request_id and call.state.get(_ANSWER, request_id)):
            name = (names or ["session"])[0]
            said = (
                raise_gauges(chosen, amount, request_id)
                if chosen
                else raise_ceiling(call, name, amount, request_id)
            )
            call.state.set(_ANSWER, said, request_id)
    finally:
        if turn is not None:
            os.close(turn)
    return said if is_parked else f"{said} {_what_next(call)}"


def _in_the_way(call: Call, gauges: Sequence[Gauge], *, is_parked: bool) -> list[Gauge]:
    """What agents are parked on, else what refuses now, else what last ended the work."""
    state, raisable = call.state, [gauge for gauge in gauges if gauge.add]
    if is_parked:
        keys = [key for waiting in state.all(WAITING).values() for key in waiting["parked_on"]]
    else:
        keys = [cause.gauge.key for cause in _causes(call)]
    found = [gauge for gauge in raisable if gauge.key in keys]
    if not found:
        asked, refusals = state.get(WRAP_UP), state.get(REFUSALS)
        refused = refusals["latest"] if refusals and not refusals["latest"]["agent_id"] else None
        found = [
            gauge
            for gauge in raisable
            if (asked and gauge.key == asked[0]) or (refused and _still_stands(gauge, refused))
        ]
    # One amount cannot be both dollars and points.
    return [gauge for gauge in found if isinstance(gauge, Ceiling)] or found


def _still_stands(gauge: Gauge, refused: Refused) -> bool:
    """It has neither been lifted since, nor reset."""
    if gauge.name != refused["limit"] or gauge.subagents_only or refused["ceiling_usd"] is None:
        return False
    ceiling, spent = from_usd(refused["ceiling_usd"]), from_usd(refused["spent_usd"] or 0)
    return gauge.ceiling == ceiling and gauge.spent >= spent


def _causes(call: Call) -> Sequence[Projection]:
    # Looking ahead would reserve the team's money.
    outcome = None if call.config.team else preview(call)
    return outcome.causes if isinstance(outcome, Park | Refusal) else ()


def _what_next(call: Call) -> str:
    if not (causes := _causes(call)):
        return "Send a prompt to go on."
    why = f"A prompt would still be refused. {messages.standings(causes)}"
    return "\n".join([why, *ways_on(call, causes)])
