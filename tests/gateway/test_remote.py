"""Servers behind a URL: Streamable HTTP, SSE, OAuth and OpenAPI."""

import os
import stat
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import httpx2
import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from tests.gateway.hosts import (
    NEW,
    OLD,
    PATIENCE,
    body,
    configure,
    eventually,
    found,
    gateway,
    web_server,
)
from tests.gateway.web_servers import Front, Guarded, WithSessions, sse_app
from tests.support import toolscout

SPEC = """
openapi: 3.1.0
info: {title: Pets, version: "1"}
paths:
  /pets/{id}:
    get:
      operationId: getPet
      summary: Look up a pet.
      parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
"""


async def get_pet(request):
    if (
        request.headers.get("authorization") != "Bearer api-secret"
        or request.path_params["id"] != 7
    ):
        return JSONResponse({"error": "no such pet"}, 404)
    return JSONResponse({"name": "Rex"})


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("remote")
    (folder / "pets.yaml").write_text(SPEC)
    world = SimpleNamespace(journal=[], sse_statuses=[], home=folder / "home")
    world.front, world.old = Front(world.journal), WithSessions(world.journal)

    def guard(url):
        world.guarded = Guarded([], url)
        return world.guarded

    with ExitStack() as stack:
        http, old, sse, guarded, api = (
            stack.enter_context(web_server(make))
            for make in (
                lambda _: world.front,
                lambda _: world.old,
                lambda _: sse_app([], world.sse_statuses),
                guard,
                lambda _: Starlette(routes=[Route("/pets/{id:int}", get_pet)]),
            )
        )
        world.config = configure(
            folder,
            http={"url": f"{http}/mcp?key=query-secret", "headers": {"X-Team": "red"}},
            old={"url": f"{old}/mcp"},
            sse={"type": "sse", "url": f"{sse}/events", "headers": {"X-Team": "blue"}},
            untyped={"url": f"{sse}/events"},
            guarded={"url": f"{guarded}/mcp"},
            stale={"url": f"{guarded}/mcp", "headers": {"Authorization": "Bearer old-secret"}},
            nowhere={"url": f"{api}/mcp?key=query-secret"},
            pets={"openapi": "pets.yaml", "url": api, "credentials": "${PETS}"},
            unreadable={"openapi": "absent.yaml", "url": api},
        )
        env = {"TOOLSCOUT_HOME": str(world.home), "PETS": "api-secret"}
        world.host = stack.enter_context(gateway(world.config, env=env))
        eventually(lambda: "starting" not in str(world.host.search("whoami")))
        yield world
    assert "-secret" not in "".join(world.host.log) + str(world.front.headers)


def said(result):
    return result["content"][0]["text"]


def test_each_transport_in_its_own_version_with_its_own_headers(world):
    assert said(world.host.call("http__whoami", {"region": "서울"})) == f"{NEW} red"
    assert said(world.host.call("sse__whoami")) == f"{OLD} blue"
    assert said(world.host.call("untyped__whoami")) == f"{OLD} None"


def test_refusals_are_explained(world):
    down = world.host.search("whoami")["unavailable"]
    assert "refused the credentials (HTTP 401)" in down["stale"]
    assert "serves no MCP (HTTP 404)" in down["nowhere"]
    assert "absent.yaml" in down["unreadable"]
    assert "-secret" not in str(down)


def test_a_proxys_failure_is_not_retried(world):
    before = len(world.journal)
    world.front.statuses = [429, 504]
    assert "is unknown" in said(world.host.call("http__whoami"))
    assert "HTTP 429" in said(world.host.call("http__whoami"))
    assert len(world.journal) == before
    assert said(world.host.call("http__whoami")) == f"{NEW} red"


def test_a_call_whose_cut_answer_cannot_be_resumed_is_not_repeated(world):
    assert said(world.host.call("old__whoami")) == f"{OLD} None"
    before = len(world.journal)
    world.old.cuts_next_answer = True
    assert "is unknown" in said(world.host.call("old__whoami"))
    assert len(world.journal) == before


def test_a_message_refused_over_sse_fails_at_once_and_the_server_comes_back(world):
    world.sse_statuses.append(503)
    assert "is unknown" in said(world.host.call("sse__whoami"))
    eventually(lambda: said(world.host.call("sse__whoami")) == f"{OLD} blue")


