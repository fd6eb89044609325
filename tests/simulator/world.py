"""One simulated machine: its files, its sessions, its bill, and the mishaps that befall them."""

import json
import os
import re
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from unittest.mock import patch

from brake import _core
from brake.base import paths
from brake.config import layers
from brake.config.editing import update_config
from brake.config.load import load_config
from brake.gate import check
from brake.state import controls
from brake.state.ledger import open_ledger
from simulator import bill
from simulator.bill import Attempt
from simulator.checks import Checks, Violation
from simulator.claude import ClaudeCode, Transcript
from simulator.scenario import (
    HOUR,
    MIDNIGHT_MS,
    MINUTE,
    PERIODS,
    SONNET,
    Mishap,
    Protection,
    Scenario,
)
from simulator.scheduler import Scheduler
from simulator.team import TeamServer

_LONGEST_MS = 19 * HOUR
_ERRORS = {
    "wording": "brake.gate.announce._estimate_flag",
    "receipt": "brake.gate.announce.write_receipt",
    "notification": "brake.gate.announce.notify",
    "thermostat": "brake.hooks.thermostat.ThermostatSettings",
    "catching up": "brake.hooks.sessions.notice_key",
    "gathering": "brake.gate.gather.Gatherer.gather",
    "holding": "brake.gate.check.take_hold",
}


class InjectedError(Exception):
    pass


class Simulator:
    """Runs scenarios one after another, each on a fresh copy of one scratch machine."""

    def __init__(self, root: str) -> None:
        self._root, self.home, self.project = root, f"{root}/home", f"{root}/home/project"
        self.env = {"HOME": self.home, "PATH": f"{root}/bin", "TZ": "UTC"}
        self.system_config = f"{root}/system.json"
        self._files: dict[Path, bytes] = {}

    def run(self, scenario: Scenario, log=None) -> "World":
        """Raises Violation."""
        self._restore()
        with ExitStack() as patches:
            world = World(self, scenario, patches, log)
            world.run()
        return world

    def make_template(self) -> None:
        os.makedirs(f"{self.project}/.git")
        Path(self.project, ".git", "HEAD").write_text("ref: refs/heads/work\n")
        update_config(paths.project_config(self.project), {})
        os.makedirs(os.path.dirname(paths.user_config()), exist_ok=True)
        Path(paths.user_config()).write_text("{}")
        open_ledger().close()
        self._files = {p: p.read_bytes() for p in Path(self._root).rglob("*") if p.is_file()}

    def _restore(self) -> None:
        shutil.rmtree(self.home)
        for path, data in self._files.items():
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            path.write_bytes(data)


@contextmanager
def simulator():
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="brake-simulator-", dir=memory) as root:
        made = Simulator(os.path.realpath(root))
        with (
            patch.dict(os.environ, made.env, clear=True),
            patch.object(layers, "system_config", lambda: made.system_config),
        ):
            time.tzset()
            made.make_template()
            # Finding its own folders anew would be a tenth of brake's time here.
            with patch.object(paths, "_folders", lambda found=paths._folders(): found):  # noqa: B008
                yield made
    time.tzset()


