"""Whether a visit shows the place that a map shows, and where in the map it lies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import storey_of
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.tuning import Aligning
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.tracking.registration.depth_test import SHOWN, THROUGH, UNLIKE, DepthTest
from agent3d_ros.tracking.registration.global_registration import are_alike, guesses

HEIGHTS_M = (0.25, 2.0)  # floors and ceilings agree between any two rooms
HIGH_M = 1.2  # above this stand walls, and little that people move
SPACING_M = 0.12
MOST_VIEWS = 100
NEAR_VIEW_M = 8.0  # two cameras that are farther apart see nothing alike
SLIDES = 16  # directions. With fewer, none might run along a wall.
TUNING = Aligning()


class DoesNotFit(InputError):
    """The visit cannot be placed in the map."""


@dataclass(frozen=True)
class SurfaceFit:
    """Square metres of surface that both sides saw, and of which one saw alike what the other saw.

    `missing_walls` is the share of one side's high surfaces that the other saw through, whichever is larger.
    """

    compared_m2: float
    agreeing_m2: float
    missing_walls: float

    @property
    def agreement(self) -> float:
        return self.agreeing_m2 / max(self.compared_m2, 1e-9)

    @property
    def merit(self) -> float:
        return self.agreeing_m2 - TUNING.conflict_cost * self.conflict_m2

    @property
    def conflict_m2(self) -> float:
        return self.compared_m2 - self.agreeing_m2


@dataclass(frozen=True)
class GivenFit:
    """Of a visit that is said to be in the map's frame. It `is_pinned` if sliding it any way makes it fit worse.

    Agreement alone shows little: a visit that lies a metre off along a wall agrees with all of that wall.
    """

    fit: SurfaceFit
    least_m2: float  # that the two must share
    is_pinned: bool = False

    @property
    def has_overlap(self) -> bool:
        return self.fit.compared_m2 >= self.least_m2

    @property
    def is_contradicted(self) -> bool:
        return self.has_overlap and self.fit.agreement < TUNING.least_given_agreement

    @property
    def is_shown(self) -> bool:
        return self.has_overlap and self.is_pinned and not self.is_contradicted

    @property
    def is_undisputed(self) -> bool:
        """That is enough for a visit that has ended, since nothing more can come to speak against it."""
        return self.has_overlap and self.agrees

    @property
    def agrees(self) -> bool:
        """However little the two share."""
        return self.fit.compared_m2 >= TUNING.least_pinning_m2 and self.fit.agreement >= TUNING.least_partial_agreement

    @property
    def doubt(self) -> str:
        if not self.has_overlap:
            return "it shows too little that the map has"
        if self.is_contradicted:
            return f"only {self.fit.agreement:.0%} of its surfaces agree with the map's"
        return f"{self.fit.agreement:.0%} of its surfaces agree with the map's, and would do so in another place too"


class SeenSurface:
    """Some views, and the surface that they show."""

    def __init__(self, views: Sequence[View], floors_z: Sequence[float]) -> None:
        self._looks = [DepthTest(view) for view in views[:: 1 + len(views) // MOST_VIEWS]]
        points, colors = [np.zeros((0, 3))], [np.zeros((0, 3))]
        for look in self._looks:
            own, is_measured = look.view.points(stride=4)
            kept = voxels.thin(own, SPACING_M)
            points.append(own[kept])
            colors.append(look.colors_or_nan(look.frame.color[::4, ::4][is_measured][kept]))
        self._points, self._colors = np.concatenate(points), np.concatenate(colors)
        height_m = self._points[:, 2] - np.array(floors_z)[storey_of(self._points[:, 2], floors_z)]
        kept = np.flatnonzero((height_m > HEIGHTS_M[0]) & (height_m < HEIGHTS_M[1]))
        kept = kept[voxels.thin(self._points[kept], SPACING_M)]
        self._points, self._colors, self._is_high = self._points[kept], self._colors[kept], height_m[kept] > HIGH_M

    @property
    def area_m2(self) -> float:
        return len(self._points) * SPACING_M**2

    def fit(self, other: "SeenSurface", own_from_other: Array) -> SurfaceFit:
        a, b = self._judge(other, own_from_other), other._judge(self, poses.invert(own_from_other))
        missing_walls = max(a.missing_walls, b.missing_walls)
        return SurfaceFit((a.compared_m2 + b.compared_m2) / 2, (a.agreeing_m2 + b.agreeing_m2) / 2, missing_walls)

    def _judge(self, other: "SeenSurface", own_from_other: Array) -> SurfaceFit:
        """What these views say of the other's points."""
        points, votes = poses.apply(own_from_other, other._points), np.zeros((4, len(other._points)), int)
        for look in self._looks:
            votes[look.at(points, other._colors, TUNING.leeway), np.arange(len(points))] += 1
        is_there = votes[SHOWN] + votes[UNLIKE] > votes[THROUGH]
        credit = np.where(votes[SHOWN] > 0, 1, TUNING.other_color_credit) * is_there
        is_judged = votes[SHOWN:].any(axis=0)
        is_wall = is_judged & other._is_high
        missing_walls = np.sum(is_wall & ~is_there) / max(is_wall.sum(), TUNING.least_walls_m2 / SPACING_M**2)
        return SurfaceFit(is_judged.sum() * SPACING_M**2, credit.sum() * SPACING_M**2, missing_walls)


