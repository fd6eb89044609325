"""What happens at each event, in order."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from brake._core import digest
from brake.base.errors import BrakeError
from brake.budget.facts import Action
from brake.budget.outcome import Park, Wait
from brake.claude.protocol import can_stop
from brake.context import Call, Mod
from brake.events import event as events
from brake.events.event import (
    AgentEnd,
    AgentRequest,
    Event,
    ModEvent,
    Prompt,
    ToolCall,
    ToolResults,
)
from brake.events.reply import Reply
from brake.gate.announce import announce, record_stop, tell_of_unsaid_stop
from brake.gate.check import pass_gate
from brake.hooks import (
    commands,
    managed,
    mod,
    parking,
    readings,
    sessions,
    tamper,
    thermostat,
    tidy,
    unseen,
)
from brake.hooks.questions import begin_turn
from brake.limits.run import join, runs_of
from brake.state.mod import DONT_ASK
from brake.state.session import UNSHOWN
from brake.team import step as team


class Step(NamedTuple):
    run: Callable[[Call, Any], None]
    advisory: bool = False
    """Its error refuses nothing, not even under `strict`."""
    always: bool = False
    """It runs after a refusal too, and once the call is `settled`."""


def run(call: Call) -> None:
    if managed.is_taken_over(call):
        return
    if not call.event.transcript_path and (known := call.ledger.session(call.session_id)):
        call.event = replace(call.event, transcript_path=known.transcript)
    for step in _STEPS.get(type(call.event), ()):
        if step.always or not (call.reply.refusal or call.settled):
            with call.guard(advisory=step.advisory):
                step.run(call, call.event)
    for last_step in (sessions.tell_of_unpriced_models, _relay_messages):
        with call.guard(advisory=True):
            last_step(call, call.event)


def conclude(event: Event, reply: Reply, call: Call | None, its_mod: Mod | None) -> None:
    """Once the reply is final, whether a step or an error made it."""
    if its_mod and isinstance(event, AgentRequest | Prompt):
        agent = event.session_id, event.agent_id
        its_mod.refusals.pop(agent, None)
        if isinstance(event, AgentRequest) and not reply.wait:
            its_mod.held_up.discard(agent)
            if reply.refusal:
                its_mod.refusals[agent] = reply.refusal
    if call and reply.stops and not event.agent_id:
        with suppress(OSError, BrakeError):  # The stop itself must still be answered.
            _tell_runs(call, event)


def _relay_messages(call: Call, event: Event) -> None:
    """The terminal shows only what the main agent's hooks say, so its next one says it."""
    if not event.interactive or isinstance(event, ModEvent):
        return
    if event.agent_id:
        for text in call.reply.for_user:
            call.state.set(UNSHOWN, text, f"{call.clock.now_ms()}:{digest(text)}")
    elif sessions.is_shown(event) and call.state.all(UNSHOWN):
        with call.ledger.transaction():
            for name, text in call.state.all(UNSHOWN).items():
                call.state.set(UNSHOWN, None, name)
                call.reply.tell_user(text)


def _tell_runs(call: Call, event: Event) -> None:
    """Claude Code exits 0 after a stop, so `brake run` must hear of it from here."""
    is_typed = isinstance(event, Prompt) and not event.is_notification
    if commands.is_ours(event) or not (can_stop(event) or isinstance(event, AgentRequest)):
        return
    stop = {
        "at_ms": call.clock.now_ms(),
        "session_id": event.session_id,
        "reason": call.reply.refusal,
        "turned_away": is_typed and not event.interactive,
    }
    for each in runs_of(call):
        each.note_stop(f"{event.session_id} {event.prompt_id}", stop)


def _gate(call: Call, action: Action) -> None:
    """A hook cannot outwait its timeout, and leaves a longer wait to the mod."""
    facts, outcome = pass_gate(call, action, lambda outcome: isinstance(outcome, Wait))
    if call.mod and isinstance(outcome, Park) and action == Action.REQUEST:
        call.mod.held_up.add(call.agent)
    announce(call, facts, outcome)


def _gate_request(call: Call, event: Prompt | ToolResults) -> None:
    state = call.state
    if isinstance(event, Prompt) and not event.is_notification:
        begin_turn(call)
    if not event.agent_id and bool(state.get(DONT_ASK)) != event.hides_questions:
        state.set(DONT_ASK, event.hides_questions or None)
    _gate(call, Action.REQUEST)


