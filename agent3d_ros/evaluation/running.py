"""What all measures share. A measure makes one job for each scene, gives them to `run_jobs`, and pools the results."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from agent3d_ros.app.batch.jobs import Outcomes, run_jobs
from agent3d_ros.app.batch.scenes import fingerprint, json_cached, map_once
from agent3d_ros.app.map import build_map
from agent3d_ros.core.errors import InputError
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.recording import Recording
from agent3d_ros.sources.scans.scan import Scan

Figures = dict[str, Any]


@dataclass(frozen=True)
class ResumableJob:
    """Runs `work` with `changes` to the settings, and keeps its result in `file`, if there is one.

    A later run takes that result, unless the source, the settings, the code or the other `inputs` have changed.
    """

    work: Callable[[Settings], Any]
    file: Path | None
    source: str | Path = "demo"
    inputs: Any = None
    changes: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, settings: Settings) -> Any:
        settings = settings.changed(**self.changes)
        if self.file is None:
            return self.work(settings)
        return json_cached(self.file, fingerprint(self.source, settings, self.inputs), partial(self.work, settings))


def demo_flats(count: int, settings: Settings) -> dict[str, int]:
    """The name and the seed of each flat, from --seed on."""
    return {f"flat-{seed}": seed for seed in range(settings.seed, settings.seed + count)}


def over_flats(work: Callable[[int, Settings], Any], count: int, settings: Settings) -> Outcomes:
    """`work` gets the seed of each flat."""
    return run_jobs({name: partial(work, seed) for name, seed in demo_flats(count, settings).items()}, settings)


def map_of(source: str | Path, folder: Path | None, settings: Settings) -> SemanticMap:
    """With a folder, the map is kept there for a later run."""
    return map_once(source, folder, settings) if folder else build_map(source, None, settings)


def open_recording(path: Path, settings: Settings) -> Recording:
    opened = open_source(path, settings)
    if isinstance(opened, Scan):
        raise InputError(f"{path} is a scan. Give a bag or a folder of frames.")
    return opened


def score_sheet(rows: Figures, scenes: int, outcomes: Outcomes, **more: Any) -> Figures:
    """The figures of a measure that writes scores.md. `more` may give `published`, the rows of a paper."""
    return {"rows": rows, "published": {}, "scenes": scenes, "failed": outcomes.failed, **more}
