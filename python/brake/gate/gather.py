"""Finding the facts and the gauges: files before the lock, the ledger inside it."""

from collections.abc import Sequence
from statistics import median_low

from brake._core import Hold, Thread
from brake.base.processes import is_holding
from brake.budget.estimate import (
    COMPACTION_PROMPT,
    FIRST_CONTEXT,
    NextRequest,
    ServerTool,
    report_request,
)
from brake.budget.facts import AHEAD, SIDE, SPAWNING, Action, Facts, Family
from brake.budget.gauge import Gauge, Policy
from brake.claude.input_size import input_size
from brake.claude.models import chosen_output_limit, launch_model, output_limit, subagent_models
from brake.context import Call
from brake.events.event import (
    Compaction,
    ModEvent,
    Prompt,
    Seen,
    Spawn,
    ToolBounds,
    ToolCall,
    ToolResults,
)
from brake.gate.attempts import settle_orphans
from brake.gate.cache_misses import misses_running
from brake.limits.gauges import Limits
from brake.limits.limit import Checkpoint, Subject
from brake.state.mod import CHOICE, DONT_ASK, OUTPUT
from brake.state.session import (
    COMPACTED,
    LANDING_BEGAN,
    MODEL,
    NEW_INPUT,
    REFUSED_SPAWNS,
    UNSENT,
    WRAP_UP,
    NewInput,
    waiting_in,
)
from brake.state.spend import OfSession, live_agents, spent, thread_of

# How often in a row Claude Code asks again after an answer that was cut short.
_MOST_CONTINUATIONS = 3
# For a server tool that names no `max_uses`.
_ADVISOR_USES, _SEARCHES = 3, 10


