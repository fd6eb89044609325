"""Responses whose cost cannot be seen: telling them from late ones, and charging estimates."""

import os

from brake._core import Thread
from brake.budget.estimate import DEFAULT_MODEL, FIRST_CONTEXT, context_of
from brake.context import Call
from brake.events.event import AgentEnd, Prompt, ToolResults
from brake.state.misses import Miss, Misses
from brake.state.session import BLIND, MODEL, Note
from brake.state.spend import OfSubagents, spent, thread_of

_CHARGED: Note[int] = Note("estimated_until:")
"""The time of an agent's last miss that this ledger has an estimate for."""

# Claude Code writes a response within a tenth of a second, on a machine that is not overloaded.
_LATEST_WRITE_MS = 3000
_POLL_MS = 20
# Two installs' hooks meet the same answer within this time.
_SAME_ANSWER_MS = 150
_USUAL_OUTPUT = 2_000
_USUAL_RESULTS = 1_000
# Compaction keeps a context from growing for ever.
_FULL_CONTEXT = 160_000


class _Counted:
    """What has been counted of one agent."""

    def __init__(self, call: Call, agent_id: str) -> None:
        ledger, prices, session_id = call.ledger, call.prices, call.session_id
        self.name = thread_of(ledger, prices, session_id, agent_id)
        self.thread = thread = ledger.thread(session_id, self.name, prices)
        self.shown = self.progress = thread.requests - thread.estimates if thread else 0
        if agent_id and not self.shown:
            # Its requests may be counted under a name that cannot be told to be its own.
            self.progress = -spent(ledger, prices, OfSubagents(session_id)).measured


def account_for(call: Call, event: Prompt | ToolResults | AgentEnd) -> None:
    """Before the gate. Nearly always there is nothing to do."""
    if isinstance(event, AgentEnd) and event.failed:
        return
    misses = Misses(call.session_id, call.clock.now_ms())
    response_id = _uncounted_response(call, event)
    own_id = call.event.agent_id
    is_blind = bool(response_id) and _note(call, misses, response_id) and _stays(call, misses)
    for agent_id, own in misses.by_agent.items():
        if agent_id == own_id:
            _settle(call, misses, agent_id, is_blind=is_blind)
        # A ledger in memory forgets the others' estimates. Any that came lately may be waiting.
        elif len(own) > 1 and call.clock.now_ms() - own[-1].at_ms > _LATEST_WRITE_MS:
            _settle(call, misses, agent_id, is_blind=False)
    if is_blind:
        call.state.once(BLIND)
        cause = _known_cause(call) or "Claude Code's transcript shows no tokens for its responses"
        call.reply.fail(f"{cause}, so spend cannot be counted. Each response is now estimated.")


def _uncounted_response(call: Call, event: Prompt | ToolResults | AgentEnd) -> str:
    """A name for the response that led here, unless it is known to be counted."""
    if isinstance(event, Prompt) or call.is_counted_by_mod:
        return ""
    thread = call.ledger.thread(call.session_id, event.agent_id, call.prices)
    if isinstance(event, ToolResults):
        ids = [tool.id for tool in event.tools]
        return "" if not ids or (thread and any(map(thread.called, ids))) else ids[0]
    # Compaction ends like a subagent with no type, and the mod's refusals read like answers.
    is_refusal = event.is_mod_failure or (call.mod and call.agent in call.mod.refusals)
    if not event.answer or is_refusal or (event.agent_id and not event.agent_type):
        return ""
    # An answer has no id to look for, so it is in doubt only where nothing else shows.
    shows = thread and thread.requests > thread.estimates and not call.state.get(BLIND)
    return "" if shows else event.name


def _note(call: Call, misses: Misses, response_id: str) -> bool:
    """Returns whether the response is missing."""
    event, now = call.event, call.clock.now_ms()
    agent = _Counted(call, event.agent_id)
    if _is_free(call, agent.thread) or (agent.thread and agent.thread.called(response_id)):
        return False
    earlier = misses.by_agent.get(event.agent_id, [])
    since_ms = 0 if isinstance(event, ToolResults) else now - _SAME_ANSWER_MS
    if not any(m.is_of(response_id) and m.at_ms > since_ms for m in earlier):
        times = [agent.thread.latest.at_ms if agent.thread else 0, *(m.at_ms for m in earlier)]
        misses.add(Miss(event.agent_id, response_id, agent.progress, min(max(times) + 1, now), now))
    return True


