"""What the machine has, found out without importing torch."""

import os
from contextlib import suppress
from pathlib import Path

# A card's, a Jetson's, and that of Windows' Linux subsystem. A container may get any one card of its host.
NVIDIA_DEVICES = tuple(
    map(Path, ("/dev/nvidiactl", "/dev/nvidia0", "/dev/nvgpu", "/dev/nvhost-gpu", "/usr/lib/wsl/lib/libcuda.so.1"))
)


def is_gpu_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")


def has_nvidia_device() -> bool:
    return not is_gpu_hidden() and any(path.exists() for path in NVIDIA_DEVICES)


def cpu_has_bfloat16() -> bool:
    with suppress(OSError):
        return "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    return False


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
