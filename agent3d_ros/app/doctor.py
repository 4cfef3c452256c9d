"""Checks of the install, the models and the endpoint. Each one runs the real part.

A check imports its part itself, so that a broken library fails only the checks that need it.
"""

import platform
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.files.locations import cache_folder
from agent3d_ros.core.geometry.camera import Frame, Intrinsics
from agent3d_ros.core.process.progress import track
from agent3d_ros.settings import Settings

CAMERA = Intrinsics.from_fov(320, 240, 90)
SHARED_MEMORY = Path("/dev/shm")
SHARED_MEMORY_MIB = 200  # a 32 MiB segment of config/fastdds.xml for each of four nodes, a camera and a client


@dataclass(frozen=True)
class Check:
    name: str
    status: str  # ok, absent or failed
    detail: str


class Absent(Exception):
    """An optional part is not there."""


class Color(BaseModel):
    color: str


def run_checks(settings: Settings) -> list[Check]:
    checks: dict[str, Callable[[Settings], str]] = {
        "renderer": _renderer,
        "fusion": _fusion,
        "cache": _cache,
        "GPU": _gpu,
        "labelling": _labelling,
        "VLM": _vlm,
        "OCR": _ocr,
        "ROS 2": _ros,
        "shared memory": _shared_memory,
    }
    results = [Check("Python", "ok", f"{platform.python_version()} with NumPy {np.__version__}")]
    for name, check in track(checks.items(), "Checking", len(checks)):
        try:
            results.append(Check(name, "ok", check(settings)))
        except Absent as note:
            results.append(Check(name, "absent", str(note)))
        except Exception as error:  # a broken install fails in any way, and the other checks still matter
            detail = str(error) if isinstance(error, Agent3DError) else f"{error!r}. Run make setup again."
            results.append(Check(name, "failed", detail))
    return results


def _renderer(settings: Settings) -> str:
    from agent3d_ros.sources.demo.shapes import box
    from agent3d_ros.sources.scans.renderer import Renderer

    frame = Renderer(box((-9, 9), (-9, 9), (2, 3), (1, 0, 0))).render(np.eye(4), CAMERA)
    if not np.allclose(frame.depth_m, 2, atol=1e-3):
        raise Agent3DError("Open3D renders wrong depths. Install it again.")
    return "Open3D renders with no display"


def _fusion(settings: Settings) -> str:
    from agent3d_ros.mapping.mapper import Mapper
    from agent3d_ros.perception.labels import LabelSet

    Mapper(settings, LabelSet(())).warm_up()
    return "Numba has compiled the kernels"


def _cache(settings: Settings) -> str:
    folder = cache_folder("")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder):
        return f"{folder} is writable"


def _gpu(settings: Settings) -> str:
    import torch

    from agent3d_ros.core.process import devices

    if settings.device == "cpu":
        raise Absent("--device cpu needs none")
    if settings.device == "auto" and (fault := devices.gpu_fault(torch.device("cuda"))):
        raise Absent(devices.fallback_note(fault) if devices.has_gpu() else "models run on the CPU")
    return f"torch {torch.__version__} drives {torch.cuda.get_device_name(devices.choose_device(settings.device))}"


def _red_square() -> Frame:
    color = np.full((CAMERA.height, CAMERA.width, 3), 240, np.uint8)
    color[60:180, 100:220] = (220, 20, 20)
    return Frame(color, np.ones(color.shape[:2], np.float32), CAMERA, np.eye(4))


def _labelling(settings: Settings) -> str:
    if settings.labeller == "none":
        raise Absent("--labeller none needs no model")
    from agent3d_ros.app.assembly.parts import Parts
    from agent3d_ros.core.geometry.view import View

    parts = Parts(settings.changed(labeller="embedding", vlm_model=""))
    if not parts.observe(View.of(_red_square())).region_count:
        raise Agent3DError(f"{settings.sam_model} finds no region in a test picture. Check --sam-model.")
    return f"{', '.join(parts.models(planned_by_vlm=False).values())} run in {parts.runtime.description}"


def _vlm(settings: Settings) -> str:
    from agent3d_ros.vlm.client import Vlm

    vlm = Vlm.connect(settings.changed(vlm_cache=False, vlm_retries=0))
    question = "What colour is the square?"
    pictures = [_red_square().color]
    if vlm.is_small:
        said = vlm.text(question, pictures, 12)
    else:
        said = vlm.structured(f'{question} Reply as {{"color": "..."}}', pictures, Color).color
    if "red" not in said.lower():
        raise Agent3DError(
            f"{vlm.model.name} says {said!r} of a red square, so it may not see pictures. Name a vision model."
        )
    return f"{vlm.model.name} sees pictures"


def _ocr(settings: Settings) -> str:
    from agent3d_ros.perception.writing import tesseract_version

    try:
        return f"Tesseract {tesseract_version()}"
    except Agent3DError as error:
        raise Absent(str(error)) from None


def _ros(settings: Settings) -> str:
    if not find_spec("rclpy"):
        raise Absent("only the nodes need it: run make ros, then . .ros/activate")
    # A sourced ROS is seen from .venv too, where the nodes are not meant to run.
    if not find_spec("agent3d_ros.msg"):
        raise Absent("ROS is sourced, but not our messages. For the nodes, run make ros, then . .ros/activate")
    if not find_spec("tf2_msgs"):
        raise Agent3DError("rclpy is there but tf2_msgs is not. Run rosdep install --from-paths . --ignore-src")
    return "rclpy and the package's interfaces are found"


def _shared_memory(settings: Settings) -> str:
    if not (find_spec("agent3d_ros.msg") and SHARED_MEMORY.is_dir()):
        raise Absent("only the nodes need it")
    free_mib = shutil.disk_usage(SHARED_MEMORY).free // 2**20
    if free_mib < SHARED_MEMORY_MIB:
        raise Agent3DError(
            f"{SHARED_MEMORY} has {free_mib} MiB free, and the nodes need {SHARED_MEMORY_MIB} to pass images on. "
            "Give Docker --shm-size 1g, or run fastdds shm clean."
        )
    return f"{SHARED_MEMORY} has {free_mib} MiB free"
