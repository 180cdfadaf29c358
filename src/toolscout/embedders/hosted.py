"""An embedding model behind an OpenAI-compatible endpoint.

A name does not pin a model: llama.cpp ignores it, and a tag or a deployment can be pointed at
another. So every request carries one short fixed text, whose vector shows who answered.
"""

import base64
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from toolscout.catalog import Json
from toolscout.embedders.base import Floats
from toolscout.embedders.checks import unit_vectors
from toolscout.embedders.endpoint import DEFAULT_RETRIES, OPENAI_URL, Endpoint, RequestRefused
from toolscout.errors import InputError, ModelError, warn

DEFAULT_HOSTED_MODEL = "text-embedding-3-small"
PROBE = "Which model is this?"

MAX_INPUTS = 2048
# OpenAI's limits are in tokens. A token is at least a byte, so bytes keep within them.
MAX_TEXT_BYTES = 8191
MAX_REQUEST_BYTES = 300_000

# Every model reads this much, so the refusal of a shorter text has another cause.
_SHORT_TEXT_BYTES = 256
# Batching and quantisation move a model's own vector by far less.
_SAME_MODEL_COSINE = 0.98


class HostedEmbedder:
    """Embeds through an OpenAI-compatible endpoint; by default, OpenAI's own.

    The key is read from the variable named by `api_key_env`. Without that, `OPENAI_API_KEY` is
    used for OpenAI, and other hosts get no key.
    """

    def __init__(
        self,
        url: str = OPENAI_URL,
        *,
        model: str = DEFAULT_HOSTED_MODEL,
        dimensions: int | None = None,
        api_key_env: str | None = None,
        batch_size: int = MAX_INPUTS,
        timeout: float = 60,
        retries: int = DEFAULT_RETRIES,
    ) -> None:
        if not isinstance(batch_size, int) or not 2 <= batch_size <= MAX_INPUTS:
            raise InputError(f"batch_size must be from 2 to {MAX_INPUTS}, not {batch_size!r}")
        if dimensions is not None and (not isinstance(dimensions, int) or dimensions < 1):
            raise InputError(f"dimensions must be a whole number from 1 up, not {dimensions!r}")
        self._endpoint = Endpoint(
            url,
            api_key_env=api_key_env,
            timeout=timeout,
            retries=retries,
            key_option="api_key_env (--model-key-env)",
        )
        self._origin = f"{model} at {self._endpoint.url}"
        self.identity = f"{self._endpoint.url}#{model}" + (f":{dimensions}" if dimensions else "")
        self._settings: Json = {"model": model}
        if dimensions:
            self._settings["dimensions"] = dimensions
        if self._endpoint.url == OPENAI_URL:
            # A quarter of the size, but not every compatible server knows it.
            self._settings["encoding_format"] = "base64"
        self._batch_size = batch_size
        self._probe: Floats | None = None

    def embed(self, texts: Sequence[str]) -> Floats:
        if not texts:
            return np.empty((0, 0), np.float32)
        # An empty string is refused.
        sendable = [_cut(text, MAX_TEXT_BYTES) if text.strip() else "." for text in texts]
        return np.concatenate([self._embed(batch) for batch in self._batches(sendable)])

    def _batches(self, texts: list[str]) -> Iterator[list[str]]:
        batch: list[str] = []
        size = len(PROBE)
        for text in texts:
            length = len(text.encode())
            if len(batch) + 1 == self._batch_size or size + length > MAX_REQUEST_BYTES:
                yield batch
                batch, size = [], len(PROBE)
            batch.append(text)
            size += length
        yield batch

    def _embed(self, texts: list[str]) -> Floats:
        """Other servers have lower limits than OpenAI and no way to ask, so halve on refusal."""
        try:
            return self._request(texts)
        except RequestRefused:
            if len(texts) == 1 and len(texts[0].encode()) <= _SHORT_TEXT_BYTES:
                raise
        if middle := len(texts) // 2:
            return np.concatenate([self._embed(texts[:middle]), self._embed(texts[middle:])])
        vectors = self._embed([_cut(texts[0], len(texts[0].encode()) // 2)])
        warn(f"{self._origin} refused a long text, so only its beginning was embedded")
        return vectors

    def _request(self, texts: list[str]) -> Floats:
        reply = self._endpoint.post("embeddings", {**self._settings, "input": [*texts, PROBE]})
        vectors = unit_vectors(
            self._rows(reply),
            count=len(texts) + 1,
            dimensions=self._settings.get("dimensions"),
            origin=self._origin,
        )
        if self._probe is None:
            self._probe = vectors[-1].copy()
        elif not same_model(self._probe, vectors[-1]):
            raise ModelError(
                f"{self._origin} gave one text two different vectors; if it now runs another "
                "model, restart to embed the tools again, else turn off the server's batching "
                "(llama.cpp: --parallel 1)"
            )
        return vectors[:-1]

    def _rows(self, reply: Json) -> list[Any]:
        try:
            items = reply["data"]
            by_index = {item.get("index", at): item["embedding"] for at, item in enumerate(items)}
            return [_decode(by_index[index]) for index in range(len(items))]
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ModelError(
                f"{self._origin} did not return one numbered embedding a text; "
                "check that it is OpenAI-compatible"
            ) from error


def same_model(probe: Floats, other: Floats) -> bool:
    """Whether two vectors of `PROBE` came from one model."""
    return probe.shape == other.shape and bool(np.vecdot(probe, other) >= _SAME_MODEL_COSINE)


def _cut(text: str, size: int) -> str:
    return text.encode(errors="replace")[:size].decode(errors="ignore")


def _decode(embedding: Any) -> Any:
    if isinstance(embedding, str):
        return np.frombuffer(base64.b64decode(embedding, validate=True), "<f4")
    return embedding
