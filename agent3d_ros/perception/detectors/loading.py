"""From a detector's name to the detector: a plug-in, or the adapter that a model's config asks for."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.process.hub import model_json
from agent3d_ros.perception.detectors.classes import class_name
from agent3d_ros.perception.detectors.detector import Detector
from agent3d_ros.perception.detectors.detr import DetrDetector
from agent3d_ros.perception.detectors.owlv2 import Owlv2Detector
from agent3d_ros.perception.detectors.plugin import PluginDetector
from agent3d_ros.perception.detectors.rf_detr import RfDetrDetector
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.runtimes.runtime import Runtime


@cache
def plugin_detector(name: str) -> Detector:
    """Once a process, however many scenes it maps."""
    return PluginDetector(name)


def model_detector(model: str, runtime: Runtime, pixels: int, labels: LabelSet) -> Detector:
    """Only DETR takes pictures of any size, and so of `pixels`. Only OWLv2 is told what to look for."""
    family = _config(model)["model_type"]
    sought = tuple(label.name for label in labels.labels if not label.structure) if family == "owlv2" else ()
    return _loaded(family, model, runtime, pixels, sought)


def model_classes(model: str) -> Sequence[str] | None:
    """Without loading it. None for an open vocabulary."""
    config = _config(model)
    if config["model_type"] == "owlv2":
        return None
    names = [class_name(str(name)) for name in config.get("id2label", {}).values()]
    if all(name.startswith("label ") for name in names):
        raise InputError(f"The detector {model} does not name its classes. Fill in id2label in its config.json.")
    return names


@lru_cache(2)  # the second may be there to find people
def _loaded(family: str, model: str, runtime: Runtime, pixels: int, sought: tuple[str, ...]) -> Detector:
    if family == "owlv2":
        return Owlv2Detector(model, runtime, sought)
    return RfDetrDetector(model, runtime) if family == "rf_detr" else DetrDetector(model, runtime, pixels)


def _config(model: str) -> dict[str, Any]:
    config = model_json(model, "config.json")
    if not config:
        raise InputError(f"{model} is not a folder that holds a whole model (it has no config.json). Check the path.")
    if config.get("model_type") not in ("detr", "rf_detr", "owlv2"):
        raise InputError(
            f"{model} is a model of the type {config.get('model_type')}. --detector-model takes DETR, RF-DETR and "
            "OWLv2. Wrap any other as a plug-in, for --detector: see docs/plugins.md."
        )
    return config
