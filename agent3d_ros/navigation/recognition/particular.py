"""Telling one particular object of a stored map from all others, by its look, its size and its place."""

import math

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import logit, softmax

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.identity import look_odds
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.semantic_map import SemanticMap

BY_PLACE = 0.75  # the chance that what has a thing's place and size is that thing. Another may have been put there.
# Log odds before a look, against a thing that the map lacks.
MISSING_ODDS = 0.0  # for the one that is sought, away from its place
STRAYED_ODDS = -2.0  # for any other, which most likely has not moved
SIZE_FACTOR = 1.5  # a view of a part, or a mask that spills, changes a thing's size by up to this
SIZE_COST = 6.0  # in log odds, for each factor of e beyond that
PLACE_MARGIN_M = 0.05
ON_IT_M = 0.06
LEAST_PURITY = 0.3  # a region with a smaller share of its pixels on a thing shows its surroundings
MOST_POINTS = 2000


class ParticularThing:
    """`thing` has a descriptor in `known`."""

    def __init__(self, known: SemanticMap, thing: MapObject) -> None:
        self.thing = thing
        self._descriptors = known.descriptors
        self._others = [each for each in known.objects if each.id != thing.id and each.id in known.descriptors]

    def chance(self, descriptor: Array, points: Array) -> float:
        """That what looks so and has these points is this thing: neither another of the map, nor a new one."""
        bounds = np.percentile(points, [2, 98], axis=0)
        own = self._odds(self.thing, descriptor, bounds, MISSING_ODDS)
        rival = max((self._odds(each, descriptor, bounds, STRAYED_ODDS) for each in self._others), default=-math.inf)
        return float(softmax([own, rival, 0.0])[0])

    def resembles(self, descriptors: Array) -> Array:
        return np.array([look_odds(each, self._descriptors[self.thing.id]) > 0 for each in descriptors], bool)

    def _odds(self, thing: MapObject, descriptor: Array, bounds: Array, elsewhere_odds: float) -> float:
        is_in_place = (np.abs(bounds.mean(axis=0) - thing.center) < np.divide(thing.size, 2) + PLACE_MARGIN_M).all()
        ratio = (np.ptp(bounds, axis=0).max() + PLACE_MARGIN_M) / (max(thing.size) + PLACE_MARGIN_M)
        misfit = max(abs(math.log(ratio)) - math.log(SIZE_FACTOR), 0)
        prior = float(logit(BY_PLACE)) if is_in_place else elsewhere_odds
        return prior + look_odds(descriptor, self._descriptors[thing.id]) - SIZE_COST * misfit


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