def test_cancellation_closes_the_stream(world):
    call = world.host.start_call("http__linger")
    eventually(lambda: "linger" in world.journal)
    world.host.send(method="notifications/cancelled", params={"requestId": call.id})
    eventually(lambda: "cancelled" in world.journal)


def test_an_openapi_file_is_an_entry(world):
    assert found(world.host.search("look up a pet"))[0] == "getPet"
    result = world.host.call("getPet", {"id": 7}, via="call_read_only_tool")
    assert result["structuredContent"] == body(result) == {"name": "Rex"}
    missing = world.host.call("getPet", {"id": 8})
    assert missing["isError"] and "404" in said(missing)


def test_logging_in_refreshing_and_logging_out(world):
    host, guarded = world.host, world.guarded
    assert "toolscout login guarded --config" in host.search("whoami")["unavailable"]["guarded"]

    # A "browser" that does nothing: the test follows the printed address itself.
    env = {"TOOLSCOUT_HOME": str(world.home), "BROWSER": f"{sys.executable} -S -c pass %s"}
    command = [sys.executable, "-m", "toolscout", "login", "guarded", "--config", world.config]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | env
    ) as login:
        address = next(line for line in login.stderr if "/authorize" in line).split()[-1]
        assert httpx2.get(address, follow_redirects=True, trust_env=False).is_success
    assert login.returncode == 0
    assert said(host.call("guarded__whoami")) == f"{NEW} None"
    if os.name == "posix":
        (file,) = (world.home / "logins" / "v1").iterdir()
        assert [stat.S_IMODE(path.stat().st_mode) for path in (file.parent, file)] == [0o700, 0o600]

    guarded.access = set()
    assert said(host.call("guarded__whoami")) == f"{NEW} None"
    assert len(guarded.issued) == 4

    # A call that was let in goes on, though listing the tools is now refused as well.
    lingering = host.start_call("guarded__linger")
    eventually(lambda: "linger" in guarded.journal)
    guarded.access, guarded.refresh = set(), set()
    assert "toolscout login guarded" in said(host.call("guarded__whoami"))
    with pytest.raises(TimeoutError):
        lingering.result(1)
    host.send(method="notifications/cancelled", params={"requestId": lingering.id})
    eventually(lambda: "needs a login" in str(host.search("guarded__whoami").get("needs_setup")))

    assert (
        toolscout("login", "guarded", "--config", world.config, "--forget", env=env).returncode == 0
    )
    kept = b"".join(path.read_bytes() for path in world.home.rglob("*.sqlite*"))
    assert not any(token in "".join(host.log) or token.encode() in kept for token in guarded.issued)


def test_a_session_lost_to_a_restart_is_opened_again(tmp_path):
    journal = []
    with ExitStack() as stack:
        with web_server(lambda _: WithSessions(journal)) as url:
            host = stack.enter_context(gateway(configure(tmp_path, old={"url": f"{url}/mcp"})))
            assert said(host.call("whoami")) == f"{OLD} None"
        with web_server(lambda _: WithSessions(journal), port=httpx2.URL(url).port):
            assert said(host.call("whoami")) == f"{OLD} None"
        assert "cannot be reached" in said(host.call("whoami"))
    assert journal == ["whoami", "whoami"]


def test_a_rejected_call_is_not_taken_for_a_lost_session(tmp_path):
    server = WithSessions(journal := [])
    with (
        web_server(lambda _: server) as url,
        gateway(configure(tmp_path, old={"url": f"{url}/mcp"})) as host,
    ):
        assert said(host.call("whoami")) == f"{OLD} None"
        server.rejects_next_call = True
        assert "no such region" in str(host.start_call("whoami").result(PATIENCE))
    assert journal == ["whoami"]


def test_a_refused_listing_spares_the_calls_under_way(tmp_path):
    front = Front(journal := [])
    with (
        web_server(lambda _: front) as url,
        gateway(configure(tmp_path, http={"url": f"{url}/mcp"})) as host,
    ):
        lingering = host.start_call("linger")
        eventually(lambda: "linger" in journal)
        front.statuses, front.list_statuses = [429], [429, 429]
        assert "HTTP 429" in said(host.call("whoami"))
        eventually(lambda: not front.list_statuses)
        assert said(host.call("whoami")) == f"{NEW} None"
        assert not lingering.done()
