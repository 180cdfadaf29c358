"""Labelled conversations, made ready for replay."""

import itertools
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from toolscout.catalog import Catalog
from toolscout.sources.requests import Request, match_tools

Conversation = Sequence[Request]


def matched(conversations: Sequence[Conversation], catalog: Catalog) -> list[Conversation]:
    """The conversations with each label as one name from the catalog.

    A name that several servers use means the tool of the server that the labels use most.
    """
    labels = {
        name: replace(request, tools=(name,))
        for turns in conversations
        for request in turns
        for name in request.tools
    }
    found = match_tools(labels.values(), catalog)
    meanings = {name: each.tools for name, each in zip(labels, found, strict=True)}
    uses = Counter(catalog[names[0]].server for names in meanings.values() if len(names) == 1)
    meant = {
        label: max(sorted(names), key=lambda name: uses[catalog[name].server])
        for label, names in meanings.items()
    }
    return [
        [replace(request, tools=tuple(meant[name] for name in request.tools)) for request in turns]
        for turns in conversations
    ]


def joined(conversations: Sequence[Conversation], turns: int) -> list[Conversation]:
    """Conversations of exactly that length, from the given ones end to end in a seeded order."""
    shuffled = random.Random(0).sample(list(conversations), len(conversations))
    requests = list(itertools.chain.from_iterable(shuffled))
    stream = itertools.cycle(requests)
    return [list(itertools.islice(stream, turns)) for _ in range(max(len(requests) // turns, 1))]
