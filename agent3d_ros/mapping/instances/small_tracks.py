"""Small things, associated across views by place and appearance. They are made of pixels, and not of voxels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.mapping.arrays import unit_vector
from agent3d_ros.mapping.instances.small_detections import SmallDetection, small_detections
from agent3d_ros.mapping.objects.naming import SizePrior
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.identity import Cues, same_odds

SHAPE_DETECTIONS = 3
LOOKED_PX = 10  # SAM leaves no wider gap between its regions

# Chosen on the rooms and photos that docs/figures.md lists as used in tuning.
PLACE_ERROR_M = 0.035  # for each metre from the camera
DEPTH_SLACK = 2.0  # times that, along the line of sight: a mask's depth may be that of the table behind
EVEN_REACH = 0.8  # at this share of those errors, the cues alone decide
EVEN_REPEAT_M = 0.17  # the same for two tracks that no view shows together
REPEAT_M = 0.22  # so far apart, one thing may be found twice
PILE_REACH_M = 1.0
PILE_GAP_M = 0.05


@dataclass(frozen=True, eq=False)
class SmallTrack:
    """The best detection comes first. A pile has the `parts` that it was put together from."""

    detections: tuple[SmallDetection, ...]
    prior: SizePrior
    parts: tuple["SmallTrack", ...] = ()

    @cached_property
    def views(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(detection.view for detection in self.detections))

    @cached_property
    def center(self) -> Array:
        """Where most detections agree that it is."""
        centers = np.array([detection.center for detection in self.detections])
        gaps_m = np.linalg.norm(centers[:, None] - centers, axis=2)
        medoid = np.argmin(gaps_m @ self._weights)
        pull = self._weights / (0.03 + gaps_m[medoid]) ** 2
        return np.average(centers, axis=0, weights=pull)

    @cached_property
    def embedding(self) -> Array:
        return unit_vector(self._weights @ np.array([detection.embedding for detection in self.detections]))

    @cached_property
    def descriptor(self) -> Array:
        """Empty if its views have none."""
        weighted = [each.weight * each.descriptor for each in self.detections if len(each.descriptor)]
        return unit_vector(np.sum(weighted, axis=0)) if weighted else np.zeros(0, np.float32)

    @cached_property
    def points(self) -> Array:
        """Of a few good detections near its centre. More would be smeared by the errors of their poses."""
        if self.parts:
            return np.concatenate([part.points for part in self.parts])
        gaps_m = np.linalg.norm([detection.center - self.center for detection in self.detections], axis=1)
        merit = self._weights / (0.03 + gaps_m)
        best = np.argsort(-merit)[:SHAPE_DETECTIONS]
        return np.concatenate([self.detections[i].points for i in best if merit[i] > 0.4 * merit.max()])

    @cached_property
    def chances(self) -> Array:
        votes = self._weights @ np.array([detection.probabilities for detection in self.detections])
        return self.prior.chances(votes, self.points)

    @cached_property
    def label(self) -> int:
        return int(np.argmax(self.chances * self.prior.may_be_small))

    @cached_property
    def cues(self) -> Cues:
        return Cues(self.descriptor, self.prior.labels.labels[self.label].name, bool(self.chances[self.label] > 0.5))

    @cached_property
    def _weights(self) -> Array:
        return np.array([detection.weight for detection in self.detections])

    def misses(self, observations: Sequence[Observation]) -> float:
        """How many views had as good a look at its place as its detections, and found nothing there."""
        usual_px, size_m = np.median([(each.across_px, each.across_m) for each in self.detections], axis=0)
        count = 0.0
        for number, observation in enumerate(observations):
            view = observation.view
            in_camera = (self.center - view.map_from_camera[:3, 3]) @ view.map_from_camera[:3, :3]
            if in_camera[2] <= 0 or number in self.views or not observation.region_count:
                continue
            inside, row, column = view.intrinsics.strided(view.step).project(in_camera[None])
            is_shown = len(inside) and view.depth_mm[row[0], column[0]] / 1000 > in_camera[2] - size_m
            if is_shown and _was_looked_at(observation.regions, row[0], column[0]):
                count += min(size_m * view.intrinsics.fx / in_camera[2] / usual_px, 1) ** 2
        return count

    def is_beside(self, detections: Sequence[SmallDetection]) -> bool:
        """Whether a view shows it and these as two things. Depth and a detector may each have found the same one."""
        own = {(each.view, bool(each.kind)) for each in self.detections}
        return any((each.view, bool(each.kind)) in own for each in detections)


def small_tracks(observations: Sequence[Observation], prior: SizePrior) -> list[SmallTrack]:
    """Greedy, from the best detection down."""
    detections = [each for number, seen in enumerate(observations) for each in small_detections(number, seen)]
    tracks: list[SmallTrack] = []
    centers = np.zeros((len(detections), 3))
    for detection in sorted(detections, key=lambda each: -each.weight):
        near = np.flatnonzero(np.linalg.norm(centers[: len(tracks)] - detection.center, axis=1) < 0.5)
        odds = {i: _odds(detection, tracks[i]) for i in near.tolist()}
        best = max(odds, key=odds.__getitem__, default=None)
        if best is None or odds[best] < 0:
            best = len(tracks)
            tracks.append(SmallTrack((), prior))
        tracks[best] = SmallTrack((*tracks[best].detections, detection), prior)
        centers[best] = tracks[best].center
    return _without_repeats(tracks)


def _was_looked_at(regions: Array, row: int, column: int) -> bool:
    """A later round's view has regions only around what was new."""
    rows, columns = (slice(max(each - LOOKED_PX, 0), each + LOOKED_PX + 1) for each in (row, column))
    return bool((regions[rows, columns] >= 0).any())


