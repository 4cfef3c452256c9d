"""Which candidates become objects, so that each thing is there once."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, VoxelMap
from agent3d_ros.mapping.instances.small_tracks import REPEAT_M
from agent3d_ros.mapping.objects.candidates import Candidate
from agent3d_ros.mapping.objects.confidence import ObjectScore
from agent3d_ros.mapping.semantics.label_fusion import Labelling
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.boxes import OrientedBox, Triple, body_of, rounded
from agent3d_ros.scene.codes import Code
from agent3d_ros.scene.objects import MIN_VOXELS, Crop, ObjectNaming

MOST_CROPS = 3
SINGLE_M = 0.65  # a label with a longer usual side may stand for a row or a pile
LEAST_CHANCE = 0.05  # of a label that is kept with an object
MOST_FOR_RIVAL = 0.45
ARRIVED_THING = 0.8  # the least chance to be a thing, for what stands where earlier views saw nothing
WHOLE_SHARE = 0.4  # a small thing that makes up this much of a group of patches is that group


@dataclass(frozen=True, eq=False)
class Instance:
    """What is kept of an object besides its voxels."""

    label: int
    score: ObjectScore
    embedding: Array
    views: tuple[int, ...]  # indices of the observations, best first
    crops: tuple[Crop, ...]
    outline: Array | None = None  # a small thing's own points, from the middle of its voxels, so they move with them
    floor_z: float | None = None  # that its box reaches down to
    name: str | None = None
    corrected: bool = False
    first_seen_s: float | None = None  # once its voxels no longer say so
    description: str | None = None
    untaught: ObjectNaming | None = None
    codes: tuple[Code, ...] = ()
    chances: tuple[tuple[str, float], ...] = ()
    descriptor: Array = field(default_factory=lambda: np.zeros(0, np.float32))  # empty where its views had none
    color: Triple | None = None  # a small thing's own. Its voxels also hold that of its support, and of what was there.

    @property
    def is_small(self) -> bool:
        return self.outline is not None

    @property
    def is_confirmed(self) -> bool:
        return self.corrected and self.score == (1, True)

    @property
    def least_voxels(self) -> int:
        """With fewer, it is no object."""
        return 1 if self.is_small else MIN_VOXELS

    def points_on(self, voxel_points: Array) -> Array:
        """Its finest points: a small thing's own, or else those of its voxels."""
        return voxel_points if self.outline is None else voxel_points.mean(axis=0) + self.outline

    def bounds_on(self, voxel_points: Array) -> Array:
        points = self.points_on(voxel_points)
        return np.array([points.min(axis=0), points.max(axis=0)])

    def renumbered(self, numbers: Mapping[int, int]) -> "Instance":
        """Views that have no new number are left out."""
        crops = tuple(replace(crop, view=numbers[crop.view]) for crop in self.crops if crop.view in numbers)
        return replace(self, views=tuple(numbers[view] for view in self.views if view in numbers), crops=crops)


@dataclass(frozen=True, eq=False)
class Selection:
    """The arrays have an entry for each of the part's rows, with -1 for none. `instance` indexes `instances`."""

    label: Array
    instance: Array
    confidence: Array
    instances: list[Instance]


@dataclass(eq=False)
class _ScoredCandidate:
    candidate: Candidate
    score: ObjectScore
    box: OrientedBox


def select_objects(
    labelling: Labelling,
    part: VoxelMap,
    observations: Sequence[Observation],
    labels: LabelSet,
    has_come: Callable[[Candidate], bool] = lambda candidate: False,
) -> Selection:
    """The points of a named object take its label. A doubtful candidate is taken only if it `has_come`."""
    scored = []
    for candidate in labelling.candidates:
        score = candidate.score
        if not score and has_come(candidate):
            score = ObjectScore(max(candidate.thing, ARRIVED_THING), False)
        if score:
            scored.append(_ScoredCandidate(candidate, score, _box_of(candidate, part)))
    scored.sort(key=lambda each: (each.candidate.is_small, not each.score.is_named, -each.score.confidence))
    suppression = _DuplicateSuppression(part, labels, labelling.candidates)
    for each in scored:
        suppression.offer(each)

    label = labelling.label.copy()
    confidence = labelling.confidence.copy()
    instances: list[Instance] = []
    numbers = np.full(len(suppression.chosen) + 1, -1)
    for number, each in enumerate(suppression.chosen):
        own = np.flatnonzero(suppression.owner == number)
        if instance := _instance(each, part.points[own], observations, labels):
            numbers[number] = len(instances)
            instances.append(instance)
            if each.score.is_named:
                label[own] = instance.label
                confidence[own] = each.candidate.chances[instance.label]
    return Selection(label, numbers[suppression.owner], confidence, instances)


