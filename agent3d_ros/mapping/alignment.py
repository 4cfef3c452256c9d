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
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.tracking.registration.depth_test import SHOWN, THROUGH, UNLIKE, DepthTest, DepthTolerance
from agent3d_ros.tracking.registration.global_registration import are_alike, guesses

HEIGHTS_M = (0.25, 2.0)  # floors and ceilings agree between any two rooms
HIGH_M = 1.2  # above this stand walls, and little that people move
SPACING_M = 0.12
MOST_VIEWS = 100
NEAR_VIEW_M = 8.0  # two cameras that are farther apart see nothing alike
SLIDES = 16  # directions. With fewer, none might run along a wall.

# The rest were chosen on the rescans of ScanNet's rooms 0, 1 and 3, each against its own room and the others.
TOLERANCE = DepthTolerance(aside_m=0.05, aside_rad=0.005, along_m=0.08, along_per_m2=0.006, farthest_m=5.0)
OTHER_COLOR_CREDIT = 0.4  # for a surface that is in its place, against 1 if it also has its colour
LEAST_WALLS_M2 = 10.0  # a share is never taken of less, since one open door would then be too much
LEAST_PARTIAL_AGREEMENT = 0.95  # where there is little to compare

# For a visit that the user says is in the map's frame.
LEAST_GIVEN_AGREEMENT = 0.7
LEAST_COMPARED_M2 = 3.0
SLIDE_M = 0.3  # a visit in its right place fits worse when it is slid so far, by both of the next two
LEAST_PINNING_M2 = 0.15
PINNING_SHARE = 0.02

# For a visit whose place is searched for.
LEAST_AGREEMENT = 0.8
PLENTY_M2 = 45.0  # about the walls and furniture of a large room
EVIDENCE_RANGE = (0.35, 0.8)  # over these shares of that, or of a smaller map, the agreement that is needed falls
MOST_MISSING_WALLS = 0.15
LEAST_SHARED_M2 = 6.0
LEAST_SHARED = 0.2  # of the smaller side's surface
CONFLICT_COST = 2.0
RIVAL_SHARE = 0.8  # of the best place's merit, that no other place may reach


class DoesNotFit(InputError):
    """The visit cannot be placed in the map."""


