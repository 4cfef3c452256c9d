"""Fusing the views' regions into a label and an instance for every voxel of a part of the map."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from agent3d_ros.core.camera import Array
from agent3d_ros.core.floors import Floor
from agent3d_ros.core.voxel_map import VoxelMap
from agent3d_ros.mapping.beliefs import patch_beliefs
from agent3d_ros.mapping.instances import find_instances, tidy_labels
from agent3d_ros.mapping.patches import Patches, find_patches, region_cover, strongest, unit_rows
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.settings.tuning import LabelVoting

# From patches, the regions' probabilities, the view of each region and the labels: each patch's label and confidence.
LabelRule = Callable[[Patches, Array, Array, LabelSet], tuple[Array, Array]]
LEAST_VIEW_SHARE = 0.1  # a view shows an object if it covers this much of what the best view does


@dataclass(frozen=True, eq=False)
class Instance:
    """`views` index the observations, best first."""

    label: int
    embedding: Array
    views: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Labelling:
    """The arrays have an entry for each of the part's rows, with -1 for none. `instance` indexes `instances`."""

    label: Array
    instance: Array
    confidence: Array
    instances: list[Instance]


def voted(patches: Patches, probabilities: Array, view_of_region: Array, labels: LabelSet) -> tuple[Array, Array]:
    beliefs = patch_beliefs(patches, probabilities, view_of_region, labels, LabelVoting()) * patches.seen[:, None]
    label = tidy_labels(patches, np.where(beliefs.any(axis=1), beliefs.argmax(axis=1), -1), beliefs, labels)
    return label, beliefs[np.arange(len(label)), label]


def concatenated(patches: Patches, probabilities: Array, _: Array, __: LabelSet) -> tuple[Array, Array]:
    """The paper's map has no vote: each place keeps the name that a single region gave it."""
    names = np.where(probabilities.any(axis=1), probabilities.argmax(axis=1), -1)
    label = np.append(names, -1)[strongest(patches.cover)]
    return label, (label >= 0).astype(float)


def fuse_labels(
    part: VoxelMap, observations: Sequence[Observation], labels: LabelSet, floor: Floor, rule: LabelRule
) -> Labelling:
    """What no labelled view saw stays unlabelled."""
    labelled = [observation for observation in observations if observation.region_count]
    if not labelled or not len(part):
        nothing = np.full(len(part), -1)
        return Labelling(nothing, nothing, np.zeros(len(part)), [])
    cover = region_cover(part, observations)
    seen = _seen(part, cover, labelled)
    patches = find_patches(part, cover, seen, floor)
    probabilities = np.concatenate([observation.probabilities for observation in labelled])
    view_of_region = np.repeat(np.arange(len(observations)), [each.region_count for each in observations])
    label, confidence = rule(patches, probabilities, view_of_region, labels)
    instance = find_instances(patches, label, labels)

    embeddings = np.concatenate([observation.embeddings for observation in labelled])
    instances = _instances(patches, label, instance, embeddings, view_of_region)
    patch = np.where(seen, patches.of_voxel, -1)
    return Labelling(
        np.append(label, -1)[patch], np.append(instance, -1)[patch], np.append(confidence, 0)[patch], instances
    )


def _seen(part: VoxelMap, cover: sparse.csr_matrix, observations: Sequence[Observation]) -> Array:
    seen = np.diff(cover.indptr) > 0
    for observation in observations:
        if observation.probabilities.any():
            rest = np.flatnonzero(~seen)
            seen[rest[observation.view.shows(part.points[rest])[0]]] = True
    return seen


def _instances(
    patches: Patches, label: Array, instance: Array, embeddings: Array, view_of_region: Array
) -> list[Instance]:
    inside = np.flatnonzero(instance >= 0)
    member = sparse.csr_matrix((np.ones(len(inside)), (instance[inside], inside)), (instance.max() + 1, len(instance)))
    covered = member @ patches.cover
    # A region speaks for an object as far as it covers the object and nothing else.
    purity = covered.multiply(1 / np.maximum(patches.cover.sum(axis=0), 1e-9)).tocsr()
    pooled = unit_rows(covered.multiply(purity.power(2)).tocsr()) @ embeddings
    pooled /= np.maximum(np.linalg.norm(pooled, axis=1, keepdims=True), 1e-9)
    by_view = (covered @ sparse.identity(view_of_region.max() + 1, format="csr")[view_of_region]).toarray()
    first_patches = inside[np.unique(instance[inside], return_index=True)[1]]
    return [
        Instance(int(label[patch]), embedding.astype(np.float32), _best_views(shares))
        for patch, embedding, shares in zip(first_patches, pooled, by_view, strict=True)
    ]


def _best_views(shares: Array) -> tuple[int, ...]:
    order = np.argsort(-shares, kind="stable")
    return tuple(order[shares[order] > LEAST_VIEW_SHARE * shares.max()].tolist())
