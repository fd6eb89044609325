"""Giving new subagents the cheaper model that the person chose for them."""

from dataclasses import replace

from brake.context import Call
from brake.events.event import AgentRequest
from brake.state.mod import CHEAPER, SWITCHED


def switch_model(call: Call, event: AgentRequest) -> None:
    """Before the gate, which prices the request, and after it, as the answer can come meanwhile."""
    if not event.agent_id or call.reply.model:
        return
    model = call.state.get(SWITCHED, event.agent_id)
    if not model and (chosen := call.state.get(CHEAPER)) and _gains(call, event, chosen):
        call.state.set(SWITCHED, model := chosen, event.agent_id)
    if model:
        call.event, call.reply.model = replace(event, model=model), model


def _gains(call: Call, event: AgentRequest, model: str) -> bool:
    """An agent that has begun would lose its cache, and a fork its parent's."""
    ledger, prices, now_ms = call.ledger, call.prices, call.clock.now_ms()
    agent = ledger.agent(call.session_id, event.agent_id)
    if ledger.thread(call.session_id, event.agent_id, prices) or (agent and agent.kind == "fork"):
        return False
    return prices.rates(model, now_ms).output < prices.rates(event.model, now_ms).output
