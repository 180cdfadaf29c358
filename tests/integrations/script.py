"""Scripts for a model, the same for every framework. A script is a list of replies."""

import itertools
import json
import threading
import zlib

from toolscout import FunctionEmbedder

META = ["call_tool", "search_tools"]


def search(query):
    return [("search_tools", {"query": query})]


def call(name, **arguments):
    # Not in the schema's order, to show a history that was rebuilt instead of kept.
    return [("call_tool", {"arguments": arguments, "name": name})]


def found(answer):
    return [tool["name"] for tool in json.loads(answer).get("tools", [])]


def assert_only_grows(requests):
    """Each (tools, messages) has the tools of the one before, and starts with its messages."""
    assert len(requests) > 1
    for (tools, messages), (later_tools, later) in itertools.pairwise(requests):
        assert json.dumps(later_tools) == json.dumps(tools)
        assert json.dumps(later[: len(messages)]) == json.dumps(messages)


class Spy:
    """An embedder that notes what it is given, and on which threads."""

    def __init__(self):
        self.texts, self.threads = [], set()
        self.model = FunctionEmbedder(self._embed, name=f"spy-{id(self)}")

    def _embed(self, texts):
        self.texts += texts
        self.threads.add(threading.current_thread())
        return [[1.0, *(zlib.crc32(text.encode()) >> n & 1 for n in range(15))] for text in texts]

    def assert_kept_off_the_loop(self):
        assert self.threads
        assert threading.main_thread() not in self.threads
