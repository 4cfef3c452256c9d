"""A copy of a converted graph in which some linear layers compute in 8-bit integers."""

from collections.abc import Collection
from typing import Any

import numpy as np

from agent3d_ros.perception.runtimes.openvino_library import ops

STEP = np.float32(1 / 32)  # of a layer's input, so that 256 steps span four standard deviations either way


def in_int8(graph: Any, layers: Collection[str]) -> Any:
    """`layers` are named as in torch. Their inputs must be close to a standard normal distribution."""
    graph = graph.clone()
    constants = {node.get_friendly_name(): node for node in graph.get_ops() if node.get_type_name() == "Constant"}
    for layer in layers:
        weights = constants[f"self.{layer}.weight"]
        (use,) = weights.output(0).get_target_inputs()
        product = use.get_node()
        product.input(0).replace_source_output(_rounded(product.input_value(0)).output(0))
        use.replace_source_output(_scaled_integers(weights.get_data()).output(0))
    return graph


def _rounded(values: Any) -> Any:
    low, high = ops.constant(-128 * STEP), ops.constant(127 * STEP)
    return ops.fake_quantize(values, low, high, low, high, 256)


def _scaled_integers(weights: Any) -> Any:
    """With a scale for each output. The scales are float16 numbers, since they may be stored as such."""
    scales = (np.abs(weights).max(axis=1, keepdims=True) / 127).astype(np.float16).astype(np.float32)
    integers = np.round(weights / scales).clip(-127, 127).astype(np.int8)
    return ops.multiply(ops.convert(ops.constant(integers), "f32"), ops.constant(scales))
