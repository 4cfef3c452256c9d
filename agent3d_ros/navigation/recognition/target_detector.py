"""Telling the target in the robot's views: a glance at each, and regions and a close-up where one is promising."""

import math

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import BELOW_FLOOR_M, Floor
from agent3d_ros.core.geometry.pictures import Box
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VoxelMap, taken, vectors
from agent3d_ros.mapping.objects.candidates import Candidate
from agent3d_ros.mapping.objects.confidence import log_odds
from agent3d_ros.mapping.objects.selection import MOST_FOR_RIVAL, label_chances
from agent3d_ros.mapping.semantics.label_fusion import LabelRule, fuse_labels
from agent3d_ros.mapping.teaching.recognition import Recognition, ThingLook
from agent3d_ros.mapping.teaching.renaming import recognised_candidates, taught_candidates
from agent3d_ros.navigation.planar import gaps_to
from agent3d_ros.navigation.recognition.candidate import HIDDEN_ODDS, MISS_ODDS, CandidateVote, TargetCandidate
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.navigation.recognition.target import Target
from agent3d_ros.perception.labellers.embedding import EmbeddingLabeller, from_cosines
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.chances import untaught_chance
from agent3d_ros.scene.objects import MIN_VOXELS

COLORS = """black white gray grey brown beige tan cream red maroon orange yellow gold green teal turquoise blue
    purple pink silver""".split()
PROMISING = 0.08  # the chance of the target in one tile of a glance
STRIKING = 0.5  # such a tile is worth a closer look, even if the map gives it another name
SAME_GLIMPSE_M = 1.0
PASSED_OVER_M = 0.7  # the middle of a tile may lie this far from what it shows
AROUND_M = 2.2  # of the map that is labelled around a promising spot
WELL_SHOWN = 0.5  # a near view that shows this share of a candidate should show what it is
# A close-up's chance is shared among some ninety labels, and is low in a blurred scan. So it has no veto.
EVEN_CLOSE_UP = 0.05
CLOSE_UP_WEIGHT = 0.3
MOST_VIEWS = 8


