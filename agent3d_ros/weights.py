"""Loading pretrained models, on the device and at the precision that this machine runs fastest."""

from typing import Any

import torch
import transformers

from agent3d_ros.errors import Agent3DError, InputError

transformers.logging.set_verbosity_error()


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"--device {name} is not available to this build of torch. Use --device cpu, or install CUDA torch."
        )
    return device


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 only where the hardware has it: emulated, it is ten times slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def load(kind: Any, name: str, **options: Any) -> Any:
    """`kind.from_pretrained`, without touching the network once the model is on disk."""
    try:
        transformers.logging.disable_progress_bar()
        return kind.from_pretrained(name, local_files_only=True, **options)
    except (OSError, ValueError):
        transformers.logging.enable_progress_bar()
    try:
        return kind.from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        raise Agent3DError(
            f"The model {name} is not on this machine and could not be downloaded ({str(error).splitlines()[0]}). "
            "Check the name, run once with a network connection, or name a folder that holds it."
        ) from error
