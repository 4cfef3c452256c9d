"""The cells around banned things: those of the stored map, and whatever looks like one in the robot's views."""

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import RESOLUTION_M, Occupancy
from agent3d_ros.core.geometry.view import View
from agent3d_ros.language.parsing.destinations import Destination
from agent3d_ros.mapping.semantics.label_fusion import LabelRule
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.planar import gaps_to
from agent3d_ros.navigation.recognition.candidate import is_on_storey
from agent3d_ros.navigation.recognition.qualifiers import Qualifiers, things_meant
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.navigation.recognition.target import target_of
from agent3d_ros.navigation.recognition.target_detector import TargetDetector

AT_M = 1.0  # from the middle of the base to a thing that it is at
AWAY_M = 1.15  # that it keeps from a banned thing
OFF_M = 0.3  # that it keeps from a flat one, such as a rug
FLAT_M = 0.15
SAME_SURFACE_M = 0.06
SAME_THING = 0.7  # this share of a candidate's points lies on the surface of a mapped thing


class BannedThings:
    def __init__(self, navigator: Navigator, sight: Sight, rule: LabelRule | None) -> None:
        self._navigator = navigator
        self._sight = sight
        self._rule = rule
        self._stored = sight.last_scene
        self._points: list[Array] = []  # of each banned thing of the stored map
        self._watchers: list[tuple[TargetDetector, Qualifiers]] = []

    @property
    def is_empty(self) -> bool:
        return not (self._points or self._watchers)

    def ban(self, place: Destination, position: Array) -> tuple[bool, bool, bool]:
        """Whether the map has it, whether `position` is at it, and whether more of its kind are watched for."""
        navigator = self._navigator
        found = things_meant(place.phrase, self._stored, navigator.radius_m)
        things = [self._stored.map.points_of(thing) for thing in found.candidates]
        self._points += things
        is_there = any(gaps_to(points, position) < AT_M for points in things)
        target = target_of(place, navigator.mapper.labels, self._sight.recogniser)
        if not (self._rule and target.kinds):
            return bool(found.sure), is_there, False
        detector = TargetDetector(target, self._sight, self._rule, [])
        detector.pass_over(np.vstack([np.zeros((0, 3)), *things]))
        self._watchers.append((detector, Qualifiers(target, self._sight, navigator)))
        for view in navigator.views:
            detector.notice(view, navigator.mapper.geometry, navigator.floor)
        return bool(found.sure), is_there, True

    def notice(self, view: View) -> None:
        for detector, _ in self._watchers:
            detector.notice(view, self._navigator.mapper.geometry, self._navigator.floor)
            detector.review(self._navigator.mapper.geometry, self._navigator.floor)

    def forbidden(self, occupancy: Occupancy) -> Array:
        seen = [
            candidate.points
            for detector, qualifiers in self._watchers
            for candidate in detector.candidates
            if candidate.is_open and not qualifiers.rule_out(candidate) and not self._is_mapped(candidate.points)
        ]
        cells = np.zeros(occupancy.cells.shape, bool)
        for points in (*self._points, *seen):
            if is_on_storey(points[:, 2].mean(), occupancy.floor_z):
                cells |= self._around(points, occupancy)
        return cells

    def _is_mapped(self, points: Array) -> bool:
        """As a thing of the stored map, which has either banned it already or has another name for it."""
        stored = self._stored.map
        near = stored.geometry.around(points.min(axis=0) - SAME_SURFACE_M, points.max(axis=0) + SAME_SURFACE_M)
        named = [thing.id for thing in stored.objects if thing.is_named]
        surfaces = near.points[np.isin(near.rows["instance"], named)] if named and len(near) else np.zeros((0, 3))
        return bool(np.mean(cKDTree(surfaces).query(points)[0] < SAME_SURFACE_M) > SAME_THING)

    def _around(self, points: Array, occupancy: Occupancy) -> Array:
        """Cells behind a wall stay allowed, since the wall keeps the base away."""
        is_thing = np.zeros(occupancy.cells.shape, bool)
        is_thing[occupancy.index(points)] = True
        is_flat = np.percentile(points[:, 2], 90) < occupancy.floor_z + FLAT_M
        cells = distance_transform_edt(~is_thing) * RESOLUTION_M < (OFF_M if is_flat else AWAY_M)
        if not is_flat:
            cells[cells] = self._navigator.in_sight(occupancy.position(*np.nonzero(cells)), points)
        return cells
