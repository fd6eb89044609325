"""A model of one Claude Code: its agents, their requests, its hooks and its transcripts."""

import base64
import json
import os
import time
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from random import Random

from brake.hooks.host import Caller, Host
from rig import content
from simulator import bill
from simulator.bill import Attempt, Usage
from simulator.mod import Interrupted, Mod, Refused
from simulator.scenario import HOUR, MINUTE, OPUS, SECOND, SONNET, Protection, Result, Session, Step
from simulator.scheduler import Scheduler
from support.transcripts import folder_name

THINKING_BUDGET = 31_999
_pdf, _png = cache(content.pdf), cache(content.png)
_FIRST_PID = 5_000_000  # Above any real one.
_FIRST_TOKEN_MS = 1500
_TICK_MS = 14 * MINUTE
_MOST_CONTINUATIONS = 3
_PROMPT = "Run the checks."


@dataclass(eq=False)
class Agent:
    name: str
    id: str
    """Empty for the main agent."""
    path: str
    requests: int
    """How many it makes in a turn, if nothing stops it."""
    context: int = bill.SYSTEM_TOKENS
    """The tokens of its next request."""
    cached: int = 0
    cached_for: tuple[str, bool] = ("", False)
    cached_ms: int = 0
    results: list[Result] = field(default_factory=list)
    """Those in its context."""
    unsent: list[Result] = field(default_factory=list)
    """Those that have come since its last answer."""
    steps: int = 0
    wraps_up: bool = False
    is_at_work: bool = False
    compacts: bool = False


@dataclass
class Streaming:
    """An attempt's answer, from its first chunk on."""

    attempt: Attempt
    clock: Scheduler
    is_thinking: bool
    pace: float
    """Tokens a millisecond."""
    began_ms: int

    def ms(self) -> int:
        return (self.attempt.ended_ms or self.clock.now_ms()) - self.began_ms

    def tokens(self) -> int:
        return max(1, min(self.attempt.usage.output, int(self.ms() * self.pace)))

    def characters(self) -> int:
        """Of visible text."""
        return 0 if self.is_thinking else int(self.tokens() * bill.PROSE_BYTES_A_TOKEN)


class Transcript:
    def __init__(self, world, session_id: str) -> None:
        self._world, self._session_id = world, session_id
        self.main = f"{world.home}/.claude/projects/{folder_name(world.project)}/{session_id}.jsonl"

    def of(self, agent_id: str) -> str:
        return f"{self.main.removesuffix('.jsonl')}/subagents/agent-{agent_id}.jsonl"

    def write(self, path: str, kind: str, agent_id="", at_ms=0, **fields) -> str:
        """Returns the line's id."""
        world = self._world
        seconds, ms = divmod(at_ms or world.clock.now_ms(), SECOND)
        line = {
            "type": kind,
            "uuid": world.new_id("line"),
            "sessionId": self._session_id,
            "cwd": world.project,
            "gitBranch": "work",
            "isSidechain": bool(agent_id),
            "timestamp": time.strftime(f"%Y-%m-%dT%H:%M:%S.{ms:03}Z", time.gmtime(seconds)),
            **({"agentId": agent_id} if agent_id else {}),
            **fields,
        }
        changed = [path]
        if not os.path.exists(path):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            changed.append(os.path.dirname(path))
        with open(path, "ab") as file:
            file.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")
        for each in changed:
            os.utime(each, ns=(world.new_mtime_ns(),) * 2)
        return line["uuid"]

    def answer(self, path, usage: Usage, request_id, calls=(), agent_id="", stop="", at_ms=0):
        blocks = [{"type": "text", "text": "Working."}]
        blocks += [
            {"type": "tool_use", "id": c["tool_use_id"], "name": c["tool_name"], "input": {}}
            for c in calls
        ]
        message = {
            "id": request_id.replace("req", "msg"),
            "role": "assistant",
            "model": usage.model,
            "content": blocks,
            "stop_reason": None if stop is None else stop or ("tool_use" if calls else "end_turn"),
            "usage": usage.wire(),
        }
        self.write(path, "assistant", agent_id, at_ms, message=message, requestId=request_id)

    def history(self, usd: float, model: str, context: int) -> list[Attempt]:
        """Requests of some minutes ago that cost about `usd`, and leave `context` tokens."""
        last = Usage(model, output=300, read=context - 2000, written=2000, lasts_an_hour=True)
        tokens = (bill.picodollars(usd) - last.cost) // Usage(model, output=1).cost
        attempts = []
        for minutes, usage in ((9, Usage(model, output=tokens)), (8, last)):
            at_ms = self._world.clock.now_ms() - minutes * MINUTE
            self.answer(self.main, usage, self._world.new_id("req"), at_ms=at_ms)
            attempts.append(Attempt(self._session_id, "", at_ms, usage, usage.output, at_ms))
        return attempts


