"""The label of a whole object, from the votes on its parts, the detector's class, and its size and height."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import softmax

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.mapping.arrays import unit_rows
from agent3d_ros.mapping.objects.instances import DIRECTIONS, group_patches, least_voxels
from agent3d_ros.mapping.objects.large_tracks import LargeTracks
from agent3d_ros.mapping.semantics.beliefs import is_structure
from agent3d_ros.mapping.semantics.patches import PATCH_M, Patches
from agent3d_ros.perception.labels import LabelSet

OWN_SHARE = 0.5  # a group that makes up less of its regions than this was never cut out as a thing
DISTINCT_SHARE = 0.8  # and one that makes up this much is a thing, however doubtful its name
DOUBTFUL = 0.2  # the belief in a name
SIZE_SLACK_M = 0.08
TRACK_AGREES = 0.25  # the least chance of a track's label, against that of the likeliest label
PATCH_AGREES = 0.3  # the same, for a single patch of the track
FURNITURE_M = 1.25  # a label with a longer usual side is never a small thing
HEIGHT_FADE_M = 0.08  # each of these outside a label's usual heights costs one in log odds
OVERSIZE_COST = 4.0  # in log odds, for each factor of e by which a thing is larger than its label's size


def name_furniture(
    patches: Patches, label: Array, beliefs: Array, labels: LabelSet, tracks: LargeTracks
) -> tuple[Array, LargeTracks]:
    """Each patch's label, once patches are put together into objects and each of those is named as a whole."""
    label, tracks = _named_by_tracks(patches, label, beliefs, tracks)
    label = _named_by_size(patches, label, beliefs, labels, tracks)
    for _ in range(2):
        label = _without_fragments(patches, label, beliefs, labels, tracks)
    return label, tracks


class SizePrior:
    """What a small thing's size and place say of each label."""

    def __init__(self, labels: LabelSet, floor_z: float) -> None:
        self.labels = labels
        self._floor_z = floor_z
        self._limits_m = np.array([(label.span or np.inf, label.tall or np.inf) for label in labels.labels])
        self._heights_m = np.array([label.height or (-np.inf, np.inf) for label in labels.labels])
        self.may_be_small = np.array(
            [not label.structure and (label.span or 0) <= FURNITURE_M for label in labels.labels]
        )

    def chances(self, votes: Array, points: Array) -> Array:
        """Of each label, for a thing with these votes and points. All 0 if no view gave it a name."""
        chances = softmax(np.log(votes + 1e-30) + self.odds(points))
        return chances if votes.any() else np.zeros_like(chances)

    def odds(self, points: Array) -> Array:
        low, high = np.percentile(points, [3, 97], axis=0)
        size_m = ((high - low)[:2].max(), (high - low)[2])
        height_m = (low[2] + high[2]) / 2 - self._floor_z
        excess = np.log(np.maximum((size_m / self._limits_m).max(axis=1), 1))
        outside_m = np.maximum(self._heights_m[:, 0] - height_m, height_m - self._heights_m[:, 1])
        return -OVERSIZE_COST * excess - np.clip(outside_m / HEIGHT_FADE_M, 0, 4)


def size_fit(patches: Patches, group: Array, labels: LabelSet) -> Array:
    """For each label, the factor by which the patches' size changes its chance."""
    return np.exp(-np.minimum(size_misfit_m(patches, group, labels) / SIZE_SLACK_M, 3))


def size_misfit_m(patches: Patches, group: Array, labels: LabelSet) -> Array:
    """For each label, by how much the patches are too high, low, wide or narrow for it."""
    lowest_top_m, highest_top_m = np.transpose([known.top or (0, np.inf) for known in labels.labels])
    lowest_m, highest_m = np.transpose([known.height or (0, np.inf) for known in labels.labels])
    tall_m = np.array([known.tall or np.inf for known in labels.labels])
    span_m = np.array([known.span or np.inf for known in labels.labels])
    least_span_m = np.array([known.least_span for known in labels.labels])

    top_m = patches.heights[group].max()
    bottom_m, middle_m = np.percentile(patches.heights[group], [5, 50])
    width_m = np.ptp(patches.centers[group, :2] @ DIRECTIONS, axis=0).max() + PATCH_M / 2
    misfit_m = _outside(top_m, lowest_top_m, highest_top_m)
    misfit_m += _outside(middle_m, lowest_m, highest_m) + (lowest_m / 2 - bottom_m - 0.1).clip(0)
    misfit_m += (top_m - bottom_m - tall_m - 0.1).clip(0)
    return misfit_m + _outside(width_m, least_span_m, 1.3 * span_m) / 3


