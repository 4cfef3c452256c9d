"""Regions of the views that look like a kind of thing, where the map has no such object."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import storey_of
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.rooms.layout import Room, Zone
from agent3d_ros.scene.semantic_map import SemanticMap

FAINTEST = 0.005  # a probability below this says nothing
SIGHT_M = 7.0  # a camera that is farther from a room shows nothing of it
OWN_M = 0.15  # a region this near to an object of its kind shows that object
WITHIN_M = 0.03
BESIDE_M = 0.3  # what is on or in an object lies this near to its box
# For a region within a named object of another kind. It is rather a part of that, but a sofa may take in its pillows.
PART_WEIGHT = 0.5
ODD_HEIGHT_WEIGHT = 0.25  # for a region that lies higher or lower than such things do
HEIGHT_SLACK_M = 0.15
MANY_VIEWS = 40
STRIDE = 2
LEAST_POINTS = 3  # at that stride. Fewer are stray pixels.


@dataclass(frozen=True, eq=False)
class _PlacedRegions:
    """Those of one view. `weights` are 0 for a region with hardly any depth, and `is_mapped` is regions × labels."""

    centers: Array
    heights_m: Array  # above the floor
    weights: Array
    is_mapped: Array
    rooms: Array  # ids, or -1
    storeys: Array

    def lie_in(self, room: Room) -> Array:
        if isinstance(room, Zone):
            return (self.storeys == room.storey) & np.array([room.depth_m(each) > -BESIDE_M for each in self.centers])
        return self.rooms == room.id


class Hints:
    """A view is read only if it is near the rooms, and its regions are placed only if they could be the strongest."""

    def __init__(self, semantic_map: SemanticMap) -> None:
        self._map = semantic_map
        self._model_label_count = len(semantic_map.model_labels.labels)  # the views know none that a person added
        self._peaks: dict[Observation, Array] = {}
        self._placed: dict[Observation, _PlacedRegions] = {}

    def strongest(
        self,
        labels: Sequence[int],
        rooms: Sequence[Room],
        holders: Sequence[MapObject] = (),
        matters: Callable[[float], bool] | None = None,
    ) -> float:
        """The highest probability of these labels in one region. `rooms` and `holders`, if any, say where to look.

        In a large map, it stops short once no further view can change whether the hint `matters`.
        """
        views = self._views_near(rooms)
        labels = [label for label in labels if label < self._model_label_count]
        bounds = [self._peaks_of(view)[labels].sum() for view in views]
        heights_m = [self._map.label_set.labels[label].height or (-np.inf, np.inf) for label in labels]
        low_m, high_m = np.reshape(heights_m, (-1, 2)).T
        low_m = low_m - np.where(low_m > 0, np.minimum(low_m / 2, HEIGHT_SLACK_M), HEIGHT_SLACK_M)
        high_m = high_m + HEIGHT_SLACK_M
        strongest = FAINTEST
        for rank, i in enumerate(np.argsort(bounds)[::-1]):
            is_settled = rank >= MANY_VIEWS and matters and matters(strongest) == matters(bounds[i])
            if is_settled or bounds[i] <= strongest:
                break
            regions = self._regions_of(views[i])
            counts = ~regions.is_mapped[:, labels].any(axis=1)
            if rooms:
                counts &= np.any([regions.lie_in(room) for room in rooms], axis=0)
            if holders:
                counts &= np.any([each.box.holds(regions.centers, BESIDE_M) for each in holders if each.box], axis=0)
            is_usual = (low_m < regions.heights_m[:, None]) & (regions.heights_m[:, None] < high_m)
            probabilities = (views[i].probabilities[:, labels] * np.where(is_usual, 1, ODD_HEIGHT_WEIGHT)).sum(axis=1)
            strongest = max(strongest, float((probabilities * regions.weights * counts).max()))
        return strongest

    def were_sought(self, labels: Sequence[int], rooms: Sequence[Room]) -> bool:
        """A model gives every label some chance. A view has none for a label that the map took later."""
        labels = [label for label in labels if label < self._model_label_count]
        peaks = map(self._peaks_of, self._views_near(rooms))
        return not any(np.mean(each > 0) > 0.5 and not each[labels].all() for each in peaks)

    def _views_near(self, rooms: Sequence[Room]) -> list[Observation]:
        views, cameras = self._labelled_views
        if not rooms:
            return views
        is_near = np.any([room.bounds_hold(cameras, SIGHT_M) for room in rooms], axis=0)
        return [views[i] for i in np.flatnonzero(is_near)]

    def _peaks_of(self, view: Observation) -> Array:
        if view not in self._peaks:
            self._peaks[view] = view.probabilities.max(axis=0)
        return self._peaks[view]

    def _regions_of(self, view: Observation) -> _PlacedRegions:
        if view not in self._placed:
            self._placed[view] = self._place(view)
        return self._placed[view]

    def _place(self, view: Observation) -> _PlacedRegions:
        points, is_measured = view.view.points(STRIDE)
        numbers = view.regions[::STRIDE, ::STRIDE][is_measured] + 1
        centers = voxels.group_means(numbers, points, view.region_count + 1)[1:]
        has_depth = np.bincount(numbers, minlength=view.region_count + 1)[1:] >= LEAST_POINTS
        is_mapped = np.zeros((len(centers), len(self._map.labels)), bool)
        is_part = np.zeros(len(centers), bool)
        for thing in self._named_near(centers):
            assert thing.box
            is_mapped[:, self._map.labels.index(thing.label)] |= thing.box.holds(centers, OWN_M)
            is_within = thing.box.holds(centers, WITHIN_M)
            is_part |= is_within
            is_mapped[is_within & thing.corrected] = True  # a person has said what it is
        for removed in self._map.history.removed.values():
            if removed.label in self._map.labels:
                is_mapped[:, self._map.labels.index(removed.label)] |= removed.box.holds(centers, OWN_M)
        # A detection's outline may take in some floor or wall, and those regions get its label too.
        detection = view.detected["number"]
        is_mapped |= ((detection[:, None] == detection) & (detection >= 0)) @ is_mapped
        storeys = storey_of(centers[:, 2], self._map.floors_z).tolist()
        heights_m = centers[:, 2] - np.take(self._map.floors_z, storeys)
        rooms = [-1 if room is None else room for room in self._map.layout.rooms_at(centers, storeys)]
        weights = has_depth * np.where(is_part, PART_WEIGHT, 1)
        return _PlacedRegions(centers, heights_m, weights, is_mapped, np.array(rooms), np.array(storeys))

    def _named_near(self, places: Array) -> list[MapObject]:
        things, centers, reaches_m = self._named
        is_near = (np.abs(places[:, None] - centers) < reaches_m).all(axis=2).any(axis=0)
        return [things[i] for i in np.flatnonzero(is_near)]

    @cached_property
    def _named(self) -> tuple[list[MapObject], Array, Array]:
        things = [thing for thing in self._map.objects if thing.is_named]
        boxes = np.reshape([(thing.center, thing.size) for thing in things], (-1, 2, 3))
        return things, boxes[:, 0], boxes[:, 1] / 2 + OWN_M

    @cached_property
    def _labelled_views(self) -> tuple[list[Observation], Array]:
        """With their cameras' positions."""
        views = [each for each in dict.fromkeys(self._map.observations) if each.stored]
        return views, np.reshape([each.view.map_from_camera[:3, 3] for each in views], (-1, 3))
