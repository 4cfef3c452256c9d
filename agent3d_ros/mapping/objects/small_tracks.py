"""Small things, associated across views by place and appearance. They are made of pixels, and not of voxels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import softmax

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.mapping.objects.small_detections import SmallDetection, sightings_in
from agent3d_ros.mapping.tuning import Association
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation

FURNITURE_M = 1.25  # a label with a longer usual side is never a small thing
SHAPE_SIGHTINGS = 3


class SmallNaming:
    """What a small thing's size and place say of each label."""

    def __init__(self, labels: LabelSet, floor_z: float, tuning: Association) -> None:
        self.labels, self._floor_z, self.tuning = labels, floor_z, tuning
        self._limits_m = np.array([(label.span or np.inf, label.tall or np.inf) for label in labels.labels])
        self._heights_m = np.array([label.height or (-np.inf, np.inf) for label in labels.labels])
        self.may_be_small = np.array(
            [not label.structure and (label.span or 0) <= FURNITURE_M for label in labels.labels]
        )

    def odds(self, points: Array) -> Array:
        low, high = np.percentile(points, [3, 97], axis=0)
        size_m, height_m = ((high - low)[:2].max(), (high - low)[2]), (low[2] + high[2]) / 2 - self._floor_z
        excess = np.log(np.maximum((size_m / self._limits_m).max(axis=1), 1))
        outside_m = np.maximum(self._heights_m[:, 0] - height_m, height_m - self._heights_m[:, 1])
        return -self.tuning.oversize_cost * excess - np.clip(outside_m / self.tuning.height_fade_m, 0, 4)


@dataclass(frozen=True, eq=False)
class SmallTrack:
    """The best sighting comes first. A pile has the `parts` that it was put together from."""

    sightings: tuple[SmallDetection, ...]
    naming: SmallNaming
    parts: tuple["SmallTrack", ...] = ()

    @cached_property
    def views(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(sighting.view for sighting in self.sightings))

    @cached_property
    def center(self) -> Array:
        """Where most sightings agree that it is."""
        centers = np.array([sighting.center for sighting in self.sightings])
        gaps_m = np.linalg.norm(centers[:, None] - centers, axis=2)
        pull = self._weights / (0.03 + gaps_m[np.argmin(gaps_m @ self._weights)]) ** 2
        return np.average(centers, axis=0, weights=pull)

    @cached_property
    def embedding(self) -> Array:
        total = self._weights @ np.array([sighting.embedding for sighting in self.sightings])
        return (total / max(np.linalg.norm(total), 1e-9)).astype(np.float32)

    @cached_property
    def points(self) -> Array:
        """Of a few good sightings near its centre. More would be smeared by the errors of their poses."""
        if self.parts:
            return np.concatenate([part.points for part in self.parts])
        gaps_m = np.linalg.norm([sighting.center - self.center for sighting in self.sightings], axis=1)
        merit = self._weights / (0.03 + gaps_m)
        best = np.argsort(-merit)[:SHAPE_SIGHTINGS]
        return np.concatenate([self.sightings[i].points for i in best if merit[i] > 0.4 * merit.max()])

    @cached_property
    def chances(self) -> Array:
        """Of each label, by all the looks and by its size and place. All 0 if no look gave it a name."""
        total = self._weights @ np.array([sighting.probabilities for sighting in self.sightings])
        return softmax(np.log(total + 1e-30) + self.naming.odds(self.points)) * total.any()

    @cached_property
    def label(self) -> int:
        return int(np.argmax(self.chances * self.naming.may_be_small))

    @cached_property
    def _weights(self) -> Array:
        return np.array([sighting.weight for sighting in self.sightings])

    def misses(self, observations: Sequence[Observation]) -> float:
        """How many views had as good a look at its place as its sightings, and found nothing there."""
        usual_px, size_m = np.median([(each.across_px, each.across_m) for each in self.sightings], axis=0)
        count = 0.0
        for number, observation in enumerate(observations):
            view = observation.view
            in_camera = (self.center - view.map_from_camera[:3, 3]) @ view.map_from_camera[:3, :3]
            if in_camera[2] <= 0 or number in self.views or not observation.region_count:
                continue
            inside, row, column = view.intrinsics.strided(view.step).project(in_camera[None])
            if len(inside) and view.depth_mm[row[0], column[0]] / 1000 > in_camera[2] - size_m:
                count += min(size_m * view.intrinsics.fx / in_camera[2] / usual_px, 1) ** 2
        return count

    def is_beside(self, sightings: Sequence[SmallDetection]) -> bool:
        """Whether a view shows it and these as two things. Depth and a detector may each have found the same one."""
        own = {(each.view, bool(each.kind)) for each in self.sightings}
        return any((each.view, bool(each.kind)) in own for each in sightings)