def _outside(value: float, low: Array, high: Array) -> Array:
    return np.maximum(low - value, value - high).clip(0)


def _named_by_tracks(patches: Patches, label: Array, beliefs: Array, tracks: LargeTracks) -> tuple[Array, LargeTracks]:
    """A track takes in the patches that can be of its kind: the legs of a sofa, but not the pillow on it."""
    label = label.copy()
    owner = np.full(len(label), -1)
    for number, meant in enumerate(tracks.meant):
        own = np.flatnonzero((tracks.owner == number) & (label >= 0))
        total = patches.sizes[own] @ beliefs[own]
        best = int(np.argmax(total * meant))
        if len(own) and meant[best] and total[best] >= TRACK_AGREES * total.max():
            own = own[beliefs[own, best] >= PATCH_AGREES * beliefs[own].max(axis=1)]
            label[own] = best
            owner[own] = number
    return label, replace(tracks, owner=owner)


def _named_by_size(patches: Patches, label: Array, beliefs: Array, labels: LabelSet, tracks: LargeTracks) -> Array:
    """A dresser, a TV stand and a nightstand look alike in a part, and differ in how high and wide they are."""
    label = label.copy()
    is_thing = is_structure(labels, None)
    for group in group_patches(patches, label, labels, tracks):
        label[group] = np.argmax((patches.sizes[group] @ beliefs[group]) * size_fit(patches, group, labels) * is_thing)
    return label


def _without_fragments(patches: Patches, label: Array, beliefs: Array, labels: LabelSet, tracks: LargeTracks) -> Array:
    """A group joins a larger neighbour if it was always cut out with it, or if it is doubtful and lies within it."""
    groups = group_patches(patches, label, labels, tracks)
    owner = len(groups) + label + 1  # the building's parts and the unlabelled count as one owner each
    for number, group in enumerate(groups):
        owner[group] = number
    member = sparse.csr_matrix((np.ones(len(owner)), (owner, np.arange(len(owner)))))
    covered = member @ patches.cover
    contact = (member @ patches.touching @ member.T).tocsr()
    companions = (unit_rows(covered) @ unit_rows(covered.T.tocsr())).tocsr()
    sizes = member @ patches.sizes
    names = np.full(member.shape[0], -1)
    names[owner] = label

    for number, group in enumerate(groups):
        if np.average(tracks.owner[group] >= 0, weights=patches.sizes[group]) > 0.5:
            continue
        hosts = [other for other in contact[number].indices if sizes[other] > 1.5 * sizes[number] and names[other] >= 0]
        share = companions[number].toarray()[0]
        confidence = np.average(beliefs[group, label[group[0]]], weights=patches.sizes[group])
        is_doubtful = confidence < DOUBTFUL and share[number] < DISTINCT_SHARE
        if hosts and share[number] < OWN_SHARE and share[hosts].max() > share[number]:
            names[number] = names[hosts[share[hosts].argmax()]]
        elif is_doubtful or sizes[number] < least_voxels(labels.labels[names[number]]):
            smallest_first = sorted((other for other in hosts if other < len(groups)), reverse=True)
            around = (other for other in smallest_first if _within(patches, group, groups[other]))
            names[number] = names[next(around, number)]
    return names[owner]


def _within(patches: Patches, part: Array, whole: Array) -> bool:
    low = patches.centers[whole].min(axis=0) - 0.15
    high = patches.centers[whole].max(axis=0) + 0.15
    is_inside = ((patches.centers[part] > low) & (patches.centers[part] < high)).all(axis=1)
    return bool(np.average(is_inside, weights=patches.sizes[part]) > 0.7)