class ClaudeCode:
    def __init__(self, world, plan: Session, number: int) -> None:
        self.world, self.plan, self.clock = world, plan, world.clock
        self.id = f"0000000{number}-0000-4000-8000-000000000000"
        self.pid = _FIRST_PID + number
        self.transcript = Transcript(world, self.id)
        self.main = Agent(plan.name, "", self.transcript.main, plan.requests)
        self.agents = [self.main]
        self.model, self.is_fast = plan.model, plan.is_fast
        self.env = world.env | {
            "CLAUDE_PID": str(self.pid),
            "CLAUDE_PROJECT_DIR": world.project,
            "CLAUDE_CODE_SESSION_ID": self.id,
            "CLAUDE_CODE_ENTRYPOINT": "cli" if plan.is_attended else "sdk-cli",
        }
        self.host = Host(self.clock)
        self.mod: Mod | None = None
        self.output_setting = 0
        """`CLAUDE_CODE_MAX_OUTPUT_TOKENS`, which the mod may set as the session starts."""
        self.actors = []
        self.prompt_id = ""
        self.total = 0
        """Claude Code's own, in picodollars."""
        self.is_alive = True
        self.is_done = False
        self.has_guessed = self.has_chosen_to_end = False
        self.is_interrupted = False
        self.gave_up_reserve = False
        if plan.context:
            world.bill += (
                past := self.transcript.history(plan.spent_usd, plan.model, plan.context)
            )
            self.total = sum(attempt.cost for attempt in past)
            main = self.main
            main.context, main.cached = plan.context + 300, plan.context
            main.cached_for, main.cached_ms = (plan.model, False), past[-1].sent_ms

    def run(self) -> None:
        if self.plan.protection != Protection.HOOKS:
            self.mod = Mod(self)
        source = "resume" if self.plan.context else "startup"
        self.hook("SessionStart", self.main, source=source, model=self.model)
        for _ in range(self.plan.prompts):
            self.turn(_PROMPT)
            while self.mod and (prompt := self.mod.resume()):
                self.turn(prompt)
            self.world.checks.at_rest(self)
        if not self.mod:  # After Esc, no other event would tell of the last response.
            self.hook("SessionEnd", self.main, reason="prompt_input_exit")
        self.is_done = True

    def turn(self, prompt: str) -> None:
        self.prompt_id = self.world.new_id("prompt")
        self.main.wraps_up = False
        try:
            if self.gate("UserPromptSubmit", self.main, prompt=prompt):
                self.transcript.write(self.main.path, "user", message=_said(prompt))
                self._work(self.main)
        except Interrupted:
            self.clock.wait_until(lambda: not any(agent.is_at_work for agent in self.agents))
            self.is_interrupted = False
            text = [{"type": "text", "text": "[Request interrupted by user]"}]
            self.transcript.write(self.main.path, "user", message=_said(text))
            self.main.context += 20
            if self.mod:
                self.mod.turn_complete(self.main)
        self.clock.pause(5 * SECOND)
        self.is_interrupted = False

    def press_esc(self) -> None:
        if self.plan.is_attended and self.main.is_at_work:
            self.is_interrupted = True
            for actor in self.actors:
                self.clock.rouse(actor)

    def kill(self) -> None:
        self.is_alive = False
        for actor in self.actors:
            self.clock.end(actor)

    def kill_brake(self) -> None:
        """The next hook starts another process, and the mod opens another pipe when it asks."""
        self.host.close()
        self.host = Host(self.clock)

    def caller(self, *arguments: str) -> Caller:
        host = self.host
        return Caller(
            arguments,
            self.env,
            self.world.project,
            lambda: self.is_interrupted or self.host is not host,
        )

    def fields(self, name: str, **own) -> dict:
        return {
            "hook_event_name": name,
            "session_id": self.id,
            "transcript_path": self.transcript.main,
            "cwd": self.world.project,
            "prompt_id": self.prompt_id,
            **own,
        }

    def hook(self, name: str, agent: Agent, **own) -> dict:
        if agent.id:
            own |= {"agent_id": agent.id, "agent_type": "general-purpose"}
        data = json.dumps(self.fields(name, **own)).encode()
        self.clock.current.patience_ms = 30 * SECOND
        while True:
            with self.world.checks.delivery() as delivered:
                answer = self.host.answer(self.caller("hook"), lambda: (data, False))
                if answer.exit_code != 1:
                    reply = json.loads(answer.stdout or "{}")
                    self.world.note(agent.name, name, reply)
                    delivered(name, reply)
                    return reply
            self.check_esc()  # Otherwise brake's process was killed, and the launcher asks again.

    def gate(self, name: str, agent: Agent, **own) -> bool:
        """Whether the agent may go on to its next request."""
        reply = self.hook(name, agent, **own)
        told = reply.get("hookSpecificOutput", {}).get("additionalContext", "")
        agent.wraps_up |= self.plan.obeys and "wrap up" in told.lower()
        if stops := reply.get("continue") is False:
            self.world.checks.kept_back(self, agent, reply["stopReason"])
        return not stops

    def pause(self, ms: int) -> None:
        self.clock.pause(ms)
        self.check_esc()

    def check_esc(self) -> None:
        if self.is_interrupted:
            raise Interrupted

    def max_tokens(self) -> int:
        return min(self.output_setting or 10**6, bill.OUTPUT_LIMITS[self.model])

    def thinking_budget(self) -> int:
        has_one = self.plan.protection == Protection.THINKING
        return min(THINKING_BUDGET, self.max_tokens() - 1) * has_one

    def usage(self, agent: Agent, *, misses: bool) -> Usage:
        """The input of the agent's next request."""
        lifetime_ms = 5 * MINUTE if agent.id else HOUR
        is_warm = agent.cached_for == (self.model, self.is_fast) and not misses
        read = agent.cached * (is_warm and self.clock.now_ms() < agent.cached_ms + lifetime_ms)
        return Usage(self.model, self.is_fast, 0, read, agent.context - read, not agent.id)

    def _work(self, agent: Agent) -> None:
        agent.is_at_work = True
        try:
            if (last_words := self._loop(agent)) is not None:
                name = "SubagentStop" if agent.id else "Stop"
                self.hook(name, agent, stop_hook_active=False, last_assistant_message=last_words)
            if self.mod:
                self.mod.turn_complete(agent)
        finally:
            agent.is_at_work = False
            self.clock.wake()

    def _loop(self, agent: Agent) -> str | None:
        """The agent's last words; None if a hook or an error has ended it."""
        continuations = 0
        for number in range(agent.requests):
            step = self.world.scenario.step(agent.name, agent.steps)
            spawns = not agent.id and self.plan.workers and len(self.agents) == 1
            spawns = spawns and agent.steps >= self.plan.spawns_at
            agent.steps += 1
            if not agent.id and self.plan.is_attended:
                self._change(step)
            try:
                if step.summary:
                    self._compact(agent, step)
                attempt = self._request(agent, step)
            except Refused as refusal:
                free = Usage("<synthetic>")
                self.transcript.answer(agent.path, free, self.world.new_id("req"), (), agent.id)
                return str(refusal)
            write = partial(self.transcript.answer, agent.path, attempt.usage, attempt.id)
            agent.unsent = []
            agent.context += attempt.usage.output + bill.REMINDER_TOKENS
            if attempt.usage.output < step.output:
                write((), agent.id, "max_tokens")
                if (continuations := continuations + 1) > _MOST_CONTINUATIONS:
                    break
                continue
            if agent.wraps_up or number == agent.requests - 1:
                write((), agent.id)
                return "Done."
            continuations = 0
            calls = self._calls(step, self.plan.workers if spawns else 0)
            write(calls, agent.id)
            if not self._run_tools(agent, step, calls):
                return None
        self.hook("StopFailure", agent, error="max_output_tokens")
        return None

    def _change(self, step: Step) -> None:
        if len(self.agents) > 1:
            return
        if step.changes == "model":
            self.model, self.is_fast = (OPUS if self.model == SONNET else SONNET), False
        elif step.changes == "speed" and self.model != SONNET:
            self.is_fast = not self.is_fast

    def _request(self, agent: Agent, step: Step) -> Attempt:
        send = partial(self._send, agent, step)
        return self.mod.step(agent, send) if self.mod else send(None)

    def _send(self, agent: Agent, step: Step, watcher) -> Attempt:
        """With its retries. `watcher` is the mod, as far as it sees them."""
        for mishap in (*step.breaks, None):
            cap = watcher.before_send() if watcher else None
            if not mishap or mishap.kind != "refused":
                usage = self.usage(agent, misses=step.misses).with_output(step.output)
                attempt = self._stream(agent, usage, cap, mishap, watcher, step.is_thinking)
                if not mishap:
                    return attempt
            self.pause(SECOND)
        raise AssertionError("the last attempt has no mishap")

    def _stream(self, agent: Agent, usage: Usage, cap, mishap, watcher, is_thinking) -> Attempt:
        world, now_ms = self.world, self.clock.now_ms()
        max_tokens = cap or self.max_tokens()
        assert max_tokens > self.thinking_budget(), "the API rejects such a cap"
        output = int(min(usage.output, max_tokens) * (mishap.part if mishap else 1))
        attempt = Attempt(self.id, agent.id, now_ms, usage.with_output(output), max_tokens)
        attempt.id, attempt.cacheable = world.new_id("req"), agent.cached
        attempt.is_unseen = bool(mishap) and self.plan.protection == Protection.GUARD
        is_free = bool(mishap) and mishap.kind == "errored"
        world.send(self, attempt, is_free=is_free)
        pace = world.scenario.tokens_a_second * Random(attempt.id).uniform(0.9, 1.1) / SECOND
        streaming = Streaming(attempt, self.clock, is_thinking, pace, now_ms + _FIRST_TOKEN_MS)
        try:
            self.pause(_FIRST_TOKEN_MS)
        except BaseException:
            world.withdraw(self, attempt)
            raise
        if not is_free:
            agent.cached, agent.cached_ms = agent.context, now_ms
            agent.cached_for = self.model, self.is_fast
        attempt.is_broken = True
        try:
            if watcher:
                watcher.began(streaming)
            end_ms = streaming.began_ms + int(output / pace)
            while end_ms - self.clock.now_ms() > _TICK_MS:
                self.pause(_TICK_MS)
                if self.mod:
                    self.mod.tick()
            self.pause(end_ms - self.clock.now_ms())
            attempt.is_broken = bool(mishap)
            if mishap and self.mod:  # Its retries can add up to longer than a hold lasts.
                self.mod.tick()
            world.checks.still_held(self, agent, attempt)
        except BaseException:
            attempt.usage = usage.with_output(streaming.tokens())
            if self.is_alive and not is_free:
                placeholder = usage.with_output(1)
                self.transcript.answer(agent.path, placeholder, attempt.id, (), agent.id, None)
            raise
        finally:
            # Of a broken answer, Claude Code counts a token for three characters that it saw.
            seen = usage.with_output(1 + streaming.characters() // 3)
            self.total += (seen if attempt.is_broken else attempt.usage).cost * (not is_free)
            world.end(self, attempt)
        return attempt

    def _compact(self, agent: Agent, step: Step) -> None:
        def summarize(watcher) -> Attempt:
            cap = watcher.before_send() if watcher else None
            usage = self.usage(agent, misses=step.misses).with_output(step.summary)
            attempt = self._stream(agent, usage, cap, None, watcher, False)
            came = {"requestId": attempt.id, "isAnswered": True, "usage": attempt.usage.wire()}
            path = os.path.join(os.path.dirname(self.transcript.of("")), "model-calls")
            write = partial(self.transcript.write, f"{path}/calls.jsonl.record", "attachment")
            parent = None
            for part in ({"sent": {"model": self.model}}, {"came": came}):
                call = {"type": "model_call", "source": "compact", **part}
                parent = write("model-calls", attachment=call, parentUuid=parent)
            return attempt

        agent.compacts = True
        attempt = self.mod.compact(agent, summarize) if self.mod else summarize(None)
        agent.compacts = False
        if attempt:
            agent.context = bill.SYSTEM_TOKENS + attempt.usage.output
            agent.cached, agent.results, agent.unsent = 0, [], []
            self.transcript.write(agent.path, "system", agent.id, subtype="compact_boundary")
            self.hook("SessionStart", agent, source="compact", model=self.model)

    def compact_between_turns(self) -> None:
        step = self.world.scenario.step(f"{self.plan.name} compaction", self.main.steps)
        self._compact(self.main, replace(step, summary=step.output % 20_000 + 500))

    def _calls(self, step: Step, workers: int) -> list[dict]:
        name = "Agent" if workers else "Bash" if step.result.kind in ("prose", "dense") else "Read"
        calls = []
        for _ in range(workers or step.result.count):
            given = self.world.new_id("toolu")
            own = {"Agent": {"prompt": _PROMPT}, "Bash": {"command": f"check {given}"}}
            arguments = own.get(name) or {
                "file_path": f"{self.world.project}/{given}.{step.result.kind}"
            }
            calls.append({"tool_name": name, "tool_input": arguments, "tool_use_id": given})
        return calls

    def _run_tools(self, agent: Agent, step: Step, calls: list[dict]) -> bool:
        workers, goes_on = [], True
        for call in calls:
            reply = {}
            # A tool costs nothing, so a sample of these hooks will do, and a seed's time is short.
            if call["tool_name"] == "Agent" or (call is calls[0] and step.output % 4 == 0):
                reply = self.hook("PreToolUse", agent, model=self.model, **call)
            if reason := reply.get("hookSpecificOutput", {}).get("permissionDecisionReason"):
                self.world.checks.kept_back(self, agent, reason, call["tool_name"])
                goes_on &= reply.get("continue") is not False
                call["tool_response"] = reason
            elif call["tool_name"] == "Agent":
                workers.append(self._spawn(call))
            else:
                call["tool_response"] = response_for(step.result, call["tool_input"])
                agent.results.append(one := replace(step.result, count=1))
                agent.unsent.append(one)
                agent.context += bill.tokens_of(one)
        if not goes_on:
            self.clock.wait_until(lambda: not any(worker.is_at_work for worker in workers))
            return False
        if workers:
            self.clock.wait_until(lambda: not any(worker.is_at_work for worker in workers))
            self.check_esc()
        else:
            self.pause(step.tool_ms)
        # Only a team's budget and a subagent's end need this hook.
        for call in calls if workers or self.world.scenario.team else ():
            self.hook("PostToolUse", agent, **call)
        return self.gate("PostToolBatch", agent, model=self.model, tool_calls=calls)

    def _spawn(self, call: dict) -> Agent:
        number = len(self.agents)
        agent_id, name = f"a{self.pid}{number:09}", f"{self.plan.name} worker-{number}"
        worker = Agent(name, agent_id, self.transcript.of(agent_id), self.plan.worker_requests)
        worker.is_at_work = True
        self.agents.append(worker)
        call["tool_response"] = {"status": "completed", "agentId": agent_id}

        def work() -> None:
            try:
                self.hook("SubagentStart", worker)
                self._work(worker)
            except Interrupted:
                if self.mod:
                    self.mod.turn_complete(worker)
            finally:
                worker.is_at_work = False

        self.actors.append(self.clock.start(work, 10))
        return worker


def _said(text) -> dict:
    return {"role": "user", "content": text}


def response_for(result: Result, arguments: dict):
    """As a hook is given it."""
    if result.kind in ("prose", "dense"):
        return text_of(result.kind)[: result.size]
    if result.kind == "pdf":
        Path(arguments["file_path"]).write_bytes(_pdf(result.size))
        return f"PDF file read: {arguments['file_path']}"  # The document itself follows unseen.
    data = base64.b64encode(_png(result.size, bill.height_of(result))).decode()
    return [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    ]


@cache
def text_of(kind: str) -> str:
    if kind == "dense":
        return base64.b64encode(Random(0).randbytes(22_500)).decode()
    return "The check has passed, and the next one is ready to run.\n" * 540
