"""Something that may be the target, and the votes of the views that have shown it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import BELOW_FLOOR_M
from agent3d_ros.mapping.objects.confidence import log_odds
from agent3d_ros.navigation.planar import gaps_to
from agent3d_ros.scene.chances import LIKELY, SURE

SECOND_VIEW_M = 0.4  # a view from nearer to an earlier one gets no vote
NEAR_M = 3.0  # looks from farther off cannot confirm a candidate
WORTH_A_VISIT = 0.2
WORTH_A_BAN = 0.35
MOST_LOOKS = 3
MISS_ODDS = -1.0  # for a view that shows its place, and no such thing there
HIDDEN_ODDS = -0.3  # for one that was aimed at it and does not show it: something may stand in between
NOWHERE = 1e6
STOREY_M = 2.6  # what is higher above the floor is upstairs


class CandidateVote(NamedTuple):
    """The place of a view. `chance` is what it and the views before it give together, or 0 if it missed the thing.

    `odds` are the log odds that this view alone adds.
    """

    x: float
    y: float
    chance: float
    odds: float = 0.0


@dataclass(eq=False)
class TargetCandidate:
    """`ceiling` is the most that a find of it may claim, however well the views agree."""

    points: Array
    votes: list[CandidateVote] = field(default_factory=list)
    from_map: bool = False
    ceiling: float = 1.0
    near_m: float = NEAR_M
    stalled_m: float = math.inf  # how far off an approach came to an end
    has_viewpoint: bool = True  # from which it has not been seen yet

    @classmethod
    def remembered(cls, points: Array, chance: float) -> "TargetCandidate":
        """A stored map is one vote, from no place: things move, so the robot must see them again."""
        return cls(points, [CandidateVote(NOWHERE, NOWHERE, chance)], from_map=True)

    @property
    def center(self) -> Array:
        return (self.points.min(axis=0) + self.points.max(axis=0)) / 2

    @property
    def sightings(self) -> list[CandidateVote]:
        return [vote for vote in self.votes if vote.chance]

    @property
    def belief(self) -> float:
        """The newest chance holds the earlier views, so it replaces theirs. Each miss counts against it.

        Sightings are of one thing and much alike, so their odds count once, and cannot make a doubtful thing sure.
        Nor is it sure before two of them are from near or from a stored map: from afar, much looks like something else.
        """
        if not (sightings := self.sightings):
            return 0.0
        chance = sightings[-1].chance
        odds = np.mean([vote.odds for vote in sightings]) + sum(vote.odds for vote in self.votes if not vote.chance)
        gaps_m = self.gaps_m(np.array(sightings))
        may_be_sure = np.sum(gaps_m < self.near_m) + self.from_map >= 2
        most = max(chance if may_be_sure else 0.0, SURE - 0.01)
        return round(min(float(expit(log_odds(chance) + odds)), most), 2)

    @property
    def chance(self) -> float:
        """That a find of it is right."""
        return round(min(self.belief, self.ceiling), 2)

    @property
    def is_confirmed(self) -> bool:
        """It was seen from two places, one of them near, and is likelier the target than not."""
        places = [(vote.x, vote.y) for vote in self.votes if vote.chance >= WORTH_A_VISIT]
        return len(places) >= 2 and self.gaps_m(np.array(places)).min() < self.near_m and self.belief >= LIKELY

    @property
    def is_settled(self) -> bool:
        """It is confirmed, and gets no further look: it is sure, or has had them all."""
        is_spent = self._near_looks >= MOST_LOOKS or not self.has_viewpoint
        return self.is_confirmed and (self.belief >= SURE or is_spent)

    @property
    def was_seen(self) -> bool:
        """By the robot itself."""
        return any(vote.x != NOWHERE for vote in self.sightings)

    @property
    def is_pursued(self) -> bool:
        """It is confirmed, or still worth a look."""
        is_worth_it = self.belief >= WORTH_A_VISIT or (self.from_map and not self.was_seen)
        return self.is_confirmed or (is_worth_it and self._near_looks < MOST_LOOKS)

    @property
    def is_open(self) -> bool:
        """It may be the target. A ban must err the other way from a find, so one fair sighting keeps it open."""
        chances = (expit(log_odds(vote.chance) + max(vote.odds, 0)) for vote in self.sightings)
        return self.is_pursued or max(chances, default=0) >= WORTH_A_BAN

    def vote_against(self, eye: Array, odds: float) -> None:
        self.votes.append(CandidateVote(eye[0], eye[1], 0.0, odds))

    def needs_look_from(self, eye: Array) -> bool:
        is_near = self.gaps_m(eye) < self.near_m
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
        return int(np.sum(self.gaps_m(self._eyes) < self.near_m))


def is_on_storey(z: float, floor_z: float) -> bool:
    return -BELOW_FLOOR_M < z - floor_z < STOREY_M
