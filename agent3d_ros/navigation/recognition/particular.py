"""Telling one particular object of a stored map from all others, by its look, its build and its place."""

import math

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import expit, logit, softmax

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, vectors
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.boxes import OrientedBox, body_of, rounded
from agent3d_ros.scene.identity import Cues, look_odds, same_odds
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.semantic_map import SemanticMap

BY_PLACE = 0.75  # the chance that what has a thing's place and size is that thing. Another may have been put there.
# Log odds before a look, against a thing that the map lacks.
MISSING_ODDS = 0.0  # for the one that is sought, away from its place
STRAYED_ODDS = -1.0  # for any other, which most likely has not moved
PLACE_MARGIN_M = 0.05
ON_IT_M = 0.06
LEAST_PURITY = 0.3  # a region with a smaller share of its pixels on a thing shows its surroundings
MOST_POINTS = 2000


class ParticularThing:
    """`thing` has a descriptor in `known`."""

    def __init__(self, known: SemanticMap, thing: MapObject) -> None:
        self._thing = thing
        self._others = [each for each in known.objects if each.id != thing.id and each.id in known.descriptors]
        undescribed = (each for each in known.objects if each.id not in known.descriptors)
        self._twins = [each for each in undescribed if each.likeliest_label == thing.likeliest_label]
        self._known = known
        self._cues: dict[int, Cues] = {}

    def chance(self, descriptor: Array, points: Array, colors: Array | None = None) -> float:
        """That what looks so and has these points is this thing: neither another of the map, nor a new one.

        With its voxels' `colors`, its size and colour count too. Only a look that is telling by itself makes it sure.
        """
        box = OrientedBox.around(body_of(points, VOXEL_M, None), VOXEL_M)
        seen = Cues(descriptor, size=box.size, color=None if colors is None else rounded(colors.mean(axis=0)))
        if any(_is_at(box, twin) for twin in self._twins):  # no look can tell that it is not that one
            return 1 - BY_PLACE
        own = self._odds(self._thing, seen, box, MISSING_ODDS)
        rival = max((self._odds(each, seen, box, STRAYED_ODDS) for each in self._others), default=-math.inf)
        by_look = expit(look_odds(descriptor, self._known.descriptors[self._thing.id]))
        return float(min(softmax([own, rival, 0.0])[0], max(by_look, BY_PLACE)))

    def resembles(self, descriptors: Array) -> Array:
        return np.array([look_odds(each, self._known.descriptors[self._thing.id]) > 0 for each in descriptors], bool)

    def _odds(self, thing: MapObject, seen: Cues, box: OrientedBox, elsewhere_odds: float) -> float:
        """Size and colour can only speak against it, since they are all that a look-alike shares with it."""
        stored = self._cues_of(thing)
        odds = min(look_odds(seen.descriptor, stored.descriptor), same_odds(seen, stored))
        return odds + (float(logit(BY_PLACE)) if _is_at(box, thing) else elsewhere_odds)

    def _cues_of(self, thing: MapObject) -> Cues:
        if thing.id not in self._cues:
            colors = vectors(self._known.voxels_of(thing))["color"]
            color = rounded(colors.mean(axis=0)) if len(colors) else None
            self._cues[thing.id] = Cues(self._known.descriptors[thing.id], size=thing.own_size, color=color)
        return self._cues[thing.id]


def _is_at(box: OrientedBox, thing: MapObject) -> bool:
    return bool((np.abs(np.subtract(box.center, thing.center)) - np.divide(thing.size, 2)).max() < PLACE_MARGIN_M)


def descriptor_at(points: Array, observation: Observation) -> Array | None:
    """Of the regions that lie on these points, and as long as they have pixels there. None if no region does."""
    seen, is_measured = observation.view.points()
    regions = observation.regions[is_measured] + 1
    tree = cKDTree(points[:: 1 + len(points) // MOST_POINTS])
    is_on_it = np.isfinite(tree.query(seen, distance_upper_bound=ON_IT_M)[0])
    count = observation.region_count + 1
    pixels = np.bincount(regions[is_on_it], minlength=count)[1:]
    purity = pixels / np.maximum(np.bincount(regions, minlength=count)[1:], 1)
    weights = np.where(purity >= LEAST_PURITY, pixels * purity**2, 0)
    return weights @ observation.descriptors if weights.any() else None
