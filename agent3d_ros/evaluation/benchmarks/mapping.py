"""The cost of one more view, beside the plain recipe on the same pictures."""

import json
import logging
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from agent3d_ros.app.assembly.parts import MAPPING_LANES
from agent3d_ros.app.map import build_map
from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.files.locations import cache_folder
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process.lanes import in_lanes
from agent3d_ros.core.process.progress import track
from agent3d_ros.evaluation.benchmarks.timing import benchmark, hardware, peak_memory_gb, timed
from agent3d_ros.evaluation.running import Figures
from agent3d_ros.perception.observation import Observation
from agent3d_ros.perception.observer import load_models
from agent3d_ros.perception.runtimes.choosing import runtime_of
from agent3d_ros.perception.runtimes.runtime import Runtime
from agent3d_ros.report.map_report import render_report
from agent3d_ros.settings import Settings

log = logging.getLogger(__name__)
ONCE = ("read", "load models")
RECIPE = Path(__file__).with_name("plain_recipe.py")
RECIPE_NEEDS = ("torch", "torchvision", "transformers", "pillow")


@benchmark
def bench_mapping(scratch: Path, source: str, plain_views: int, python: Path | None, settings: Settings) -> Figures:
    """Everything but reading the source and loading the models is charged to the views."""
    built = build_map(source, settings=settings)
    timings = built.provenance.timings | {"report": timed(render_report, built)[0]}
    count = len(built.observations)
    stages = {stage: seconds / count for stage, seconds in timings.items() if stage not in ONCE}
    memory_gb = peak_memory_gb()
    runtime = runtime_of(settings, MAPPING_LANES)
    encoders_s = None if settings.chosen_labeller == "none" else _encoders_s(built.observations, settings, runtime)
    spread = built.observations[:: max(1, count // max(plain_views, 1))][:plain_views]
    plain = _run_plain(python or _plain_python(), spread, scratch, settings) if plain_views else None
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
    """The least that a view can cost: one pass of SAM's and SigLIP's image encoders."""
    segmenter, embedder = load_models(settings.sam_model, settings.chosen_embedder, runtime, settings.preset)
    pictures = [observation.view.color for observation in observations]

    def encode(picture: Array) -> None:
        segmenter.encode(picture)
        embedder.pictures([picture])

    seconds, _ = timed(lambda: list(in_lanes(encode, pictures, runtime.lanes)))
    return seconds / len(pictures)


def _run_plain(python: Path, observations: Sequence[Observation], scratch: Path, settings: Settings) -> Figures:
    from agent3d_ros.core.process.devices import choose_device

    pictures = [scratch / f"{i}.jpg" for i in range(len(observations))]
    for path, observation in zip(pictures, observations, strict=True):
        path.write_bytes(observation.view.jpeg)
    arguments = [settings.sam_model, settings.embedding_model, str(choose_device(settings.device))]
    return json.loads(_run("Running the plain recipe", python, RECIPE, *arguments, *pictures).splitlines()[-1])


def _plain_python() -> Path:
    """The pipeline needs torchvision, which ties down torch's version, so it gets an environment of its own."""
    if find_spec("torchvision"):
        return Path(sys.executable)
    home = cache_folder("plain-recipe")
    if not (home / "ready").exists():
        log.warning("Installing torchvision for the plain recipe in %s, up to 6 GB. --plain-views 0 skips it.", home)
        _run("Making an environment", sys.executable, "-m", "venv", home)
        _run("Installing", home / "bin" / "python", "-m", "pip", "install", *RECIPE_NEEDS)
        (home / "ready").touch()
    return home / "bin" / "python"


def _run(step: str, *command: str | Path) -> str:
    for each in track([command], step, 1):  # shows the step while it runs
        done = subprocess.run(each, capture_output=True, text=True, check=False)
    if done.returncode:
        advice = "Name another Python with --plain-python, or pass --plain-views 0."
        raise Agent3DError(f"{step} failed: {done.stderr.strip()[-600:]}\n{advice}")
    return done.stdout