class World:
    def __init__(self, machine: Simulator, scenario: Scenario, patches: ExitStack, log) -> None:
        self.scenario, self._machine, self._patches, self._log = scenario, machine, patches, log
        self.home, self.project, self.env = machine.home, machine.project, dict(machine.env)
        self.clock = Scheduler(scenario.starts_ms, scenario.starts_ms + _LONGEST_MS)
        self.bill: list[Attempt] = []
        self.attempts: list[Attempt] = []
        self.withdrawn: list[Attempt] = []
        """The free ones too."""
        self._ids = 0
        self.has_erred = False
        self.team = TeamServer(scenario.team) if scenario.team else None
        self._mishaps = list(scenario.mishaps)
        self._take_over_the_system()
        self._configure()
        self.checks = Checks(self)
        patches.callback(self.checks.close)
        if scenario.earlier_usd:
            ended = Transcript(self, "eeeeeeee-0000-4000-8000-000000000000")
            self.bill += ended.history(scenario.earlier_usd, SONNET, 30_000)
        self.sessions = [ClaudeCode(self, plan, n) for n, plan in enumerate(scenario.sessions)]
        self._everyone = list(self.sessions)

    def run(self) -> None:
        for claude in self.sessions:
            claude.actors.append(self.clock.start(claude.run, claude.plan.starts_ms))
        self._start_mishaps()
        try:
            self.clock.run()
            if unfinished := [c.plan.name for c in self.sessions if c.is_alive and not c.is_done]:
                raise Violation("stalled", f"{unfinished} never came to an end")
            if not all(claude.is_alive for claude in self.sessions):
                self._start_another()
            for claude in self.sessions:
                self.checks.ledger_agrees(claude)
        finally:
            for claude in self._everyone:
                claude.host.close()
        self._check_the_log()

    def new_id(self, kind: str) -> str:
        self._ids += 1
        return f"{kind}_{self.scenario.seed}_{self._ids}"

    def new_mtime_ns(self) -> int:
        self._ids += 1
        return self.clock.now_ms() * 10**6 + self._ids

    def note(self, who: str, what: str, detail: object = "") -> None:
        if self._log:
            seconds = (self.clock.now_ms() - self.scenario.starts_ms) / 1000
            self._log(f"{seconds:9.3f} {who:12} {what} {detail}")

    def send(self, claude: ClaudeCode, attempt: Attempt, *, is_free: bool) -> None:
        self.note(claude.plan.name, "sends", attempt)
        if not is_free:
            self.bill.append(attempt)
        self.attempts.append(attempt)
        self._start_mishaps()

    def withdraw(self, claude: ClaudeCode, attempt: Attempt) -> None:
        """One that was ended before it began to stream is taken to be free."""
        claude.has_guessed, attempt.ended_ms = True, self.clock.now_ms()
        if not claude.is_alive:  # Nothing is left to tell brake so.
            self.withdrawn.append(attempt)
        if attempt in self.bill:
            self.bill.remove(attempt)

    def end(self, claude: ClaudeCode, attempt: Attempt) -> None:
        attempt.ended_ms = self.clock.now_ms()
        claude.has_guessed |= attempt.is_broken
        if claude.plan.protection == Protection.HOOKS or attempt.is_unseen:
            attempt.excused = attempt.cost
        elif claude.gave_up_reserve:
            usage = attempt.usage
            hit = replace(
                usage,
                read=attempt.cacheable,
                written=usage.read + usage.written - attempt.cacheable,
            )
            attempt.excused = max(0, attempt.cost - hit.cost)
        self.note(claude.plan.name, "is billed", f"${attempt.cost / bill.DOLLAR:.4f} {attempt.id}")
        self.clock.wake()
        if attempt in self.bill:
            # Those that were sent after it, and have ended, now have its cost before them.
            for each in self.bill[self.bill.index(attempt) :]:
                if each.ended_ms is not None:
                    self.checks.after_billing(each)

    def chosen(self, claude: ClaudeCode, choice: dict, asked_ms: int) -> None:
        """The person has answered the question."""
        action = choice["action"]
        self.note(claude.plan.name, "chooses", choice)
        claude.gave_up_reserve |= action in ("rest", "wrap_up")
        if action == "rest" and any(not key.startswith("session:") for key in choice["amounts"]):
            for other in self.sessions:  # One answer is for all terminals at that limit.
                other.gave_up_reserve = True
        claude.has_chosen_to_end |= action in ("stop", "wrap_up", "compact")
        for key, amount in choice["amounts"].items() if action in ("add", "compact") else ():
            name, ceiling, *_ = key.split(":")
            own, now_ms = self.checks.ceilings[name], self.clock.now_ms()
            is_moot = own.key in PERIODS and asked_ms < MIDNIGHT_MS <= now_ms
            if own.at(claude.id, now_ms) == int(ceiling) and not is_moot:
                own.raises.append((claude.id, now_ms, amount))

    def _start_mishaps(self) -> None:
        for mishap in [each for each in self._mishaps if each.request <= len(self.attempts)]:
            self._mishaps.remove(mishap)
            self.clock.start(partial(self._befall, mishap), mishap.after_ms)

    def _befall(self, mishap: Mishap) -> None:
        claude = self.sessions[mishap.session]
        if claude.is_done or not claude.is_alive:
            return
        self.note(claude.plan.name, "meets", mishap.kind)
        match mishap.kind:
            case "esc":
                claude.press_esc()
            case "kill":
                if claude.mod:
                    claude.mod.tick()
                self.clock.pause(mishap.after_ms % 1000 * 5)
                if not claude.is_done:
                    claude.kill()
            case "kill brake":
                claude.kill_brake()
                self.clock.pause(mishap.after_ms % 1000 * 5)
                if claude.mod and claude.is_alive:
                    claude.mod.tick()
            case "raise":
                self._raise(claude, bill.picodollars(mishap.usd))
            case "config vanishes":
                Path(paths.project_config(self.project)).unlink(missing_ok=True)
            case "outage":
                self.team.is_away = self.team.has_been_away = True
                self.clock.pause(10 * MINUTE)
                self.team.is_away = False
            case error:
                self.has_erred = True
                with patch(_ERRORS[error], side_effect=InjectedError(error)):
                    self.clock.pause(15 * MINUTE)

    def _raise(self, claude: ClaudeCode, amount: int) -> None:
        """From another terminal."""
        now_ms, config = self.clock.now_ms(), load_config(self.project, claude.env)
        for ceiling in self.checks.ceilings.values():
            scope, until_ms = claude.id, 0
            if ceiling.key in ("day", "hour") and now_ms < MIDNIGHT_MS:
                scope = controls.period_scope(self.project if ceiling.name == ceiling.key else None)
                until_ms = MIDNIGHT_MS if ceiling.key == "day" else now_ms + HOUR
            elif ceiling.key not in controls.CEILINGS:
                continue
            controls.add_raise(config, scope, ceiling.key, amount, now_ms, "", until_ms)
            ceiling.raises.append((claude.id, now_ms, amount))

    def _start_another(self) -> None:
        """What a killed session left open is settled by the next that looks."""
        plan = replace(
            self.scenario.sessions[0], name="next", context=0, protection=Protection.HOOKS
        )
        self._everyone.append(claude := ClaudeCode(self, plan, len(self.sessions)))

        def look() -> None:
            claude.hook("SessionStart", claude.main, source="startup")
            claude.hook("UserPromptSubmit", claude.main, prompt="Go on.")

        self.clock.start(look, MINUTE)
        self.clock.run()

    def _take_over_the_system(self) -> None:
        """Time, chance, other processes and the network are the scenario's."""
        clock, decide, kill = self.clock, check.decide, os.kill

        def signal(pid: int, number: int) -> None:
            if (claude := next((c for c in self._everyone if c.pid == pid), None)) is None:
                kill(pid, number)
            elif not claude.is_alive:
                raise ProcessLookupError

        def decide_and_tell(facts, gauges):
            outcome = decide(facts, gauges)
            if sys._getframe(1).f_code is check.pass_gate.__code__:
                self.checks.decided(outcome)
            return outcome

        for owner, name, value in (
            (time, "time_ns", lambda: clock.now_ms() * 10**6),
            (time, "time", lambda: clock.now_ms() / 1000),
            (os, "urandom", Random(self.scenario.seed).randbytes),
            (os, "kill", signal),
            (check, "decide", decide_and_tell),
            (_core, "http_request", self.team and self.team.http_request),
        ):
            self._patches.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)

    def _configure(self) -> None:
        values = {"system": {}, "user": dict(self.scenario.settings), "project": {}, "variable": {}}
        for limit in self.scenario.limits:
            values[limit.layer][limit.key] = limit.usd
        files = {
            "system": self._machine.system_config,
            "user": paths.user_config(),
            "project": paths.project_config(self.project),
        }
        for layer, path in files.items():
            Path(path).unlink(missing_ok=True)
            if values[layer] or layer != "system":
                Path(path).write_text(json.dumps(values[layer]))
        self.env |= {f"BRAKE_{key.upper()}": str(usd) for key, usd in values["variable"].items()}
        self.env |= {"ANTHROPIC_API_KEY": "simulated"} | (self.team.env if self.team else {})

    def _check_the_log(self) -> None:
        log = Path(paths.state("brake.log"))
        entries = log.read_text().split("Traceback (most recent call last)") if log.exists() else []
        for entry in entries[1:]:
            # An Esc or a kill can be the context of an error that is raised while it unwinds.
            is_context = re.search(r"(Interrupted|_Abandoned)\n\nDuring handling", entry)
            if InjectedError.__name__ not in entry and not is_context:
                raise Violation("crashed", entry[-1500:])
