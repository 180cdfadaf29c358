"""The encoder's layers as an int8 ONNX graph: one text's token vectors in, its vector out.

The graph takes one text at a time. Activations are quantised per call, so in a batch a text's
vector would depend on its neighbours; alone, it is the same in every process and needs no mask.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from toolscout.embedders.checkpoint import Checkpoint
from toolscout.embedders.int8 import quantize_rows

_CONTRIB = "com.microsoft"
_CONTRIB_OPERATORS = {"DynamicQuantizeMatMul", "MultiHeadAttention"}


def build_graph(checkpoint: Checkpoint) -> onnx.ModelProto:
    graph = _Graph(checkpoint)
    hidden = graph.normalize("tokens", "positions", "embeddings.LayerNorm")
    for layer in range(checkpoint.layers):
        # Only the first token is pooled, so the last layer need not compute the others.
        first_only = checkpoint.pools_first_token and layer == checkpoint.layers - 1
        hidden = graph.layer(hidden, f"encoder.layer.{layer}", first_only)
    graph.nodes.append(helper.make_node("ReduceMean", [hidden, graph.indices(1)], ["vector"]))
    return graph.finish()


class _Graph:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def layer(self, hidden: str, name: str, first_only: bool) -> str:
        kept = hidden
        if first_only:
            kept = self.node("Slice", hidden, self.indices(0), self.indices(1), self.indices(1))
        attended = self.node(
            "MultiHeadAttention",
            self.linear(kept, f"{name}.attention.self.query"),
            self.linear(hidden, f"{name}.attention.self.key"),
            self.linear(hidden, f"{name}.attention.self.value"),
            num_heads=self.checkpoint.heads,
        )
        attended = self.linear(attended, f"{name}.attention.output.dense")
        kept = self.normalize(attended, kept, f"{name}.attention.output.LayerNorm")
        expanded = self.node("Gelu", self.linear(kept, f"{name}.intermediate.dense"))
        projected = self.linear(expanded, f"{name}.output.dense")
        return self.normalize(projected, kept, f"{name}.output.LayerNorm")

    def linear(self, value: str, name: str) -> str:
        weights, scales = quantize_rows(self.checkpoint.tensor(f"{name}.weight"))
        return self.node(
            "DynamicQuantizeMatMul",
            value,
            self.constant(weights.T),
            self.constant(scales),
            "",
            self.constant(self.checkpoint.tensor(f"{name}.bias")),
        )

    def normalize(self, value: str, residual: str, name: str) -> str:
        return self.node(
            "LayerNormalization",
            self.node("Add", value, residual),
            self.constant(self.checkpoint.tensor(f"{name}.weight")),
            self.constant(self.checkpoint.tensor(f"{name}.bias")),
            epsilon=self.checkpoint.epsilon,
        )

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}_{len(self.nodes)}"
        domain = _CONTRIB if operator in _CONTRIB_OPERATORS else ""
        self.nodes.append(helper.make_node(operator, inputs, [output], domain=domain, **attributes))
        return output

    def constant(self, array: NDArray[Any]) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name

    def indices(self, value: int) -> str:
        return self.constant(np.array([value], np.int64))

    def finish(self) -> onnx.ModelProto:
        width = len(self.checkpoint.tensor("embeddings.LayerNorm.bias"))

        def floats(name: str, length: str | int) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, length, width])

        inputs = [floats("tokens", "length"), floats("positions", "length")]
        graph = helper.make_graph(
            self.nodes, "encoder", inputs, [floats("vector", 1)], self.constants
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)
