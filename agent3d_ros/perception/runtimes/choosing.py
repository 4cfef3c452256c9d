"""Which runtime the settings ask for."""

from functools import cache

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.process.hardware import has_nvidia_device
from agent3d_ros.perception.runtimes.runtime import Runtime


@cache
def choose_runtime(name: str = "auto", device: str = "cpu", most_lanes: int = 1) -> Runtime:
    """torch takes seconds to import, so it is asked about a GPU only where there may be one."""
    if name.startswith("openvino") and device.startswith("cuda"):
        raise InputError(f"OpenVINO does not run on --device {device}. Use --runtime torch, or --device cpu.")
    may_use_gpu = device.startswith("cuda") or (device == "auto" and has_nvidia_device())
    if name == "torch" or (name == "auto" and may_use_gpu):
        from agent3d_ros.perception.runtimes.torch_runtime import TorchRuntime

        runtime = TorchRuntime(device)
        if runtime.is_on_gpu or name == "torch":
            return runtime
    from agent3d_ros.perception.runtimes.openvino_runtime import OpenVinoRuntime

    return OpenVinoRuntime("f32" if name == "openvino-float32" else None, most_lanes)
