"""What may be an object, with the evidence for it: from a group of patches, or from a track of a small thing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, VoxelMap
from agent3d_ros.mapping.arrays import euclidean_clusters, indices_of, sums, unit_vector
from agent3d_ros.mapping.objects.confidence import DetectedEvidence, Evidence, LargeEvidence, StandingEvidence
from agent3d_ros.mapping.objects.large_tracks import LargeTracks
from agent3d_ros.mapping.objects.naming import size_fit, size_misfit_m
from agent3d_ros.mapping.objects.small_tracks import SmallTrack
from agent3d_ros.mapping.semantics.beliefs import blur_of
from agent3d_ros.mapping.semantics.patches import Patches
from agent3d_ros.mapping.semantics.regions import Regions
from agent3d_ros.perception.detectors.detector import labels_meant
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation

LEAST_VIEW_SHARE = 0.1  # a view shows an object if it covers this much of what the best view does
HIGHEST_FOOT_M = 0.8  # a desk may show nothing but its top
PILE_DEPTH_M = 0.15  # the usual depth of a row or a heap
FLAT_DEPTH_M = 0.06
STRAY_SHARE = 0.12  # a cluster that is smaller than this share of an object's largest is left out


@dataclass(frozen=True, eq=False)
class Candidate:
    label: int
    belief: float
    voxels: Array  # indices of the part's rows
    embedding: Array
    views: tuple[int, ...]  # indices of the observations, best first
    evidence: Evidence
    points: Array | None = None  # a small thing's own
    floor_z: float | None = None  # for what stands on the floor
    is_detected: bool = False  # for furniture: whether a detector's boxes hold it

    @property
    def is_small(self) -> bool:
        return self.points is not None


def large_candidates(
    part: VoxelMap,
    groups: Sequence[Array],
    patches: Patches,
    label: Array,
    beliefs: Array,
    regions: Regions,
    tracks: LargeTracks,
    labels: LabelSet,
) -> list[Candidate]:
    """One that no region covers has no view to show for it, and is left out."""
    number = np.full(len(label), -1)
    for i, group in enumerate(groups):
        number[group] = i
    inside = np.flatnonzero(number >= 0)
    member = sparse.csr_matrix((np.ones(len(inside)), (number[inside], inside)), (len(groups), len(label)))
    covered = (member @ patches.cover).tocsr()
    region_sizes = sums(patches.cover, axis=0)
    group_voxels = indices_of(np.arange(len(groups)), number[patches.of_voxel])
    blur = blur_of(patches, regions.probabilities, labels)

    found = []
    for i, (group, voxels) in enumerate(zip(groups, group_voxels, strict=True)):
        own = covered[i].indices
        shares = covered[i].data
        if not shares.sum():
            continue
        # A region's weight grows with its overlap with the object, and falls as it covers other things too.
        purity = shares / np.maximum(region_sizes[own], 1e-9)
        name = int(label[group[0]])
        sizes = patches.sizes[group]
        embedding = unit_vector((shares * purity**2) @ regions.embeddings[own])
        views = _best_views(np.bincount(regions.view[own], shares))
        chances = np.average(beliefs[group], axis=0, weights=sizes)
        known = labels.labels[name]
        sized = chances * size_fit(patches, group, labels)
        voxels = voxels[_is_body(part.points[voxels])]
        depth_m = min(_depth_m(part.points[voxels]), 1.0)
        evidence = LargeEvidence(
            belief=_log_odds(sized[name] / max(sized.sum(), 1e-9)),
            margin=min(np.log(sized[name] / np.delete(sized, name).max(initial=1e-9) + 1e-3), 3),
            purity=np.average(purity, weights=shares),
            bulk=np.log(min(sizes.sum() * VOXEL_M**2 / (known.span or 1.0) ** 2, 0.6)),
            misfit=min(size_misfit_m(patches, group, labels)[name], 0.3),
            blur=blur,
            stands=float(known.stands),
            sprawl=max(depth_m - PILE_DEPTH_M, 0) if known.pile else 0,
            thickness=max(depth_m - FLAT_DEPTH_M, 0) if known.upright else 0,
        )
        lowest = group[patches.heights[group].argmin()]
        is_standing = known.stands and patches.heights[lowest] < HIGHEST_FOOT_M
        floor_z = float(patches.centers[lowest, 2] - patches.heights[lowest]) if is_standing else None
        is_detected = bool(np.average(tracks.owner[group] >= 0, weights=sizes) > 0.3)
        belief = float(chances[name])
        found.append(Candidate(name, belief, voxels, embedding, views, evidence, None, floor_z, is_detected))
    return found


def small_candidate(
    track: SmallTrack, voxel_tree: cKDTree, observations: Sequence[Observation], labels: LabelSet
) -> Candidate | None:
    """None if the map has no surface there, as when the thing has been taken away since."""
    belief = float(track.chances[track.label])
    gaps_m, nearest = voxel_tree.query(track.points, distance_upper_bound=1.5 * VOXEL_M)
    if np.isfinite(gaps_m).mean() < 0.5 or not belief or not track.prior.may_be_small[track.label]:
        return None
    voxels, hits = np.unique(nearest[np.isfinite(gaps_m)], return_counts=True)
    voxels = voxels[hits >= 0.15 * hits.max()]
    evidence = _small_evidence(track, observations, labels)
    return Candidate(track.label, belief, voxels, track.embedding, track.views, evidence, track.points)


def _small_evidence(track: SmallTrack, observations: Sequence[Observation], labels: LabelSet) -> Evidence:
    detections = track.detections
    belief = _log_odds(track.chances[track.label])
    views = np.log(len(track.views))
    missed = np.log(1 + track.misses(observations) / len(track.views))
    pixels = np.log(min(max(each.across_px for each in detections), 60) / 30)
    pile = float(labels.labels[track.label].pile)
    scores = [each.score for each in detections if each.kind and track.label in labels_meant(each.kind, labels)]
    if scores:
        return DetectedEvidence(_log_odds(max(scores)), belief, views, missed, pixels, pile)
    furniture = float(track.chances[~track.prior.may_be_small].sum())
    return StandingEvidence(max(each.score for each in detections), belief, views, missed, pixels, pile, furniture)


def _is_body(points: Array) -> Array:
    """Masks spill onto what is behind a thing, and leave islands there."""
    cluster = euclidean_clusters(points, 1.8 * VOXEL_M)
    sizes = np.bincount(cluster)
    return sizes[cluster] >= STRAY_SHARE * sizes.max()


def _depth_m(points: Array) -> float:
    """The width of most of the points along their narrowest level direction."""
    level = points[:, :2] - points[:, :2].mean(axis=0)
    across = np.linalg.eigh(level.T @ level)[1][:, 0]
    return float(np.ptp(np.percentile(level @ across, [5, 95])))


def _log_odds(chance: float) -> float:
    chance = float(np.clip(chance, 0.01, 0.99))
    return float(np.log(chance / (1 - chance)))


def _best_views(shares: Array) -> tuple[int, ...]:
    order = np.argsort(-shares, kind="stable")
    return tuple(order[shares[order] > LEAST_VIEW_SHARE * shares.max()].tolist())
