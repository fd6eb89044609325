"""What happens at each event, in order. A step is imported only when it applies."""

from __future__ import annotations

from brake.events.reply import GATES, TURN_ENDS
from brake.events.timeouts import HOOK_TIMEOUTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from brake.config.model import Config
    from brake.events.call import Call
    from brake.events.event import Event

_MOD_REFUSALS = ("brake stopped this session. ", "brake refuses, as strict", "brake's mod failed (")


class Step:
    def __init__(
        self,
        run: Callable[[Call], None],
        *,
        advisory: bool = False,
        always: bool = False,
        early: bool = False,
    ) -> None:
        """An advisory step's error refuses nothing, not even under `strict`. Once a step has
        refused, or has set `call.settled`, only those that run `always` follow. An `early` one
        runs before the transcripts are read."""
        self.run = run
        self.advisory = advisory
        self.always = always
        self.early = early


def steps_for(config: Config, event: Event) -> list[Step]:
    if event.is_from_mod:
        from brake.hooks.mod.steps import STEPS

        return [Step(run) for run in STEPS.get(event.name, ())]
    return [*_before_the_gate(event), *_gate(event), *_after_the_gate(config, event)]


def _before_the_gate(event: Event) -> Iterator[Step]:
    name = event.name
    if name == "UserPromptSubmit" and event.text("prompt").lstrip().startswith("/"):
        from brake.hooks import typed_commands

        yield Step(typed_commands.answer)
    if name in GATES and not event.is_notification:
        return
    if name in ("PostToolUse", "PostToolUseFailure") and not event.is_spawn:
        return
    from brake.hooks.lifecycle import STEPS

    if name in STEPS:
        yield Step(STEPS[name])
    if name == "SessionStart":
        from brake.hooks import origin

        yield Step(origin.step)
    if name == "SessionStart" and event.runs:
        from brake.limits.run import join

        yield Step(join)


def _gate(event: Event) -> Iterator[Step]:
    if event.name == "Stop" and event.text("last_assistant_message").startswith(_MOD_REFUSALS):
        yield Step(_end_refused_turn)
    if event.name in ("UserPromptSubmit", "PostToolBatch", *TURN_ENDS):
        from brake.hooks import unseen

        yield Step(unseen.step)
    # A Stop hook that sends an agent back to work needs no tool and no prompt.
    is_stop_loop = event.name in TURN_ENDS and event.fields.get("stop_hook_active") is True
    if event.name in GATES or is_stop_loop:
        from brake.gate.check import check

        yield Step(check)


def _end_refused_turn(call: Call) -> None:
    """Claude Code takes the mod's refusal for an answer, after which `/goal` would go on."""
    refusal = call.event.text("last_assistant_message")
    # The terminal has just shown it.
    call.reply.stop(refusal.partition(". ")[0] + "." if call.event.interactive else refusal)


def _after_the_gate(config: Config, event: Event) -> Iterator[Step]:
    name = event.name
    if name in ("PostToolBatch", "UserPromptSubmit") and not event.agent_id:
        from brake.hooks import cut_short

        yield Step(cut_short.step)
    if name == "PreToolUse":
        from brake.hooks import tamper

        yield Step(tamper.step)
    if config.team and name in HOOK_TIMEOUTS:
        from brake.hooks import team

        yield Step(team.step, always=True)
    if name == "SessionStart":
        from brake.hooks import tidy

        yield Step(tidy.tell_of_unbraked_spend, advisory=True, early=True)
        yield Step(tidy.keep_backup, always=True)
        yield Step(tidy.step, advisory=True)
    if name in ("SessionStart", "UserPromptSubmit"):
        from brake.hooks import beside_plugin

        yield Step(beside_plugin.step, advisory=True, always=True)
    if name == "UserPromptSubmit":
        from brake.hooks.thermostat import prompt

        yield Step(prompt.step, advisory=True)
    if name == "Stop":
        from brake.hooks.thermostat import stop

        yield Step(stop.step, advisory=True)
    if name == "SessionEnd":
        from brake.hooks import tidy
        from brake.hooks.lifecycle import session_ended
        from brake.hooks.thermostat import end

        yield Step(end.hand_over, advisory=True, early=True)
        yield Step(session_ended)
        yield Step(tidy.keep_backup, always=True)
        yield Step(end.step, advisory=True)
