"""Which runtime the settings ask for."""

from functools import cache
from typing import Literal

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.process.hardware import has_nvidia_device
from agent3d_ros.perception.runtimes.runtime import Runtime
from agent3d_ros.settings import ModelSettings

_PRECISIONS: dict[str, Literal["f32", "bf16"]] = {"openvino-float32": "f32", "openvino-bfloat16": "bf16"}


def runtime_of(settings: ModelSettings, most_lanes: int = 1) -> Runtime:
    return choose_runtime(settings.runtime, settings.device, most_lanes, settings.openvino_device)


@cache
def choose_runtime(name: str = "auto", device: str = "cpu", most_lanes: int = 1, openvino: str = "CPU") -> Runtime:
    """torch takes seconds to import, so it is asked about a GPU only where there may be one."""
    if name.startswith("openvino") and device.startswith("cuda"):
        raise InputError(f"OpenVINO does not run on --device {device}. Use --runtime torch, or --device cpu.")
    if openvino != "CPU" and (name == "torch" or device.startswith("cuda")):
        raise InputError(f"--openvino-device {openvino} is for OpenVINO. Leave out --runtime torch and --device cuda.")
    may_use_gpu = device.startswith("cuda") or (device == "auto" and openvino == "CPU" and has_nvidia_device())
    if name == "torch" or (name == "auto" and may_use_gpu):
        from agent3d_ros.perception.runtimes.torch_runtime import TorchRuntime

        runtime = TorchRuntime(device)
        if runtime.is_on_gpu or name == "torch":
            return runtime
    from agent3d_ros.perception.runtimes.openvino_runtime import OpenVinoRuntime

    return OpenVinoRuntime(_PRECISIONS.get(name), most_lanes, openvino)