def _gate_tool(call: Call, event: ToolCall) -> None:
    _gate(call, Action.SPAWN if isinstance(event, events.Spawn) else Action.TOOL)


def _gate_stop_loop(call: Call, event: AgentEnd) -> None:
    """A Stop hook that sends an agent back to work needs no tool and no prompt."""
    if event.was_sent_back and not event.failed:
        _gate(call, Action.STOP_LOOP)


def _end_refused_turn(call: Call, event: AgentEnd) -> None:
    """Claude Code takes the mod's refusal for an answer, after which `/goal` would go on."""
    refusal = (
        event.answer if event.is_mod_failure else call.mod and call.mod.refusals.get(call.agent)
    )
    if refusal and event.is_main_answer:
        # The terminal has just shown it.
        call.reply.stop(refusal.partition(". ")[0] + "." if event.interactive else refusal)


def _charge_team(call: Call, event: Event) -> None:
    if why := team.step(call):
        record_stop(call, "team", why, "See `brake team status`.")


def _take_response(call: Call, event: events.Response) -> None:
    """Under one lock: who waits for this request must find its reading once its hold is gone."""
    with call.ledger.transaction():
        for take in (mod.after_request, readings.take_plan):
            with call.guard():
                take(call, event)


def _wake_waiters(call: Call, event: Event) -> None:
    call.clock.wake()


_CATCH_UP = Step(sessions.catch_up, always=True)
_TEAM = Step(_charge_team, always=True)
_BACKUP = Step(tidy.keep_backup, always=True)
_BESIDE_PLUGIN = Step(tidy.tell_plugin, advisory=True, always=True)
_WAKE = Step(_wake_waiters, always=True)
_TOOL_CALL = (_CATCH_UP, Step(_gate_tool), Step(tamper.step), _TEAM)

_STEPS: dict[type[Event | ModEvent], tuple[Step, ...]] = {
    events.SessionStart: (
        Step(tidy.tell_of_unbraked_spend, advisory=True),
        _CATCH_UP,
        Step(sessions.session_started),
        Step(sessions.find_parent),
        Step(lambda call, _: join(call)),
        _TEAM,
        _BACKUP,
        Step(tidy.look_around, advisory=True),
        _BESIDE_PLUGIN,
    ),
    Prompt: (
        _CATCH_UP,
        Step(commands.answer),
        Step(sessions.tasks_ended),
        Step(unseen.account_for),
        Step(_gate_request),
        Step(sessions.tell_of_stopped_subagents),
        _TEAM,
        _BESIDE_PLUGIN,
        Step(thermostat.before_prompt, advisory=True),
    ),
    ToolCall: _TOOL_CALL,
    events.Spawn: _TOOL_CALL,
    events.OwnQuestion: (),
    events.ToolEnd: (Step(sessions.spawn_returned), _TEAM),
    ToolResults: (
        _CATCH_UP,
        Step(unseen.account_for),
        Step(_gate_request),
        Step(sessions.tell_of_stopped_subagents),
        _TEAM,
    ),
    events.AgentStart: (_CATCH_UP, Step(sessions.agent_started), _TEAM),
    AgentEnd: (
        _CATCH_UP,
        Step(sessions.agent_ended),
        Step(_end_refused_turn),
        Step(unseen.account_for),
        Step(_gate_stop_loop),
        _TEAM,
        Step(tell_of_unsaid_stop, advisory=True),
        Step(thermostat.after_turn, advisory=True),
    ),
    events.SessionEnd: (
        Step(thermostat.hand_over, advisory=True),
        _CATCH_UP,
        _TEAM,
        Step(sessions.session_ended),
        _BACKUP,
        Step(thermostat.after_session, advisory=True),
    ),
    events.Command: (_CATCH_UP, Step(commands.answer)),
    events.ModStart: (Step(mod.started), Step(managed.take_over, advisory=True)),
    AgentRequest: (_CATCH_UP, Step(readings.take_total), Step(mod.before_request)),
    events.Send: (Step(mod.before_send),),
    events.SideRequest: (_CATCH_UP, Step(mod.before_side_request), _TEAM),
    events.Compaction: (_CATCH_UP, Step(mod.before_compaction)),
    events.Response: (Step(_take_response), _WAKE),
    events.Progress: (Step(mod.while_open),),
    events.Lost: (Step(mod.after_lost_attempt),),
    events.TurnEnd: (_CATCH_UP, Step(mod.after_turn), Step(readings.take_total), _WAKE),
    events.Answered: (Step(parking.choose), _WAKE),
}