class TargetDetector:
    """`known` are the candidates that a stored map gives."""

    def __init__(self, target: Target, sight: Sight, rule: LabelRule, known: list[TargetCandidate]) -> None:
        self.candidates = known
        self._target = target
        self._sight = sight
        self._rule = rule
        models = sight.models
        self._labeller = EmbeddingLabeller.of(target.labels, models)
        self._worded = target.worded_labels
        self._colors = models.phrases([f"{color} {target.name}" for color in COLORS]) if target.color else None
        self._wanted = models.phrases([target.name, *filter(None, [target.place])]).mean(axis=0)
        self._renamed: dict[Observation, Observation] = {}
        self._examined: set[View] = set()
        self._scores: list[Array] = []
        self._value_map = np.zeros((0, 3))  # x, y, and how much what lies there resembles the target
        self._passed_over = cKDTree(np.zeros((0, 2)))
        self._glimpses: list[tuple[float, Array]] = []  # the chance and the place of each view's most striking tile

    def pass_over(self, points: Array) -> None:
        """Of things that are known already. What is seen at them is not examined."""
        self._passed_over = cKDTree(points[:, :2])

    def notice(self, view: View, geometry: VoxelMap, floor: Floor, checking: TargetCandidate | None = None) -> None:
        """Take in a view. `checking` is the candidate that it was aimed at."""
        spots = self._promising_spots(view, floor.z)
        if self._sight.has_observed(view):
            spots = self._named_spots(view)
        self._examine(view, spots, geometry, floor, checking)

    def review(self, geometry: VoxelMap, floor: Floor) -> None:
        """Take in the views that were named for some other reason."""
        for observation in self._sight.observations:
            if observation.view not in self._examined:
                self._examine(observation.view, self._named_spots(observation.view), geometry, floor, None)

    def _examine(
        self, view: View, spots: Array, geometry: VoxelMap, floor: Floor, checking: TargetCandidate | None
    ) -> None:
        eye = view.map_from_camera[:2, 3]
        same_m = 0.15 if self._target.surfaces_m else 0.3
        spots = spots[self._passed_over.query(spots[:, :2])[0] > PASSED_OVER_M]
        for candidate in self.candidates:
            if len(spots) and not candidate.needs_look_from(eye):
                spots = spots[candidate.gaps_m(spots) > same_m + 0.1]
        due = [each for each in self.candidates if each is checking or self._should_show(view, each)]
        spots = np.vstack([spots[:3], *(each.center for each in due)])
        if len(spots) or self._sight.has_observed(view):
            self._examined.add(view)
        if not len(spots):
            return
        for points, chance in self._objects_around(spots, view, geometry, floor):
            new = TargetCandidate(points)
            same = next((each for each in self.candidates if each.is_same(new, same_m)), None)
            if same is None:
                if self._vote(new, points, view, chance):
                    self.candidates.append(new)
            elif not same.seen_from(eye) and (same in due or gaps_to(spots, same.points).max() < AROUND_M):
                self._vote(same, points, view, chance)  # unless only a part of it was fused
        for candidate in due:
            if not candidate.seen_from(eye):
                is_shown = view.box_around(candidate.points, WELL_SHOWN)
                candidate.vote_against(eye, MISS_ODDS if is_shown else HIDDEN_ODDS)

    def _should_show(self, view: View, candidate: TargetCandidate) -> bool:
        eye = view.map_from_camera[:2, 3]
        is_due = candidate.is_pursued and candidate.gaps_m(eye) < candidate.near_m and not candidate.seen_from(eye)
        return bool(is_due and self._sight.has_observed(view) and view.box_around(candidate.points, WELL_SHOWN))

    def unexplained_glimpse(self, checked: list[Array]) -> Array | None:
        """The most striking place that gave no candidate, and is not among those `checked`."""
        for _, spot in sorted(self._glimpses, key=lambda glimpse: -glimpse[0]):
            gaps_m = [float(candidate.gaps_m(spot)) for candidate in self.candidates]
            gaps_m += [math.dist(spot[:2], place[:2]) for place in checked]
            if min(gaps_m, default=math.inf) > SAME_GLIMPSE_M:
                return spot
        return None

    def promise(self, spots: Array) -> Array:
        """How much what was seen around each spot resembles the target, in standard deviations."""
        likeness = self._value_map[:, 2]
        if len(likeness) < 2 or not len(spots):
            return np.zeros(len(spots))
        weights = np.exp(-np.sum((spots[:, None] - self._value_map[:, :2]) ** 2, axis=2) / 2)
        return weights @ ((likeness - likeness.mean()) / max(likeness.std(), 0.01)) / (weights.sum(axis=1) + 1)

    def _promising_spots(self, view: View, floor_z: float) -> Array:
        """Best first. The glance also adds to the value map."""
        tiles, embeddings = self._sight.glance(view)
        points, valid = view.points()
        seen = np.bincount(tiles[valid], minlength=len(embeddings)) > 0.2 * tiles.size / len(embeddings)
        if not seen.any():
            return np.zeros((0, 3))
        spots = voxels.group_means(tiles[valid], points, len(seen))[seen]
        embeddings = embeddings[seen]
        scores = self._labeller.cosines(embeddings)
        self._scores.append(scores)
        likeness = embeddings @ self._wanted - scores.mean(axis=1)
        self._value_map = np.vstack([self._value_map, np.column_stack([spots[:, :2], likeness])])
        stands_up = self._target.heights_m and self._target.heights_m[0] > 0
        chance = np.where(spots[:, 2] > floor_z + (0.08 if stands_up else 0), self._chance(scores), 0)
        if chance.max() >= STRIKING:
            self._glimpses.append((float(chance.max()), spots[chance.argmax()]))
        return spots[np.argsort(-chance)[: np.sum(chance >= PROMISING)]]

    def _chance(self, cosines: Array) -> Array:
        usual = np.concatenate(self._scores).mean(axis=0) if self._scores else 0
        return from_cosines(cosines - 0.5 * usual)[..., list(self._target.kinds)].sum(axis=-1)

    def _named_spots(self, view: View) -> Array:
        """The middles of the view's regions that may be the target, best first."""
        observation = self._with_target(self._sight.observe(view))
        if not observation.region_count:
            return np.zeros((0, 3))
        points, is_measured = view.points()
        regions = observation.regions[is_measured]
        kinds = [kind for kind in self._target.kinds if kind < len(self._worded.labels)]
        chances = observation.probabilities[:, kinds].sum(axis=1)
        looks = list(map(ThingLook, observation.descriptors, observation.embeddings))
        chances = chances + list(map(self._by_example, self._sight.recogniser.recognise(looks)))
        if self._target.particular:
            chances = chances + self._target.particular.resembles(observation.descriptors)
        has_depth = np.bincount(regions + 1, minlength=len(chances) + 1)[1:] > 0
        chances = np.where(has_depth, chances, 0)
        middles = voxels.group_means(regions + 1, points, len(chances) + 1)[1:]
        return middles[np.argsort(-chances)[: np.sum(chances >= PROMISING)]]

    def _by_example(self, recognition: Recognition | None) -> float:
        return recognition.chance if recognition and recognition.label in self._target.label_names else 0.0

    def _with_target(self, observation: Observation) -> Observation:
        """The map's labels may lack the target."""
        if not observation.region_count or observation.probabilities.shape[1] == len(self._worded.labels):
            return observation
        if observation not in self._renamed:
            chances = from_cosines(self._labeller.cosines(observation.embeddings)[:, : len(self._worded.labels)])
            self._renamed[observation] = observation.with_probabilities(chances)
        return self._renamed[observation]

    def _objects_around(self, spots: Array, view: View, geometry: VoxelMap, floor: Floor) -> list[tuple[Array, float]]:
        """The points and the chance of each thing near the spots that the view shows and that may be the target."""
        rows = geometry.around(spots.min(axis=0) - AROUND_M, spots.max(axis=0) + AROUND_M).unsorted_rows()
        gaps_m = cKDTree(spots[:, :2]).query(vectors(rows)["position"][:, :2], distance_upper_bound=AROUND_M)[0]
        part = VoxelMap.of(taken(rows, np.isfinite(gaps_m) & (rows["z"] > floor.z - BELOW_FLOOR_M)))
        newest = self._sight.observe(view)
        probes = part.points[:: 1 + len(part) // 500]
        others = [
            each for each in self._sight.observations if each is not newest and len(each.view.shows(probes)[0]) > 10
        ]
        observations = list(map(self._with_target, [*others[-MOST_VIEWS + 1 :], newest]))
        found = []
        fused = fuse_labels(part, observations, self._worded, floor, self._rule).candidates
        taught, labels = taught_candidates(fused, part, self._worded, self._sight.recogniser)
        recognitions = recognised_candidates(fused, part, self._sight.recogniser)
        for candidate, recognition in zip(taught, recognitions, strict=True):
            points = part.points[candidate.voxels] if candidate.points is None else candidate.points
            is_in_newest = len(observations) - 1 in candidate.views
            if is_in_newest and len(points) >= MIN_VOXELS:
                chance = self._fit(candidate, points, part, labels, recognition)
                found += [(points, chance)] if chance >= PROMISING else []
        return sorted(found, key=lambda each: -each[1])

    def _fit(
        self, fused: Candidate, points: Array, part: VoxelMap, labels: LabelSet, recognition: Recognition | None
    ) -> float:
        """The chance that it is the target, as the map would give it."""
        target = self._target
        if target.particular:
            colors = vectors(taken(part.rows, fused.voxels))["color"]
            return target.particular.chance(fused.descriptor, points, colors) if len(fused.descriptor) else 0.0
        named = sum(chance for name, chance in label_chances(fused, labels) if name in target.label_names)
        # What is too little like an example to get its label is still worth a nearer look.
        alike = min(self._by_example(recognition), MOST_FOR_RIVAL)
        return min(max(named, alike, untaught_chance(fused.untaught, target.label_names)), 1)

    def _vote(self, candidate: TargetCandidate, points: Array, view: View, chance: float) -> bool:
        """For the thing with these points. False if the view hides them."""
        if (box := view.box_around(points)) is None:
            return False
        eye = view.map_from_camera[:2, 3]
        odds = 0.0 if self._target.particular else self._close_up_odds(view, box)
        # What is much less like the target is rather its neighbour, and a ban must not move there.
        if chance >= max((vote.chance for vote in candidate.sightings), default=0) / 2:
            candidate.points = points
        if odds is None:
            candidate.vote_against(eye, MISS_ODDS)
        else:
            candidate.votes.append(CandidateVote(eye[0], eye[1], chance, odds))
        return True

    def _close_up_odds(self, view: View, box: Box) -> float | None:
        """For the target or against it. None if three colours fit better than the one that is asked for."""
        (embedding,) = self._sight.models.close_ups(view, [box])
        if self._colors is not None:
            likeness = self._colors @ embedding
            if np.sum(likeness > likeness[COLORS.index(self._target.color)]) >= 3:
                return None
        if self._target.is_taught:
            return 0.0
        chance = self._chance(self._labeller.cosines(embedding[None]))[0]
        return CLOSE_UP_WEIGHT * float(log_odds(chance) - log_odds(EVEN_CLOSE_UP))
