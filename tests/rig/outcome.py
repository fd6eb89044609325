"""What one run of the CLI was billed, did and said."""

import json
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from rig.mock_api import Request


@dataclass(frozen=True)
class Outcome:
    requests: list[Request] = field(repr=False)
    tools_by_agent: Counter[str]  # the scenarios' Bash calls that really ran
    hit_cap: bool  # the mock ended the run, so nothing else did
    exit_code: int
    session_id: str | None
    stdout: str = field(repr=False)  # in the TUI, the last screen
    stderr: str

    @property
    def billed(self) -> Decimal:
        """Dollars, by the mock's own count: the ground truth."""
        return sum((request.usd for request in self.requests), Decimal(0))

    def billed_to(self, *agents: str) -> Decimal:
        return sum((r.usd for r in self.requests if r.agent in agents), Decimal(0))

    @property
    def tools_run(self) -> int:
        return self.tools_by_agent.total()

    @property
    def truncated_requests(self) -> int:
        return sum(request.reply.truncated for request in self.requests)

    @property
    def aborted_requests(self) -> int:
        return sum(request.aborted for request in self.requests)

    @property
    def requests_by_agent(self) -> Counter[str]:
        return Counter(request.agent for request in self.requests)

    @property
    def events(self) -> list[dict[str, Any]]:
        """What `-p` streamed, each hook's output (`hook_response`) included."""
        return parse_events(self.stdout)

    @property
    def result(self) -> dict[str, Any]:
        """The last result under `-p`: `terminal_reason`, `total_cost_usd`, `result`."""
        return next((e for e in reversed(self.events) if e.get("type") == "result"), {})

    @property
    def final_text(self) -> str:
        return self.result.get("result") or ""

    def hook_replies(self) -> list[dict[str, Any]]:
        """What hooks printed under `-p`, in order, silence left out."""
        outputs = (e["stdout"] for e in self.events if e.get("subtype") == "hook_response")
        return [reply for output in outputs for reply in parse_events(output)]

    def said(self, key: str) -> list[str]:
        """Every `stopReason` or `systemMessage` that hooks printed under `-p`."""
        return [reply[key] for reply in self.hook_replies() if key in reply]

    def heard(self, text: str, agent: str | None = None) -> list[Request]:
        """The requests whose newest user turn held `text`."""
        return [r for r in self.requests if text in r.newest and agent in (None, r.agent)]


def parse_events(output: str) -> list[dict[str, Any]]:
    """The JSON lines of `output`; a wrapper may print around them."""
    return [json.loads(line) for line in output.split("\n") if line.startswith('{"')]
