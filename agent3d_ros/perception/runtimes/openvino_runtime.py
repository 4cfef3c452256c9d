"""Running the networks in OpenVINO, on the CPU. Once a model is converted, neither torch nor transformers loads."""

import mmap
import os
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process.hardware import cpu_has_bfloat16, cpu_has_int8, usable_cores
from agent3d_ros.perception.runtimes.converted import INT8, Converted, converted_model
from agent3d_ros.perception.runtimes.openvino_library import ov
from agent3d_ros.perception.runtimes.runtime import Design, LoadedModel


class OpenVinoRuntime:
    batch_factor = 1

    def __init__(self, precision: str | None = None, most_lanes: int = 1) -> None:
        """`precision` is f32 or bf16. By default it is the faster on this CPU, with int8 where that is faster still."""
        self._core = ov.Core()
        self._precision = precision or ("bf16" if cpu_has_bfloat16() else "f32")
        self._uses_int8 = precision is None and cpu_has_int8()
        limit = os.environ.get("OMP_NUM_THREADS", "")  # the one that the other libraries obey too
        self._threads = int(limit) if limit.isdecimal() else 0  # 0 is as many as there are cores
        self.lanes = min(most_lanes, self._threads or usable_cores())

    @property
    def description(self) -> str:
        numbers = "bfloat16" if self._precision == "bf16" else "float32"
        return f"OpenVINO on cpu in {numbers}{' and int8' if self._uses_int8 else ''}"

    def load(self, model: str, part: str, design: Callable[[], Design]) -> LoadedModel:
        converted = converted_model(model, part, design)
        networks = {name: self._network(converted, name) for name in converted.graphs if not name.endswith(INT8)}
        return LoadedModel(networks, converted.tables)

    def _network(self, converted: Converted, name: str) -> "_OpenVinoNetwork":
        if self._uses_int8 and name + INT8 in converted.graphs:
            name += INT8
        options = {
            "INFERENCE_PRECISION_HINT": "f32" if name in converted.exact else self._precision,
            "INFERENCE_NUM_THREADS": self._threads,
            "NUM_STREAMS": self.lanes,
            "ENABLE_CPU_PINNING": False,  # or every node would take the first core
            "ENABLE_HYPER_THREADING": usable_cores() <= 4,
        }
        compiled = self._core.compile_model(converted.graphs[name], "CPU", options)
        return _OpenVinoNetwork(compiled, self.lanes, converted.weights.get(name))


class _OpenVinoNetwork:
    def __init__(self, compiled: Any, lanes: int, weights: mmap.mmap | None) -> None:
        self._weights = weights
        self._has_run = False
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(lanes):
            self._idle.put(compiled.create_infer_request())

    def __call__(self, *inputs: Array) -> list[Array]:
        request = self._idle.get()
        try:
            return list(request.infer(list(map(np.ascontiguousarray, inputs)), share_inputs=True).to_tuple())
        finally:
            self._idle.put(request)
            self._release_weights()

    def _release_weights(self) -> None:
        """The first run has copied most weights into a layout of its own. The rest are read from the file again."""
        if self._weights and not self._has_run:
            self._weights.madvise(mmap.MADV_DONTNEED)
        self._has_run = True
