"""Fusing the views' regions into a label and an instance for every voxel."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from agent3d_ros.core import voxels
from agent3d_ros.core.camera import Array
from agent3d_ros.core.voxel_map import VoxelMap
from agent3d_ros.mapping.beliefs import patch_beliefs
from agent3d_ros.mapping.instances import find_instances, tidy_labels
from agent3d_ros.mapping.patches import Patches, find_patches, region_cover, strongest, unit_rows
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.objects import MIN_VOXELS, MapObject, describe_object
from agent3d_ros.settings import Settings


@dataclass(frozen=True, eq=False)
class Semantics:
    """The first four have an entry for each voxel, with -1 for no label or instance; the last two for each instance."""

    keys: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    label: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    instance: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    confidence: Array = field(default_factory=lambda: np.zeros(0, np.float32))
    embeddings: Array = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    views: tuple[tuple[int, ...], ...] = ()

    def on(self, geometry: VoxelMap) -> "Semantics":
        """The same labels on other voxels: a live map's geometry runs ahead of its labels."""
        index = voxels.find(self.keys, geometry.keys)
        label, instance = (np.append(values, np.int32(-1))[index] for values in (self.label, self.instance))
        return Semantics(
            geometry.keys,
            label,
            instance,
            np.append(self.confidence, np.float32(0))[index],
            self.embeddings,
            self.views,
        )

    def objects(self, geometry: VoxelMap, labels: LabelSet, timed: bool = False) -> list[MapObject]:
        """The instances of which more than a speck is left."""
        order = np.argsort(self.instance, kind="stable")
        starts = np.searchsorted(self.instance[order], np.arange(len(self.views) + 1))
        objects = []
        for i, views in enumerate(self.views):
            if len(own := order[starts[i] : starts[i + 1]]) >= MIN_VOXELS:
                name, confidence = labels.labels[self.label[own[0]]].name, float(self.confidence[own].mean())
                objects.append(
                    describe_object(
                        i, name, geometry.points[own], confidence, views, geometry.seen_s[own] if timed else None
                    )
                )
        return objects


def fuse_semantics(
    geometry: VoxelMap,
    observations: Sequence[Observation],
    labels: LabelSet,
    settings: Settings,
    floor_z: float | None = None,
) -> Semantics:
    """`floor_z` is for a part of a map, which may hold too little floor to tell."""
    labelled = [observation for observation in observations if len(observation.scores)]
    if not labelled or not len(geometry):
        return Semantics().on(geometry)
    cover = region_cover(geometry, observations)
    patches = find_patches(geometry, cover, floor_z)
    scores = np.concatenate([observation.scores for observation in labelled])
    view_of_region = np.repeat(np.arange(len(observations)), [len(observation.scores) for observation in observations])
    by_vlm = settings.chosen_labeller == "vlm"
    if settings.paper:
        label, confidence = _concatenated(patches, scores)
    else:
        beliefs = patch_beliefs(patches, scores, view_of_region, labels, by_vlm)
        label = np.where(beliefs.any(axis=1), beliefs.argmax(axis=1), -1)
        label = label if by_vlm else tidy_labels(patches, label, beliefs, labels)
        confidence = beliefs[np.arange(len(label)), label]
    instance = find_instances(patches, label, labels)

    inside = np.flatnonzero(instance >= 0)
    member = sparse.csr_matrix((np.ones(len(inside)), (instance[inside], inside)), (instance.max() + 1, len(instance)))
    covered = member @ patches.cover
    # A region speaks for an object as far as it covers the object and nothing else.
    purity = covered.multiply(1 / np.maximum(patches.cover.sum(axis=0), 1e-9)).tocsr()
    weight = unit_rows(covered.multiply(purity.power(2)).tocsr())
    embeddings = weight @ np.concatenate([observation.embeddings for observation in labelled])
    embeddings /= np.maximum(np.linalg.norm(embeddings, axis=1, keepdims=True), 1e-9)
    by_view = (covered @ sparse.identity(len(observations), format="csr")[view_of_region]).toarray()
    views = tuple(tuple(int(v) for v in np.argsort(-row, kind="stable") if row[v] > 0.1 * row.max()) for row in by_view)

    voxel = patches.of_voxel
    label, instance, confidence = (
        label[voxel].astype(np.int32),
        instance[voxel].astype(np.int32),
        confidence[voxel].astype(np.float32),
    )
    return Semantics(geometry.keys, label, instance, confidence, embeddings.astype(np.float32), views)


def _concatenated(patches: Patches, scores: Array) -> tuple[Array, Array]:
    """The paper's map has no vote: each place keeps the name that a single region gave it."""
    names = np.append(np.where(scores.any(axis=1), scores.argmax(axis=1), -1), -1)
    label = names[strongest(patches.cover)]
    return label, (label >= 0).astype(float)
