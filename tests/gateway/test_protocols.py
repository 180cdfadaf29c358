"""Hosts and servers of both protocol versions, in every pairing."""

import asyncio
import os
import sys

import anyio
import pytest
from mcp import Client, StdioServerParameters, types

from tests.gateway.hosts import (
    HERE,
    NEW,
    OLD,
    body,
    configure,
    events,
    eventually,
    found,
    gateway,
    gateway_command,
    plain,
)


def both_kinds(folder):
    new = {"command": sys.executable, "args": [str(HERE / "sdk_server.py")]}
    return configure(folder, old=plain(journal=folder / "journal"), new=new)


@pytest.mark.parametrize(("mode", "version"), [("legacy", OLD), ("auto", NEW)])
def test_the_python_client(tmp_path, mode, version):
    async def answer(context, params):
        assert params.message == "Who?"
        return types.ElicitResult(action="accept", content={"name": "Ada"})

    async def converse():
        command, *args = gateway_command(both_kinds(tmp_path))
        process = StdioServerParameters(command=command, args=args, env=dict(os.environ))
        async with Client(process, mode=mode, elicitation_callback=answer) as client:

            async def call(name, arguments=None, **options):
                wrapper = {"name": name, "arguments": arguments or {}}
                return await client.call_tool("call_tool", wrapper, **options)

            async def on_progress(progress, total, message):
                steps.append(progress)

            assert client.protocol_version == version
            assert len((await client.list_tools()).tools) == 3
            assert "Ada" in (await call("ask")).content[0].text
            while (reached := await call("whoami")).is_error:  # The SDK is slow to import.
                await anyio.sleep(0.2)
            assert reached.content[0].text == f"{NEW} None"
            assert (await call("confirm")).content[0].text == "halfway Ada"
            primes = (await call("primes")).structured_content
            assert primes == ([2, 3, 5] if version == NEW else {"result": [2, 3, 5]})
            steps = []
            await call("nap", {"seconds": 0.2}, progress_callback=on_progress)
            assert steps[:3] == [1, 2, 3]
            assert (await client.get_prompt("greet")).messages[0].content.text == "greet"
            assert len((await client.read_resource("note://shared")).contents) == 1
            await call("grow")
            while (await call("sprouted")).is_error:
                await anyio.sleep(0.1)

    anyio.run(lambda: asyncio.wait_for(converse(), 90))
    assert events(tmp_path / "journal").count("ask") == 1


def test_a_host_without_a_handshake(tmp_path):
    journal = tmp_path / "journal"
    config = configure(tmp_path, old=plain(journal=journal))
    with gateway(config, version=NEW, capabilities={"elicitation": {}}) as host:
        assert NEW in host.request("server/discover")["supportedVersions"]
        assert "ask" in found(host.search("put a question"))
        asked = host.call("ask")
        (key,) = asked["inputRequests"]
        again = host.call("ask", requestState=asked["requestState"])
        assert again["inputRequests"] == asked["inputRequests"]
        repeat = {
            "requestState": again["requestState"],
            "inputResponses": {key: {"action": "decline"}},
        }
        assert body(host.call("ask", **repeat)) == {"action": "decline"}
        assert "nothing was run again" in host.call("ask", **repeat)["message"]
        assert events(journal).count("ask") == 1

        nap = host.start_call("nap", {"seconds": 100})
        eventually(lambda: "nap" in events(journal))
        host.send(method="notifications/cancelled", params={"requestId": nap.id})
        eventually(lambda: "cancelled" in events(journal))

        host.start(
            "subscriptions/listen", notifications={"resourceSubscriptions": ["note://shared"]}
        )
        host.receive("notifications/subscriptions/acknowledged")
        host.call("control", {"update": "note://shared"})
        assert host.receive("notifications/resources/updated")["params"]["uri"] == "note://shared"
