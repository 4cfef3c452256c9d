"""Choosing where models run: on a GPU that this build of torch can drive, and else on the CPU."""

import logging
import warnings
from functools import cache

import torch

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.process.hardware import has_nvidia_device, is_gpu_hidden

log = logging.getLogger(__name__)


def choose_device(name: str) -> torch.device:
    """Only `auto` falls back to the CPU. A GPU that is named must work."""
    device = torch.device("cuda" if name == "auto" else name)
    fault = gpu_fault(device) if device.type == "cuda" else None
    if not fault:
        return device
    if name != "auto":
        raise InputError(
            f"--device {name} is not available to this build of torch: {fault}. "
            "Use --device cpu, or install a CUDA torch that is built for this GPU."
        )
    if has_gpu():
        _warn_once(fallback_note(fault))
    return torch.device("cpu")


def gpu_fault(device: torch.device) -> str | None:
    """Why torch cannot compute on `device`, if it cannot."""
    with warnings.catch_warnings(record=True) as complaints:  # torch tells of an old driver only in a warning
        warnings.simplefilter("always")
        if not torch.cuda.is_available():
            if complaints:
                return _first_sentence(complaints[0].message)
            return "CUDA finds no GPU" if torch.version.cuda else "it is built without CUDA"
        if (device.index or 0) >= torch.cuda.device_count():
            return f"CUDA finds only {torch.cuda.device_count()}, counted from 0"
        try:
            _compute_on(device)
        except Exception as error:  # the type depends on the build, and on which CUDA library gives up
            return _first_sentence(error)
    return None


def has_gpu() -> bool:
    """Whether or not torch can use it. One that the user has hidden does not count."""
    return has_nvidia_device() or (not is_gpu_hidden() and torch.cuda.is_available())


def fallback_note(fault: str) -> str:
    return (
        f"torch {torch.__version__} cannot drive this GPU ({fault}), so models run on the CPU. "
        "Install a torch that is built for it, or pass --device cpu."
    )


def _compute_on(device: torch.device) -> None:
    """A GPU that a build has no kernels for still counts as available, so this runs torch's, cuDNN's and cuBLAS's."""
    picture = torch.ones(1, 1, 4, 4, device=device)
    blurred = torch.nn.functional.conv2d(picture, picture, padding=1)
    (blurred @ blurred).sum().item()


def _first_sentence(problem: object) -> str:
    return str(problem).strip().partition("\n")[0].partition(". ")[0].rstrip(".") or type(problem).__name__


@cache
def _warn_once(note: str) -> None:
    log.warning(note)
