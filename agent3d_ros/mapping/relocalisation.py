"""Where in a stored map a visit lies, when nothing is known of its frame.

Looks and shapes propose places, ICP refines them, and the views of both sides judge them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import storey_of
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.alignment import LEAST_PARTIAL_AGREEMENT, MOST_VIEWS, DoesNotFit, SeenSurface, SurfaceFit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.tracking.registration.global_registration import are_alike, guesses
from agent3d_ros.tracking.registration.icp import FINE, ROUGH, SeenCloud, refined
from agent3d_ros.tracking.registration.look_alikes import LookAlikes

CLOUD_M = 0.05
ROUGH_POINTS = 400
ROUGH_EVERY = 7  # one in so many points judges a rough place
FINE_POINTS = 2500
FINALISTS = 4
MOST_TILT = math.cos(math.radians(6))
NEAR_GUESS = (1.5, math.radians(45))  # metres and radians
REGION_M = 4.0  # places that are this near are judged by the same views of a large map
KEPT_REGIONS = 4

# Chosen on demo flats 0 to 2 and on the rescans of ScanNet's rooms 0, 1 and 3, each against itself and the others.
LEAST_SHARED_M2 = 6.0
LEAST_SHARED = 0.2  # of the smaller side's surface
LEAST_AGREEMENT = 0.8
PLENTY_M2 = 45.0  # about the walls and furniture of a large room
PLENTY_RANGE = (0.35, 0.8)  # over these shares of that, or of a smaller map, the agreement that is needed falls
MOST_MISSING_WALLS = 0.25
LEAST_EVIDENCE_M2 = 4.0
LEAST_EVIDENCE = 0.4  # or this share of the things in a map that has few
RIVAL_SHARE = 0.8  # of the best place's merit, that no other place may reach
TOO_LITTLE = "It may show another place, or too little of this one"


class Ambiguous(DoesNotFit):
    """Two places fit."""


@dataclass(frozen=True, eq=False)
class FirstGuess:
    """Someone says that the base, at `visit_from_base`, was about at `map_from_base`. Its height is not used."""

    map_from_base: Array
    visit_from_base: Array

    def allows(self, map_from_visit: Array) -> bool:
        base = map_from_visit @ self.visit_from_base
        base[2, 3] = self.map_from_base[2, 3]
        return all(np.less(poses.separation(base, self.map_from_base), NEAR_GUESS))


class _JudgedPlace(NamedTuple):
    """`objection` says why it does not fit, and is empty if it does."""

    map_from_visit: Array
    fit: SurfaceFit
    objection: str


def register(visit: SemanticMap, stored: SemanticMap) -> Array:
    """As `Relocaliser.find`, for one visit."""
    return Relocaliser(stored).find(visit)


class Relocaliser:
    """What it works out about the stored map is kept for the next search."""

    def __init__(self, stored: SemanticMap) -> None:
        self._stored = stored
        self._surfaces: dict[tuple[int, ...], SeenSurface] = {}

    def find(self, visit: SemanticMap, first_guess: FirstGuess | None = None) -> Array:
        """`map_from_visit`. Raises DoesNotFit unless one place fits, and no other does nearly as well.

        A first guess chooses between places that fit. It never makes one fit.
        """
        own = SeenSurface(_views_of(visit), visit.floors_z)
        places = []
        if own.area_m2 >= LEAST_SHARED_M2 and self._stored.observations:
            places = self._places(visit, own, first_guess)
        if not places:
            raise DoesNotFit(f"too little of it lies in the map. {TOO_LITTLE}")
        guessed = [place for place in places if first_guess and first_guess.allows(place.map_from_visit)]
        best, *rivals = guessed if any(not place.objection for place in guessed) else places
        if best.objection:
            raise DoesNotFit(best.objection)
        if any(not rival.objection or rival.fit.merit > RIVAL_SHARE * best.fit.merit for rival in rivals):
            raise Ambiguous("it fits the map in more than one way. Record more of the place, with its furniture")
        return best.map_from_visit

    def _places(self, visit: SemanticMap, own: SeenSurface, first_guess: FirstGuess | None) -> list[_JudgedPlace]:
        """Distinct ones that share enough with the map, the best first."""
        cloud = _cloud_of(visit)
        middle = cloud.points.mean(axis=0)
        starts = [*self._look_alikes.guesses(_views_of(visit)), *self._guesses_by_shape(visit, cloud, first_guess)]

        points = cloud.oriented(ROUGH_POINTS)
        rough = [refined(points, self._cloud, pose, ROUGH) for pose in _distinct(starts, middle)]
        rough.sort(key=lambda pose: -_promise(self._surface_at(pose, middle).fit(own, pose, ROUGH_EVERY)))
        rough = _distinct(rough, middle)
        guessed = [pose for pose in rough[FINALISTS:] if first_guess and first_guess.allows(pose)]

        points = cloud.oriented(FINE_POINTS)
        fine = [refined(points, self._cloud, pose, FINE) for pose in rough[:FINALISTS] + guessed[:FINALISTS]]
        places = []
        for pose in _distinct(fine, middle):
            known = self._surface_at(pose, middle)
            fit = known.fit(own, pose)
            if fit.compared_m2 >= max(LEAST_SHARED_M2, LEAST_SHARED * min(own.area_m2, known.area_m2)):
                places.append(_JudgedPlace(pose, fit, _objection(fit, known)))
        return sorted(places, key=lambda place: -place.fit.merit)

    def _guesses_by_shape(self, visit: SemanticMap, cloud: SeenCloud, first_guess: FirstGuess | None) -> list[Array]:
        """On each storey. The part around a first guess is searched by itself, since like rooms might crowd it out."""
        own = cloud.points[storey_of(cloud.points[:, 2], visit.floors_z) == visit.storey]
        known = self._cloud.points
        parts = [known]
        if first_guess:
            reach_m = np.linalg.norm(cloud.points - first_guess.visit_from_base[:3, 3], axis=1).max() + NEAR_GUESS[0]
            is_near = np.linalg.norm(known[:, :2] - first_guess.map_from_base[:2, 3], axis=1) < reach_m
            parts += [] if is_near.all() else [known[is_near]]
        floors_z = self._stored.floors_z
        found = []
        for part in parts:
            storeys = storey_of(part[:, 2], floors_z)
            for storey, floor_z in enumerate(floors_z):
                found += guesses(own, visit.occupancy.floor_z, part[storeys == storey], floor_z)
        return found

    def _surface_at(self, map_from_visit: Array, middle: Array) -> SeenSurface:
        """Of the stored views that are nearest to where the visit's `middle` would lie."""
        views = _views_of(self._stored)
        place = poses.apply(map_from_visit, middle[None])[0]
        place[:2] = REGION_M * np.round(place[:2] / REGION_M)
        distances_m = np.linalg.norm([view.map_from_camera[:3, 3] - place for view in views], axis=1)
        nearest = tuple(sorted(np.argsort(distances_m)[: MOST_VIEWS - 1].tolist()))
        if nearest not in self._surfaces:
            self._surfaces = dict(list(self._surfaces.items())[1 - KEPT_REGIONS :])
            self._surfaces[nearest] = SeenSurface([views[i] for i in nearest], self._stored.floors_z)
        return self._surfaces[nearest]

    @cached_property
    def _cloud(self) -> SeenCloud:
        return _cloud_of(self._stored)

    @cached_property
    def _look_alikes(self) -> LookAlikes:
        return LookAlikes(_views_of(self._stored))


