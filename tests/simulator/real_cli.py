"""Plays a `whole` scenario with the real Claude Code CLI, against the loopback mock."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

from rig import content, scenarios
from rig.billing import Usage
from rig.conversation import Conversation
from rig.harness import Rig
from rig.scenarios import Reply, ToolCall
from simulator.bill import height_of
from simulator.checks import Violation
from simulator.claude import text_of
from simulator.scenario import Protection, Result, Scenario
from support.processes import all_processes, eventually

_LONG = 10_000
_BROKEN_MARGIN = 1.05
# Only where streams break does an answer's length in time matter.
_TOKENS_A_SECOND = 60_000


class _Model:
    def __init__(self, scenario: Scenario, folder: Path) -> None:
        self._scenario, self._plan, self._folder = scenario, scenario.sessions[0], folder
        self._steps, self._breaks, self._cached = Counter(), Counter(), Counter()
        self._has_spawned = self._has_shown_its_pace = self.has_broken = False

    def __call__(self, chat: Conversation) -> Reply:
        agent, number = chat.agent, self._steps[chat.agent]
        step = self._scenario.step(agent, number)
        size = content.tokens([chat.body.get(key) for key in ("tools", "system", "messages")])
        read = 0 if step.misses else min(size, self._cached[agent])
        tier = "cache_write_1h" if agent == "main" else "cache_write_5m"
        usage = Usage(output=step.output, cache_read=read, **{tier: size - read})
        long = ("thinking" if step.is_thinking else "text") if step.output > _LONG else None

        # The mock is a thousand times as fast as a model, so no pace but its own would do.
        if long and self._has_shown_its_pace and self._breaks[agent] < len(step.breaks):
            mishap = step.breaks[self._breaks[agent]]
            self._breaks[agent] += 1
            if mishap.kind == "refused":
                return Reply("Overloaded.", error=529)
            output = int(min(step.output, chat.body["max_tokens"]) * mishap.part)
            self.has_broken |= (drops := mishap.kind == "dropped")
            usage = replace(usage, output=output)
            return Reply("", usage=usage, long="thinking", breaks=drops, stream_error=not drops)

        self._steps[agent], self._breaks[agent], self._cached[agent] = number + 1, 0, size
        self._has_shown_its_pace |= bool(long) and agent == "main"
        if agent != "main" and number + 1 >= self._plan.worker_requests:
            return Reply("Done.", usage=usage, long=long)
        calls = [self._call(step.result, f"{agent}-{number}-{n}") for n in range(step.result.count)]
        spawns = self._plan.workers and number >= self._plan.spawns_at and not self._has_spawned
        if spawns and step.output <= chat.body["max_tokens"]:
            self._has_spawned = True
            calls = [scenarios.spawn(f"worker-{n + 1}") for n in range(self._plan.workers)]
        return Reply("Working.", tuple(calls), usage, long)

    def _call(self, result: Result, name: str) -> ToolCall:
        if result.kind in ("prose", "dense"):
            (path := self._folder / f"{name}.txt").write_text(text_of(result.kind)[: result.size])
            return scenarios.bash(f"cat {path}")
        if result.kind == "pdf":
            (path := self._folder / f"{name}.pdf").write_bytes(content.pdf(result.size))
        else:
            path = self._folder / f"{name}.png"
            path.write_bytes(content.png(result.size, height_of(result)))
        return ToolCall("Read", {"file_path": str(path)})


def install(rig: Rig) -> None:
    """Once, for any number of scenarios."""
    rig.brake("init", "--user", "--session", 1)


def play(scenario: Scenario, rig: Rig) -> float:
    """The dollars billed. Raises Violation."""
    plan = scenario.sessions[0]
    usd = min(limit.usd for limit in scenario.limits)
    _forget(rig)
    users, projects = (
        {each.key: each.usd for each in scenario.limits if each.layer == layer}
        for layer in ("user", "project")
    )
    (rig.machine.home / ".config" / "brake" / "config.json").write_text(json.dumps(users))
    rig.machine.configure(**projects)
    model = _Model(scenario, rig.machine.project)
    outcome = rig.run(
        model,
        model_id=plan.model,
        fast=plan.is_fast,
        guard=plan.protection == Protection.GUARD,
        max_requests=plan.requests,
        response_seconds=0.005,
        tokens_per_second=_TOKENS_A_SECOND * bool(scenario.break_share),
    )
    billed = float(outcome.billed)
    if billed > usd * (_BROKEN_MARGIN if model.has_broken else 1):
        raise Violation("crossed", f"${billed:.4f} is billed, of ${usd:g}")
    if not any(receipt.get("refusal") for receipt in rig.receipts()):
        ending = json.dumps(outcome.result)[:600] + outcome.stderr
        raise Violation("not stopped", f"it ended at ${billed:.4f} of ${usd:g}: {ending}")
    return billed


def _forget(rig: Rig) -> None:
    """All that the last scenario spent."""
    while rig.sessions:
        eventually(lambda: not all_processes(rig.sessions[-1].process.pid), "brake to end")
        rig.sessions.pop()
    state = rig.machine.home / ".local" / "share" / "brake"
    history = [*state.glob("ledger.db*"), *state.glob("backup.db*"), state / "recovery.lock"]
    for path in (*history, *rig.machine.receipts()):
        path.unlink(missing_ok=True)
    shutil.rmtree(rig.machine.projects, ignore_errors=True)
