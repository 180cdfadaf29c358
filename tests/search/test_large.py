"""Past a few thousand tools, a sketch picks the candidates."""

import zlib

import numpy as np
import pytest

from tests.support import names
from toolscout import FunctionEmbedder, Index, Tool


def embed(texts):
    """Sums of random word vectors: the real encoder would take a minute over this catalog."""
    vectors = np.random.default_rng(0).normal(0.3, 1, (500, 200))
    return [vectors[[zlib.crc32(w.encode()) % 500 for w in t.split()]].sum(axis=0) for t in texts]


@pytest.fixture(scope="module")
def index():
    words = np.random.default_rng(1).integers(0, 300, (5000, 6))
    tools = [
        Tool(f"t{n}", " ".join(f"w{w}" for w in row), category="rare" if n % 700 == 0 else None)
        for n, row in enumerate(words)
    ]
    return Index(tools, model=FunctionEmbedder(embed, name="words"), store=":memory:")


def test_the_sketch_keeps_the_exact_leaders(index):
    kept = []
    for n in range(60):
        query = f"w{n} w{n + 100} w{n + 200}"
        exact = names(index.search(query, 1000))[:5]
        kept += [name in exact for name in names(index.search(query, 5))]
    assert np.mean(kept) >= 0.97


def test_a_narrow_filter_is_ranked_exactly(index):
    everything = index.search("w1 w2", 5000)
    rare = [hit for hit in everything if hit.tool.category]
    assert index.search("w1 w2", 8, category="rare") == rare
    assert index.search("w1 w2", 8, allow=lambda tool: tool.category) == rare
