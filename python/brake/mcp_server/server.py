"""The server over stdio."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from mcp import stdio_server
from mcp.server import Server

from brake._core import VERSION
from brake.mcp_server import prompts, resources, tools
from brake.mcp_server.team import is_mocked

Result = TypeVar("Result")

_INSTRUCTIONS = (
    "brake_spend tells what this session has spent and has left. The cycles_ tools reach a team's "
    "shared budget, which brake's hooks already charge for this session: reserve and commit only "
    "other costs. Only a person can raise a ceiling."
)


def serve() -> None:
    """Until stdin closes. Raises BrakeError."""
    is_mocked()
    asyncio.run(_serve(build_server()))


def build_server() -> Server[Any]:
    return Server(
        "brake",
        version=VERSION,
        instructions=_INSTRUCTIONS,
        on_list_tools=_handler(lambda _: tools.list_tools()),
        on_call_tool=_handler(lambda asked: tools.call_tool(asked.name, asked.arguments or {})),
        on_list_resources=_handler(lambda _: resources.list_resources()),
        on_list_resource_templates=_handler(lambda _: resources.list_templates()),
        on_read_resource=_handler(lambda asked: resources.read_resource(asked.uri)),
        on_list_prompts=_handler(lambda _: prompts.list_prompts()),
        on_get_prompt=_handler(lambda asked: prompts.get_prompt(asked.name, asked.arguments or {})),
    )


async def _serve(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _handler(answer: Callable[[Any], Result]) -> Callable[[Any, Any], Awaitable[Result]]:
    """Answer in a thread, so that a slow team server holds up no other call."""

    async def handle(_context: Any, asked: Any) -> Result:
        return await asyncio.to_thread(answer, asked)

    return handle
