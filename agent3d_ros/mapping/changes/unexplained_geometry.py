"""Things that come or go although fusion made no object of them. Geometry finds them, and views' regions name them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import BlockKey, VoxelMap, joined, taken, vectors
from agent3d_ros.mapping.arrays import euclidean_clusters, unit_vector
from agent3d_ros.mapping.changes.lumps import Lump
from agent3d_ros.mapping.changes.traces import LARGE_TOLERANCE, Shape, add_evidence
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.confidence import ObjectScore
from agent3d_ros.mapping.objects.selection import ARRIVED_THING, SINGLE_M, Instance, crop_around
from agent3d_ros.mapping.semantics.beliefs import is_structure
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.tracking.registration.depth_test import DepthTest

LINK_M = 0.09  # between two voxels of one cluster
LEAST_VOXELS = 60  # about the seat of a stool
LEAST_SIDE_M = 0.2  # of its two longest. What is thinner is an edge that two visits saw differently.
LEVEL_M = 0.15  # what is lower, and looks like floor, is floor
STEP = 2  # one in so many of a stored map's voxels is looked for
PURE = 0.7  # a region names a cluster if this share of it lies on the cluster
FAINT = 1e-3  # every region weighs this on a small thing, which may lie in none
LEAST_PIXELS = 150  # of such regions, at half the working size
FOOT_M = 0.25  # what reaches this near to the floor stands on it
SURE = 0.6  # a cluster's label needs this share of their vote


@dataclass(frozen=True, eq=False)
class Background:
    """The geometry at the start of a round, how empty the round's views found each of its places, and the small
    things that they found standing on it.
    """

    geometry: VoxelMap = field(default_factory=VoxelMap)
    empty: Mapping[BlockKey, Array] = field(default_factory=dict)
    arrivals: tuple[Lump, ...] = ()

    def after(self, depth_test: DepthTest, bounds: Array) -> "Background":
        blocks = self.geometry.around(*bounds).blocks
        samples = {key: taken(block.rows, slice(None, None, STEP)) for key, block in blocks.items()}
        rows = vectors(joined(samples.values()))
        states = depth_test.at(rows["position"], rows["color"], LARGE_TOLERANCE)
        parts = np.split(states, np.cumsum([len(each) for each in samples.values()]))
        scores = {key: add_evidence(self.empty.get(key, 0), part) for key, part in zip(samples, parts, strict=False)}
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


def clusters(rows: Array) -> Iterator[tuple[Array, Shape]]:
    """The indices and the shape of each group of voxels that is large enough to be a thing."""
    group = euclidean_clusters(vectors(rows)["position"], LINK_M)
    for number in np.flatnonzero(np.bincount(group) >= LEAST_VOXELS):
        own = np.flatnonzero(group == number)
        shape = Shape(taken(rows, own), is_small=False)
        if np.median(shape.box.size) >= LEAST_SIDE_M:
            yield own, shape


def named_by_views(shape: Shape, views: Mapping[int, Keyframe], labels: LabelSet) -> Instance | None:
    """A large shape is None unless some view cut it out as a thing of its own, and not as a part of the building.

    A small one is never named. The regions that it is only a part of tell what it looks like, but not which it is.
    """
    votes = []
    embeddings = []
    descriptors = []
    pixels = {}
    for number, keyframe in views.items():
        observation = keyframe.observation
        if observation and observation.stored and shape.reaches(keyframe.bounds):
            on_it, sizes = pixels_on(shape, keyframe)
            pure = on_it * (on_it >= PURE * sizes)
            weights = (on_it**2 + FAINT) / np.maximum(sizes, 1) if shape.is_small else pure
            votes.append(weights @ observation.probabilities)
            embeddings.append(weights @ observation.embeddings)
            descriptors += [pure @ observation.descriptors] if observation.descriptors.size else []
            pixels[number] = on_it.sum() if shape.is_small else pure.sum()
    vote = np.sum(votes, axis=0)
    if not (vote.any() and is_structure(labels, None).any()):
        return None
    vote = np.pad(vote, (0, len(labels.labels) - len(vote)))  # no view votes for a label that a person added
    kind = labels.labels[int(vote.argmax())].structure
    stands_clear = kind == "floor" and shape.box.size[2] >= LEVEL_M
    if not shape.is_small and (sum(pixels.values()) < LEAST_PIXELS or (kind and not stands_clear)):
        return None
    fits = [not shape.is_small or (each.span or 0) <= SINGLE_M for each in labels.labels]
    label = int(np.where(is_structure(labels, None), vote * fits, -1).argmax())
    best = [number for number in sorted(pixels, key=lambda number: -pixels[number]) if pixels[number]]
    share = float(vote[label] / vote.sum())
    is_cut_out = bool(descriptors) and not shape.is_small
    is_named = share >= SURE and not shape.is_small
    return Instance(
        label=label,
        score=ObjectScore(min(share, 0.9) if is_named else ARRIVED_THING, is_named),
        embedding=unit_vector(np.sum(embeddings, axis=0)).astype(np.float32),
        views=tuple(best),
        crops=tuple(filter(None, (crop_around(shape.points, number, views[number].view) for number in best[:3]))),
        outline=(shape.points - shape.points.mean(axis=0)).astype(np.float32) if shape.is_small else None,
        descriptor=unit_vector(np.sum(descriptors, axis=0)) if is_cut_out else np.zeros(0, np.float32),
    )


def is_credible(shape: Shape, instance: Instance, geometry: VoxelMap) -> bool:
    """With no sure name, it must stand on the floor. What floats is rather a surface that one of two scans lacks."""
    low, high = shape.bounds
    around_z = geometry.around(low - (0.5, 0.5, 1), high + 0.5).unsorted_rows()["z"]
    floor_z = np.percentile(np.append(around_z, low[2]), 2)
    return instance.score.is_named or bool(low[2] < floor_z + FOOT_M)


def pixels_on(shape: Shape, keyframe: Keyframe) -> tuple[Array, Array]:
    """For each region of a labelled keyframe: how many of its pixels lie on the shape, and how many it has."""
    assert keyframe.observation
    points, is_measured = keyframe.view.points(stride=2)
    regions = keyframe.observation.regions[::2, ::2][is_measured] + 1
    count = keyframe.observation.region_count + 1
    near = np.flatnonzero(((points > shape.bounds[0] - LINK_M) & (points < shape.bounds[1] + LINK_M)).all(axis=1))
    on_it = np.bincount(regions[near[shape.is_near(points[near])]], minlength=count)
    return on_it[1:], np.bincount(regions, minlength=count)[1:]
