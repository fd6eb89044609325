"""Finding the facts and the gauges: files before the lock, the ledger inside it."""

from __future__ import annotations

from brake._core import LedgerError
from brake.base.clock import now_ms
from brake.base.processes import holder_id, is_holding, is_running
from brake.budget.estimate import report_request
from brake.budget.facts import SIDE, SPAWNING, Facts, Family
from brake.budget.gauge import Policy
from brake.gate.upcoming import Upcoming
from brake.limits import limits_for
from brake.limits.limit import Checkpoint
from brake.state.mod import (
    CHOICE,
    COUNTED,
    DONT_ASK,
    OUTPUT,
    TICKET,
    at_limit,
    own_mod,
    running_mod,
)
from brake.state.session import LANDING_BEGAN, REFUSED_SPAWNS, WAITING, WRAP_UP
from brake.state.spend import Spend, live_agents

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from brake._core import Hold
    from brake.budget.facts import Kind
    from brake.budget.gauge import Gauge
    from brake.events.call import Call
    from brake.limits.limit import Limit
    from brake.state.mod import Mod, Ticket


class Gatherer:
    """For one call. Each `gather` follows a `prepare`."""

    def __init__(self, call: Call, kind: Kind) -> None:
        event = call.event
        self.call, self.kind = call, kind
        calls = [str(tool.get("tool_use_id", "")) for tool in event.tool_calls]
        self._tool_use_ids = [each for each in (event.tool_use_id, *calls) if each]
        self._checkpoint = self._tool_use_ids[0] if self._tool_use_ids else event.text("prompt_id")
        self.holder = SPAWNING + self._checkpoint if kind == "spawn" else event.agent_id
        if kind == "side":
            self.holder = SIDE + event.agent_id
        self.pid = holder_id()
        self._limits: dict[type[Limit], Limit] = {}

    def locate(self) -> None:
        """Read the files that `look` depends on."""
        call, event, ledger = self.call, self.call.event, self.call.ledger
        self._thread_id = event.agent_id
        thread = ledger.thread(event.session_id, event.agent_id, call.prices)
        if event.agent_id and thread is None:
            spend = Spend(ledger, call.prices, event.session_id)
            self._thread_id = spend.thread_of(event.agent_id)[0]
        self.mod, ticket = None, None
        self._parked_on: list[str] = []
        if self.kind != "view" and (mod := running_mod(ledger) or self._asking_mod()):
            ticket, made = call.state.get(TICKET, event.agent_id), thread.requests if thread else 0
            self.mod = mod if event.is_from_mod or not self._went_around(ticket, made) else None
            if not (event.is_from_mod and ticket and ticket["requests"] == made):
                ticket = None
            self._parked_on = [
                key
                for agent_id, waiting in call.state.all(WAITING).items()
                if agent_id != event.agent_id and is_running(waiting["pid"])
                for key in waiting["parked_on"]
            ]
        if event.is_from_mod:
            self._checkpoint = ticket["checkpoint"] if ticket else f"mod:{now_ms()}"
        self._upcoming = Upcoming(call, self.kind, ticket, is_first=thread is None)
        self._gone = {hold.pid for hold in self._holds(now_ms()) if not is_holding(hold.pid)}

    def prepare(self) -> None:
        call = self.call
        self.locate()
        self._ready, call.read_since_ms = [], None
        for kind_of_limit in limits_for(call):
            limit = self._limits.setdefault(kind_of_limit, kind_of_limit(call, self.kind))
            with _Alone(call):
                limit.prepare(self.look)
                self._ready.append(limit)

    def gather(
        self, *, can_wait: bool = False, can_wait_for_transcript: bool = False
    ) -> tuple[Facts, list[Gauge]]:
        point = self.look(can_wait, can_wait_for_transcript)
        gauges: list[Gauge] = []
        for limit in self._ready:
            with _Alone(self.call):
                gauges += limit.gauges(point)
        return point.facts, gauges

    def look(self, can_wait: bool = False, can_wait_for_transcript: bool = False) -> Checkpoint:
        call, event, ledger, state = self.call, self.call.event, self.call.ledger, self.call.state
        now, ids, is_request = now_ms(), self._tool_use_ids, self.kind == "request"
        spend = Spend(ledger, call.prices, event.session_id)
        thread = ledger.thread(event.session_id, self._thread_id, call.prices)
        own, others = None, []
        for hold in self._holds(now):
            if (hold.session_id, hold.agent_id) == (event.session_id, self.holder):
                own = hold
            elif hold.pid not in self._gone:
                others.append(hold)
        is_written = not ids or bool(thread and thread.settled and any(map(thread.called, ids)))
        if self.mod and not is_written:
            # A tool can start while its response still streams, before the mod has counted it.
            is_written = self.kind != "tool" or bool(state.get(COUNTED, event.agent_id))
        is_parent = is_request and spend.fanout > 0 and not event.agent_id
        refused_spawns = state.get(REFUSED_SPAWNS, event.agent_id) if self.kind == "spawn" else ()
        output_limit, thinking_budget = self._output()
        facts = Facts(
            self.kind,
            self._upcoming.request(thread),
            Policy(call.prices, call.config.lookahead, call.config.mode),
            now,
            warn_at=call.config.warn_at,
            checkpoint=self._checkpoint,
            tool_use_ids=ids,
            is_written=is_written,
            own_hold=own,
            session_holds=[hold for hold in others if hold.session_id == event.session_id],
            family=self._family(now) if is_request and event.agent_id else None,
            has_worked=bool(event.name != "UserPromptSubmit" or thread or spend.total),
            asked_to_wrap_up=state.get(WRAP_UP, event.agent_id) if is_request else None,
            subagents_wrapped_up=is_parent and bool(state.all(WRAP_UP)),
            requests_made=thread.requests if thread else 0,
            refused_spawns=refused_spawns or (),
            can_wait=can_wait,
            can_wait_for_transcript=can_wait_for_transcript,
            can_tell_agent=not event.is_from_mod,
            output_limit=output_limit,
            thinking_budget=thinking_budget,
            at_limit=at_limit(call.config.at_limit, self.mod, dont_ask=bool(state.get(DONT_ASK))),
            choices=state.all(CHOICE) if self.mod else None,
            parked_on=self._parked_on,
        )
        return Checkpoint(facts, spend, self._thread_id, thread, others)

    def _asking_mod(self) -> Mod | None:
        """One that asks is alive, even where a ledger that cannot be written has no note of it."""
        event = self.call.event
        return own_mod(event.fields) if event.is_from_mod else None

    def _went_around(self, ticket: Ticket | None, made: int) -> bool:
        """Whether the agent's last request was sent without the mod, which is then no use."""
        if ticket is None or ticket["stage"] == "taken":
            return False
        is_later = self.call.event.tool_calls and ticket["checkpoint"] != self._checkpoint
        return bool(is_later or made > ticket["requests"])

    def _output(self) -> Sequence[int]:
        """The request's `max_tokens` and thinking budget, or those that it is likely to have."""
        event, state = self.call.event, self.call.state
        if self.mod is None or event.name == "ModCompaction":
            return 0, 0
        if event.count("max_tokens"):
            return event.count("max_tokens"), event.count("thinking_budget")
        return state.get(OUTPUT, event.agent_id) or state.get(OUTPUT) or (0, 0)

    def _holds(self, now: int) -> list[Hold]:
        return [] if self.kind in ("tool", "view") else self.call.ledger.holds(now)

    def _family(self, now: int) -> Family:
        call, session_id = self.call, self.call.event.session_id
        at_work = max(1, len(live_agents(call.ledger, session_id, now)))
        agent = call.ledger.agent(session_id, call.event.agent_id)
        began = call.state.all(LANDING_BEGAN)
        return Family(
            at_work - 1,
            report_request(call.ledger.thread(session_id, "", call.prices), at_work),
            [key for key, began_ms in began.items() if agent and agent.started_ms <= began_ms],
        )


class _Alone:
    """A limit's error is reported, and the others still hold."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        # Without the ledger no limit can count, so that has a fallback of its own.
        if not isinstance(error, Exception) or isinstance(error, LedgerError):
            return False
        self._call.reply.fail(error)
        return True
