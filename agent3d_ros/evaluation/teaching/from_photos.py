"""Things that are taught by a few photos in one flat, and sought in others."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from agent3d_ros.app.assembly.map_sources import ScanSource
from agent3d_ros.app.assembly.parts import MAPPING_LANES, Parts
from agent3d_ros.app.map import close_views_of
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.pictures import to_jpeg
from agent3d_ros.core.process.progress import track
from agent3d_ros.evaluation.metrics import proportion
from agent3d_ros.evaluation.running import Figures
from agent3d_ros.evaluation.teaching.from_corrections import fused
from agent3d_ros.evaluation.teaching.staging import StagedFlat, staged_flat
from agent3d_ros.evaluation.truth.boxes import TrueBox
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.perception.observation import Observation
from agent3d_ros.perception.segmenters.supports import SMALL_M
from agent3d_ros.perception.teaching.folder import folder_name
from agent3d_ros.scene.examples import Example
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.settings import Settings
from agent3d_ros.sources.scans.mesh import Mesh
from agent3d_ros.sources.scans.placing import load_model
from agent3d_ros.viewpoints.scan_survey import CAMERA

PHOTOS = 5
VIEWS = 2  # of each support
CLOSE_VIEWS = 4  # in a flat. A whole map has at least nine.
FOLDS = 3  # each thing is left untaught in one of these
PREFIX = "taught "  # no model knows such a label, so only teaching can give it


def evaluate_photos(folder: Path, flats: int, settings: Settings) -> Figures:
    """The photos are from the flat `seed`, and the maps are of the next ones.

    Each flat is mapped with all things taught, and then with a third left untaught at a time, as hard strangers.
    """
    models = models_in(folder)
    parts = Parts(settings.changed(things=""), lanes=MAPPING_LANES)
    examples = examples_from(staged_flat(settings.seed, models), settings)
    named: dict[str, list[bool]] = {name: [] for name in models}
    strangers: list[bool] = []
    left_out: list[bool] = []
    confidences: list[tuple[float, bool]] = []
    for seed in track(range(settings.seed + 1, settings.seed + 1 + flats), "Mapping flats", flats):
        flat = staged_flat(seed, models)
        observations = observed(flat, parts)
        boxes = {PREFIX + thing.label: TrueBox(thing.label, thing.bounds) for thing in flat.things}
        objects = _objects_in(observations, examples, parts)
        for label, box in boxes.items():
            named[box.label].append(any(thing.label == label for thing in _within(box, objects)))
        for thing in objects:
            is_right = thing.label in boxes and bool(_within(boxes[thing.label], [thing]))
            confidences += [(thing.confidence, is_right)] if thing.is_taught else []
            if not any(_within(box, [thing]) for box in boxes.values()):
                strangers.append(thing.is_taught)
        for fold in range(FOLDS):
            untaught = sorted(boxes)[fold::FOLDS]
            objects = _objects_in(observations, [each for each in examples if each.label not in untaught], parts)
            taught = [thing for thing in objects if thing.is_taught]
            left_out += [_is_misnamed(boxes[label], taught, boxes) for label in untaught]
    return {
        "shares": {
            "taught things named": _share([each for verdicts in named.values() for each in verdicts]),
            "the flats' own objects with a taught name": _share(strangers),
            "untaught scanned things with a taught name": _share(left_out),
            "taught names that are right": _share([is_right for _, is_right in confidences]),
        },
        "named": {name: _share(verdicts) for name, verdicts in named.items()},
        "mean_confidence": round(float(np.mean([chance for chance, _ in confidences])), 3) if confidences else None,
    }


def models_in(folder: Path) -> dict[str, Mesh]:
    models = {path.name: load_model(path) for path in sorted(folder.glob("[!.]*")) if path.is_dir()}
    if not models:
        raise InputError(f"{folder} holds no scanned things. Give a folder with a folder for each mesh, as YCB has.")
    return models


def examples_from(flat: StagedFlat, settings: Settings) -> list[Example]:
    """By way of a folder of photos, as a user's are."""
    with tempfile.TemporaryDirectory() as place:
        for thing in flat.things:
            folder = Path(place, folder_name(PREFIX + thing.label))
            folder.mkdir()
            for number, photo in enumerate(flat.photos_of(thing, PHOTOS)):
                (folder / f"{number}.jpg").write_bytes(to_jpeg(photo))
        parts = Parts(settings.changed(things=place), lanes=MAPPING_LANES)
        parts.check_things()
        return parts.examples


def observed(flat: StagedFlat, parts: Parts) -> list[Observation]:
    """A few views of each support, and then the close views that `map` would choose."""
    source = ScanSource(flat.scan, parts.mapper(floors_z=[0.0]), None, square_to_walls=True)
    observations = parts.observe_all(source.rendered(flat.cameras(VIEWS), CAMERA))
    return observations + parts.observe_all(close_views_of(source, observations, CLOSE_VIEWS))


def _objects_in(observations: Sequence[Observation], examples: Sequence[Example], parts: Parts) -> list[MapObject]:
    return fused(observations, Mapper(parts.fusion, parts.labels, floors_z=[0.0]), examples).objects


def _within(box: TrueBox, things: Sequence[MapObject]) -> list[MapObject]:
    return [thing for thing in things if max(thing.size) <= SMALL_M and box.holds(np.array(thing.center))]


def _is_misnamed(box: TrueBox, taught: Sequence[MapObject], boxes: Mapping[str, TrueBox]) -> bool:
    """A neighbour that has its own right name may reach into the grown box."""
    return any(not _within(boxes[thing.label], [thing]) for thing in _within(box, taught))


def _share(verdicts: Sequence[bool]) -> Figures:
    return proportion(sum(verdicts), len(verdicts))
