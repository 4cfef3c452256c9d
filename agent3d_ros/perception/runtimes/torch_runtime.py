"""Running the networks as they are, in torch: the way onto a GPU."""

from collections.abc import Callable

import numpy as np
import torch

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process import weights
from agent3d_ros.perception.runtimes.runtime import Design, Graph, LoadedModel

GPU_BATCH_FACTOR = 4  # so that the quarters of a view, its close-ups and its boxes each take one call


class TorchRuntime:
    lanes = 1

    def __init__(self, device: str, dtype: torch.dtype | None = None) -> None:
        self._device = weights.choose_device(device)
        self._dtype = dtype or weights.fast_dtype(self._device)
        self.batch_factor = GPU_BATCH_FACTOR if self.is_on_gpu else 1

    @property
    def is_on_gpu(self) -> bool:
        return self._device.type == "cuda"

    @property
    def description(self) -> str:
        return f"torch on {self._device} in {str(self._dtype).removeprefix('torch.')}"

    def load(self, model: str, part: str, design: Callable[[], Design]) -> LoadedModel:
        made = design()
        networks = {name: _TorchNetwork(graph, self._device, self._dtype) for name, graph in made.graphs.items()}
        return LoadedModel(networks, made.tables)


class _TorchNetwork:
    def __init__(self, graph: Graph, device: torch.device, dtype: torch.dtype) -> None:
        self._module, self._device = graph.module.to(device).eval(), device
        self._dtype = torch.float32 if graph.is_exact else dtype

    @torch.inference_mode()
    def __call__(self, *inputs: Array) -> list[Array]:
        tensors = [torch.from_numpy(np.ascontiguousarray(each)).to(self._device) for each in inputs]
        with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
            return [output.float().cpu().numpy() for output in self._module(*tensors)]
