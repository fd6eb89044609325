"""Agents that obey land inside the ceiling, in whatever order their requests overlap."""

import os
import random
from dataclasses import asdict
from decimal import Decimal

import pytest

from brake.budget.outcome import Wait
from brake.config.load import load_config
from brake.gate import check
from brake.hooks import sessions, steps
from brake.state.ledger import open_ledger
from rig.conversation import Conversation
from rig.scenarios import done, lifelike
from support.claude_code import call_for

CEILINGS = [Decimal(cents) / 100 for cents in range(150, 401, 10)]


class Agent:
    """Has the rig's lifelike token counts, and meets the gate with no process in between."""

    def __init__(self, transcript, ledger):
        self.transcript, self.ledger = transcript, ledger
        self.config = load_config(str(transcript.project), os.environ)
        self.turn, self.billed = 0, 0
        self.in_flight, self.told, self.answered = True, False, False

    def call(self, event, **fields):
        return call_for(self.transcript.event(event, **fields), self.ledger, self.config, None, 500)

    def step(self):
        (self.receive if self.in_flight else self.ask)()

    def ask(self):
        call = self.call("PostToolBatch")
        sessions.catch_up(call, call.event)
        if isinstance(check.preview(call), Wait):
            return
        steps.run(call)
        assert not call.reply.refusal, f"{self.transcript.agent_id or 'main'} had no last word"
        self.told = "wrap up" in "".join(call.reply.for_model)
        self.in_flight = True

    def receive(self):
        name = self.transcript.agent_id or "main"
        usage = lifelike(done)(Conversation(name, self.turn, "", {})).usage
        self.transcript.request(**asdict(usage))
        self.turn, self.billed = self.turn + 1, self.billed + usage.usd()
        self.in_flight, self.answered = False, self.told
        if self.answered and name != "main":
            steps.run(self.call("SubagentStop"))


def land(machine, ledger, ceiling, workers, overlap, chance):
    """Run a fan-out and then its parent until each has answered. Returns the bill."""
    machine.configure(session=float(ceiling))
    main = Agent(machine.transcript(), ledger)
    main.receive()
    fanout = [Agent(main.transcript.subagent(f"a{n}"), ledger) for n in range(workers)]
    for worker in fanout:
        steps.run(worker.call("SubagentStart"))
    while working := [worker for worker in fanout if not worker.answered]:
        sends = chance.random() < overlap
        due = [worker for worker in working if worker.in_flight != sends] or working
        chance.choice(due if chance.random() < 0.9 else working).step()
    while not main.answered:
        main.step()
    return sum(agent.billed for agent in (main, *fanout))


@pytest.mark.parametrize(
    ("workers", "overlap"),
    [
        pytest.param(0, 0, id="alone"),
        pytest.param(3, 0, id="one request at a time"),
        pytest.param(3, 0.5, id="some at once"),
        pytest.param(3, 1, id="all at once"),
    ],
)
def test_every_agent_is_asked_to_wrap_up_while_its_answer_fits(machine, workers, overlap):
    ledger, chance = open_ledger(), random.Random(0)
    for ceiling in CEILINGS:
        billed = land(machine, ledger, ceiling, workers, overlap, chance)
        assert Decimal("0.6") <= billed / ceiling <= 1
