"""Stands in for one Claude Code, and is answered in the test's own process."""

import json
import os
import time
from contextlib import ExitStack

from brake.base.clock import Clock
from brake.claude.protocol import hook_event
from brake.config.load import load_config
from brake.config.prices import load_prices
from brake.context import Call
from brake.hooks.host import Caller, Host


class SimulatedClock(Clock):
    """Sleeping takes no time. `later` plans what happens meanwhile."""

    def __init__(self, now_ms=None):
        super().__init__()
        self._now_ms = now_ms or time.time_ns() // 1_000_000
        self._planned = []

    def now_ms(self):
        return self._now_ms

    def later(self, ms, action):
        self._planned.append((self._now_ms + ms, action))

    def sleep(self, ms):
        self._now_ms += ms
        for planned in [each for each in self._planned if each[0] <= self._now_ms]:
            self._planned.remove(planned)
            planned[1]()


def call_for(fields, ledger=None, config=None, prices=None, within_ms=5000, clock=None):
    """For a test of one step. `fields` are a hook's input."""
    event, clock = hook_event(fields, os.environ, os.getcwd()), clock or Clock()
    config = config or load_config(event.launch_dir, os.environ)
    return Call(
        event=event,
        session_id=event.session_id,
        config=config,
        prices=prices or load_prices(config),
        ledger=ledger,
        clock=clock,
        deadline_ms=clock.now_ms() + within_ms,
    )


class ClaudeCode:
    def __init__(self, machine, env=None, clock=None):
        self.machine, self.clock = machine, clock
        self.env = {"CLAUDE_PID": str(os.getpid())} if env is None else env
        self.host = Host(clock)
        self.is_gone = False

    def caller(self, *arguments, env=None):
        variables = self.machine.env | self.env | (env or {})
        return Caller(list(arguments), variables, str(self.machine.project), lambda: self.is_gone)

    def answer(self, arguments, fields, env=None):
        data = json.dumps(fields).encode()
        answer = self.host.answer(self.caller(*arguments, env=env), lambda: (data, False))
        self.host.rest()
        return answer

    def hook(self, event, transcript, env=None, flags=(), **fields):
        """Send one event and return the reply, {} for silence."""
        answer = self.answer(["hook", *flags], transcript.event(event, **fields), env)
        assert answer.exit_code == 0, answer.stderr
        return json.loads(answer.stdout or "{}")

    def status_line(self, transcript, *arguments, **fields):
        answer = self.answer(["status", *arguments], transcript.event("", **fields))
        assert answer.stderr == b""
        return answer.stdout.decode()

    def load_mod(self, transcript, root="/mod", attended=True, **own):
        return Mod(self, transcript, {"root": root, "attended": attended} | own)

    def close(self):
        self.host.close()

    def restart_brake(self):
        """As after its process was killed."""
        self.host.close()
        self.host = Host(self.clock)


class Mod:
    """Sends what brake.ts would."""

    def __init__(self, claude, transcript, own):
        self._own, self._pipe = own, ExitStack()
        self._answer = self._pipe.enter_context(
            claude.host.mod_pipe(claude.caller("hook", "--mod"))
        )
        self.started = self.ask("ModStart", transcript)

    def ask(self, event, transcript, **fields):
        line = json.dumps(transcript.event(event, **self._own, **fields))
        return json.loads(self._answer(line.encode()))

    def close(self):
        self._pipe.close()
