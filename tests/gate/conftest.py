"""These tests run the whole gate in their own process, on a simulated clock."""

import pytest

from support.claude_code import ClaudeCode, SimulatedClock


@pytest.fixture
def clock():
    return SimulatedClock()


@pytest.fixture
def claude(machine, clock):
    running = ClaudeCode(machine, clock=clock)
    yield running
    running.close()
