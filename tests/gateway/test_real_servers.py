"""The published servers behind the gateway, and the TypeScript client in front of it."""

import json
import shutil
import subprocess

import pytest

from tests.gateway.hosts import (
    HERE,
    NEW,
    TOOLS,
    Host,
    body,
    configure,
    eventually,
    found,
    gateway,
    gateway_command,
    real,
)
from tests.support import need


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("real").resolve()


@pytest.fixture(scope="module")
def host(folder):
    subprocess.run([need(shutil.which("git"), "git"), "init", "--quiet", folder], check=True)
    memory = {"env": {"MEMORY_FILE_PATH": str(folder / "memory.jsonl")}}
    config = configure(
        folder,
        everything=real("mcp-server-everything", "stdio"),
        filesystem=real("mcp-server-filesystem", folder),
        memory=real("mcp-server-memory") | memory,
        thinking=real("mcp-server-sequential-thinking"),
        playwright=real("playwright-mcp", "--headless", "--isolated"),
        git=real("mcp-server-git", "--repository", folder),
        time=real("mcp-server-time", "--local-timezone", "UTC"),
    )
    with gateway(config, ranking="hybrid") as host:
        eventually(lambda: not host.search("time").keys() & {"unavailable", "note"})
        yield host


@pytest.mark.parametrize(
    ("request_", "tool"),
    [
        ("지금 도쿄는 몇 시야?", "get_current_time"),
        ("take a picture of the web page", "browser_take_screenshot"),
        ("show the commit history", "git_log"),
        ("rename a file", "move_file"),
        ("sequentialthinking", "sequentialthinking"),
    ],
)
def test_search_finds(host, request_, tool):
    assert tool in found(host.search(request_))


def test_calls_reach_each_server(host, folder):
    note = {"path": str(folder / "노트.txt")}
    assert not host.call("write_file", note | {"content": "안녕"}).get("isError")
    read = host.call("read_text_file", note, via="call_read_only_tool")
    assert read["structuredContent"] == {"content": "안녕"}
    assert "Untracked" in str(host.call("git_status", {"repo_path": str(folder)}))
    assert (
        body(host.call("get_current_time", {"timezone": "Asia/Seoul"}))["timezone"] == "Asia/Seoul"
    )
    assert host.call("read_graph")["structuredContent"] == {"entities": [], "relations": []}


def test_results_equal_the_direct_ones(host):
    entry = real("mcp-server-everything", "stdio")
    with Host([entry["command"], *entry["args"]]) as direct:
        for name, arguments in [
            ("get-tiny-image", {}),
            ("get-structured-content", {"location": "Chicago"}),
            ("get-annotated-message", {"messageType": "error", "includeImage": True}),
            ("get-resource-links", {"count": 2}),
        ]:
            expected = direct.request("tools/call", name=name, arguments=arguments)
            assert expected["content"] and host.call(name, arguments) == expected
        uri = direct.request("resources/list")["resources"][0]["uri"]
        reference = {"type": "ref/prompt", "name": "completable-prompt"}
        for method, params in [
            ("prompts/list", {}),
            ("prompts/get", {"name": "args-prompt", "arguments": {"city": "Oslo"}}),
            ("resources/read", {"uri": uri}),
            ("resources/templates/list", {}),
            (
                "completion/complete",
                {"ref": reference, "argument": {"name": "department", "value": "E"}},
            ),
        ]:
            expected = direct.request(method, **params)
            assert "code" not in expected and host.request(method, **params) == expected
    assert "Resource 77" in str(
        host.request("resources/read", uri="demo://resource/dynamic/text/77")
    )


@pytest.mark.parametrize(("major", "version"), [("1", None), ("2", NEW)])
def test_the_typescript_client(tmp_path, major, version):
    config = configure(tmp_path, everything=real("mcp-server-everything", "stdio"))
    command = gateway_command(config, "--core", "get-structured-content")
    node = need(shutil.which("node"), "Node.js")
    ran = subprocess.run(
        [node, HERE / "client.mjs", TOOLS, major, *command],
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert ran.returncode == 0, ran.stderr
    seen = json.loads(ran.stdout)
    assert seen["version"] == version
    assert seen["tools"][3:] == ["get-structured-content"]
    assert found(body(seen["search"]))[0] == "get-sum"
    assert "temperature" in seen["core"]["structuredContent"]
    assert "image" in [block["type"] for block in seen["image"]["content"]]
    assert "Ada" in str(seen["asked"])
    assert seen["progress"][:2] == [1, 2] and seen["prompts"] > 0
