"""The cost of one more view, beside the plain recipe on the same pictures."""

import json
import logging
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from agent3d_ros.app.assembly.parts import MAPPING_LANES
from agent3d_ros.app.map import build_map
from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.files.reading import cache_folder
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process.lanes import in_lanes
from agent3d_ros.core.process.progress import Stopwatch, track
from agent3d_ros.evaluation.machine import hardware, peak_memory_gb
from agent3d_ros.perception.observation import Observation
from agent3d_ros.perception.observer import load_models
from agent3d_ros.perception.runtimes.choosing import choose_runtime
from agent3d_ros.perception.runtimes.runtime import Runtime
from agent3d_ros.report.map_report import render_report
from agent3d_ros.settings import Settings

log = logging.getLogger(__name__)
ONCE = ("read", "load models")


def bench_mapping(source: str, settings: Settings, plain_views: int, plain_python: Path | None) -> dict[str, Any]:
    """Everything but reading the source and loading the models is charged to the views."""
    built, watch = build_map(source, settings=settings), Stopwatch()
    with watch.stage("report"):
        render_report(built)
    timings, count = built.provenance.timings | watch.seconds, len(built.observations)
    stages = {stage: seconds / count for stage, seconds in timings.items() if stage not in ONCE}
    memory_gb = peak_memory_gb()
    runtime = choose_runtime(settings.runtime, settings.device, MAPPING_LANES)
    encoders_s = None if settings.chosen_labeller == "none" else _encoders_s(built.observations, settings, runtime)
    spread = built.observations[:: max(1, count // max(plain_views, 1))][:plain_views]
    plain = _run_plain(plain_python or _plain_python(), spread, settings) if plain_views else None
    return {
        "hardware": f"{hardware()}; models in {runtime.description}",
        "stages_s": stages,
        "view_s": sum(stages.values()),
        "encoders_s": encoders_s,
        "once_s": {stage: timings.get(stage, 0.0) for stage in ONCE},
        "peak_memory_gb": memory_gb,
        "plain": plain,
        "speedup": plain["view_s"] / sum(stages.values()) if plain else None,
    }


def _encoders_s(observations: Sequence[Observation], settings: Settings, runtime: Runtime) -> float:
    """The floor: one pass of SAM's and SigLIP's image encoders."""
    segmenter, embedder = load_models(settings.sam_model, settings.embedding_model, runtime, settings.preset)
    pictures, watch = [observation.view.color for observation in observations], Stopwatch()

    def encode(picture: Array) -> None:
        segmenter.encode(picture)
        embedder.pictures([picture])

    with watch.stage("encoders"):
        list(in_lanes(encode, pictures, runtime.lanes))
    return watch.seconds["encoders"] / len(pictures)


def _run_plain(python: Path, observations: Sequence[Observation], settings: Settings) -> dict[str, float]:
    from agent3d_ros.core.process.devices import choose_device

    device = str(choose_device(settings.device))
    with tempfile.TemporaryDirectory() as folder:
        pictures = [Path(folder) / f"{i}.jpg" for i in range(len(observations))]
        for path, observation in zip(pictures, observations, strict=True):
            path.write_bytes(observation.view.jpeg)
        script = Path(__file__).with_name("plain_recipe.py")
        output = _run(
            "Running the plain recipe", python, script, settings.sam_model, settings.embedding_model, device, *pictures
        )
    return json.loads(output.splitlines()[-1])


def _plain_python() -> Path:
    """The pipeline needs torchvision, which ties down torch's version, so it gets an environment of its own."""
    if find_spec("torchvision"):
        return Path(sys.executable)
    home = cache_folder("plain-recipe")
    if not (home / "ready").exists():
        log.warning("Installing torchvision for the plain recipe in %s, up to 6 GB. --plain-views 0 skips it.", home)
        _run("Making an environment", sys.executable, "-m", "venv", home)
        _run(
            "Installing",
            home / "bin" / "python",
            "-m",
            "pip",
            "install",
            "torch",
            "torchvision",
            "transformers",
            "pillow",
        )
        (home / "ready").touch()
    return home / "bin" / "python"


def _run(step: str, *command: str | Path) -> str:
    (done,) = (subprocess.run(each, capture_output=True, text=True, check=False) for each in track([command], step, 1))
    if done.returncode:
        raise Agent3DError(
            f"{step} failed: "
            f"{done.stderr.strip()[-600:]}\nName another Python with --plain-python, or pass --plain-views 0."
        )
    return done.stdout
