"""Whether a visit shows the place that a map shows, and where in the map it lies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core import poses, voxels
from agent3d_ros.core.camera import Array
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.floors import storey_of
from agent3d_ros.core.view import View
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings.tuning import Aligning
from agent3d_ros.tracking.looks import SHOWN, THROUGH, UNLIKE, Look
from agent3d_ros.tracking.registration import are_alike, guesses

HEIGHTS_M = (0.25, 2.0)  # floors and ceilings agree between any two rooms
SPACING_M = 0.12
MOST_VIEWS = 100
TUNING = Aligning()


class DoesNotFit(InputError):
    """The visit cannot be placed in the map."""


@dataclass(frozen=True)
class Fit:
    """Square metres of surface that both sides saw, and of which one saw alike what the other saw."""

    compared_m2: float
    agreeing_m2: float

    @property
    def agreement(self) -> float:
        return self.agreeing_m2 / max(self.compared_m2, 1e-9)

    @property
    def merit(self) -> float:
        return self.agreeing_m2 - TUNING.conflict_cost * (self.compared_m2 - self.agreeing_m2)


class SeenSurface:
    """Some views, and the surface that they show."""

    def __init__(self, views: Sequence[View], floors_z: Sequence[float]) -> None:
        self._looks = [Look(view) for view in views[:: 1 + len(views) // MOST_VIEWS]]
        points, colors = [np.zeros((0, 3))], [np.zeros((0, 3))]
        for look in self._looks:
            own, is_measured = look.view.points(stride=4)
            kept = voxels.thin(own, SPACING_M)
            points.append(own[kept])
            colors.append(look.frame.color[::4, ::4][is_measured][kept])
        self._points, self._colors = np.concatenate(points), np.concatenate(colors)
        height_m = self._points[:, 2] - np.array(floors_z)[storey_of(self._points[:, 2], floors_z)]
        kept = np.flatnonzero((height_m > HEIGHTS_M[0]) & (height_m < HEIGHTS_M[1]))
        kept = kept[voxels.thin(self._points[kept], SPACING_M)]
        self._points, self._colors = self._points[kept], self._colors[kept]

    @property
    def area_m2(self) -> float:
        return len(self._points) * SPACING_M**2

    def fit(self, other: "SeenSurface", own_from_other: Array) -> Fit:
        both = self._judge(other, own_from_other) + other._judge(self, poses.invert(own_from_other))
        return Fit(*(both * SPACING_M**2 / 2).tolist())

    def _judge(self, other: "SeenSurface", own_from_other: Array) -> Array:
        """How many of the other's points these views judge, and how many they bear out."""
        points, votes = poses.apply(own_from_other, other._points), np.zeros((4, len(other._points)), int)
        for look in self._looks:
            votes[look.at(points, other._colors, TUNING.leeway), np.arange(len(points))] += 1
        is_there = votes[SHOWN] + votes[UNLIKE] > votes[THROUGH]
        credit = np.where(votes[SHOWN] > 0, 1, TUNING.other_color_credit) * is_there
        return np.array([votes[SHOWN:].any(axis=0).sum(), credit.sum()])


def surface_of(built: SemanticMap) -> SeenSurface:
    return SeenSurface([observation.view for observation in built.observations], built.floors_z)


def register(visit: SemanticMap, stored: SemanticMap) -> Array:
    """`map_from_visit`. Raises DoesNotFit unless one place fits, and no other does nearly as well."""
    own, known, points = surface_of(visit), surface_of(stored), _on_storey(visit, visit.storey)
    tried = [
        (known.fit(own, pose), pose)
        for storey, floor_z in enumerate(stored.floors_z)
        for pose in guesses(points, visit.occupancy.floor_z, _on_storey(stored, storey), floor_z)
    ]
    least_m2 = max(TUNING.least_shared_m2, TUNING.least_shared * min(own.area_m2, known.area_m2))
    tried = sorted((each for each in tried if each[0].compared_m2 >= least_m2), key=lambda each: -each[0].merit)
    if not tried:
        raise DoesNotFit("too little of it lies in the map. It may show another place, or too little of this one")
    (fit, pose), middle = tried[0], points.mean(axis=0)
    if fit.agreement < TUNING.least_agreement:
        raise DoesNotFit(
            f"at best {fit.agreement:.0%} of its surfaces agree with the map's, and {TUNING.least_agreement:.0%} must. "
            "It seems to show another place"
        )
    rivals = [other for other, at in tried if not are_alike(at, pose, middle)]
    if any(other.merit > TUNING.rival_share * fit.merit for other in rivals):
        raise DoesNotFit("it fits the map in more than one way. Record more of the place, with its furniture")
    return pose


def _on_storey(built: SemanticMap, storey: int) -> Array:
    points = np.concatenate([block.points[voxels.thin(block.points, 0.06)] for block in built.geometry.blocks.values()])
    return points[storey_of(points[:, 2], built.floors_z) == storey]
