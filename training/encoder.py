"""The base encoder in PyTorch, frozen, with a low-rank adapter on every linear layer.

Training time on a CPU is proportional to the tokens computed, so texts are packed end to end
without padding, and the last layer is computed for the pooled position alone.
"""

from collections.abc import Sequence
from itertools import groupby

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from toolscout.embedders.cache import DEFAULT_MODEL, DEFAULT_REVISION

LAYERS, HEADS, WIDTH = 6, 12, 384
FIRST_POSITION = 2
NORM_EPSILON = 1e-12


class Encoder:
    """Turns texts into unit vectors. `adapter` holds what is trained, under its stored names."""

    def __init__(self, *, rank: int, max_tokens: int) -> None:
        self._tokenizer = Tokenizer.from_file(_base_file("tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(max_tokens)
        stored = load_file(_base_file("model.safetensors"))
        self._words = stored.pop("embeddings.word_embeddings.weight")
        self._base = {key: tensor.float() for key, tensor in stored.items()}
        self.adapter: dict[str, Tensor] = {}
        for key, tensor in sorted(self._base.items()):
            if tensor.ndim == 1 and not key.startswith("pooler."):
                self.adapter[f"{key}.delta"] = torch.zeros_like(tensor)
            elif key.startswith("encoder."):
                outputs, inputs = tensor.shape
                self.adapter[f"{key}.up"] = torch.zeros(outputs, rank)
                self.adapter[f"{key}.down"] = torch.randn(rank, inputs) / inputs**0.5
        for tensor in self.adapter.values():
            tensor.requires_grad_()

    def __call__(self, texts: Sequence[str]) -> Tensor:
        rows = [self._tokenizer.encode(text).ids for text in texts]
        order = sorted(range(len(rows)), key=lambda row: len(rows[row]))
        lengths = [len(rows[row]) for row in order]
        shapes = [(len(list(run)), length) for length, run in groupby(lengths)]
        tokens = torch.tensor([token for row in order for token in rows[row]])
        positions = torch.cat([torch.arange(length) for length in lengths])

        states = self._norm(
            "embeddings",
            self._words[tokens].float()
            + self._base["embeddings.position_embeddings.weight"][positions + FIRST_POSITION]
            + self._base["embeddings.token_type_embeddings.weight"][0],
        )
        for layer in range(LAYERS):
            wanted = states[positions == 0] if layer == LAYERS - 1 else states
            states = self._layer(f"encoder.layer.{layer}", wanted, states, shapes)
        return functional.normalize(states[torch.tensor(order).argsort()])

    def _layer(
        self, name: str, wanted: Tensor, states: Tensor, shapes: list[tuple[int, int]]
    ) -> Tensor:
        attended = _attend(
            self._linear(f"{name}.attention.self.query", wanted),
            self._linear(f"{name}.attention.self.key", states),
            self._linear(f"{name}.attention.self.value", states),
            shapes,
        )
        mixed = wanted + self._linear(f"{name}.attention.output.dense", attended)
        mixed = self._norm(f"{name}.attention.output", mixed)
        inner = functional.gelu(self._linear(f"{name}.intermediate.dense", mixed))
        return self._norm(f"{name}.output", mixed + self._linear(f"{name}.output.dense", inner))

    def _linear(self, name: str, inputs: Tensor) -> Tensor:
        outputs = functional.linear(
            inputs, self._base[f"{name}.weight"], self._shifted(f"{name}.bias")
        )
        narrow = functional.linear(inputs, self.adapter[f"{name}.weight.down"])
        return outputs.addmm_(narrow, self.adapter[f"{name}.weight.up"].T)

    def _norm(self, name: str, inputs: Tensor) -> Tensor:
        gain, bias = (self._shifted(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return functional.layer_norm(inputs, (WIDTH,), gain, bias, NORM_EPSILON)

    def _shifted(self, key: str) -> Tensor:
        return self._base[key] + self.adapter[f"{key}.delta"]


def _base_file(name: str) -> str:
    return hf_hub_download(DEFAULT_MODEL, name, revision=DEFAULT_REVISION)


def _attend(queries: Tensor, keys: Tensor, values: Tensor, shapes: list[tuple[int, int]]) -> Tensor:
    """Attention within each text. `shapes` has (count, length) for each run of equal length."""
    sizes = [count * length for count, length in shapes]
    counts = [count for count, _ in shapes]
    query_runs = queries.split(sizes if len(queries) == len(keys) else counts)
    runs = []
    for count, *parts in zip(
        counts, query_runs, keys.split(sizes), values.split(sizes), strict=True
    ):
        query, key, value = (
            part.view(count, -1, HEADS, WIDTH // HEADS).transpose(1, 2) for part in parts
        )
        attended = functional.scaled_dot_product_attention(query, key, value)
        runs.append(attended.transpose(1, 2).reshape(-1, WIDTH))
    return torch.cat(runs)
