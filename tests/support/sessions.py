"""Sessions whose token counts follow from what happens in them, and the thermostat's view."""

import os
import time

from brake._core import Ledger, Prices
from brake.config.load import load_config
from brake.state.ledger import open_ledger
from brake.thermostat.cooldown import report_for
from support.claude_code import call_for
from support.transcripts import MODEL, Transcript

OPUS = "claude-opus-5"  # $5 in, $25 out, $0.50 to read and $6.25 to write, per million tokens


def read(path="/p/notes.md", **more):
    return "Read", {"file_path": path, **more}


def edit(path="/p/app.py"):
    return "Edit", {"file_path": path}


def bash(command="make test", **more):
    return "Bash", {"command": command, **more}


class Talk:
    """Each call reads the context so far from the cache, and writes what is new.

    On the default model that is $0.20 and $2.50 per million tokens, and output is $10.
    """

    def __init__(self, machine, start=10_000, model=MODEL, began=None, **options):
        self.machine = machine
        self.transcript: Transcript = machine.transcript(**options)
        self.id = self.transcript.session_id
        self.model = model
        self.at = began or time.time() - 200
        self.cached, self.new = 0, start
        self.tier = "cache_write_5m"

    def prompt(self, text="Please run the checks, fix whatever fails, and tell me what changed."):
        self.transcript.prompt(text, at=self.at)
        return self

    def call(self, tool=None, tokens=0, output=100, error=None, thinking=False, says=""):
        """One request. Its tool's result takes `tokens`, and begins with `says`."""
        self.at += 0.01
        counts = {"cache_read": self.cached, self.tier: self.new, "output": output}
        line = self.transcript.request(**counts, tool=tool, model=self.model, at=self.at)
        if thinking:
            message = line["message"] | {"content": [{"type": "thinking", "thinking": ""}]}
            self.transcript.append(
                "assistant", self.at, message=message, requestId=line["requestId"]
            )
        self.cached, self.new = self.cached + self.new, output + tokens
        if tool:
            text = (error or says).ljust(4 * tokens, "x")
            self.transcript.result(text, is_error=bool(error), at=self.at)
        return self

    def turn(self, *tools, tokens=0, **options):
        """A prompt, a call for each tool, and an answer."""
        self.prompt()
        for tool in tools:
            self.call(tool, tokens, **options)
        return self.call(**({} if tools else options))

    def turns(self, count, **options):
        for _ in range(count):
            self.turn(**options)
        return self

    def go_cold(self, pause=0):
        self.at += pause
        self.cached, self.new = 0, self.cached + self.new
        return self

    def compact(self):
        self.transcript.append("system", self.at, subtype="compact_boundary")
        summary = {"role": "user", "content": "This session is being continued."}
        self.transcript.append("user", self.at, message=summary, isCompactSummary=True)
        self.cached, self.new = 0, 10_000
        return self

    def spawn(self, kind="Explore", start=20_000, model=None):
        self.call(("Agent", {"subagent_type": kind}))
        agent = self.transcript.subagent(f"a{round(self.at * 100)}")
        agent.request(
            cache_write_5m=start, model=model or self.model, tool=None, at=self.at + 0.005
        )
        return self

    def report(self, prices=None):
        ledger = Ledger(None)
        ledger.read_session(str(self.transcript.path), self.id)
        return report_for(ledger, prices or Prices(), self._config(), self.id)

    def savings(self):
        return {item["kind"]: item["saving_usd"] for item in self.report()["suggestions"]}

    def step(self, step, event, **fields):
        """Run one of the hook's steps in this process, and return its reply."""
        ledger, now = open_ledger(), round(time.time() * 1000)
        path = str(self.transcript.path)
        ledger.read_session(path, self.id)
        ledger.see_session(self.id, path, str(self.machine.project), now, ended="End" in event)
        call = call_for(self.transcript.event(event, **fields), ledger, prices=Prices())
        step(call, call.event)
        return call.reply

    def _config(self):
        return load_config(str(self.machine.project), os.environ)
