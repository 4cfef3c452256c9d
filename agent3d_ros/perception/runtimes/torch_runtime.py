"""Running the networks as they are, in torch: the way onto a GPU."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process.devices import choose_device
from agent3d_ros.perception.runtimes.runtime import Design, Graph, LoadedModel

GPU_BATCH_FACTOR = 4  # so that the quarters of a view, its close-ups and its boxes each take one call


class TorchRuntime:
    lanes = 1
    uses_int8 = False

    def __init__(self, device: str) -> None:
        self._device = choose_device(device)
        self.is_on_gpu = self._device.type == "cuda"
        self.batch_factor = GPU_BATCH_FACTOR if self.is_on_gpu else 1

    @property
    def description(self) -> str:
        return f"torch on {self._device} in float32"

    def load(self, model: str, part: str, design: Callable[[], Design]) -> LoadedModel:
        made = design()
        for graph in made.graphs.values():
            graph.module.to(self._device).eval()
        return LoadedModel({name: partial(self._run, graph) for name, graph in made.graphs.items()}, made.tables)

    @torch.inference_mode()
    def _run(self, graph: Graph, *inputs: Array) -> list[Array]:
        tensors = [torch.from_numpy(np.ascontiguousarray(each)).to(self._device) for each in inputs]
        return [output.cpu().numpy() for output in graph.module(*tensors)]
