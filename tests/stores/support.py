import time
import zlib

import numpy as np

from toolscout import Tool


class Words:
    """An instant embedder that remembers what it was asked: the sum of a vector for each word."""

    def __init__(self, identity="words", delay=0):
        self.identity, self.delay, self.seen = identity, delay, []

    def embed(self, texts):
        self.seen += texts
        time.sleep(self.delay)
        rows = np.array([sum(map(self._word, text.lower().split() or [""])) for text in texts])
        return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)

    def _word(self, word):
        return np.random.default_rng(zlib.crc32(f"{self.identity}{word}".encode())).normal(size=48)


TOOLS = [
    Tool("book_taxi", "Book a taxi to a place", category="travel", examples=["택시 불러줘"]),
    Tool("get_weather", "Tell the weather forecast", {"type": "object", "required": []}),
    Tool("send_mail", "Send a letter", server="post", annotations={"readOnlyHint": False}),
]


def held(index):
    return {tool.name for tool in index.catalog}
