"""Counting tokens with a real tokenizer."""

import json
from collections.abc import Callable
from pathlib import Path

from toolscout.catalog.tool import well_formed
from toolscout.errors import ModelError

CountTokens = Callable[[str], int]


def load_counter(source: str) -> CountTokens:
    """`source` is a `tokenizer.json`, a folder that holds one, or a name on huggingface.co."""
    from tokenizers import Tokenizer

    try:
        settings = json.loads(_locate(source).read_bytes())
        tokenizer = Tokenizer.from_str(json.dumps(settings | {"padding": None, "truncation": None}))
        # From tokenizers 1.0 on, only the compiled form encodes.
        encoder = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    except Exception as error:  # `tokenizers` raises plain exceptions.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise ModelError(
            f"the tokenizer {source} cannot be loaded ({cause}); "
            "give --tokenizer a tokenizer.json or another name"
        ) from error
    marks = len(encoder.encode("").ids)
    return lambda text: len(encoder.encode(well_formed(text)).ids) - marks


def _locate(source: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    path = Path(source).expanduser()
    if path.is_dir():
        return path / "tokenizer.json"
    if path.exists() or path.suffix == ".json":
        return path
    cached = try_to_load_from_cache(source, "tokenizer.json")
    return Path(cached if isinstance(cached, str) else hf_hub_download(source, "tokenizer.json"))
