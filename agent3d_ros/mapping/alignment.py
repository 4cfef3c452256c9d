"""Whether a visit shows the place that a map shows, at a given pose."""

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
from agent3d_ros.tracking.registration.depth_test import LIGHT_RANGE, SHOWN, THROUGH, UNLIKE, DepthTest, DepthTolerance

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
PROOF_M2 = 25.0
SLIDE_M = 0.3  # a visit in its right place fits worse when it is slid so far, by both of the next two
LEAST_PINNING_M2 = 0.15
PINNING_SHARE = 0.02

# Walls are much alike everywhere, so things tell one place from another. Chosen on demo flats 0 to 2.
OTHER_COLOR = 25.0  # a thing is this far in RGB from the walls' colour, in any light
GREY = 12.0  # in a scan with no colours, the channels differ by less
WALL_REACH_M = 0.2  # a low point has no high one within this
CONFLICT_COST = 2.0
RECOLORED_COST = 4.0  # things come and go, but seldom change their colour in place
CHANGE_COST = 0.25


class DoesNotFit(InputError):
    """The visit cannot be placed in the map."""


@dataclass(frozen=True)
class SurfaceFit:
    compared_m2: float  # of surface that both sides looked at
    agreeing_m2: float  # of that, what both saw alike
    missing_walls: float  # the share of one side's high surfaces that the other saw through, whichever is larger
    evidence_m2: float = 0.0  # the things that both saw alike, less the costs of all that differs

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
    def is_proven(self) -> bool:
        """One corner may be shown to fit another by chance. So much as this is not."""
        return self.is_shown and self.fit.compared_m2 >= PROOF_M2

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
        self._is_thing = _things(self._points, self._colors, self._is_high)

    @property
    def area_m2(self) -> float:
        return len(self._points) * SPACING_M**2

    @property
    def things_m2(self) -> float:
        return float(self._is_thing.sum()) * SPACING_M**2

    def fit(self, other: "SeenSurface", own_from_other: Array, every: int = 1) -> SurfaceFit:
        """It is estimated from one in `every` points."""
        a = self._judge(other, own_from_other, every)
        b = other._judge(self, poses.invert(own_from_other), every)
        return SurfaceFit(
            (a.compared_m2 + b.compared_m2) / 2,
            (a.agreeing_m2 + b.agreeing_m2) / 2,
            max(a.missing_walls, b.missing_walls),
            (a.evidence_m2 + b.evidence_m2) / 2,
        )

    def _judge(self, other: "SeenSurface", own_from_other: Array, every: int) -> SurfaceFit:
        """What these views say of the other's points."""
        points = poses.apply(own_from_other, other._points[::every])
        each_m2 = every * SPACING_M**2
        votes = np.zeros((4, len(points)), int)
        for test in self._depth_tests:
            votes[test.at(points, other._colors[::every], TOLERANCE), np.arange(len(points))] += 1
        is_judged = votes[SHOWN:].any(axis=0)
        is_there = votes[SHOWN] + votes[UNLIKE] > votes[THROUGH]
        is_alike = is_there & (votes[SHOWN] > 0)
        alike_m2 = each_m2 * np.sum(is_alike)
        recolored_m2 = each_m2 * np.sum(is_there & ~is_alike)
        changed_m2 = each_m2 * np.sum(is_judged & ~is_there)
        things_m2 = each_m2 * np.sum(is_alike & other._is_thing[::every])
        is_wall = is_judged & other._is_high[::every]
        return SurfaceFit(
            compared_m2=alike_m2 + recolored_m2 + changed_m2,
            agreeing_m2=alike_m2 + OTHER_COLOR_CREDIT * recolored_m2,
            missing_walls=np.sum(is_wall & ~is_there) / max(is_wall.sum(), LEAST_WALLS_M2 / each_m2),
            evidence_m2=things_m2 - RECOLORED_COST * recolored_m2 - CHANGE_COST * changed_m2,
        )


def _things(points: Array, colors: Array, is_high: Array) -> Array:
    """Which points stand out from the walls: by their colour, or where they have none, by being low."""
    is_low = cKDTree(points[is_high, :2]).query(points[:, :2])[0] > WALL_REACH_M
    has_color = ~np.isnan(colors[:, 0])
    if not has_color.any() or np.quantile(np.ptp(colors[has_color], axis=1), 0.99) < GREY:
        return is_low
    is_wall = has_color & is_high
    paint = np.median(colors[is_wall if is_wall.any() else has_color], axis=0)
    light = np.clip(colors @ paint / (paint @ paint + 1), 1 / LIGHT_RANGE, LIGHT_RANGE)
    return np.where(has_color, np.linalg.norm(colors - light[:, None] * paint, axis=1) > OTHER_COLOR, is_low)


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
