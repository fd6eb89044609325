"""A model of brake.ts, and of the person who answers its question."""

import json
from contextlib import ExitStack

from brake.hooks import host
from simulator import bill
from simulator.bill import Attempt
from simulator.scenario import MINUTE, SECOND, Protection, Result

_BYTES_A_TOKEN = 2.5
_PAGE_TOKENS = 7784
_READING_MS = 20 * SECOND
_PATIENCE_MS = 20 * MINUTE
"""Then a person who has given no answer that helps presses Esc, and a job is cancelled."""


class Interrupted(Exception):
    """The person has pressed Esc."""


class Refused(Exception):
    """The mod answers in the model's place."""


class _AskAgain(Exception):
    pass


class Mod:
    def __init__(self, claude) -> None:
        self.claude, self.clock, self.world = claude, claude.clock, claude.world
        self.sees_sends = claude.plan.protection != Protection.GUARD
        self._answers = list(claude.plan.answers)
        self._asked = ""
        self._resume = ""
        self._open: dict[str, _Request] = {}
        self._answered: set[str] = set()
        self._pipes = ExitStack()
        self._start(first=True, fast=claude.is_fast)

    @property
    def is_connected(self) -> bool:
        return self._host is self.claude.host

    def event(self, name: str, agent, **fields) -> dict:
        own = {"root": "/mod", "attended": self.claude.plan.is_attended}
        own |= {"can_cap": self.sees_sends, "output_limit": self.claude.output_setting}
        return self.claude.fields(name, agent_id=agent.id, **own, **fields)

    def ask(self, event: dict) -> dict:
        if not self.is_connected:
            self._start()
        return self._exchange(self._answer, event)

    def decide(self, agent, event: dict) -> dict:
        """Ask until the answer is not to wait."""
        answer, since_ms = self.ask(event), self.clock.now_ms()
        while answer.get("wait"):
            if answer.get("status") or answer.get("question"):
                self._park(agent, event, answer, since_ms)
            else:
                self.world.checks.waits_its_turn(self.claude, agent, since_ms)
            self.clock.current.patience_ms = 130 * SECOND
            try:
                with self.claude.host.mod_pipe(self.claude.caller("hook", "--mod")) as other:
                    answer = self._exchange(other, event | {"waiting": answer["wait"]})
            except host._Abandoned:
                self.claude.check_esc()
                answer = self.ask(event)
        if answer.get("refusal"):
            self.world.checks.kept_back(self.claude, agent, answer["refusal"])
        return answer

    def step(self, agent, send) -> Attempt:
        claude = self.claude
        event = self.event("ModRequest", agent, model=claude.model)
        if not self.sees_sends:
            event["fast"] = claude.is_fast
            if agent.id not in self._answered:
                event["input_tokens"] = self.sizes(agent)["input_tokens"]
        while True:
            admitted = self.decide(agent, event | self.total())
            if resume := admitted.get("resume"):
                self._resume = resume
                raise Interrupted
            if refusal := admitted.get("refusal"):
                raise Refused(refusal)
            request = _Request(self, agent, event, admitted, model=claude.model, fast=False)
            try:
                attempt = self._follow(request, lambda: send(request))  # noqa: B023
            except _AskAgain:
                event |= request.body()
                continue
            self._answered.add(agent.id)
            request.report(usage=_usage(attempt), stream=request.stream())
            return attempt

    def compact(self, agent, summarize) -> Attempt | None:
        event = self.event("ModCompaction", agent, ahead=False)
        priced = event | {
            "model": "" if agent.id else self.claude.model,
            "fast": self.claude.is_fast,
        }
        if self.decide(agent, priced).get("refusal"):
            return None
        request = _Request(self, agent, event, {}, aside=True)
        attempt = self._follow(request, lambda: summarize(request))
        self._answered.discard(agent.id)
        request.report(usage=_usage(attempt) | {"model": ""})
        return attempt

    def tick(self) -> None:
        """brake.ts does this every five seconds. Here it is done only where it can matter."""
        for request in list(self._open.values()):
            self.ask(request.event | {"hook_event_name": "ModProgress", "stream": request.stream()})

    def sizes(self, agent) -> dict:
        """As brake.ts measures a body."""
        rest = agent.context - sum(map(bill.tokens_of, agent.results))
        new = sum(map(_measured, agent.unsent)) + _as_prose(bill.REMINDER_TOKENS)
        whole = _as_prose(rest) + sum(map(_measured, agent.results))
        return {"new_tokens": new, "input_tokens": None if agent.id in self._answered else whole}

    def _follow(self, request: "_Request", send) -> Attempt:
        self._open[request.agent.id] = request
        try:
            return send()
        except Interrupted:
            request.report(unfinished=True, stream=request.stream())
            raise
        finally:
            del self._open[request.agent.id]

    def turn_complete(self, agent) -> None:
        self.ask(self.event("ModTurnEnd", agent, **self.total()))
        self._asked = "" if not agent.id else self._asked
        self.clock.wake()

    def resume(self) -> str:
        """After "Compact and go on", the prompt that takes the work up again."""
        if self._resume:
            self.claude.compact_between_turns()
        prompt, self._resume = self._resume, ""
        return prompt

    def total(self) -> dict:
        return {"total_usd": self.claude.total / bill.DOLLAR}

    def _start(self, **first) -> None:
        self._host = self.claude.host
        self._answer = self._pipes.enter_context(
            self._host.mod_pipe(self.claude.caller("hook", "--mod"))
        )
        answer = self.ask(
            self.event("ModStart", self.claude.main, model=self.claude.model, **first)
        )
        self.claude.output_setting = answer.get("output_limit") or self.claude.output_setting

    def _exchange(self, pipe, event: dict) -> dict:
        with self.world.checks.delivery() as delivered:
            answer = json.loads(pipe(json.dumps(event).encode()))
            name = event["hook_event_name"]
            self.world.note(f"{self.claude.plan.name} {event['agent_id'][-1:]}", name, answer)
            delivered(name, answer)
        return answer

    def _park(self, agent, event: dict, answer: dict, since_ms: int) -> None:
        claude = self.claude
        if self.clock.now_ms() - since_ms > _PATIENCE_MS:
            claude.press_esc() if claude.plan.is_attended else claude.kill()
            claude.pause(0)
        self.world.checks.kept_back(claude, agent, f"parked: {answer.get('status')}")
        if (question := answer.get("question")) and self._asked != answer["wait"]:
            self._asked = asked = answer["wait"]
            self.clock.start(lambda: self._choose(event, question, asked), _READING_MS)

    def _choose(self, event: dict, question: dict, asked: str) -> None:
        wanted = self._answers.pop(0) if self._answers else "stop"
        if wanted == "nothing" or asked != self._asked or not self.claude.is_alive:
            return
        event = event | {"hook_event_name": "ModChoice"}
        choices = _choices(question)
        choice = choices.get(wanted) or choices["stop"]
        if choice["action"] == "type":
            self._answers.insert(0, "add")  # The question comes back, to confirm the amount.
            event["text"] = "1.25"
        self.world.chosen(self.claude, choice, self.clock.now_ms() - _READING_MS)
        self.ask(event | {"choice": choice})
        self.clock.wake()


