"""The model computed the plain way, in NumPy and float64, sharing no code with the encoder."""

import json
import math

import ml_dtypes  # noqa: F401
import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer


def load_tokenizer(folder):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


class Reference:
    def __init__(self, folder, adapter=None, *, first_position, first_token):
        self.config = json.loads((folder / "config.json").read_bytes())
        self.tensors = load_file(folder / "model.safetensors")
        self.changes = load_file(adapter) if adapter else {}
        self.tokenizer = load_tokenizer(folder)
        self.first_position, self.first_token = first_position, first_token

    def embed(self, text):
        encoding = self.tokenizer.encode(text)
        ids = [id for id, real in zip(encoding.ids, encoding.attention_mask, strict=True) if real]
        x = self.tensors["embeddings.word_embeddings.weight"][ids].astype(float)
        x += self.weight("embeddings.position_embeddings.weight")[self.first_position :][: len(ids)]
        x += self.weight("embeddings.token_type_embeddings.weight")[0]
        x = self.norm(x, "embeddings.LayerNorm")
        for number in range(self.config["num_hidden_layers"]):
            x = self.layer(x, f"encoder.layer.{number}")
        vector = x[0] if self.first_token else x.mean(axis=0)
        return vector / np.linalg.norm(vector)

    def layer(self, x, name):
        heads = self.config["num_attention_heads"]
        q, k, v = (
            self.linear(x, f"{name}.attention.self.{part}").reshape(len(x), heads, -1)
            for part in ("query", "key", "value")
        )
        odds = np.exp(np.einsum("ihd,jhd->hij", q, k) / math.sqrt(q.shape[-1]))
        mixed = np.einsum("hij,jhd->ihd", odds / odds.sum(-1, keepdims=True), v).reshape(x.shape)
        x += self.linear(mixed, f"{name}.attention.output.dense")
        x = self.norm(x, f"{name}.attention.output.LayerNorm")
        wide = self.linear(x, f"{name}.intermediate.dense")
        wide *= (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
        return self.norm(x + self.linear(wide, f"{name}.output.dense"), f"{name}.output.LayerNorm")

    def linear(self, x, name):
        return x @ self.weight(f"{name}.weight").T + self.weight(f"{name}.bias")

    def norm(self, x, name):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * self.weight(f"{name}.weight") + self.weight(f"{name}.bias")

    def weight(self, key):
        weight = self.tensors[key].astype(float) + self.changes.get(f"{key}.delta", 0)
        if f"{key}.up" in self.changes:
            weight += self.changes[f"{key}.up"].astype(float) @ self.changes[f"{key}.down"]
        return weight
