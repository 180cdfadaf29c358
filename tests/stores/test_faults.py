"""Outages and mistakes."""

import traceback

import pytest

from tests.redis_servers import RedisServer, eventually
from tests.stores.support import TOOLS, held
from tests.support import names
from toolscout import Tool
from toolscout.errors import InputError, StoreError, ToolscoutWarning
from toolscout.stores import open_store

SECRET = "s3cret"


def test_a_replica_outlives_redis_and_no_acknowledged_change_is_lost(replica, durable_redis):
    url = durable_redis.url()
    index = replica(url, TOOLS)
    index.add(Tool("before"))
    with pytest.warns(ToolscoutWarning, match="last snapshot") as caught:
        durable_redis.kill()
        assert durable_redis.address in eventually(lambda: index.stale)
        assert names(index.select("book a taxi", threshold=0))[0] == "book_taxi"
        with pytest.raises(StoreError):
            index.add(Tool("refused"))
        durable_redis.start()
        eventually(lambda: index.stale is None)
    assert len(caught) == 1
    replica(url).add(Tool("after"))
    eventually(lambda: held(index) == {tool.name for tool in TOOLS} | {"before", "after"})


def test_a_silent_redis_does_not_hold_up_searches(replica, durable_redis):
    index = replica(durable_redis.url(timeout=3600), TOOLS)
    index.learn("a cab", "book_taxi")
    with durable_redis.frozen():
        for number in range(100):
            assert names(index.search(f"book a taxi {number}", 1)) == ["book_taxi"]


def test_a_replica_restores_a_catalog_that_redis_lost(replica, tmp_path):
    with RedisServer(tmp_path) as server, pytest.warns(ToolscoutWarning) as caught:
        url = server.url()
        index = replica(url, TOOLS)
        server.kill()
        server.start()
        eventually(lambda: any("lost its catalog" in str(each.message) for each in caught))
        with replica(url) as newcomer, index:
            assert held(newcomer) == held(index) == {tool.name for tool in TOOLS}


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("redis://:{secret}@{address}", "password"),
        ("redis://:{secret}/x@{address}", "percent-encoded"),
        ("redis://:{secret}#x@{address}", "percent-encoded"),
        ("redis:/:{secret}@{address}", "must start with"),
        ("valkey://:{secret}@{address}", "must start with"),
        ("redis://{address}?password={secret}", "unknown parameter"),
        ("redis://{address}?password_env={secret}", "password_env"),
        ("redis://:{secret}@{address}?namespace=a*", "namespace"),
        ("redis://:{secret}@{address}?query_ttl=1h", "seconds"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(redis_server, url, cause):
    with pytest.raises((InputError, StoreError), match=cause) as caught:
        open_store(url.format(secret=SECRET, address=redis_server.address))
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_an_untrusted_certificate_is_refused(tls_redis):
    with pytest.raises(StoreError, match="ssl_ca_certs"):
        open_store(tls_redis.url().partition("?")[0])


def test_a_newer_format_is_refused(redis_server):
    with redis_server.client() as client:
        client.set("toolscout:future:format", 99)
    with pytest.raises(StoreError, match="newer toolscout"):
        open_store(redis_server.url(namespace="future"))
