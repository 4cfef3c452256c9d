"""A copy of a converted graph in which some linear layers compute in 8-bit integers.

Each becomes a convolution of width 1. With AVX2 alone, OpenVINO runs that twice as fast as a product of matrices, if
the shapes are fixed.
"""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from agent3d_ros.perception.runtimes.openvino_library import ops

LARGEST_WEIGHT = 90  # AVX2 adds pairs of products in 16 bits. With 127 they overflow, and the error is twice as large.
_CHANNELS_FIRST = [0, 2, 1]


def in_int8(graph: Any, layers: Collection[str]) -> Any:
    """`layers` are named as in torch, and take pictures × tokens × channels. Each token has a scale of its own."""
    graph = graph.clone()
    constants = {node.get_friendly_name(): node for node in graph.get_ops() if node.get_type_name() == "Constant"}
    rounded: dict[str, tuple[Any, Any]] = {}  # by the name of the input, which several layers may share
    for layer in layers:
        weights = constants[f"self.{layer}.weight"]
        (use,) = weights.output(0).get_target_inputs()
        product = use.get_node()
        tokens = product.input_value(0)
        integers, scales = rounded.setdefault(tokens.get_node().get_name(), _rounded(tokens))
        sums = ops.convolution(integers, _scaled_integers(weights.get_data()), [1], [0], [0], [1])
        product.output(0).replace(ops.multiply(ops.transpose(sums, _CHANNELS_FIRST), scales).output(0))
    for node in graph.get_ops():
        if node.get_type_name() == "Gelu" and node.get_attributes()["approximation_mode"].lower() == "tanh":
            node.output(0).replace(_gelu(node.input_value(0)).output(0))
    return graph


def _rounded(tokens: Any) -> tuple[Any, Any]:
    """With their channels first; and each token's scale."""
    scales = ops.maximum(ops.reduce_max(ops.abs(tokens), [2], keep_dims=True), _number(1e-4))
    shares = ops.multiply(ops.divide(tokens, scales), _number(127))
    low, high = _number(-128), _number(127)
    integers = ops.fake_quantize(shares, low, high, low, high, 256)
    return ops.transpose(integers, _CHANNELS_FIRST), ops.divide(scales, _number(127))


def _scaled_integers(weights: Any) -> Any:
    """With a scale for each output. The scales are float16 numbers, since they may be stored as such."""
    weights = weights[:, :, None]
    scales = (np.abs(weights).max(axis=1, keepdims=True) / LARGEST_WEIGHT).astype(np.float16).astype(np.float32)
    integers = np.round(weights / scales).astype(np.int8)
    return ops.multiply(ops.convert(ops.constant(integers), "f32"), ops.constant(scales))


def _gelu(values: Any) -> Any:
    """The same curve through a sigmoid, which takes a third of the time of tanh."""
    slope = 2 * math.sqrt(2 / math.pi)
    factor = ops.add(ops.multiply(ops.multiply(values, values), _number(0.044715 * slope)), _number(slope))
    return ops.multiply(values, ops.sigmoid(ops.multiply(values, factor)))


def _number(value: float) -> Any:
    return ops.constant(np.float32(value))
