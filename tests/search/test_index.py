import threading
from dataclasses import replace

import pytest

from tests.support import names
from toolscout import Components, FunctionEmbedder, Index, InputError, Tool
from toolscout.embedders.local import local_encoder

RANKINGS = ["hybrid", "rrf", "components", "lexical"]
TOOLS = [
    Tool("book_taxi", "Book a taxi.", server="rides", category="travel"),
    Tool("book_flight", "Book a flight.", server="air", category="travel"),
    Tool("book_table", "Book a table at a restaurant.", server="dining", category="food"),
    Tool("get_forecast", "Get the weather forecast for a city."),
    Tool("search", "Look something up on the web."),
]


@pytest.mark.parametrize("ranking", RANKINGS[:3])
@pytest.mark.parametrize("query", ["is it going to rain?", "내일 비 와?", "明日は雨が降る？"])
def test_finds_by_meaning_in_any_language(ranking, query):
    assert names(Index(TOOLS, ranking=ranking).search(query, 1)) == ["get_forecast"]


@pytest.mark.parametrize("ranking", RANKINGS)
def test_every_named_tool_leads(ranking):
    noise = [Tool(f"tag_{n}", "Get a tag or delete a tag.") for n in range(20)]
    named = [Tool("get_tag", "Fetch it."), Tool("delete_tag"), Tool("doc.get")]
    index = Index(noise + named, ranking=ranking)
    assert set(names(index.search("get_tag delete_tag", 2))) == {"get_tag", "delete_tag"}
    assert set(names(index.select("get_tag, delete_tag"))) >= {"get_tag", "delete_tag"}
    for query in ["tag it with `doc.get`.", "doc.get를 tag에 써줘", "DOC.GET"]:
        assert names(index.search(query, 1)) == ["doc.get"]


def test_a_plain_word_is_a_name_only_when_meant_as_one():
    index = Index(TOOLS)
    assert not any("name" in hit.signals for hit in index.search("search for a flight to Oslo"))
    for query in ["search", "a flight, with the search tool", "use `search` for a flight"]:
        assert names(index.search(query, 1)) == ["search"]


@pytest.mark.parametrize("ranking", RANKINGS)
def test_filters_apply_before_the_cut(ranking):
    index = Index(TOOLS, ranking=ranking)
    assert names(index.search("book a taxi", 1, category="Food")) == ["book_table"]
    assert set(names(index.search("book", server=["air", "rides"]))) == {"book_flight", "book_taxi"}
    assert index.search("book_taxi", category="travel", server="dining") == []
    assert names(index.search("book_taxi", 1, allow=lambda t: t.server == "air")) == ["book_flight"]


def test_ties_break_by_name():
    twins = [Tool(name, "Send a parcel.") for name in ["send.parcel", "sendParcel", "send_parcel"]]
    assert names(Index(twins[::-1]).search("mail a box")) == sorted(t.name for t in twins)


def test_an_unchanged_tool_is_never_embedded_twice(tmp_path):
    embedded = []

    def embed(texts):
        embedded.extend(texts)
        return local_encoder().embed(texts)

    def open_index(tools, name="counted"):
        embedded.clear()
        return Index(tools, model=FunctionEmbedder(embed, name=name), store=tmp_path)

    open_index(TOOLS)
    assert len(embedded) == len(set(embedded)) >= len(TOOLS)
    index = open_index(TOOLS)
    assert embedded == []
    index.add(replace(TOOLS[0], description="Call a cab."))
    assert embedded == ["book taxi: Call a cab."]
    open_index(TOOLS, name="another")
    assert len(embedded) >= len(TOOLS)


@pytest.mark.parametrize("ranking", RANKINGS)
def test_edits_give_what_a_fresh_index_would(ranking):
    index = Index([], ranking=ranking)
    assert index.search("book") == index.select("book") == []
    index.add(*TOOLS)
    index.remove("search")
    index.add(Tool("book_taxi", "Book a cab."))
    assert index.search("book a cab") == Index(index.catalog, ranking=ranking).search("book a cab")
    assert len(index.catalog) == len(TOOLS) - 1


def test_searches_see_whole_catalogs_while_other_threads_edit():
    pairs = [[Tool(f"ship_{n}_{side}", "Ship a parcel.") for side in "ab"] for n in range(2)]
    index = Index(TOOLS + pairs[0])
    seen, done = [], threading.Event()

    def search():
        while not done.is_set() or not seen:
            seen.append(tuple(sorted(names(index.search("ship a parcel", 2)))))

    readers = [threading.Thread(target=search) for _ in range(2)]
    for reader in readers:
        reader.start()
    for turn in range(40):
        index.replace(TOOLS + pairs[turn % 2])
    done.set()
    for reader in readers:
        reader.join()
    assert seen
    assert set(seen) <= {("ship_0_a", "ship_0_b"), ("ship_1_a", "ship_1_b")}


def test_concurrent_additions_are_all_kept():
    index = Index([], ranking="lexical")
    writers = [threading.Thread(target=index.add, args=[Tool(f"t{n}")]) for n in range(30)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert len(index.catalog) == 30


def test_a_long_query_is_cut_at_the_limit():
    index = Index(TOOLS, ranking="lexical")
    assert names(index.search("taxi " + "x " * 1_000_000 + "flight")) == ["book_taxi"]


def test_half_an_emoji_is_just_text():
    assert names(Index(TOOLS).search("taxi \ud83d", 1)) == ["book_taxi"]


def test_components_are_settings():
    strict = Index(TOOLS, ranking=Components(min_confidence=0.99))
    loose = Index(TOOLS, ranking=Components(min_confidence=0, drop=1, limit=3))
    assert strict.select("call me a cab") == []
    assert len(loose.select("call me a cab")) == 3
    hit = Index(TOOLS, ranking=Components(description=2, parameter=0, example=0, returns=0))
    (hit,) = hit.search("call me a cab", 1)
    assert hit.score == pytest.approx(2 * hit.signals["description"])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda index: index.search(" "), "query is empty"),
        (lambda index: index.search("taxi", 0), "k must be"),
        (lambda index: index.select("taxi", threshold=2), "threshold must be"),
        (lambda index: index.remove("book_taxy"), "did you mean 'book_taxi'"),
        (lambda index: index.learn("a cab", "nothing"), "no tool is named"),
        (lambda index: index.add(TOOLS[0], TOOLS[0]), "two tools are named"),
        (lambda index: Index(TOOLS, ranking="best"), "choose from hybrid"),
        (lambda index: Index([{"name": "a"}]), r"load\(\)"),
        (lambda index: Components(drop=-1), "drop must be"),
    ],
)
def test_mistakes_name_their_cause(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(Index(TOOLS, ranking="lexical"))
