"""The gateway as a Streamable HTTP server."""

import os
import socket
import subprocess

import anyio
import httpx2
import pytest
from mcp import Client, types
from mcp.client.oauth import BearerAuth

from tests.gateway.hosts import (
    NEW,
    OLD,
    configure,
    events,
    eventually,
    gateway_command,
    plain,
    survivors,
)
from toolscout import InputError
from toolscout.gateway.http import Http

TOKEN = "a-token-of-some-length"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("http")


@pytest.fixture(scope="module")
def url(folder):
    config = configure(folder, main=plain(journal=folder / "journal"))
    command = gateway_command(config, "--http", 0, "--allow-host", "tools.test")
    env = os.environ | {"TOOLSCOUT_TOKEN": TOKEN}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield next(line for line in process.stderr if "listening" in line).split()[-1]
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 0 and not survivors(folder / "journal")


@pytest.mark.parametrize(("mode", "version"), [("legacy", OLD), ("auto", NEW)])
def test_questions_and_cancellation_cross(url, folder, mode, version):
    async def answer(context, params):
        return types.ElicitResult(action="accept", content={"name": version})

    def count(event):
        return events(folder / "journal").count(event)

    async def converse():
        options = {"mode": mode, "auth": BearerAuth(TOKEN), "elicitation_callback": answer}
        async with Client(url, **options) as client:
            assert client.protocol_version == version
            assert version in (await client.call_tool("call_tool", {"name": "ask"})).content[0].text
            environment = await client.call_tool("call_tool", {"name": "control"})
            assert "PATH" in environment.content[0].text and TOKEN not in str(environment)
            naps = count("nap")
            async with anyio.create_task_group() as tasks:
                nap = {"name": "nap", "arguments": {"seconds": 100}}
                tasks.start_soon(client.call_tool, "call_tool", nap)
                await anyio.to_thread.run_sync(eventually, lambda: count("nap") > naps)
                tasks.cancel_scope.cancel()
            await anyio.to_thread.run_sync(eventually, lambda: count("cancelled") > naps)

    anyio.run(converse)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "tools.test", "Origin": "https://tools.test"}, 200),
        ({"Origin": "http://localhost:6274"}, 200),
        ({"Host": "other.test"}, 421),
        ({"Host": "localhost.other.test"}, 421),
        ({"Origin": "https://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": ""}, 401),
    ],
)
def test_host_origin_and_token_are_checked(url, headers, status):
    assert url.startswith("http://127.0.0.1:")
    params = {
        "protocolVersion": OLD,
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    usual = {"Authorization": f"Bearer {TOKEN}", "Accept": "application/json, text/event-stream"}
    message = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}
    response = httpx2.post(url, json=message, headers=usual | headers, trust_env=False)
    assert response.status_code == status


@pytest.mark.parametrize(
    ("address", "names", "message"),
    [
        ("0.0.0.0:0", [], "needs a token"),
        ("[::]:0", [], "needs a token"),
        ("0", ["tools.test"], "needs a token"),
        ("localhost", [], "PORT or HOST:PORT"),
        ("70000", [], "PORT or HOST:PORT"),
    ],
)
def test_an_unsafe_or_wrong_address_is_refused_before_listening(
    monkeypatch, address, names, message
):
    monkeypatch.delenv("TOOLSCOUT_TOKEN", raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    with pytest.raises(InputError, match=message):
        Http(address, names)


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="listen"):
        Http(str(taken.getsockname()[1]), [])
