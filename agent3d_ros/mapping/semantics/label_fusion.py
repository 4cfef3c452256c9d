"""Fusing the views' regions into a label and an instance for every voxel of a part of the map."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.mapping.arrays import strongest, sums
from agent3d_ros.mapping.instances.masks import Masks
from agent3d_ros.mapping.instances.small_tracks import small_tracks
from agent3d_ros.mapping.objects.candidates import Candidate, large_candidates, propose, small_candidate
from agent3d_ros.mapping.objects.naming import SizePrior
from agent3d_ros.mapping.semantics.beliefs import patch_beliefs, with_wholes
from agent3d_ros.mapping.semantics.patches import Patches, find_patches, region_cover
from agent3d_ros.mapping.semantics.regions import Regions
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation

LabelRule = Callable[[Patches, Regions, LabelSet], Array]  # gives each patch's belief in each label


@dataclass(frozen=True, eq=False)
class Labelling:
    """The arrays have an entry for each of the part's rows. `label` is -1 for none. Candidates may overlap."""

    label: Array
    confidence: Array
    candidates: list[Candidate]


def voted(patches: Patches, regions: Regions, labels: LabelSet) -> Array:
    probabilities = with_wholes(regions, sums(patches.cover, axis=0))
    return patch_beliefs(patches, probabilities, labels) * patches.seen[:, None]


def concatenated(patches: Patches, regions: Regions, labels: LabelSet) -> Array:
    """The paper's map has no vote: each place keeps the name that a single region gave it."""
    names = _likeliest(regions.probabilities)
    label = np.append(names, -1)[strongest(patches.cover)]
    return (label[:, None] == np.arange(len(labels.labels))).astype(np.float32)


class Fusion:
    """The stages for one part of the map. At least one of the observations has regions."""

    def __init__(
        self, part: VoxelMap, observations: Sequence[Observation], labels: LabelSet, floor: Floor, rule: LabelRule
    ) -> None:
        self.part = part
        self.labels = labels
        self._observations = observations
        cover = region_cover(part, observations)
        self._seen = _seen(part, cover, observations)
        self._patches = find_patches(part, cover, self._seen, floor)
        self.regions = Regions.of(observations)
        self.beliefs = rule(self._patches, self.regions, labels)
        self.proposed = propose(
            Masks.of(observations, self._patches, self.regions), self._patches, self.beliefs, labels
        )
        self._size_prior = SizePrior(labels, floor.z)

    def large_candidates(self) -> list[Candidate]:
        return large_candidates(self.part, self.proposed, self.regions, self.beliefs, self.labels)

    def small_candidates(self) -> list[Candidate]:
        tracks = small_tracks(self._observations, self._size_prior)
        tree = cKDTree(self.part.points if tracks else self.part.points[:1])
        found = (small_candidate(track, tree, self._observations, self.labels) for track in tracks)
        return [candidate for candidate in found if candidate]

    def labelling(self) -> Labelling:
        patch = np.where(self._seen, self._patches.of_voxel, -1)
        label = np.append(_likeliest(self.beliefs), -1)[patch]
        confidence = np.append(self.beliefs.max(axis=1), 0)[patch]
        return Labelling(label, confidence, self.large_candidates() + self.small_candidates())


def fuse_labels(
    part: VoxelMap, observations: Sequence[Observation], labels: LabelSet, floor: Floor, rule: LabelRule
) -> Labelling:
    """What no labelled view saw stays unlabelled."""
    if not (len(part) and any(observation.region_count for observation in observations)):
        return Labelling(np.full(len(part), -1), np.zeros(len(part)), [])
    return Fusion(part, observations, labels, floor, rule).labelling()


def _likeliest(chances: Array) -> Array:
    """The label of each row, or -1 if it has no chances."""
    return np.where(chances.any(axis=1), chances.argmax(axis=1), -1)


def _seen(part: VoxelMap, cover: sparse.csr_matrix, observations: Sequence[Observation]) -> Array:
    seen = np.diff(cover.indptr) > 0
    for observation in observations:
        if observation.probabilities.any():
            rest = np.flatnonzero(~seen)
            seen[rest[observation.view.shows(part.points[rest])[0]]] = True
    return seen