def _promise(fit: SurfaceFit) -> float:
    """A place that shares next to nothing has no conflicts either, and must not crowd out those that may fit."""
    return fit.merit if fit.compared_m2 >= LEAST_SHARED_M2 / 2 else -math.inf


def _objection(fit: SurfaceFit, known: SeenSurface) -> str:
    """One corner looks much like another, so the less there is to compare, the better it must agree."""
    plenty = fit.compared_m2 / min(known.area_m2, PLENTY_M2)
    needed = np.interp(plenty, PLENTY_RANGE, (LEAST_PARTIAL_AGREEMENT, LEAST_AGREEMENT))
    if fit.agreement < needed:
        cause = "It seems to show another place" if fit.agreement < LEAST_AGREEMENT else TOO_LITTLE
        return f"at best {fit.agreement:.0%} of its surfaces agree with the map's, and {needed:.0%} must. {cause}"
    if fit.missing_walls > MOST_MISSING_WALLS:
        return "its walls are not where the map has them. It seems to show another place"
    if max(fit.evidence_m2, 0) < min(LEAST_EVIDENCE_M2, LEAST_EVIDENCE * known.things_m2):
        return f"its walls fit, but too few of its things are those of the map. {TOO_LITTLE}"
    return ""


def _views_of(built: SemanticMap) -> list[View]:
    return [observation.view for observation in built.observations]


def _cloud_of(built: SemanticMap) -> SeenCloud:
    """The fused points have less noise than the views', and the views tell from which side they were seen."""
    blocks = built.geometry.blocks.values()
    points = np.concatenate([block.points[voxels.thin(block.points, CLOUD_M)] for block in blocks]).astype(float)
    views = _views_of(built)
    samples = [view.points(stride=6)[0] for view in views]
    cameras = np.repeat([view.map_from_camera[:3, 3] for view in views], list(map(len, samples)), axis=0)
    seen = np.concatenate(samples)
    nearest_first = np.argsort(np.linalg.norm(cameras - seen, axis=1))
    kept = nearest_first[voxels.thin(seen[nearest_first], CLOUD_M)]
    nearest = cKDTree(seen[kept], balanced_tree=False).query(points)[1]
    return SeenCloud(points, cameras[kept[nearest]] - points)


def _distinct(found: Sequence[Array], middle: Array) -> list[Array]:
    """The first of each group of upright poses that are alike."""
    kept: list[Array] = []
    for pose in found:
        if pose[2, 2] > MOST_TILT and not any(are_alike(pose, other, middle) for other in kept):
            kept.append(pose)
    return kept