def surface_of(built: SemanticMap) -> SeenSurface:
    return SeenSurface([observation.view for observation in built.observations], built.floors_z)


def fit_as_given(views: Sequence[View], floors_z: Sequence[float], stored: SemanticMap) -> GivenFit:
    eyes = cKDTree([view.map_from_camera[:3, 3] for view in views])
    near = [each.view for each in stored.observations if eyes.query(each.view.map_from_camera[:3, 3])[0] < NEAR_VIEW_M]
    own, known = SeenSurface(views, floors_z), SeenSurface(near, stored.floors_z)
    whole_m2 = known.area_m2 if len(near) == len(stored.observations) else np.inf
    given = GivenFit(known.fit(own, np.eye(4)), float(np.clip(whole_m2 / 2, SPACING_M**2, TUNING.least_compared_m2)))
    if given.is_contradicted or not given.has_overlap:
        return given
    worse_m2 = given.fit.conflict_m2 + max(TUNING.least_pinning_m2, TUNING.pinning_share * given.fit.compared_m2)
    yaws = np.arange(SLIDES) * 2 * np.pi / SLIDES
    slides = (poses.from_euler(TUNING.slide_m * np.array([np.cos(yaw), np.sin(yaw), 0])) for yaw in yaws)
    return replace(given, is_pinned=all(known.fit(own, slide).conflict_m2 >= worse_m2 for slide in slides))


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
    _check(fit, known.area_m2)
    rivals = [other for other, at in tried if not are_alike(at, pose, middle)]
    if any(other.merit > TUNING.rival_share * fit.merit for other in rivals):
        raise DoesNotFit("it fits the map in more than one way. Record more of the place, with its furniture")
    return pose


def _check(fit: SurfaceFit, mapped_m2: float) -> None:
    """One corner looks much like another, so the less there is to compare, the better it must agree."""
    evidence = fit.compared_m2 / min(mapped_m2, TUNING.plenty_m2)
    needed = np.interp(evidence, TUNING.evidence_range, (TUNING.least_partial_agreement, TUNING.least_agreement))
    if fit.agreement < needed:
        cause = (
            "It seems to show another place"
            if fit.agreement < TUNING.least_agreement
            else "It may show another place, or too little of this one"
        )
        raise DoesNotFit(
            f"at best {fit.agreement:.0%} of its surfaces agree with the map's, and {needed:.0%} must. {cause}"
        )
    if fit.missing_walls > TUNING.most_missing_walls:
        raise DoesNotFit("its walls are not where the map has them. It seems to show another place")


def _on_storey(built: SemanticMap, storey: int) -> Array:
    points = np.concatenate([block.points[voxels.thin(block.points, 0.06)] for block in built.geometry.blocks.values()])
    return points[storey_of(points[:, 2], built.floors_z) == storey]
