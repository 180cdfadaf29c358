"""The paths that lean hardest on dependencies, with nothing but the base install."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters

from tests.support import DEMO, ROOT, names, toolscout, write_json
from toolscout import Session

TAXI = "공항까지 택시 불러줘"


def test_a_session_finds_a_tool_from_korean(demo_index):
    session = Session(demo_index, wire="anthropic")
    use = {"type": "tool_use", "id": "t1", "name": "search_tools", "input": {"query": TAXI}}
    session.respond({"role": "assistant", "content": [use]})
    (best,) = names(demo_index.search(TAXI, k=1))
    assert "taxi" in best
    assert best in session.found


def test_the_gateway_starts_a_server_and_calls_it(tmp_path):
    server = {"command": sys.executable, "args": [str(ROOT / "tests/gateway/sdk_server.py")]}
    config = write_json(tmp_path / "mcp.json", {"mcpServers": {"maths": server}})
    arguments = ["-m", "toolscout", "gateway", "--config", str(config)]
    gateway = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def converse():
        async with Client(gateway) as client:
            call = {"name": "primes", "arguments": {}}
            while (called := await client.call_tool("call_tool", call)).is_error:
                await asyncio.sleep(0.2)  # The server is still starting.
            return called, await client.call_tool("search_tools", {"query": "prime numbers"})

    called, found = asyncio.run(asyncio.wait_for(converse(), 120))
    assert called.structured_content == [2, 3, 5]
    assert json.loads(found.content[0].text)["tools"][0]["name"] == "primes"


def test_help_imports_every_command():
    result = toolscout("--help")
    assert (result.returncode, result.stderr) == (0, "")
    assert "gateway" in result.stdout


def test_the_demo_catalog_is_listed_as_a_table(demo_catalog):
    result = toolscout("list", "--tools", DEMO / "tools.json")
    assert (result.returncode, result.stderr) == (0, "")
    assert next(iter(demo_catalog)).name in result.stdout