class _DuplicateSuppression:
    """As non-maximum suppression: offer it the large candidates first, and of each kind the surer ones first."""

    def __init__(self, part: VoxelMap, labels: LabelSet, candidates: Sequence[Candidate]) -> None:
        self._points = part.points
        self._spans_m = [label.span or np.inf for label in labels.labels]
        self._groups = [each for each in candidates if not each.is_small]
        self.chosen: list[_ScoredCandidate] = []
        self.owner = np.full(len(part), -1)  # for each voxel, an index of `chosen`

    def offer(self, new: _ScoredCandidate) -> None:
        if new.candidate.is_small:
            self._offer_small(new)
        elif (whole := self._whole_around(new)) is not None:
            self.owner[new.candidate.voxels] = whole
        else:
            self._take(new, new.candidate.voxels)

    def _take(self, new: _ScoredCandidate, voxels: Array) -> None:
        self.owner[voxels] = len(self.chosen)
        self.chosen.append(new)

    def _whole_around(self, new: _ScoredCandidate) -> int | None:
        """The base of a chair lies in that chair's box, and a shelf in the bookshelf's. Its books are no part of it."""
        span_m = self._spans_m[new.candidate.label]
        for number, other in self._near(new):
            is_peer = 0.6 < span_m / self._spans_m[other.candidate.label] < 1 / 0.6
            if is_peer and self._lies_in(new, other):
                return number
        return None

    def _lies_in(self, part: _ScoredCandidate, whole: _ScoredCandidate) -> bool:
        return bool(whole.box.holds(self._points[part.candidate.voxels], 0.08).mean() > 0.7)

    def _near(self, new: _ScoredCandidate) -> list[tuple[int, _ScoredCandidate]]:
        return [
            (number, other)
            for number, other in enumerate(self.chosen)
            if math.dist(other.box.center, new.box.center) < max(other.box.size) + max(new.box.size)
        ]

    def _offer_small(self, new: _ScoredCandidate) -> None:
        """It gets its voxels, unless it repeats a surer thing, or is one book of a row or the shade of a lamp."""
        candidate = new.candidate
        voxels = new.candidate.voxels
        hosts = self.owner[voxels]
        is_single = self._spans_m[candidate.label] <= SINGLE_M  # then a group with its label is several such things
        is_free = np.ones(len(voxels), bool)
        replaced = []
        for number, other in self._near(new):
            count = np.sum(hosts == number)
            is_same_kind = other.candidate.label == candidate.label
            # Errors of pose may put its pixels a little beside its voxels.
            is_at_it = count or math.dist(other.box.center, new.box.center) < REPEAT_M
            if other.candidate.is_small:
                if count >= 0.5 * len(voxels) or (is_same_kind and _are_nested(new.box, other.box)):
                    return
                is_free &= hosts != number
            elif count >= WHOLE_SHARE * len(other.candidate.voxels) or (is_at_it and is_same_kind and is_single):
                if other.score.is_named and not new.score.is_named:
                    return
                replaced.append(number)
        if self._is_one_of_many(candidate):
            return
        self.owner[np.isin(self.owner, replaced)] = -1
        self._take(new, voxels[is_free])

    def _is_one_of_many(self, small: Candidate) -> bool:
        if self._spans_m[small.label] <= SINGLE_M:
            return False
        groups = (each.voxels for each in self._groups if each.label == small.label)
        larger = (voxels for voxels in groups if WHOLE_SHARE * len(voxels) > len(small.voxels))
        center = self._points[small.voxels].mean(axis=0)
        return any(np.linalg.norm(self._points[voxels] - center, axis=1).min() < 0.15 for voxels in larger)


def _are_nested(a: OrientedBox, b: OrientedBox) -> bool:
    return bool(a.holds(np.array([b.center]), 0.01)[0] or b.holds(np.array([a.center]), 0.01)[0])


