"""Loading pretrained models, on the device and at the precision that this machine runs fastest."""

from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.process.hardware import cpu_has_bfloat16
from agent3d_ros.core.process.hub import is_folder, not_downloaded, repository_and_revision, require_hub

transformers.logging.set_verbosity_error()


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 only where the hardware has it: emulated, it is ten times slower than float32."""
    native = torch.cuda.get_device_capability(device)[0] >= 8 if device.type == "cuda" else cpu_has_bfloat16()
    return torch.bfloat16 if native else torch.float32


def load(kind: Any, name: str, **options: Any) -> Any:
    """`kind.from_pretrained`, without touching the network once the model is on disk."""
    source = str(Path(name).expanduser())
    if not is_folder(name):
        source, options["revision"] = repository_and_revision(name)
    if kind.__name__.startswith("Auto"):
        options["trust_remote_code"] = False  # the name may come from a stored map, and transformers would ask
    transformers.logging.disable_progress_bar()
    try:
        return _from_pretrained(kind, source, local_files_only=True, **options)
    except (OSError, ValueError) as error:
        if is_folder(name):
            problem = _first_line(error)
            raise InputError(f"{name} is not a folder that holds a whole model ({problem}). Check the path.") from error
    require_hub(name)
    transformers.logging.enable_progress_bar()
    try:
        return _from_pretrained(kind, source, **options)
    except (OSError, ValueError, RuntimeError) as error:
        raise not_downloaded(name, error) from error


def _from_pretrained(kind: Any, name: str, **options: Any) -> Any:
    if not (issubclass(kind, torch.nn.Module) or kind.__name__.startswith("AutoModel")):
        return kind.from_pretrained(name, **options)
    try:
        model, found = kind.from_pretrained(name, output_loading_info=True, ignore_mismatched_sizes=True, **options)
    except SafetensorError as error:
        raise InputError(f"The weights of {name} are cut off or damaged ({error}). Download them again.") from error
    # transformers makes up, at random, the weights that a file does not have.
    if made_up := len(found["missing_keys"]) + len(found["mismatched_keys"]):
        raise InputError(
            f"{name} is not a {type(model).__name__}: {made_up} of the weights are missing or of another size. "
            "Name a model of the default's family."
        )
    return model


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
