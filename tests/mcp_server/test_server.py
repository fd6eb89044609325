"""`brake mcp` as a process: the frozen binary if there is one."""

import asyncio

import pytest
from mcp import Client, StdioServerParameters

from support.places import BRAKE


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_serves_over_stdio_to_new_and_old_clients(machine, server, mode):
    server.fund(100)
    process = StdioServerParameters(
        command=BRAKE[0],
        args=[*BRAKE[1:], "mcp"],
        env=machine.env | server.env,
        cwd=machine.project,
    )

    async def talk():
        async with Client(process, mode=mode) as client:
            assert len((await client.list_tools()).tools) == 10
            assert (await client.read_resource("cycles://docs/patterns")).contents
            tools = ("cycles_check_balance", "brake_spend")
            return [(await client.call_tool(tool)).structured_content for tool in tools]

    team, local = asyncio.run(talk())
    assert team["balances"][0]["remaining"] == {"unit": "CREDITS", "amount": 100}
    assert local["session_id"] is None


def test_ends_quietly_when_its_input_closes(machine):
    done = machine.run("mcp", command=BRAKE)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_made_up_answers_are_refused_in_production_unless_allowed(machine):
    env = {"CYCLES_MOCK": "true", "NODE_ENV": "production"}
    refused = machine.run("mcp", command=BRAKE, env=env)
    assert refused.returncode == 1
    assert "CYCLES_ALLOW_MOCK_IN_PRODUCTION" in refused.stderr
    allowed = env | {"CYCLES_ALLOW_MOCK_IN_PRODUCTION": "true"}
    assert machine.run("mcp", command=BRAKE, env=allowed).returncode == 0