class Gatherer:
    """For one event. Each `gather` follows a `prepare`."""

    def __init__(self, call: Call, action: Action) -> None:
        event = call.event
        self.call, self.action = call, action
        tools = event.tools if isinstance(event, ToolResults) else []
        tools = [event.tool] if isinstance(event, ToolCall) else tools
        self._tool_use_ids = [tool.id for tool in tools if tool.id]
        self._checkpoint = self._tool_use_ids[0] if self._tool_use_ids else event.prompt_id
        self.holder = {
            Action.SPAWN: SPAWNING + self._checkpoint,
            Action.SIDE: SIDE + event.agent_id,
        }.get(action, event.agent_id)
        if isinstance(event, Compaction) and event.ahead:
            self.holder = AHEAD + event.agent_id
        self._size = input_size(event, call.config.root)
        self._limits = Limits(Subject(call, {}, event.agent_id, action))

    def locate(self) -> None:
        """Read the files that `facts` depends on."""
        call, event = self.call, self.call.event
        self._thread_id = thread_of(call.ledger, call.prices, call.session_id, event.agent_id)
        self._models = self._find_models(is_first=self._thread() is None)
        others = waiting_in(call.ledger, call.session_id).items() if call.mod else ()
        self._parked_on = [
            key
            for agent, waiting in others
            if agent != event.agent_id
            for key in waiting["parked_on"]
        ]
        holders = {hold.pid for hold in self._holds(call.clock.now_ms())} - {event.process}
        self._gone = {holder for holder in holders if not is_holding(holder)}
        if self.action != Action.TOOL:
            # What a killed process's request cost counts in place of its hold.
            with call.guard():
                settle_orphans(call)

    def prepare(self) -> None:
        self.locate()
        self._limits.prepare((self.call, self.facts))

    def gather(
        self, *, can_wait: bool = False, can_wait_for_transcript: bool = False
    ) -> tuple[Facts, list[Gauge]]:
        facts, point = self._look(can_wait, can_wait_for_transcript)
        return facts, self._limits.gauges(point)

    def facts(self) -> Facts:
        return self._look(False, False)[0]

    def report(self) -> None:
        """Pass on what the limits could not do, and what they have to say."""
        for error in self._limits.errors:
            self.call.reply.fail(error)
        for key, text in self._limits.subject.notices.items():
            self.call.warn_once(key, text)

    def _look(self, can_wait: bool, can_wait_for_transcript: bool) -> tuple[Facts, Checkpoint]:
        call, event, state, action = self.call, self.call.event, self.call.state, self.action
        now, ids, is_request = call.clock.now_ms(), self._tool_use_ids, action == Action.REQUEST
        thread = self._thread()
        own, others = None, []
        for hold in self._holds(now):
            if (hold.session_id, hold.agent_id) == (call.session_id, self.holder):
                own = hold
            elif hold.pid not in self._gone:
                others.append(hold)

        is_written = not ids or bool(thread and thread.settled and any(map(thread.called, ids)))
        if call.mod and not is_written:
            # A tool can start while its response still streams, before the mod has counted it.
            is_written = action != Action.TOOL or call.is_counted_by_mod
        wrap_ups = state.all(WRAP_UP) if is_request else {}
        refused_spawns = state.get(REFUSED_SPAWNS, event.agent_id) if action == Action.SPAWN else ()
        max_tokens, thinking_budget = self._output(thread, now)
        mod = event if isinstance(event, ModEvent) else call.mod
        can_cap = mod is not None and mod.can_cap and not isinstance(event, Compaction)
        new = self._new_input(thread, now)
        facts = Facts(
            action,
            self._request(thread, new),
            Policy(call.prices, call.config.lookahead, call.config.mode),
            now,
            warn_at=call.config.warn_at,
            checkpoint=new["checkpoint"],
            tool_use_ids=ids,
            is_written=is_written,
            own_hold=own,
            session_holds=[hold for hold in others if hold.session_id == call.session_id],
            family=self._family(now) if is_request and event.agent_id else None,
            has_worked=bool(thread) or not isinstance(event, Prompt) or self._has_spent(),
            asked_to_wrap_up=wrap_ups.get(event.agent_id),
            subagents_wrapped_up=bool(wrap_ups) and not event.agent_id and self._has_subagents(),
            requests_made=thread.requests if thread else 0,
            refused_spawns=refused_spawns or (),
            can_wait=can_wait,
            can_wait_for_transcript=can_wait_for_transcript,
            can_tell_agent=not isinstance(event, ModEvent),
            output_limit=max_tokens if can_cap else 0,
            fixed_output=0 if can_cap else max_tokens,
            has_mod=call.mod is not None,
            thinking_budget=thinking_budget,
            at_limit=at_limit(call),
            choices=state.all(CHOICE) if call.mod else {},
            usual_output=self._usual_output(),
            is_last_try=is_request and self._cut_running() >= _MOST_CONTINUATIONS,
            parked_on=self._parked_on,
        )
        return facts, Checkpoint(now, self._thread_id, thread, others, facts)

    def _thread(self) -> Thread | None:
        return self.call.ledger.thread(self.call.session_id, self._thread_id, self.call.prices)

    def _cut_running(self) -> int:
        return self.call.mod.cut_running.get(self.call.agent, 0) if self.call.mod else 0

    def _usual_output(self) -> int:
        mod = self.call.mod
        outputs = mod.outputs.get(self.call.agent, ()) if mod and self.action != Action.SIDE else ()
        # One long answer alone is not usual.
        return median_low(outputs) if len(outputs) > 1 else 0

    def _has_spent(self) -> bool:
        return spent(self.call.ledger, self.call.prices, OfSession(self.call.session_id)).total > 0

    def _has_subagents(self) -> bool:
        return any(self.call.ledger.session_spend(self.call.session_id, self.call.prices))

    def _find_models(self, *, is_first: bool) -> list[str]:
        event = self.call.event
        if isinstance(event, Spawn):
            return subagent_models(event, self.call.config.root)
        model = event.model or self.call.state.get(MODEL)
        if is_first:
            return [model or launch_model(event)]
        # A Bedrock profile names no model, but its responses do.
        return [model] if model and not model.startswith("arn:") else []

    def _new_input(self, thread: Thread | None, now_ms: int) -> NewInput:
        event, state, size = self.call.event, self.call.state, self._size
        made, checkpoint, unsent = thread.requests if thread else 0, self._checkpoint, 0
        if isinstance(event, ModEvent):
            seen = state.get(NEW_INPUT, event.agent_id)
            if seen and seen["after_requests"] == made:
                return seen
            checkpoint = f"mod:{now_ms}"
        elif thread and isinstance(event, Prompt):
            # Results that a stop or Esc kept from being sent go with the next prompt.
            after, tokens = state.get(UNSENT) or (None, 0)
            unsent = tokens if after == made else 0
            if (seen := state.get(NEW_INPUT)) and seen["after_requests"] == made:
                own = size.tokens if seen["opens_turn"] and seen["checkpoint"] == checkpoint else 0
                unsent = max(unsent, seen["tokens"] - own)
        return {
            "after_requests": made,
            "checkpoint": checkpoint,
            "tokens": size.tokens + unsent,
            "loaded_tools": size.loads_tools,
            "opens_turn": isinstance(event, Prompt),
        }

    def _request(self, thread: Thread | None, new: NewInput) -> NextRequest:
        event, models = self.call.event, self._models
        seen = event.seen if isinstance(event, ModEvent) else Seen()
        tools = [self._server_tool(bounds) for bounds in seen.server_tools]
        if self.action == Action.SPAWN:
            return NextRequest(models, main=False, new_tokens=new["tokens"])
        if self.action == Action.SIDE:
            return NextRequest(
                models,
                main=False,
                first_tokens=seen.input_tokens,
                fast=seen.fast,
                server_tools=tools,
            )
        added = max(new["tokens"], seen.new_tokens)
        added += COMPACTION_PROMPT * isinstance(event, Compaction)
        compacted_after = self.call.state.get(COMPACTED, event.agent_id)
        return NextRequest(
            models,
            thread,
            main=not event.agent_id,
            new_tokens=added,
            # The mod sees what a first request really carries, the new input included.
            first_tokens=max(FIRST_CONTEXT, seen.input_tokens - added),
            loaded_tools=new["loaded_tools"],
            compacted=bool(thread and compacted_after == thread.requests),
            opens_turn=new["opens_turn"],
            keeps_missing=self.action == Action.REQUEST and bool(misses_running(self.call, thread)),
            fast=seen.fast,
            server_tools=tools,
        )

    def _server_tool(self, bounds: ToolBounds) -> ServerTool:
        if not bounds.advisor:
            return ServerTool(bounds.max_uses or _SEARCHES)
        model = self.call.prices.rates(bounds.advisor, self.call.clock.now_ms()).model
        uses = bounds.max_uses or _ADVISOR_USES
        return ServerTool(uses, model, output_limit(model, bounds.max_tokens))

    def _output(self, thread: Thread | None, now_ms: int) -> Sequence[int]:
        """The request's `max_tokens` and thinking budget, or those that it is likely to have."""
        call, event = self.call, self.call.event
        if isinstance(event, ModEvent) and event.body:
            return event.body.max_tokens, event.body.thinking_budget
        named = self._models or [thread.latest.model if thread else ""]
        models = [call.prices.rates(model, now_ms).model for model in named]
        if call.mod and (known := call.state.get(OUTPUT, models[0])):
            return known
        chosen = call.mod.output_limit if call.mod else chosen_output_limit(event.env)
        return max(output_limit(model, chosen) for model in models), 0

    def _holds(self, now_ms: int) -> list[Hold]:
        return [] if self.action == Action.TOOL else self.call.ledger.holds(now_ms)

    def _family(self, now_ms: int) -> Family:
        call, ledger = self.call, self.call.ledger
        at_work = max(1, len(live_agents(ledger, call.session_id, now_ms)))
        agent = ledger.agent(call.session_id, call.event.agent_id)
        began = call.state.all(LANDING_BEGAN)
        return Family(
            at_work - 1,
            report_request(ledger.thread(call.session_id, "", call.prices), at_work),
            [key for key, began_ms in began.items() if agent and agent.started_ms <= began_ms],
        )


def at_limit(call: Call) -> str:
    """As it can be carried out: only the mod can park, and only a person can answer."""
    configured, mod = call.config.at_limit, call.mod
    if mod is None or (configured != "wait" and (not mod.attended or call.state.get(DONT_ASK))):
        return "wrap_up"
    return configured or "ask"