def small_tracks(observations: Sequence[Observation], naming: SmallNaming) -> list[SmallTrack]:
    """Greedy, from the best sighting down."""
    sightings = [each for number, seen in enumerate(observations) for each in sightings_in(number, seen)]
    tracks: list[SmallTrack] = []
    centers = np.zeros((len(sightings), 3))
    for sighting in sorted(sightings, key=lambda each: -each.weight):
        near = np.flatnonzero(np.linalg.norm(centers[: len(tracks)] - sighting.center, axis=1) < 0.5)
        costs = {i: _cost(sighting, tracks[i], naming.tuning) for i in near.tolist()}
        best = min(costs, key=costs.__getitem__, default=None)
        if best is None or costs[best] > 1:
            best = len(tracks)
            tracks.append(SmallTrack((), naming))
        tracks[best] = SmallTrack((*tracks[best].sightings, sighting), naming)
        centers[best] = tracks[best].center
    return _without_repeats(tracks)


def _cost(sighting: SmallDetection, track: SmallTrack, tuning: Association) -> float:
    """Under 1 where they may be one thing. Things that look alike may be further apart."""
    if track.is_beside([sighting]):
        return np.inf
    first, range_m = track.sightings[0], float(np.linalg.norm(sighting.center - sighting.eye))
    reach_m = 0.25 * (sighting.across_m + first.across_m) + tuning.place_error_m * max(range_m, 1)
    is_alike = any(
        (other.kind and other.kind == sighting.kind) or other.embedding @ sighting.embedding > tuning.alike_cosine
        for other in track.sightings
    )
    across_m, along_m = sighting.offset_m(track.center)
    return float(np.hypot(across_m, along_m / tuning.depth_slack) / reach_m * (1 if is_alike else tuning.unlike_factor))


def _without_repeats(tracks: list[SmallTrack]) -> list[SmallTrack]:
    """Two neighbours of one name that no view shows together are one thing, and books that touch are one row."""
    kept: dict[int, list[SmallTrack]] = {}
    for track in sorted(tracks, key=lambda track: -len(track.sightings)):
        peers = kept.setdefault(track.label, [])
        for i, peer in enumerate(peers):
            if merged := _merged(peer, track):
                peers[i] = merged
                break
        else:
            peers.append(track)
    return [track for peers in kept.values() for track in peers]


def _merged(a: SmallTrack, b: SmallTrack) -> SmallTrack | None:
    label, gap_m = a.naming.labels.labels[a.label], np.linalg.norm(a.center - b.center)
    sightings = tuple(sorted(a.sightings + b.sightings, key=lambda each: -each.weight))
    if gap_m < a.naming.tuning.repeat_m and not a.is_beside(b.sightings):
        return SmallTrack(sightings, a.naming, a.parts)
    if label.pile and gap_m < 1 and cKDTree(a.points).query(b.points)[0].min() < a.naming.tuning.pile_gap_m:
        size_m = np.ptp(np.vstack([a.points, b.points]), axis=0)
        if size_m[2] <= (label.tall or np.inf) and size_m[:2].max() <= (label.span or np.inf):
            return SmallTrack(sightings, a.naming, (*(a.parts or [a]), b))
    return None
