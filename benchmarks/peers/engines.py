"""Each engine behind one call, through its public API and with its defaults.

An opener takes a catalog file and a folder, and returns a search. An engine that can persist
its index builds it into an empty folder and loads it from a filled one. Start-up is timed
through this module, so every import waits for the engine that needs it.
"""

import json
import sys
from collections.abc import Callable, Coroutine
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

K = 5
BASE_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"

Json = dict[str, Any]
Search = Callable[[str], list[str]]


class Engine(NamedTuple):
    name: str
    label: str
    opener: Callable[[Path, Path], Search]
    packages: tuple[str, ...]
    """What a user installs for it."""
    keeps: str = ""
    """What it can persist, if anything."""
    semantic: bool = False
    hidden: tuple[str, ...] = ()
    """Modules that it imports where it finds them, and that only other engines installed."""

    @property
    def ours(self) -> bool:
        return "toolscout" in self.packages

    def open(self, catalog: Path, folder: Path) -> Search:
        sys.modules.update(dict.fromkeys(self.hidden))  # type: ignore[arg-type]
        folder.mkdir(parents=True, exist_ok=True)
        return self.opener(catalog, folder)


def read_tools(catalog: Path) -> list[Json]:
    tools: list[Json] = json.loads(catalog.read_bytes())["tools"]
    return tools


def _toolscout(ranking: str, catalog: Path, folder: Path) -> Search:
    from toolscout import Index, load

    index = Index(load(catalog), ranking=ranking, store=folder)
    return lambda query: [hit.tool.name for hit in index.search(query, K)]


def _ratel_tools(catalog: Path) -> list[Any]:
    from ratel_ai import Tool

    return [
        Tool(t["name"], t["name"], t["description"], t["inputSchema"], t.get("outputSchema", {}))
        for t in read_tools(catalog)
    ]


def _ratel_bm25(catalog: Path, folder: Path) -> Search:
    from ratel_ai import ToolRegistry

    registry = ToolRegistry()

    async def register() -> None:
        await registry.register(_ratel_tools(catalog))

    _blocking()(register())
    return lambda query: [hit.tool_id for hit in registry.search(query, K)]


def _ratel_hybrid(catalog: Path, folder: Path) -> Search:
    from ratel_ai import ToolRegistry, experimental_build_embedding_artifact

    model: Any = {"huggingface": BASE_MODEL}
    artifact = folder / "vectors.rat1"
    registry = ToolRegistry(
        model, method="hybrid", experimental_embedding_artifact={"path": str(artifact)}
    )

    async def register() -> None:
        # Ratel pads each batch to its longest text, so tools of like length go in together.
        tools = sorted(_ratel_tools(catalog), key=lambda t: len(f"{t.description}{t.input_schema}"))
        if not artifact.exists():
            await experimental_build_embedding_artifact(
                output=artifact, embedding=model, tools=tools
            )
        await registry.register(tools)

    wait = _blocking()
    wait(register())
    return lambda query: [
        hit.tool_id for hit in wait(registry.search_async(query, K, method="hybrid"))
    ]


def _fastmcp(catalog: Path, folder: Path) -> Search:
    from fastmcp import FastMCP
    from fastmcp.server.transforms.search import BM25SearchTransform
    from fastmcp.tools import Tool

    tools = [
        Tool(name=tool["name"], description=tool["description"], parameters=tool["inputSchema"])
        for tool in read_tools(catalog)
    ]
    server = FastMCP("bench", tools=tools, transforms=[BM25SearchTransform(max_results=K)])
    wait = _blocking()

    def search(query: str) -> list[str]:
        answer = wait(server.call_tool("search_tools", {"query": query}))
        return [tool["name"] for tool in answer.structured_content["result"]]

    return search


@cache
def _minilm() -> Any:
    from langchain_huggingface import HuggingFaceEmbeddings

    return HuggingFaceEmbeddings(model_name=MINILM, model_kwargs={"device": "cpu"})


