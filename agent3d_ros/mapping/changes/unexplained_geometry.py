"""Things that come or go although fusion made no object of them. Geometry finds them, and views' regions name them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import BlockKey, VoxelMap, joined, taken, vectors
from agent3d_ros.mapping.changes.traces import TUNING, Shape, emptier
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.confidence import ObjectScore
from agent3d_ros.mapping.objects.selection import Instance
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.scene.objects import Crop
from agent3d_ros.tracking.registration.depth_test import DepthTest

LINK_M = 0.09  # between two voxels of one lump
LEAST_VOXELS = 60  # about the seat of a stool
LEAST_SIDE_M = 0.2  # of its two longest. What is thinner is an edge that two visits saw differently.
STEP = 2  # of a stored map's voxels is looked for
PURE = 0.7  # of a region lies on a lump that it names
LEAST_PIXELS = 150  # of such regions, at half the working size
FOOT_M = 0.25
SURE = 0.6  # a lump's label needs this share of their vote


@dataclass(frozen=True, eq=False)
class Backdrop:
    """The geometry at the start of a round, and how empty the round's views found each of its places."""

    geometry: VoxelMap = field(default_factory=VoxelMap)
    empty: Mapping[BlockKey, Array] = field(default_factory=dict)

    def after(self, look: DepthTest, bounds: Array) -> "Backdrop":
        blocks = self.geometry.around(*bounds).blocks
        spots = {key: taken(block.rows, slice(None, None, STEP)) for key, block in blocks.items()}
        rows = vectors(joined(spots.values()))
        states = look.at(rows["position"], rows["color"], TUNING.large)
        parts = np.split(states, np.cumsum([len(each) for each in spots.values()]))
        scores = {key: emptier(self.empty.get(key, 0), part) for key, part in zip(spots, parts, strict=False)}
        return replace(self, empty={**self.empty, **scores})

    def vanished(self) -> Array:
        """The voxels whose places are empty now."""
        found = []
        for key, scores in self.empty.items():
            if (scores > 0).any():
                block = self.geometry.blocks[key]
                nearest = cKDTree(block.points[::STEP]).query(block.points)[1]
                found.append(taken(block.rows, scores[nearest] > 0))
        return joined(found)


def lumps(rows: Array) -> Iterator[tuple[Array, Shape]]:
    """The indices and the shape of each group of voxels that is large enough to be a thing."""
    pairs = cKDTree(vectors(rows)["position"]).query_pairs(LINK_M, output_type="ndarray")
    links = coo_matrix((np.ones(len(pairs), bool), tuple(pairs.T)), (len(rows),) * 2)
    group = connected_components(links, directed=False)[1]
    for number in np.flatnonzero(np.bincount(group) >= LEAST_VOXELS):
        own = np.flatnonzero(group == number)
        if np.median((shape := Shape(taken(rows, own), False)).box.size) >= LEAST_SIDE_M:
            yield own, shape


def named_by_views(shape: Shape, views: Mapping[int, Keyframe], labels: LabelSet) -> Instance | None:
    """None unless some view cut it out as a thing of its own, and not as a part of the building."""
    votes, embeddings, pixels = [], [], {}
    for number, keyframe in views.items():
        observation = keyframe.observation
        if observation and observation.stored and shape.reaches(keyframe.bounds):
            on_it, sizes = pixels_on(shape, keyframe)
            weights = on_it * (on_it >= PURE * sizes)
            votes.append(weights @ observation.probabilities)
            embeddings.append(weights @ observation.embeddings)
            pixels[number] = weights.sum()
    vote = np.sum(votes, axis=0)
    if sum(pixels.values()) < LEAST_PIXELS or not vote.any() or labels.labels[label := int(vote.argmax())].structure:
        return None
    best = [number for number in sorted(pixels, key=lambda number: -pixels[number]) if pixels[number]]
    boxes = ((number, views[number].view.box_around(shape.points, least_share=0)) for number in best[:3])
    crops = tuple(Crop(number, tuple(np.round(box, 4).tolist())) for number, box in boxes if box)
    share, embedding = float(vote[label] / vote.sum()), np.sum(embeddings, axis=0)
    verdict = ObjectScore(min(share, 0.9), True) if share >= SURE else ObjectScore(0.9, False)
    return Instance(label, verdict, (embedding / np.linalg.norm(embedding)).astype(np.float32), tuple(best), crops)


def is_credible(shape: Shape, instance: Instance, geometry: VoxelMap) -> bool:
    """With no sure name, it must stand on the floor. What floats is rather a piece that one of two scans lacks."""
    around = vectors(geometry.around(shape.bounds[0] - (0.5, 0.5, 1), shape.bounds[1] + 0.5).unsorted_rows())[
        "position"
    ]
    return instance.verdict.is_named or bool(
        shape.bounds[0, 2] < np.percentile(np.append(around[:, 2], shape.bounds[0, 2]), 2) + FOOT_M
    )


def pixels_on(shape: Shape, keyframe: Keyframe) -> tuple[Array, Array]:
    """For each region of a labelled keyframe: how many of its pixels lie on the shape, and how many it has."""
    assert keyframe.observation
    points, is_measured = keyframe.view.points(stride=2)
    regions, count = keyframe.observation.regions[::2, ::2][is_measured] + 1, keyframe.observation.region_count + 1
    near = np.flatnonzero(((points > shape.bounds[0] - LINK_M) & (points < shape.bounds[1] + LINK_M)).all(axis=1))
    on_it = np.bincount(regions[near[shape.is_near(points[near])]], minlength=count)
    return on_it[1:], np.bincount(regions, minlength=count)[1:]
