"""The places that the confidences are fitted on, with their maps and their truth.

These are the tuning data. What docs/figures.md calls held out must never be added.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros import Settings, build_map, load_map, load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.evaluation.accuracy.named_objects import scored
from agent3d_ros.evaluation.truth.boxes import BoxedScene, TrueBox, alignment_of, placed_boxes, read_boxes
from agent3d_ros.evaluation.truth.objects import kind_of, scene_of
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.demo.small_things import set_down
from agent3d_ros.sources.demo.things import DemoThing
from agent3d_ros.sources.scans.placing import load_model

SCANS = ("scene0000_00", "scene0470_00", "scene0001_00", "scene0003_00")
PHOTOS = 60
RENDERED_WEIGHT = 0.4  # against 1 for a real camera's pictures
LEAST_PIXELS = 100
# NYU40's ids: pillow, clothes, books, paper, towel, box, lamp, bag and other props; and those that tell nothing.
LOOSE_IDS = (18, 21, 23, 26, 27, 29, 35, 37, 40)
VAGUE_IDS = (0, 38, 39)


@dataclass(frozen=True, eq=False)
class Place:
    """A `complete` truth lists every thing. Photos have `pixels`: their points in the map, and the NYU40 id of each."""

    name: str
    built: SemanticMap
    boxes: list[TrueBox]
    aligned_from_map: Array
    weight: float
    is_complete: bool = False
    pixels: tuple[cKDTree, Array] | None = None

    def is_loose_thing(self, points: Array) -> bool | None:
        """By the photo's true labels."""
        assert self.pixels
        tree, ids = self.pixels
        commonest = np.bincount(ids[tree.query(points)[1]]).argmax()
        return None if commonest in VAGUE_IDS else commonest in LOOSE_IDS


def places(data: Path, output: Path) -> Iterator[Place]:
    """`output` keeps the maps."""
    for name, boxes in (("office", "office-boxes.json"), ("flat", "flat-rgbd-boxes.json")):
        scene = BoxedScene(str(data / f"{name}-rgbd"), 0, data / boxes)
        yield _room(output / name, scene, load_settings(), 1.0)
    for name in SCANS:
        scene = BoxedScene(str(data / "scannet" / name), 0, data / "scannet" / name / "boxes.json")
        yield _room(output / name, scene, load_settings(), RENDERED_WEIGHT)
    for seed, settings in enumerate((load_settings(), _with_ycb(1, data))):
        place = _room(output / f"demo{seed}", BoxedScene("demo", seed, None), settings, RENDERED_WEIGHT)
        yield replace(place, is_complete=True)
    yield _photos(data / "gallery", output / "gallery")


def _mapped(source: str | Path, folder: Path, settings: Settings) -> SemanticMap:
    return load_map(folder) if folder.exists() else build_map(source, folder, settings)


def _room(folder: Path, scene: BoxedScene, settings: Settings, weight: float) -> Place:
    built = _mapped(scene_of(scene.source), folder, settings)
    boxes, aligned_from_source = scene.truth()
    aligned_from_map = alignment_of(built, boxes, aligned_from_source)
    boxes += placed_boxes(scene.source, aligned_from_map @ built.map_from_source, settings)
    return Place(folder.name, built, scored(boxes), aligned_from_map, weight)


def _with_ycb(seed: int, data: Path) -> Settings:
    """YCB's scanned things are put on the furniture, since a flat's own all have sure names."""
    things = list(generate_flat(seed).things)
    rng = np.random.default_rng(seed)
    entries = []
    supports = cycle([thing for thing in things if thing.label in ("counter", "tv stand", "desk", "dresser", "table")])
    for folder, support in zip(sorted(data.glob("ycb/*/")), supports, strict=False):
        others = [thing for thing in things if thing is not support]
        put = set_down(DemoThing("", load_model(folder)), support, others, rng) if folder.is_dir() else None
        if put:
            things += put
            x, y, _ = put[0].bounds.mean(axis=0)
            entries.append(f"{folder}@{x},{y},{support.bounds[1, 2]},0")
    return load_settings(seed=seed, place=";".join(entries))


def _photos(gallery: Path, folder: Path) -> Place:
    """Each connected area of one true label is taken to be one thing."""
    built = _mapped(gallery, folder, load_settings(views=PHOTOS, until_s=PHOTOS - 0.5))
    source_from_map = np.linalg.inv(built.map_from_source)
    classes = [kind_of(name) for name in (gallery / "classes.txt").read_text().splitlines()]
    files = sorted((gallery / "label40").glob("*.png"))
    boxes = [box for box in read_boxes(gallery / "small-things.json")[0] if box.frame < PHOTOS]
    all_points = []
    all_ids = []
    views = sorted((each.view for each in built.observations), key=lambda view: view.stamp_s or 0)
    for view, file in zip(views, files[:PHOTOS], strict=True):
        ids = cv2.imread(str(file), cv2.IMREAD_UNCHANGED)[:: view.step, :: view.step]
        points, is_measured = view.points()
        all_points.append(points[::3])
        all_ids.append(ids[is_measured][::3])
        for number, label in enumerate(classes, 1):
            count, areas = cv2.connectedComponents(cv2.dilate((ids == number).astype(np.uint8), np.ones((7, 7))))
            for area in range(1, count):
                own = points[((areas == area) & (ids == number))[is_measured]]
                if len(own) >= LEAST_PIXELS:
                    boxes.append(TrueBox(label, np.percentile(poses.apply(source_from_map, own), [2, 98], axis=0)))
    pixels = cKDTree(np.concatenate(all_points)), np.concatenate(all_ids)
    return Place(folder.name, built, scored(boxes), source_from_map, 1.0, pixels=pixels)