def _stays(call: Call, misses: Misses) -> bool:
    """Whether the agent's responses stay missing for longer than a late write would."""
    agent_id = call.event.agent_id
    agent = _Counted(call, agent_id)
    run = [miss for miss in misses.by_agent[agent_id] if miss.progress == agent.progress]
    if not run:
        return False
    if run[0].at_ms <= (call.state.get(_CHARGED, agent_id) or 0):
        return True
    if not agent.shown and call.state.get(BLIND):
        return True
    if len(run) > 1:
        wait_ms = _LATEST_WRITE_MS
    elif not (agent_id or agent.shown) and _known_cause(call):
        wait_ms = call.config.transcript_wait_ms
    else:
        return False
    while True:
        is_last_look = call.clock.now_ms() >= run[0].at_ms + wait_ms or call.left_ms() < 1000
        call.read_transcripts()
        if _Counted(call, agent_id).progress != agent.progress:
            for miss in run:
                misses.forget(miss)
            return False
        if is_last_look:
            return True
        call.clock.sleep(_POLL_MS)


def _settle(call: Call, misses: Misses, agent_id: str, *, is_blind: bool) -> None:
    """Charge the runs of misses, and forget those that an earlier call has safely charged."""
    agent, own = _Counted(call, agent_id), misses.by_agent[agent_id]
    charged_ms = call.state.get(_CHARGED, agent_id) or 0
    marks, due = [miss.progress for miss in own], []
    for miss in list(own):
        is_current = miss.progress == agent.progress
        if miss.at_ms > charged_ms and (
            marks.count(miss.progress) > 1 or (is_current and is_blind)
        ):
            due.append(miss)
        # The last one stays, to show that the next is no late write.
        elif miss.at_ms < charged_ms or not is_current:
            misses.forget(miss)
            if miss.at_ms == charged_ms:
                call.state.set(BLIND, None)
    if due:
        _charge(call, agent.name, due)


def _known_cause(call: Call) -> str:
    ledger, session_id, path = call.ledger, call.session_id, call.event.transcript_path
    if not os.path.exists(path):
        return "Claude Code is writing no transcript"
    if ledger.broken_lines(session_id) and not ledger.thread_files(session_id):
        return f"{path} has no request, and lines that are not JSON in UTF-8"
    named = os.path.basename(path).removesuffix(".jsonl")
    if named != session_id and ledger.session_spend(named, call.prices):
        return f"{path} is another session's transcript"
    return ""


def _model(call: Call, thread: Thread | None) -> str:
    named = call.event.model or call.state.get(MODEL)
    return thread.latest.model if thread else named or DEFAULT_MODEL


def _is_free(call: Call, thread: Thread | None) -> bool:
    rates = call.prices.rates(_model(call, thread), call.clock.now_ms())
    return not (rates.input or rates.output)


def _charge(call: Call, name: str, misses: list[Miss]) -> None:
    """Each costs what the agent's next request usually would, with a warm cache."""
    event, ledger = call.event, call.ledger
    with ledger.transaction():
        for miss in misses:
            thread = ledger.thread(event.session_id, name, call.prices)
            latest = thread.latest if thread else None
            context = context_of(latest) if latest else FIRST_CONTEXT
            added = _USUAL_OUTPUT + _USUAL_RESULTS
            ledger.observe_request(
                event.session_id,
                name,
                directory=event.launch_dir,
                sent_ms=miss.sent_ms,
                at_ms=miss.at_ms,
                model=_model(call, thread),
                fast=bool(latest and latest.fast),
                cache_read=context - added if context > _FULL_CONTEXT else context,
                cache_write=added,
                output=_USUAL_OUTPUT,
                estimated=True,
                tool_use_id=miss.response_id,
            )
        call.state.set(_CHARGED, misses[-1].at_ms, misses[-1].agent_id)
