"""Running the networks in OpenVINO. Once a model is converted, neither torch nor transformers loads."""

import mmap
import os
import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any, Literal

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process.hardware import cpu_has_bfloat16, cpu_has_int8, usable_cores
from agent3d_ros.perception.runtimes.converted import INT8, Converted, converted_model
from agent3d_ros.perception.runtimes.openvino_library import ov
from agent3d_ros.perception.runtimes.runtime import Design, LoadedModel, Network


class OpenVinoRuntime:
    batch_factor = 1

    def __init__(self, precision: Literal["f32", "bf16"] | None = None, most_lanes: int = 1, device: str = "CPU"):
        """By default it is float32, with int8 in the layers that bear it. Any other `device` has no int8."""
        self._core = ov.Core()
        self._device = device
        self._precision = precision or "f32"
        self.uses_int8 = precision != "f32" and device == "CPU" and cpu_has_int8()
        if device != "CPU":
            self._check_device()
        elif precision == "bf16" and not cpu_has_bfloat16():
            raise InputError("This CPU has no bfloat16. Use --runtime auto.")
        limit = os.environ.get("OMP_NUM_THREADS", "")  # the one that the other libraries obey too
        self._threads = int(limit) if limit.isdecimal() else 0  # 0 is as many as there are cores
        self.lanes = min(most_lanes, self._threads or usable_cores())

    @property
    def description(self) -> str:
        numbers = "bfloat16" if self._precision == "bf16" else "float32"
        return f"OpenVINO on {self._device.lower()} in {numbers}{' and int8' if self.uses_int8 else ''}"

    def load(self, model: str, part: str, design: Callable[[], Design]) -> LoadedModel:
        converted = converted_model(model, part, design)
        networks = {name: self._network(converted, name) for name in converted.graphs if not name.endswith(INT8)}
        return LoadedModel(networks, converted.tables)

    def _check_device(self) -> None:
        """A name such as AUTO:GPU,CPU lists several, and GPU stands for GPU.0."""
        present = self._core.available_devices
        for name in self._device.rpartition(":")[2].split(","):
            if name != "AUTO" and name not in present and f"{name}.0" not in present:
                raise InputError(
                    f"OpenVINO finds no device {name}, only {', '.join(present)}. "
                    "Install its driver, or leave out --openvino-device."
                )

    def _network(self, converted: Converted, name: str) -> Network:
        precision = "f32" if name in converted.exact else self._precision
        if self.uses_int8 and name + INT8 in converted.graphs:
            compiled = partial(self._compiled, precision=precision, weights=converted.weights.get(name + INT8))
            return _FixedShapeNetwork(converted.graphs[name + INT8], compiled)
        return self._compiled(converted.graphs[name], precision, converted.weights.get(name))

    def _compiled(self, graph: Any, precision: str, weights: mmap.mmap | None) -> Network:
        options: dict[str, object] = {"INFERENCE_PRECISION_HINT": precision}
        if self._device == "CPU":
            options |= {
                "INFERENCE_NUM_THREADS": self._threads,
                "NUM_STREAMS": self.lanes,
                "ENABLE_CPU_PINNING": False,  # or every node would take the first core
                "ENABLE_HYPER_THREADING": usable_cores() <= 4,
            }
        try:
            compiled = self._core.compile_model(graph, self._device, options)
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[-1]
            fix = "Choose another --openvino-device, or --runtime torch."
            raise InputError(f"OpenVINO cannot run a model on {self._device}: {cause} {fix}") from error
        return _CompiledNetwork(compiled, self.lanes, weights)


class _CompiledNetwork:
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


class _FixedShapeNetwork:
    """It is compiled for each shape that it meets. So that these are few, a batch runs one entry at a time."""

    def __init__(self, graph: Any, compiled: Callable[[Any], Network]) -> None:
        self._graph = graph
        self._compiled = compiled
        self._networks: dict[tuple[tuple[int, ...], ...], Network] = {}
        self._lock = threading.Lock()

    def __call__(self, batch: Array, *shared: Array) -> list[Array]:
        network = self._network_for(batch[:1], *shared)
        outputs = [network(entry[None], *shared) for entry in batch]
        return [np.concatenate(each) for each in zip(*outputs, strict=True)]

    def _network_for(self, *inputs: Array) -> Network:
        shapes = tuple(each.shape for each in inputs)
        with self._lock:
            if shapes not in self._networks:
                graph = self._graph.clone()
                graph.reshape(dict(enumerate(map(list, shapes))))
                self._networks[shapes] = self._compiled(graph)
            return self._networks[shapes]
