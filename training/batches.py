"""Draws batches in which a request's wrong answers are its tool's look-alikes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import TypeVar

import torch

from training.corpus import Corpus, Family, Request, Target

# How many batches of each source make one round.
MIX = {
    "assistant": 7,
    "api": 3,
    "work": 2,
    "clinc150": 2,
    "bfcl_static": 1,
    "demo": 1,
    "metatool": 1,
    "seal_tools": 1,
}
TOOLS_PER_BATCH = 32
TOOLS_PER_FAMILY = 6
REQUESTS_PER_TOOL = 2
MAX_REQUEST_CHARACTERS = 260
SMALL_TALK_PER_BATCH = 6
# The other sources have tools that answer small talk.
WITHOUT_SMALL_TALK = ("api", "bfcl_static", "seal_tools")

T = TypeVar("T")


@dataclass(frozen=True)
class Batch:
    requests: list[str]
    tools: list[str]
    needs: torch.Tensor
    """Requests by tools: whether the request needs the tool. Small talk needs none."""


def batches(corpus: Corpus, random: Random) -> Iterator[Batch]:
    """Each batch comes from one source, so that its style gives no answer away."""
    draws = {source: _draws(families, random) for source, families in corpus.sources.items()}
    small_talk = _shuffled_forever(corpus.small_talk, random)
    one_round = [source for source, share in MIX.items() for _ in range(share)]
    for source in _shuffled_forever(one_round, random):
        requests: dict[str, set[str]] = {}
        targets: dict[str, Target] = {}
        while len(targets) < TOOLS_PER_BATCH:
            for request in next(draws[source]):
                requests[request.text] = {target.name for target in request.targets}
                targets |= {target.name: target for target in request.targets}
        if source in WITHOUT_SMALL_TALK:
            requests |= {text: set() for text in islice(small_talk, SMALL_TALK_PER_BATCH)}
        yield Batch(
            [_as_typed(text, random) for text in requests],
            [_one_text(target, random) for target in targets.values()],
            torch.tensor([[name in needed for name in targets] for needed in requests.values()]),
        )


def _draws(families: list[Family], random: Random) -> Iterator[list[Request]]:
    """A few requests for a few tools of one family, then of the next; all come up in turn."""
    turns = []
    for family in families:
        by_tool = defaultdict(list)
        for request in family:
            if len(request.text) < MAX_REQUEST_CHARACTERS:
                by_tool[request.targets[-1]].append(request)
        tools = [_handfuls(own, REQUESTS_PER_TOOL, random) for own in by_tool.values()]
        turns += [_handfuls(tools, TOOLS_PER_FAMILY, random)] * math.ceil(
            len(tools) / TOOLS_PER_FAMILY
        )
    for turn in _shuffled_forever(turns, random):
        yield [request for tool in next(turn) for request in next(tool)]


def _handfuls(items: list[T], size: int, random: Random) -> Iterator[list[T]]:
    stream = _shuffled_forever(items, random)
    while True:
        yield list(islice(stream, min(size, len(items))))


def _shuffled_forever(items: Iterable[T], random: Random) -> Iterator[T]:
    deck = list(items)
    while deck:
        random.shuffle(deck)
        yield from deck


def _one_text(target: Target, random: Random) -> str:
    """An index sums a tool's three texts; training on one of them at a time costs a third."""
    wording = target.wordings[0] if random.random() < 0.7 else random.choice(target.wordings)
    texts = (wording.headline, wording.with_parameters, wording.words)
    return random.choices(texts, weights=(0.6, 0.28, 0.12))[0]


def _as_typed(request: str, random: Random) -> str:
    """Now and then without capitals or a final mark, as requests are typed or dictated."""
    return request.lower().rstrip(".?!。？") if random.random() < 0.3 else request
