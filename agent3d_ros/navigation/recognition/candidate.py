"""Something that may be the target, and the votes of the views that have shown it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import BELOW_FLOOR_M
from agent3d_ros.navigation.planar import gaps_to
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.semantic_map import SemanticMap

SECOND_VIEW_M = 0.4  # a view from nearer to an earlier one gets no vote
NEAR_M = 3.5  # looks from farther off cannot settle a candidate
# Chances are shared among some ninety labels, many of them alike, so well under a half is a clear lead.
WORTH_A_VISIT = 0.2
CONFIRMED = 0.38
MOST_LOOKS = 3
STOREY_M = 2.6  # what is higher above the floor is upstairs


class CandidateVote(NamedTuple):
    """The place of the camera, and the chance that its view gave."""

    x: float
    y: float
    weight: float
    chance: float


@dataclass(eq=False)
class TargetCandidate:
    points: Array
    votes: list[CandidateVote] = field(default_factory=list)
    from_map: bool = False
    stalled_m: float = math.inf  # how far off an approach came to an end

    @property
    def center(self) -> Array:
        return (self.points.min(axis=0) + self.points.max(axis=0)) / 2

    @property
    def belief(self) -> float:
        *_, weights, chances = np.transpose(self.votes)
        return float(np.average(chances, weights=weights))

    @property
    def is_confirmed(self) -> bool:
        places = [(vote.x, vote.y) for vote in self.votes if vote.chance >= WORTH_A_VISIT]
        return len(places) >= 2 and self.gaps_m(np.array(places)).min() < NEAR_M and self.belief >= CONFIRMED

    @property
    def is_open(self) -> bool:
        """It is confirmed, or still worth a look."""
        return self.is_confirmed or (self._near_looks < MOST_LOOKS and self.belief >= WORTH_A_VISIT)

    def vote_hidden(self, eye: Array) -> None:
        """A view that was aimed at it does not show it. That says little, since something may stand in between."""
        self.votes.append(CandidateVote(eye[0], eye[1], weight=0.05, chance=0.0))

    def needs_look_from(self, eye: Array) -> bool:
        is_near = self.gaps_m(eye) < NEAR_M
        return not self.seen_from(eye) and (self._near_looks < MOST_LOOKS if is_near else len(self.votes) < 2)

    def gaps_m(self, spots: Array) -> Array:
        """Measured horizontally, to the body of the thing and not to a stray point."""
        return gaps_to(self.points, spots, nth=min(5, len(self.points)))

    def seen_from(self, spots: Array, margin_m: float = 0.0) -> Array:
        return gaps_to(self._eyes, spots) < SECOND_VIEW_M + margin_m

    def is_same(self, other: "TargetCandidate", within_m: float) -> bool:
        """Either may be only a part of the other."""
        return any(np.median(a.gaps_m(b.points)) < within_m for a, b in ((self, other), (other, self)))

    @property
    def _eyes(self) -> Array:
        return np.reshape(self.votes, (-1, 4))[:, :2]

    @property
    def _near_looks(self) -> int:
        return int(np.sum(self.gaps_m(self._eyes) < NEAR_M))


def remembered(known: SemanticMap, thing: MapObject) -> TargetCandidate:
    """A stored map is one vote, from no place: things move, so the robot must see them again."""
    vote = CandidateVote(1e6, 1e6, weight=0.2, chance=max(thing.confidence, CONFIRMED))
    return TargetCandidate(known.points_of(thing), [vote], from_map=True)


def is_on_storey(z: float, floor_z: float) -> bool:
    return -BELOW_FLOOR_M < z - floor_z < STOREY_M