class _Request:
    """What the mod sees of a step's attempts, or of a compaction."""

    def __init__(self, mod: Mod, agent, event: dict, admitted: dict, **facts) -> None:
        self._mod, self.agent, self.event, self._admitted = mod, agent, event, admitted
        self._facts = facts | {"sent_ms": mod.clock.now_ms()}
        self._sees_sends = mod.sees_sends and not facts.get("aside")
        self._sends = 0
        self._streaming = None
        self._total_before = mod.claude.total

    def body(self) -> dict:
        claude = self._mod.claude
        return self._mod.sizes(self.agent) | {
            "model": claude.model,
            "fast": claude.is_fast,
            "max_tokens": claude.max_tokens(),
            "thinking_budget": claude.thinking_budget(),
        }

    def before_send(self) -> int | None:
        """The cap, if any."""
        if not self._sees_sends:
            return None
        self._tell_of_the_last_attempt()
        body, answer = self.body(), {} if self._sends else self._admitted
        self._sends += 1
        is_decided = answer.get("decided_for") == [body["max_tokens"], body["thinking_budget"]]
        if not is_decided or body["fast"] or body["new_tokens"] > answer.get("new_tokens", 0):
            answer = self._mod.decide(self.agent, self._mod.event("ModSend", self.agent, **body))
        if answer.get("ask_again") or answer.get("refusal"):
            raise _AskAgain
        return answer.get("max_tokens")

    def began(self, streaming) -> None:
        """An attempt's first chunk has come."""
        self._tell_of_the_last_attempt()
        self._streaming = streaming
        if self._sees_sends:
            attempt = streaming.attempt
            self._facts |= {"request_id": attempt.id, "fast": attempt.usage.is_fast}

    def stream(self) -> dict | None:
        if (streaming := self._streaming) is None:
            return None
        ms, characters = streaming.ms(), 0 if self._facts.get("aside") else streaming.characters()
        return {
            "ms": ms,
            "thinking_ms": ms * streaming.is_thinking,
            "tokens": int(characters / _BYTES_A_TOKEN),
            "characters": characters,
        }

    def report(self, **fields) -> None:
        ended = {"hook_event_name": "ModResponse"}
        self._mod.ask(self.event | self._facts | fields | self._mod.total() | ended)
        self._mod.clock.wake()

    def _tell_of_the_last_attempt(self) -> None:
        mod, before = self._mod, self._total_before
        self._total_before = mod.claude.total
        if stream := self.stream():
            self._streaming = None
            stream["counted_usd"] = (mod.claude.total - before) / bill.DOLLAR
            mod.ask(self.event | mod.total() | {"hook_event_name": "ModLost", "stream": stream})


def _choices(question: dict) -> dict[str, dict]:
    return {option["choice"]["action"]: option["choice"] for option in question["options"]}


def _usage(attempt: Attempt) -> dict:
    usage = attempt.usage.wire()
    del usage["speed"]
    return usage | usage.pop("cache_creation") | {"model": attempt.usage.model}


def _as_prose(tokens: int) -> int:
    return int(tokens * bill.PROSE_BYTES_A_TOKEN / _BYTES_A_TOKEN)


def _measured(result: Result) -> int:
    by_kind = {"prose": 1 / _BYTES_A_TOKEN, "dense": 1, "pdf": _PAGE_TOKENS}
    if result.kind in by_kind:
        return int(result.size * by_kind[result.kind])
    return bill.tokens_of(result)
