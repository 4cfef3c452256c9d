"""What may be an object, with the evidence for it: from a group of patches, or from a track of a small thing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, VoxelMap
from agent3d_ros.mapping.objects.confidence import DetectedEvidence, Evidence, LargeEvidence, StandingEvidence
from agent3d_ros.mapping.objects.instances import size_fit, size_misfit_m
from agent3d_ros.mapping.objects.large_tracks import Tracks
from agent3d_ros.mapping.objects.small_tracks import SmallTrack
from agent3d_ros.mapping.semantics.beliefs import blur_of
from agent3d_ros.mapping.semantics.patches import Patches
from agent3d_ros.mapping.semantics.regions import Regions
from agent3d_ros.mapping.tuning import LabelVoting
from agent3d_ros.perception.detectors.detector import labels_meant
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation

LEAST_VIEW_SHARE = 0.1  # a view shows an object if it covers this much of what the best view does
HIGHEST_FOOT_M = 0.8  # a desk may show nothing but its top
PILE_DEPTH_M, FLAT_DEPTH_M = 0.15, 0.06
STRAY_SHARE = 0.12  # of the largest piece of an object


@dataclass(frozen=True, eq=False)
class Candidate:
    """`voxels` index the part's rows, and `views` the observations, best first.

    A small thing has its own `points`. What stands on the floor has its `floor_z`.
    """

    label: int
    belief: float
    voxels: Array
    embedding: Array
    views: tuple[int, ...]
    evidence: Evidence
    points: Array | None = None
    floor_z: float | None = None
    is_detected: bool = False  # for furniture: whether a detector's boxes hold it


def large_candidates(
    part: VoxelMap,
    groups: Sequence[Array],
    patches: Patches,
    label: Array,
    beliefs: Array,
    regions: Regions,
    tracks: Tracks,
    labels: LabelSet,
) -> list[Candidate]:
    """One that no region covers has no view to show for it, and is left out."""
    number = np.full(len(label), -1)
    for i, group in enumerate(groups):
        number[group] = i
    inside = np.flatnonzero(number >= 0)
    member = sparse.csr_matrix((np.ones(len(inside)), (number[inside], inside)), (len(groups), len(label)))
    covered, region_sizes = (member @ patches.cover).tocsr(), np.asarray(patches.cover.sum(axis=0)).ravel()
    order = np.argsort(number[patches.of_voxel], kind="stable")
    starts = np.searchsorted(number[patches.of_voxel][order], np.arange(len(groups) + 1))

    found, blur = [], blur_of(patches, regions.probabilities, labels, LabelVoting())
    for i, group in enumerate(groups):
        own, shares = covered[i].indices, covered[i].data
        if not shares.sum():
            continue
        # A region speaks for an object as far as it covers the object and nothing else.
        purity, name, sizes = shares / np.maximum(region_sizes[own], 1e-9), int(label[group[0]]), patches.sizes[group]
        embedding = (shares * purity**2) @ regions.embeddings[own]
        views = _best_views(np.bincount(regions.view[own], shares))
        chances = np.average(beliefs[group], axis=0, weights=sizes)
        known, sized = labels.labels[name], chances * size_fit(patches, group, labels)
        voxels = order[starts[i] : starts[i + 1]]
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
            sprawl=known.pile * max(depth_m - PILE_DEPTH_M, 0),
            thickness=known.upright * max(depth_m - FLAT_DEPTH_M, 0),
        )
        lowest = group[patches.heights[group].argmin()]
        is_standing = known.stands and patches.heights[lowest] < HIGHEST_FOOT_M
        floor_z = float(patches.centers[lowest, 2] - patches.heights[lowest]) if is_standing else None
        unit = (embedding / max(np.linalg.norm(embedding), 1e-9)).astype(np.float32)
        is_detected = bool(np.average(tracks.owner[group] >= 0, weights=sizes) > 0.3)
        found.append(Candidate(name, float(chances[name]), voxels, unit, views, evidence, None, floor_z, is_detected))
    return found


def small_candidate(
    track: SmallTrack, voxel_tree: cKDTree, observations: Sequence[Observation], labels: LabelSet
) -> Candidate | None:
    """None if the map has no surface there, as when the thing has been taken away since."""
    points, chances, name = track.points, track.chances, track.label
    gaps_m, nearest = voxel_tree.query(points, distance_upper_bound=1.5 * VOXEL_M)
    if np.isfinite(gaps_m).mean() < 0.5 or not chances[name] or not track.naming.may_be_small[name]:
        return None
    voxels, hits = np.unique(nearest[np.isfinite(gaps_m)], return_counts=True)
    scores = [each.score for each in track.sightings if each.kind and name in labels_meant(each.kind, labels)]
    count = len(track.views)
    shared = (
        _log_odds(chances[name]),
        np.log(count),
        np.log(1 + track.misses(observations) / count),
        np.log(min(max(each.across_px for each in track.sightings), 60) / 30),
        float(labels.labels[name].pile),
    )
    evidence: Evidence = (
        DetectedEvidence(_log_odds(max(scores)), *shared)
        if scores
        else StandingEvidence(
            max(each.score for each in track.sightings), *shared, float(chances[~track.naming.may_be_small].sum())
        )
    )
    return Candidate(
        name, float(chances[name]), voxels[hits >= 0.15 * hits.max()], track.embedding, track.views, evidence, points
    )


def _is_body(points: Array) -> Array:
    """Masks spill onto what is behind a thing, and leave islands there."""
    pairs = cKDTree(points).query_pairs(1.8 * VOXEL_M, output_type="ndarray")
    graph = sparse.coo_matrix((np.ones(len(pairs)), pairs.T), (len(points),) * 2)
    piece = connected_components(graph, directed=False)[1]
    sizes = np.bincount(piece)
    return sizes[piece] >= STRAY_SHARE * sizes.max()


def _depth_m(points: Array) -> float:
    """The lesser level side of the bulk of the points."""
    spots = points[:, :2] - points[:, :2].mean(axis=0)
    across = np.linalg.eigh(spots.T @ spots)[1][:, 0]
    return float(np.ptp(np.percentile(spots @ across, [5, 95])))


def _log_odds(chance: float) -> float:
    chance = float(np.clip(chance, 0.01, 0.99))
    return float(np.log(chance / (1 - chance)))


def _best_views(shares: Array) -> tuple[int, ...]:
    order = np.argsort(-shares, kind="stable")
    return tuple(order[shares[order] > LEAST_VIEW_SHARE * shares.max()].tolist())
