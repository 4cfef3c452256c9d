"""Associating the detections of furniture across views, by the patches that they cover and by their kind."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.mapping.arrays import strongest, sums
from agent3d_ros.mapping.semantics.patches import Patches
from agent3d_ros.mapping.semantics.regions import Regions
from agent3d_ros.perception.detectors.detector import labels_meant
from agent3d_ros.perception.labels import LabelSet

# Chosen on the rooms and photos that docs/figures.md lists as used in tuning.
LEAST_OVERLAP = 0.3  # of two detections of one piece of furniture, where both views saw it
LEAST_CLAIM = 0.15  # the share of the looks at a patch in which a track's detections must hold it


@dataclass(frozen=True, eq=False)
class LargeTracks:
    owner: Array  # each patch's track, or -1
    meant: Array  # tracks × labels: the detector's votes, up to 1
    views: list[set[int]]

    def are_apart(self, a: int, b: int) -> bool:
        """Whether a view shows them as two things."""
        return bool(a != b and min(a, b) >= 0 and self.views[a] & self.views[b])


@dataclass(eq=False)
class _Track:
    patches: Array
    views: list[int]
    detections: list[int] = field(default_factory=list)


def large_tracks(patches: Patches, regions: Regions, labels: LabelSet) -> LargeTracks:
    rows = np.flatnonzero((regions.detected["number"] >= 0) & ~regions.detected["is_small"])
    keys = regions.view[rows] * 1000 + regions.detected["number"][rows]
    _, first, detection = np.unique(keys, return_index=True, return_inverse=True)
    first = rows[first]
    covered = (patches.cover @ _members(rows, detection, len(regions.view))).tocsc()
    seen = (patches.cover @ _members(np.arange(len(regions.view)), regions.view, len(regions.view))).tocsc()
    meant = np.zeros((len(first), len(labels.labels)))
    for row, region in zip(meant, regions.detected[first], strict=True):
        row[labels_meant(region["kind"], labels)] = region["score"]

    scores = regions.detected["score"][first]
    order = np.argsort(-(scores**4) * sums(covered, axis=0), kind="stable")
    tracks = _associated(order[meant[order].any(axis=1)], covered, seen, regions.view[first], meant, patches)
    if not tracks:
        return LargeTracks(np.full(len(patches.sizes), -1), meant[:0], [])

    numbers = np.concatenate([track.detections for track in tracks])
    track_of = np.repeat(np.arange(len(tracks)), [len(track.detections) for track in tracks])
    members = _members(numbers, track_of, len(first))
    all_looks = np.maximum(sums(seen, axis=1), 1e-9)
    claims = (sparse.diags(1 / all_looks) @ covered @ sparse.diags(scores) @ members).tocsr()
    is_claimed = claims.max(axis=1).toarray().ravel() >= LEAST_CLAIM
    votes = members.T @ meant
    owner = np.where(is_claimed, strongest(claims), -1)
    views = [set(track.views) for track in tracks]
    return LargeTracks(owner, votes / votes.max(axis=1, keepdims=True), views)


def _members(rows: Array, groups: Array, count: int) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, groups)), (count, groups.max(initial=-1) + 1))


def _associated(
    order: Array, covered: sparse.csc_matrix, seen: sparse.csc_matrix, view_of: Array, meant: Array, patches: Patches
) -> list[_Track]:
    """Greedy. Two detections in one view are two things.

    `covered` is patches × detections, and `seen` is patches × views.
    """
    tracks: list[_Track] = []
    for number in order.tolist():
        view = int(view_of[number])
        looks = seen[:, view].toarray().ravel()
        is_own = covered[:, number].toarray().ravel() > 0.5 * looks
        own = np.flatnonzero(is_own)
        if not len(own):
            continue
        best = None
        best_overlap = LEAST_OVERLAP
        for track in tracks:
            shared = patches.sizes[track.patches[is_own[track.patches]]].sum()
            if not shared or view in track.views or not (meant[track.detections] @ meant[number]).any():
                continue
            # Each is judged only on what the other's views saw of it.
            theirs = patches.sizes[track.patches[looks[track.patches] > 0]].sum()
            ours = patches.sizes[own[seen[:, track.views].getnnz(axis=1)[own] > 0]].sum()
            overlap = shared / (theirs + ours - shared)
            if overlap > best_overlap:
                best = track
                best_overlap = overlap
        if best is None:
            best = _Track(own, [])
            tracks.append(best)
        best.patches = np.union1d(best.patches, own)
        best.views.append(view)
        best.detections.append(number)
    return tracks
