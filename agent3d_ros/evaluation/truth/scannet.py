"""True labels by vertex: ScanNet's rooms, and demo flats in the same form."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_text
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.scans.renderer import Renderer

NYU40_IDS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 24, 28, 33, 34, 36, 39)  # in the order of scannet20.yaml
SAMPLE_SPACING_M = 0.03  # of the points that stand for a mesh's surface
_INSTANCE_FILES = (".aggregation.json", "_vh_clean_2.*.segs.json")
# Where ScanNet's own table of names differs from what scannet20.yaml calls a thing.
_FLAT_CLASSES = {"wardrobe": "otherfurniture", "tv stand": "otherfurniture"}


@dataclass(frozen=True)
class ScanNetRoom:
    scan: Path

    @property
    def name(self) -> str:
        return self.scan.stem.removesuffix("_vh_clean_2")

    def true_labels(self) -> tuple[Array, Array]:
        """The vertices, and the class of each: an index into NYU40_IDS, or -1."""
        file = self.scan.with_suffix(".labels.ply")
        try:
            loaded = trimesh.load_scene(file, process=False).geometry.popitem()[1]
            ids = np.ravel(loaded.metadata["_ply_raw"]["vertex"]["data"]["label"])
        except (ValueError, LookupError) as error:
            raise InputError(f"{file} is damaged, or its vertices have no 'label'. Download it again.") from error
        matches = ids[:, None] == np.array(NYU40_IDS)
        return np.asarray(loaded.vertices), np.where(matches.any(axis=1), matches.argmax(axis=1), -1)

    def true_instances(self) -> list[tuple[str, Array]]:
        """The name and the vertex mask of each object; none if the room lacks its aggregation or segs file."""
        groups, segments = (next(self.scan.parent.glob(f"{self.name}{end}"), None) for end in _INSTANCE_FILES)
        if not (groups and segments):
            return []
        try:
            segment = np.array(json.loads(read_text(segments))["segIndices"])
            return [(g["label"], np.isin(segment, g["segments"])) for g in json.loads(read_text(groups))["segGroups"]]
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{groups} or {segments.name} is damaged. Download them again.") from error

    def truth(self) -> tuple[Array, Array, Array]:
        """As `true_labels`, and each vertex's instance or -1."""
        vertices, label = self.true_labels()
        instance = np.full(len(vertices), -1)
        for number, (_, own) in enumerate(self.true_instances()):
            instance[own] = number
        return vertices, label, instance


@dataclass(frozen=True)
class FlatRoom:
    name: str
    seed: int
    scan = "demo"

    def truth(self) -> tuple[Array, Array, Array]:
        flat = generate_flat(self.seed)
        labels = load_labels("scannet20")
        classes = [labels.index_of(_FLAT_CLASSES.get(thing.label, thing.label)) for thing in flat.things]
        samples = [thing.mesh.sample(SAMPLE_SPACING_M)[0] for thing in flat.things]
        instance = np.repeat(np.arange(len(samples)), [len(each) for each in samples])
        points = np.concatenate(samples)
        # A scan has no vertices on backs, insides and undersides, so only what is open to the room at large is kept.
        rays = np.array([(x, y, 0.6) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1), (0, 0))], np.float32)
        gaps = Renderer(flat.mesh).distances(points[:, None] + 0.005 * rays, rays)
        kept = (np.isfinite(gaps) & (gaps > 0.3)).any(axis=1)
        return points[kept], np.array([-1 if c is None else c for c in classes])[instance[kept]], instance[kept]


def find_rooms(folder: Path) -> list[ScanNetRoom]:
    truths = sorted(folder.rglob("*.labels.ply"))
    if not truths:
        raise InputError(
            f"{folder} holds no ScanNet room. Each needs NAME_vh_clean_2.ply and NAME_vh_clean_2.labels.ply."
        )
    return [ScanNetRoom(truth.with_name(truth.name.replace(".labels.ply", ".ply"))) for truth in truths]
