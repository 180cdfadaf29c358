import random

import pytest

from tests.redis_servers import eventually
from tests.stores.support import TOOLS
from tests.support import names
from toolscout import Tool
from toolscout.errors import InputError, StoreError

CHANCE = random.Random(0)
WORDS = [f"w{number}" for number in range(200)]
MANY = [
    Tool(f"t{n}", " ".join(CHANCE.sample(WORDS, 4)), category=label, server=label)
    for n, label in enumerate("common" if n % 200 else "rare" for n in range(700))
]
QUERIES = [" ".join(CHANCE.sample(WORDS, 3)) for _ in range(15)]


def from_graph(index, query):
    return index.search(query, 1)[0].signals.get("hnsw") == 1


@pytest.mark.parametrize(
    ("location", "ranking"),
    [("redis_server", "hybrid"), ("redis_cluster", "components")],
    indirect=["location"],
)
def test_the_graph_gives_the_exact_hits_and_follows_changes(replica, location, ranking):
    index = replica(f"{location}&hnsw=true", MANY, ranking=ranking)
    exact = replica(location, MANY, ranking=ranking, shared=False)
    eventually(lambda: from_graph(index, QUERIES[0]))
    for query in QUERIES:
        found, wanted = index.search(query), exact.search(query)
        assert names(found) == names(wanted)
        assert [hit.score for hit in found] == pytest.approx([h.score for h in wanted], abs=1e-3)
        assert len(index.search(query, 10, category="rare")) == 4
        assert len(index.search(query, 10, server="rare")) == 4
    index.replace([*MANY[:600], TOOLS[0]])
    assert names(index.search("book a taxi", 1)) == ["book_taxi"]
    eventually(lambda: from_graph(index, "book a taxi"))


@pytest.mark.filterwarnings("ignore::toolscout.errors.ToolscoutWarning")
def test_without_redis_the_replica_scans(replica, durable_redis):
    index = replica(durable_redis.url(hnsw="true"), TOOLS)
    eventually(lambda: from_graph(index, "book a taxi"))
    durable_redis.kill()
    assert names(index.search("book a taxi", 1)) == ["book_taxi"]
    assert not from_graph(index, "book a taxi")


def test_what_cannot_use_a_graph_says_so(replica, valkey_server, redis_server):
    with pytest.raises(StoreError, match="no vector sets; use Redis 8"):
        replica(valkey_server.url(hnsw="true"), TOOLS)
    with pytest.raises(InputError, match="hybrid and components"):
        replica(redis_server.url(hnsw="true"), TOOLS, ranking="rrf")
