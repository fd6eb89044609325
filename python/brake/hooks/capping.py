"""What the cap on a request's output does to the agent's answers."""

from brake.budget.estimate import RECENT_ANSWERS
from brake.context import Call
from brake.events.event import Response


def note_cap(call: Call) -> None:
    if call.mod:
        call.mod.caps[call.agent] = call.reply.max_tokens


def note_answer(call: Call, event: Response) -> None:
    mod, output = call.mod, event.tokens.output
    if not mod or event.aside or not output:
        return
    mod.outputs[call.agent] = [*mod.outputs.get(call.agent, ()), output][-RECENT_ANSWERS:]
    if (cap := mod.caps.pop(call.agent, None)) and output >= cap:
        whose = "a subagent's" if event.agent_id else "this"
        call.reply.tell_user(f"brake cut {whose} answer short at {cap:,} tokens, near a limit.")