def _odds(detection: SmallDetection, track: SmallTrack) -> float:
    """That it shows the track's thing. The label is the detector's class, since one view's own is too unsure."""
    if track.is_beside([detection]):
        return -np.inf
    first = track.detections[0]
    range_m = float(np.linalg.norm(detection.center - detection.eye))
    reach_m = 0.25 * (detection.across_m + first.across_m) + PLACE_ERROR_M * max(range_m, 1)
    across_m, along_m = detection.offset_m(track.center)
    apart = float(np.hypot(across_m, along_m / DEPTH_SLACK) / (EVEN_REACH * reach_m))
    kind = detection.kind if any(each.kind == detection.kind for each in track.detections) else first.kind
    return same_odds(Cues(detection.descriptor, detection.kind), Cues(track.descriptor, kind), apart)


def _without_repeats(tracks: list[SmallTrack]) -> list[SmallTrack]:
    """Like neighbours that no view shows together are one thing, and books that touch are one row."""
    kept: list[SmallTrack] = []
    centers = np.zeros((len(tracks), 3))
    for track in sorted(tracks, key=lambda track: -len(track.detections)):
        for i in np.flatnonzero(np.linalg.norm(centers[: len(kept)] - track.center, axis=1) < PILE_REACH_M):
            if merged := _merged(kept[i], track):
                kept[i] = merged
                centers[i] = merged.center
                break
        else:
            centers[len(kept)] = track.center
            kept.append(track)
    return kept


def _merged(a: SmallTrack, b: SmallTrack) -> SmallTrack | None:
    label = a.prior.labels.labels[a.label]
    apart = float(np.linalg.norm(a.center - b.center)) / EVEN_REPEAT_M
    detections = tuple(sorted(a.detections + b.detections, key=lambda each: -each.weight))
    if same_odds(a.cues, b.cues, apart) > 0 and not a.is_beside(b.detections):
        return SmallTrack(detections, a.prior, a.parts)
    if label.pile and a.label == b.label and cKDTree(a.points).query(b.points)[0].min() < PILE_GAP_M:
        size_m = np.ptp(np.vstack([a.points, b.points]), axis=0)
        if size_m[2] <= (label.tall or np.inf) and size_m[:2].max() <= (label.span or np.inf):
            return SmallTrack(detections, a.prior, (*(a.parts or [a]), b))
    return None
