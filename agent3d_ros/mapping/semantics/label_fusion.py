"""Fusing the views' regions into a label and an instance for every voxel of a part of the map."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.mapping.arrays import strongest
from agent3d_ros.mapping.objects.candidates import Candidate, large_candidates, small_candidate
from agent3d_ros.mapping.objects.instances import find_instances
from agent3d_ros.mapping.objects.large_tracks import LargeTracks, large_tracks
from agent3d_ros.mapping.objects.naming import SizePrior, name_furniture
from agent3d_ros.mapping.objects.small_tracks import small_tracks
from agent3d_ros.mapping.semantics.beliefs import is_structure, patch_beliefs
from agent3d_ros.mapping.semantics.patches import Patches, find_patches, region_cover
from agent3d_ros.mapping.semantics.regions import Regions
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation

WALL_WEIGHT = 0.5  # against 1 for other labels, when a patch's label is picked


@dataclass(frozen=True, eq=False)
class PatchLabels:
    """`beliefs` is patches × labels. `label` is each patch's as part of an object, or -1."""

    label: Array
    beliefs: Array
    tracks: LargeTracks


LabelRule = Callable[[Patches, Regions, LabelSet], PatchLabels]


@dataclass(frozen=True, eq=False)
class Labelling:
    """The arrays have an entry for each of the part's rows. `label` is -1 for none. Candidates may overlap."""

    label: Array
    confidence: Array
    candidates: list[Candidate]


def voted(patches: Patches, regions: Regions, labels: LabelSet) -> PatchLabels:
    beliefs = patch_beliefs(patches, regions.probabilities, labels) * patches.seen[:, None]
    # A window is a little like a wall all over. Whether it then holds together as a thing is judged later.
    weighted = beliefs * np.where(is_structure(labels, "wall"), WALL_WEIGHT, 1)
    label = _likeliest(weighted)
    label, tracks = name_furniture(patches, label, beliefs, labels, large_tracks(patches, regions, labels))
    return PatchLabels(label, beliefs, tracks)


def concatenated(patches: Patches, regions: Regions, labels: LabelSet) -> PatchLabels:
    """The paper's map has no vote: each place keeps the name that a single region gave it."""
    names = _likeliest(regions.probabilities)
    label = np.append(names, -1)[strongest(patches.cover)]
    beliefs = (label[:, None] == np.arange(len(labels.labels))).astype(np.float32)
    return PatchLabels(label, beliefs, large_tracks(patches, regions, labels))


def fuse_labels(
    part: VoxelMap, observations: Sequence[Observation], labels: LabelSet, floor: Floor, rule: LabelRule
) -> Labelling:
    """What no labelled view saw stays unlabelled."""
    labelled = [observation for observation in observations if observation.region_count]
    if not labelled or not len(part):
        return Labelling(np.full(len(part), -1), np.zeros(len(part)), [])
    cover = region_cover(part, observations)
    seen = _seen(part, cover, labelled)
    patches = find_patches(part, cover, seen, floor)
    regions = Regions.of(observations)
    voting = rule(patches, regions, labels)
    groups = find_instances(patches, voting.label, labels, voting.tracks)
    candidates = large_candidates(part, groups, patches, voting.label, voting.beliefs, regions, voting.tracks, labels)
    candidates += _small_candidates(part, observations, labels, floor)

    patch = np.where(seen, patches.of_voxel, -1)
    label = _likeliest(voting.beliefs)
    return Labelling(np.append(label, -1)[patch], np.append(voting.beliefs.max(axis=1), 0)[patch], candidates)


def _likeliest(chances: Array) -> Array:
    """The label of each row, or -1 if it has no chances."""
    return np.where(chances.any(axis=1), chances.argmax(axis=1), -1)


def _small_candidates(
    part: VoxelMap, observations: Sequence[Observation], labels: LabelSet, floor: Floor
) -> list[Candidate]:
    tracks = small_tracks(observations, SizePrior(labels, floor.z))
    tree = cKDTree(part.points if tracks else part.points[:1])
    found = (small_candidate(track, tree, observations, labels) for track in tracks)
    return [candidate for candidate in found if candidate]


def _seen(part: VoxelMap, cover: sparse.csr_matrix, observations: Sequence[Observation]) -> Array:
    seen = np.diff(cover.indptr) > 0
    for observation in observations:
        if observation.probabilities.any():
            rest = np.flatnonzero(~seen)
            seen[rest[observation.view.shows(part.points[rest])[0]]] = True
    return seen
