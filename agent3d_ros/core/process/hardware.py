"""What the machine has, found out without importing torch."""

import os
from contextlib import suppress
from pathlib import Path

# The files of a graphics card, a Jetson, and WSL on Windows. A container may get any one card of its host.
NVIDIA_DEVICES = tuple(
    map(Path, ("/dev/nvidiactl", "/dev/nvidia0", "/dev/nvgpu", "/dev/nvhost-gpu", "/usr/lib/wsl/lib/libcuda.so.1"))
)


def is_gpu_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")


def has_nvidia_device() -> bool:
    return not is_gpu_hidden() and any(path.exists() for path in NVIDIA_DEVICES)


def cpu_has_bfloat16() -> bool:
    return "avx512_bf16" in _cpu_flags()


def cpu_has_int8() -> bool:
    """Whether it is of a kind on which int8 is measured as fast and harmless."""
    return "avx2" in _cpu_flags()


def _cpu_flags() -> set[str]:
    with suppress(OSError):
        return set(Path("/proc/cpuinfo").read_text().split())
    return set()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
