"""Keeping up with a session: what it has spent, who is at work, and who starts and ends."""

import os
from pathlib import Path

from brake.base.money import dollars
from brake.base.text import printable
from brake.budget.facts import SPAWNING
from brake.claude.session_signs import name_session_to_its_shell, starters
from brake.context import Call
from brake.events.event import (
    GATES,
    AgentEnd,
    AgentStart,
    Event,
    ModEvent,
    Prompt,
    SessionEnd,
    SessionStart,
    ToolCall,
    ToolEnd,
    ToolResults,
)
from brake.gate.attempts import settle_unreported
from brake.gate.check import hold_unasked
from brake.gate.holds import hand_over_spawn, lapse_after_answer
from brake.hooks.readings import count_payments, notice_key
from brake.limits.gauges import view_gauges
from brake.limits.rules import launch_of
from brake.limits.session import SessionCeilings
from brake.limits.subagents import check_share
from brake.receipts.record import write_receipt
from brake.receipts.subagents import spawned_by, work_so_far
from brake.state.ledger import take_news
from brake.state.mod import OUTPUT
from brake.state.nesting import PROCESS, can_be_parent, set_parent
from brake.state.reported import CLEARED, record_total
from brake.state.session import (
    COMPACTED,
    CUT_SHORT,
    FORK,
    LAUNCH,
    MODEL,
    NEW_INPUT,
    RESTARTED,
    TOLD,
    UNSENT,
    UNTOLD,
)
from brake.state.spend import estimated_models

# Claude Code passes on at most 10,000 characters of one hook's answer.
_MOST_TOLD = 8_000


def catch_up(call: Call, event: Event) -> None:
    ledger, config, state = call.ledger, call.config, call.state
    for problem in config.problems:
        call.reply.fail(f"{problem} The last good settings stay in force.")
    for warning in config.warnings:
        call.warn_once(warning, f"brake: {warning}")
    if is_shown(event) and (news := take_news(ledger)):
        call.reply.fail(news, advisory=True)
    call.read_transcripts()
    notice_key(call, event)
    now, launch = call.clock.now_ms(), launch_of(config, event.launch_dir)
    with ledger.transaction():
        ended = isinstance(event, SessionEnd)
        ledger.see_session(call.session_id, event.transcript_path, config.root, now, ended=ended)
        if not isinstance(event, ModEvent) and state.get(LAUNCH) != launch:
            state.set(LAUNCH, launch)
        if event.agent_id and isinstance(event, GATES):
            ledger.see_agent(call.session_id, event.agent_id, event.agent_type, "running", now)
        if isinstance(event, ToolCall):
            attempt = event.tool.id or os.urandom(8).hex()
            ledger.count_attempt(call.session_id, attempt, event.tool.name or "unknown")
        count_payments(call, event)


def is_shown(event: Event) -> bool:
    """Whether the user sees what is said in reply. The terminal shows no subagent's hook."""
    is_answer = isinstance(event, AgentEnd) and event.is_main_answer
    return not event.agent_id and (is_answer or isinstance(event, (*GATES, SessionStart)))


def session_started(call: Call, event: SessionStart) -> None:
    ledger, state = call.ledger, call.state
    with ledger.transaction():
        if event.source == "compact":
            if thread := ledger.thread(call.session_id, event.agent_id, call.prices):
                state.set(COMPACTED, thread.requests, event.agent_id)
            state.set(UNSENT, None)
            return
        # A new process: whatever ran in the last one is dead, and its output limit may differ.
        _end_everything(call)
        state.set(MODEL, event.model or None)
        state.set(PROCESS, event.process)
        state.set(NEW_INPUT, None)
        for model in state.all(OUTPUT):
            state.set(OUTPUT, None, model)
    if event.source in ("clear", "fork"):
        state.once(CLEARED if event.source == "clear" else FORK)
        # The status line can be drawn before this hook runs, with a total that is not its own.
        session = ledger.session(call.session_id)
        if session and session.inherited < 0 < session.reported:
            now_ms = call.clock.now_ms()
            record_total(ledger, call.prices, call.session_id, session.reported, now_ms)
    elif event.source == "resume":
        _say_what_is_left(call)


def find_parent(call: Call, event: SessionStart) -> None:
    ledger, now = call.ledger, call.clock.now_ms()
    if event.source != "compact":
        known = (
            starter
            for starter in starters(event)
            if starter.session_id != call.session_id
            and can_be_parent(ledger, starter.session_id, now, from_shell=starter.from_shell)
        )
        parent_id, from_shell = next(known, ("", False))
        set_parent(ledger, call.prices, call.session_id, parent_id, from_shell=from_shell)
    name_session_to_its_shell(event)


def session_ended(call: Call, event: SessionEnd) -> None:
    if event.reason != "clear":  # Background agents outlast that.
        settle_unreported(call)
    with call.ledger.transaction():
        _end_everything(call)
    write_receipt(call.ledger, call.prices, call.config, call.session_id)