def _box_of(candidate: Candidate, part: VoxelMap) -> OrientedBox:
    points = part.points[candidate.voxels] if candidate.points is None else candidate.points
    return OrientedBox.around(body_of(points, VOXEL_M / 2, candidate.floor_z), VOXEL_M / 2)


def _instance(
    chosen: _ScoredCandidate, voxel_points: Array, observations: Sequence[Observation], labels: LabelSet
) -> Instance | None:
    candidate = chosen.candidate
    if len(voxel_points) < (1 if candidate.is_small else MIN_VOXELS):
        return None
    points = voxel_points if candidate.points is None else candidate.points
    points = points[:: 1 + len(points) // 500]
    crops = _crops(candidate, points, observations)
    if not crops:
        return None
    outline = None if candidate.points is None else (candidate.points - voxel_points.mean(axis=0)).astype(np.float32)
    return Instance(
        label=candidate.label,
        score=chosen.score,
        embedding=candidate.embedding,
        views=candidate.views,
        crops=crops,
        outline=outline,
        floor_z=candidate.floor_z,
        untaught=candidate.untaught,
        description=_description(candidate, points, observations),
        chances=label_chances(candidate, labels),
        descriptor=candidate.descriptor,
        color=color_in(crops, observations) if candidate.is_small else None,
    )


def label_chances(candidate: Candidate, labels: LabelSet) -> tuple[tuple[str, float], ...]:
    """If it is a thing and its label is wrong, the other labels share that chance as its looks say."""
    others = candidate.chances.copy()
    others[candidate.label] = 0
    chances = max(candidate.thing - candidate.named, (1 - candidate.named) / 2) * others / max(others.sum(), 0.05)
    chances = np.minimum(chances, np.minimum(2 * others, MOST_FOR_RIVAL))
    likely = [i for i in np.argsort(-chances).tolist() if chances[i] >= LEAST_CHANCE and not labels.labels[i].structure]
    rest = ((labels.labels[i].name, round(float(chances[i]), 3)) for i in likely)
    return (labels.labels[candidate.label].name, round(candidate.named, 3)), *rest


def _description(candidate: Candidate, points: Array, observations: Sequence[Observation]) -> str | None:
    """What a VLM said of the region that shows most of it, among those that it gave the same label."""
    shown: Counter[str] = Counter()
    for observation in (observations[view] for view in candidate.views[:MOST_CROPS] if observations[view].words):
        _, rows, columns = observation.view.shows(points)
        labels = observation.probabilities.argmax(axis=1)
        for region, count in Counter(observation.regions[rows, columns].tolist()).items():
            if region >= 0 and labels[region] == candidate.label and observation.words[region].description:
                shown[observation.words[region].description] += count
    return shown.most_common(1)[0][0] if shown else None


def _crops(candidate: Candidate, points: Array, observations: Sequence[Observation]) -> tuple[Crop, ...]:
    """From its best views. Those that show it whole come first."""
    views = candidate.views[: 2 * MOST_CROPS]
    crops = filter(None, (crop_around(points, number, observations[number].view) for number in views))
    return tuple(sorted(crops, key=lambda crop: min(crop.box) < 0.01 or max(crop.box) > 0.99)[:MOST_CROPS])


def color_in(crops: Sequence[Crop], observations: Sequence[Observation]) -> Triple | None:
    """The mean colour of the small thing that fills most of a crop. None if no crop has one, or has a photo."""
    for crop in crops:
        observation = observations[crop.view]
        if not (observation.region_count and observation.view.has_photo):
            continue
        regions = observation.regions
        left, top, right, bottom = np.rint(np.multiply(crop.box, regions.shape[::-1] * 2)).astype(int)
        sizes = np.bincount(regions[top:bottom, left:right].ravel() + 1, minlength=observation.region_count + 1)[1:]
        sizes *= observation.detected["is_small"]
        if sizes.any():
            return rounded(np.mean(observation.view.frame().color[regions == sizes.argmax()], axis=0))
    return None


def crop_around(points: Array, number: int, view: View, least_share: float = 0) -> Crop | None:
    """None unless the view, which has this `number`, shows that share of the points."""
    box = view.box_around(points, least_share)
    return Crop(number, tuple(np.round(box, 4).tolist())) if box else None