def _langgraph(catalog: Path, folder: Path) -> Search:
    from langgraph.store.base import PutOp
    from langgraph.store.memory import InMemoryStore

    # The text is langgraph-bigtool's. One batch builds faster than its `put` for each tool.
    store = InMemoryStore(index={"embed": _minilm(), "dims": 384, "fields": ["description"]})
    store.batch(
        PutOp(("tools",), tool["name"], {"description": f"{tool['name']}: {tool['description']}"})
        for tool in read_tools(catalog)
    )
    return lambda query: [item.key for item in store.search(("tools",), query=query, limit=K)]


def _bm25s(catalog: Path, folder: Path) -> Search:
    import bm25s
    import Stemmer

    tokenize = partial(bm25s.tokenize, stemmer=Stemmer.Stemmer("english"), show_progress=False)
    tools = read_tools(catalog)
    names = [tool["name"] for tool in tools]
    if any(folder.iterdir()):
        retriever = bm25s.BM25.load(folder, show_progress=False)
    else:
        retriever = bm25s.BM25()
        retriever.index(tokenize([_plain_text(tool) for tool in tools]), show_progress=False)
        retriever.save(folder, show_progress=False)

    def search(query: str) -> list[str]:
        rows, _ = retriever.retrieve(tokenize(query), k=K, show_progress=False)
        return [names[row] for row in rows[0]]

    return search


def _plain_text(tool: Json) -> str:
    """bm25s knows nothing of tools, and would keep a snake_case name as one word."""
    parts = [tool["name"], tool["description"]]
    for name, member in tool["inputSchema"].get("properties", {}).items():
        parts += [name, str(member.get("description", ""))]
    return " ".join(parts).replace("_", " ")


@cache
def _reference_encoder() -> Any:
    from sentence_transformers import SentenceTransformer

    # The weights would load as bfloat16, which most processors run much more slowly.
    return SentenceTransformer(BASE_MODEL, device="cpu", model_kwargs={"dtype": "float32"})


def _encoding_alone(catalog: Path, folder: Path) -> Search:
    def encode(query: str) -> list[str]:
        _reference_encoder().encode(query)
        return []

    return encode


def _blocking() -> Callable[[Coroutine[Any, Any, Any]], Any]:
    """Runs coroutines on one lasting event loop for each thread."""
    import asyncio
    import threading

    local = threading.local()

    def wait(coroutine: Coroutine[Any, Any, Any]) -> Any:
        if not hasattr(local, "loop"):
            local.loop = asyncio.new_event_loop()
        return local.loop.run_until_complete(coroutine)

    return wait


HYBRID = Engine(
    "toolscout", "toolscout hybrid", partial(_toolscout, "hybrid"), ("toolscout",), "vectors", True
)
LEXICAL = Engine(
    "toolscout-lexical", "toolscout lexical", partial(_toolscout, "lexical"), ("toolscout",)
)
RATEL_HYBRID = Engine(
    "ratel-hybrid",
    "Ratel hybrid",
    _ratel_hybrid,
    ("ratel-ai",),
    "vectors",
    True,
    ("opentelemetry",),
)
RATEL_BM25 = Engine(
    "ratel-bm25", "Ratel BM25", _ratel_bm25, ("ratel-ai",), hidden=("opentelemetry",)
)
LANGGRAPH = Engine(
    "langgraph",
    "LangGraph store",
    _langgraph,
    ("langgraph", "langchain-huggingface", "sentence-transformers"),
    semantic=True,
)
FASTMCP = Engine("fastmcp", "FastMCP BM25", _fastmcp, ("fastmcp",))
BM25S = Engine("bm25s", "bm25s", _bm25s, ("bm25s", "pystemmer"), "index", hidden=("scipy",))
ENCODING = Engine(
    "sentence-transformers",
    "sentence-transformers, encoding alone",
    _encoding_alone,
    ("sentence-transformers",),
)

SEARCHERS = (HYBRID, RATEL_HYBRID, LANGGRAPH, LEXICAL, RATEL_BM25, BM25S, FASTMCP)
ENGINES = {engine.name: engine for engine in (*SEARCHERS, ENCODING)}
