"""The backbone for CPUs: its blocks as an ONNX Runtime graph whose products are in 8 bits."""

import threading
from collections.abc import Sequence
from typing import Any

import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from .backbone import GRID_SIDE, Parameters, Transformer
from .editions import Edition

# Weights take 7 bits, since processors without VNNI would overflow on 8.
LARGEST_WEIGHT = 63
EPSILON, HEAD_WIDTH = 1e-6, 64
FUSED = "com.microsoft"


class Quantised(Transformer):
    name = "onnxruntime int8"

    def __init__(self, parameters: Parameters, edition: Edition) -> None:
        self._parameters, self.edition = parameters, edition
        self._sessions: dict[tuple[int, ...], onnxruntime.InferenceSession] = {}
        self._lock = threading.Lock()
        self._patches = parameters["patch_embed.proj.weight"].flatten(1).T.contiguous()
        self._positions = parameters["pos_embed"][0, 1:] + parameters["patch_embed.proj.bias"]
        self._class_token = parameters["cls_token"][0] + parameters["pos_embed"][0, :1]

    def __call__(self, pixels: Tensor, blocks: Sequence[int]) -> list[Tensor]:
        cut = pixels.unflatten(3, (GRID_SIDE, -1)).unflatten(2, (GRID_SIDE, -1))
        patches = cut.permute(0, 2, 4, 1, 3, 5).flatten(3).flatten(1, 2)
        session, found = self._session(tuple(blocks)), []
        # One picture a call: its scaling to 8 bits must not depend on any other.
        for embedded in patches @ self._patches + self._positions:
            tokens = torch.cat([self._class_token, embedded])[None]
            found.append(map(torch.from_numpy, session.run(None, {"tokens": tokens.numpy()})))
            self.flops_outside_torch += _flops(*tokens.shape[1:]) * max(blocks)
        return [torch.cat(taps) for taps in zip(*found, strict=True)]

    def _session(self, blocks: tuple[int, ...]) -> onnxruntime.InferenceSession:
        with self._lock:
            if blocks not in self._sessions:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = 1  # each core has a window of its own
                model = _Graph(self._parameters, self.edition).model(blocks)
                self._sessions[blocks] = onnxruntime.InferenceSession(
                    model, options, ["CPUExecutionProvider"]
                )
                if not self.edition.labels_scenes:  # no second graph will need them
                    self._parameters = {}
            return self._sessions[blocks]


def _flops(tokens: int, width: int) -> int:
    return 2 * tokens * width * (12 * width + 2 * tokens)


class _Graph:
    def __init__(self, parameters: Parameters, edition: Edition) -> None:
        self._parameters, self._edition = parameters, edition
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def model(self, blocks: Sequence[int]) -> bytes:
        after = ["tokens"]
        for block in range(max(blocks)):
            after.append(self._block(after[-1], block))
        first, *taps = (
            helper.make_tensor_value_info(after[index], TensorProto.FLOAT, None)
            for index in (0, *blocks)
        )
        graph = helper.make_graph(self._nodes, "backbone", [first], taps, self._constants)
        sets = [helper.make_opsetid("", 18), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=sets, ir_version=9).SerializeToString()

    def _block(self, x: str, index: int) -> str:
        block, heads = f"blocks.{index}", self._edition.width // HEAD_WIDTH

        def pair(layer: str, gain: str | None = None) -> tuple[Tensor, Tensor]:
            weight, bias = (self._parameters[f"{block}.{layer}.{n}"] for n in ("weight", "bias"))
            gamma = self._parameters[f"{block}.{gain}.gamma"] if gain else None
            return (weight, bias) if gamma is None else (weight * gamma[:, None], bias * gamma)

        normed = self._node("LayerNormalization", x, *pair("norm1"), epsilon=EPSILON)
        thirds = zip(*(part.chunk(3) for part in pair("attn.qkv")), strict=True)
        asked = [self._linear(normed, *third) for third in thirds]
        attended = self._node("MultiHeadAttention", *asked, domain=FUSED, num_heads=heads)
        x = self._node("Add", x, self._linear(attended, *pair("attn.proj", "ls1")))
        normed = self._node("LayerNormalization", x, *pair("norm2"), epsilon=EPSILON)
        hidden = self._node("Gelu", self._linear(normed, *pair("mlp.fc1")), domain=FUSED)
        linear = self._unrounded if index + 1 in self._edition.spiking_blocks else self._linear
        return self._node("Add", x, linear(hidden, *pair("mlp.fc2", "ls2")))

    def _unrounded(self, x: str, weight: Tensor, bias: Tensor) -> str:
        return self._node("Add", self._node("MatMul", x, weight.T), bias)

    def _linear(self, x: str, weight: Tensor, bias: Tensor) -> str:
        scale = weight.abs().amax(1).clamp(min=1e-12) / LARGEST_WEIGHT
        steps = (weight.T / scale).round().to(torch.int8)
        return self._node("DynamicQuantizeMatMul", x, steps, scale, "", bias, domain=FUSED)

    def _node(self, operator: str, *inputs: str | Tensor, **attributes: Any) -> str:
        output = f"{operator} {len(self._nodes)}"
        names = [own if isinstance(own, str) else self._constant(own) for own in inputs]
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, values: Tensor) -> str:
        name = f"constant {len(self._constants)}"
        self._constants.append(numpy_helper.from_array(values.numpy(), name))
        return name