def agent_started(call: Call, event: AgentStart) -> None:
    ledger, now = call.ledger, call.clock.now_ms()
    if not event.agent_id:
        return
    with ledger.transaction():
        known = ledger.agent(call.session_id, event.agent_id)
        if known and known.state != "running":
            call.state.set(RESTARTED, now, event.agent_id)
        ledger.see_agent(call.session_id, event.agent_id, event.agent_type, "running", now)
        is_held = hand_over_spawn(ledger, call.session_id, event.agent_id, now)
    # Workflow agents and resumed ones start with no spawn that could have held for them.
    if not is_held and not call.mod:
        hold_unasked(call)
    check_share(call)


def agent_ended(call: Call, event: AgentEnd) -> None:
    ledger = call.ledger
    if event.is_subagent and not event.agent_id:
        return
    with ledger.transaction():
        _finish(call, event.agent_id)
        if event.answer and not event.failed:
            lapse_after_answer(ledger, call.session_id, event.agent_id, call.clock.now_ms())
        else:
            ledger.release_holds(call.session_id, event.agent_id)
        if not event.agent_id and event.has_background_tasks is False:
            for agent in ledger.agents(call.session_id, "running"):
                _end_agent(call, agent.id)


def spawn_returned(call: Call, event: ToolEnd) -> None:
    if not event.was_spawn:
        return
    ledger, agent_id = call.ledger, event.ended_agent
    if event.failed:
        ledger.release_holds(call.session_id, SPAWNING + event.tool.id)
        agent_id = spawned_by(event.transcript_path, event.tool.id) or ""
    if agent_id:
        with ledger.transaction():
            _end_agent(call, agent_id)
            agent = ledger.agent(call.session_id, agent_id)
            told = f"{event.tool.id}:{agent_id}"
            if agent and agent.state == "stopped" and call.state.once(TOLD, told):
                _tell_parent(call, agent_id)


def tasks_ended(call: Call, event: Prompt) -> None:
    """A background agent that was killed has no end of its own, only this."""
    for agent_id in event.ended_tasks:
        _end_agent(call, agent_id)


def tell_of_stopped_subagents(call: Call, event: Event) -> None:
    """For background agents, whose reports come with no tool result."""
    if not event.agent_id and call.state.all(UNTOLD):
        with call.ledger.transaction():
            for agent_id in (untold := call.state.all(UNTOLD)):
                _tell_parent(call, agent_id, _MOST_TOLD // len(untold))


def tell_of_unpriced_models(call: Call, event: Event) -> None:
    """Once for each, and again at the end of a session that showed nobody its messages."""
    is_last_word = isinstance(event, SessionEnd) and not event.interactive
    if not (is_last_word or isinstance(event, ToolResults | AgentEnd)):
        return
    for model in estimated_models(call.ledger, call.prices, call.session_id):
        call.warn_once(
            f"unpriced:{model}:{is_last_word and call.event.process}",
            f"brake: no price is known for {printable(model)[:200]}, so limits go by a guess. "
            "Run `brake prices update`, or set `prices` in the config.",
        )


def _tell_parent(call: Call, agent_id: str, most: int = _MOST_TOLD) -> None:
    """Claude Code reports a subagent that was stopped as completed."""
    why = call.state.get(CUT_SHORT, agent_id) or ""
    call.state.set(UNTOLD, None, agent_id)
    name = printable(agent_id)[:80]
    text = (
        f"brake: subagent {name} was cut short by the budget and did not "
        f"finish, whatever its status says. At that time: {why} "
        "Treat its report as partial, and tell the user."
    )
    thread = call.ledger.thread(call.session_id, agent_id, call.prices)
    if thread and thread.path:
        if "workflows" not in Path(thread.path).parts[-3:]:  # Only its script can start those.
            text += (
                " Once the user has lifted the limit, do not start it anew: "
                f"SendMessage to {name} resumes it with all that it knows."
            )
        if work := work_so_far(thread.path, most - len(text)):
            text += f" What it had said and done, quoted from its transcript:\n{work}"
    call.reply.tell_model(text)


def _say_what_is_left(call: Call) -> None:
    own = [g for g in view_gauges(call, [SessionCeilings])[0] if g.name == "session"]
    if gauge := min(own, key=lambda gauge: gauge.ceiling - gauge.spent, default=None):
        used, ceiling = gauge.spent, gauge.ceiling
        guessed = " (estimated)" * bool(estimated_models(call.ledger, call.prices, call.session_id))
        # Beside the plugin, two copies of the hook see a session start.
        call.warn_once(
            f"resumed:{call.event.process}:{used}:{ceiling}",
            f"brake: this session has spent {dollars(used)}{guessed} of {dollars(ceiling)}, "
            f"so {dollars(max(0, ceiling - used))} is left of that ceiling.",
        )


def _finish(call: Call, agent_id: str) -> bool:
    """False unless it was running."""
    agent = call.ledger.agent(call.session_id, agent_id)
    if not agent or agent.state != "running":
        return False
    call.ledger.see_agent(call.session_id, agent_id, "", "finished", call.clock.now_ms())
    return True


def _end_agent(call: Call, agent_id: str) -> None:
    """An agent that has already said goodbye keeps its hold until its last answer is written."""
    if _finish(call, agent_id):
        call.ledger.release_holds(call.session_id, agent_id)


def _end_everything(call: Call) -> None:
    for agent in call.ledger.agents(call.session_id, "running"):
        _end_agent(call, agent.id)
    call.ledger.release_holds(call.session_id)