@dataclass(frozen=True)
class SurfaceFit:
    compared_m2: float  # of surface that both sides looked at
    agreeing_m2: float  # of that, what both saw alike
    missing_walls: float  # the share of one side's high surfaces that the other saw through, whichever is larger

    @property
    def agreement(self) -> float:
        return self.agreeing_m2 / max(self.compared_m2, 1e-9)

    @property
    def merit(self) -> float:
        return self.agreeing_m2 - CONFLICT_COST * self.conflict_m2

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
        return self.has_overlap and self.fit.agreement < LEAST_GIVEN_AGREEMENT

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
        return self.fit.compared_m2 >= LEAST_PINNING_M2 and self.fit.agreement >= LEAST_PARTIAL_AGREEMENT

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
        self._depth_tests = [DepthTest(view) for view in views[:: 1 + len(views) // MOST_VIEWS]]
        points = colors = np.zeros((0, 3))
        for test in self._depth_tests:
            own, is_measured = test.view.points(stride=4)
            kept = voxels.thin(own, SPACING_M)
            points = np.concatenate([points, own[kept]])
            colors = np.concatenate([colors, test.colors_or_nan(test.frame.color[::4, ::4][is_measured][kept])])
        height_m = points[:, 2] - np.array(floors_z)[storey_of(points[:, 2], floors_z)]
        kept = np.flatnonzero((height_m > HEIGHTS_M[0]) & (height_m < HEIGHTS_M[1]))
        kept = kept[voxels.thin(points[kept], SPACING_M)]
        self._points = points[kept]
        self._colors = colors[kept]
        self._is_high = height_m[kept] > HIGH_M

    @property
    def area_m2(self) -> float:
        return len(self._points) * SPACING_M**2

    def fit(self, other: "SeenSurface", own_from_other: Array) -> SurfaceFit:
        a = self._judge(other, own_from_other)
        b = other._judge(self, poses.invert(own_from_other))
        missing_walls = max(a.missing_walls, b.missing_walls)
        return SurfaceFit((a.compared_m2 + b.compared_m2) / 2, (a.agreeing_m2 + b.agreeing_m2) / 2, missing_walls)

    def _judge(self, other: "SeenSurface", own_from_other: Array) -> SurfaceFit:
        """What these views say of the other's points."""
        points = poses.apply(own_from_other, other._points)
        votes = np.zeros((4, len(other._points)), int)
        for test in self._depth_tests:
            votes[test.at(points, other._colors, TOLERANCE), np.arange(len(points))] += 1
        is_there = votes[SHOWN] + votes[UNLIKE] > votes[THROUGH]
        credit = np.where(votes[SHOWN] > 0, 1, OTHER_COLOR_CREDIT) * is_there
        is_judged = votes[SHOWN:].any(axis=0)
        is_wall = is_judged & other._is_high
        missing_walls = np.sum(is_wall & ~is_there) / max(is_wall.sum(), LEAST_WALLS_M2 / SPACING_M**2)
        return SurfaceFit(is_judged.sum() * SPACING_M**2, credit.sum() * SPACING_M**2, missing_walls)


def _surface_of(built: SemanticMap) -> SeenSurface:
    return SeenSurface([observation.view for observation in built.observations], built.floors_z)


def fit_as_given(views: Sequence[View], floors_z: Sequence[float], stored: SemanticMap) -> GivenFit:
    cameras = cKDTree([view.map_from_camera[:3, 3] for view in views])
    stored_views = [observation.view for observation in stored.observations]
    near = [view for view in stored_views if cameras.query(view.map_from_camera[:3, 3])[0] < NEAR_VIEW_M]
    own = SeenSurface(views, floors_z)
    known = SeenSurface(near, stored.floors_z)
    whole_m2 = known.area_m2 if len(near) == len(stored_views) else np.inf
    least_m2 = float(np.clip(whole_m2 / 2, SPACING_M**2, LEAST_COMPARED_M2))
    given = GivenFit(known.fit(own, np.eye(4)), least_m2)
    if given.is_contradicted or not given.has_overlap:
        return given
    worse_m2 = given.fit.conflict_m2 + max(LEAST_PINNING_M2, PINNING_SHARE * given.fit.compared_m2)
    yaws = np.arange(SLIDES) * 2 * np.pi / SLIDES
    slides = (poses.from_euler(SLIDE_M * np.array([np.cos(yaw), np.sin(yaw), 0])) for yaw in yaws)
    return replace(given, is_pinned=all(known.fit(own, slide).conflict_m2 >= worse_m2 for slide in slides))


def register(visit: SemanticMap, stored: SemanticMap) -> Array:
    """`map_from_visit`. Raises DoesNotFit unless one place fits, and no other does nearly as well."""
    own = _surface_of(visit)
    known = _surface_of(stored)
    points = _on_storey(visit, visit.storey)
    hypotheses = [
        (known.fit(own, pose), pose)
        for storey, floor_z in enumerate(stored.floors_z)
        for pose in guesses(points, visit.occupancy.floor_z, _on_storey(stored, storey), floor_z)
    ]
    least_m2 = max(LEAST_SHARED_M2, LEAST_SHARED * min(own.area_m2, known.area_m2))
    hypotheses = [(fit, pose) for fit, pose in hypotheses if fit.compared_m2 >= least_m2]
    if not hypotheses:
        raise DoesNotFit("too little of it lies in the map. It may show another place, or too little of this one")
    fit, pose = max(hypotheses, key=lambda hypothesis: hypothesis[0].merit)
    middle = points.mean(axis=0)
    _check(fit, known.area_m2)
    rivals = [other for other, at in hypotheses if not are_alike(at, pose, middle)]
    if any(other.merit > RIVAL_SHARE * fit.merit for other in rivals):
        raise DoesNotFit("it fits the map in more than one way. Record more of the place, with its furniture")
    return pose


def _check(fit: SurfaceFit, mapped_m2: float) -> None:
    """One corner looks much like another, so the less there is to compare, the better it must agree."""
    evidence = fit.compared_m2 / min(mapped_m2, PLENTY_M2)
    needed = np.interp(evidence, EVIDENCE_RANGE, (LEAST_PARTIAL_AGREEMENT, LEAST_AGREEMENT))
    if fit.agreement < needed:
        cause = "It may show another place, or too little of this one"
        if fit.agreement < LEAST_AGREEMENT:
            cause = "It seems to show another place"
        raise DoesNotFit(
            f"at best {fit.agreement:.0%} of its surfaces agree with the map's, and {needed:.0%} must. {cause}"
        )
    if fit.missing_walls > MOST_MISSING_WALLS:
        raise DoesNotFit("its walls are not where the map has them. It seems to show another place")


def _on_storey(built: SemanticMap, storey: int) -> Array:
    points = np.concatenate([block.points[voxels.thin(block.points, 0.06)] for block in built.geometry.blocks.values()])
    return points[storey_of(points[:, 2], built.floors_z) == storey]
