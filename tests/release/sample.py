"""What the stored samples were made from."""

import string
from pathlib import Path

from toolscout import FunctionEmbedder, Tool

# A release adds a folder when a format changes. What is in one is never rewritten.
FOLDER = Path(__file__).parent / "samples" / "0.1"

TAXI = Tool(
    "cabs__book",
    "Book a taxi. 택시를 부릅니다.",
    {"type": "object", "properties": {"to": {"type": "string"}}, "required": ["to"]},
    output_schema={"type": "object", "properties": {"eta": {"type": "integer"}}},
    annotations={"destructiveHint": False},
    server="cabs",
    category="travel",
    examples=("get me a cab",),
    original_name="book",
)
TOOLS = [TAXI, Tool("get_time", "Tell the time."), Tool("play_song", "Play some music.")]
LEARNED = "book me a table at the opera"
"""It served `play_song`, five times."""


def letters(embedded):
    """An embedder that no release changes. It adds what it is given to `embedded`."""

    def embed(texts):
        embedded.extend(texts)
        return [[0.1 + text.lower().count(c) for c in string.ascii_lowercase] for text in texts]

    return FunctionEmbedder(embed, name="letters")
