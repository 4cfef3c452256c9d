"""Whether a place was seen well enough to say that a thing is not in it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import UNKNOWN
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, VoxelMap
from agent3d_ros.perception.detectors.detector import COCO_LABELS
from agent3d_ros.scene.queries.kinds import ANYTHING, Kind
from agent3d_ros.scene.queries.similarity import PhraseSimilarity
from agent3d_ros.scene.rooms.layout import Room
from agent3d_ros.scene.semantic_map import SemanticMap

# What the answers "no" and "0" need. Chosen on the demo flats 0 to 2 and ScanNet's office.
LEAST_ENCLOSED = 0.75  # of a room's outline is wall or doorway
LEAST_KNOWN = 0.7  # of its area shows floor or furniture
LEAST_LABELLED = 0.6  # of its points have a label
MOST_UNNAMED = 0.35  # of the map's objects have no sure name
SMALL_M = 0.36  # what is usually no larger is easily missed, unless the detector knows it
LEAST_STRAYS = 30  # so many voxels that have a label but are in no object hint at a missed thing
STRAY_SHARE = 0.25  # of the square of the label's usual size, if that is more
NAMING_CHANCE = 0.7  # a region with this probability of the label is a hint too
LEAST_NAMING_VIEWS = 3
_DETECTED = frozenset(label for labels in COCO_LABELS.values() for label in labels)


class Coverage:
    """Each method gives its reason for doubt, or an empty text. Empty `rooms` stand for the whole map."""

    def __init__(self, semantic_map: SemanticMap, similarity: PhraseSimilarity) -> None:
        self._map = semantic_map
        self._similarity = similarity
        self._gaps: dict[int, str] = {}
        self._strays: dict[int | None, Array] = {}

    def gap_in(self, rooms: Sequence[Room]) -> str:
        """Why the place itself was not seen well enough."""
        if not self._map.rooms:
            return "no whole room was seen"
        for room in rooms or self._map.rooms:
            if room.id not in self._gaps:
                self._gaps[room.id] = self._gap_in(room)
            if self._gaps[room.id]:
                return self._gaps[room.id]
        return ""

    def oversight_of(self, kind: Kind, rooms: Sequence[Room]) -> str:
        """Why a thing of this kind may be there, though the map has none."""
        if gap := self.gap_in(rooms):
            return gap
        if kind is ANYTHING:
            return ""
        if not (kind.labels or kind.is_conspicuous):
            return f"'{kind.text}' is none of the map's labels"
        if self._unnamed_share > MOST_UNNAMED:
            return "most things in this map have no sure name"
        indices = [self._map.labels.index(name) for name in kind.labels]
        if any(self._is_easily_missed(index) for index in indices):
            return f"a thing as small as the {kind.text} is easily missed"
        is_hinted = any(self._has_hint(i, rooms) for i in indices) if indices else self._similarity.in_views(kind.text)
        return f"something looks a little like the {kind.text}, but not enough to be sure" if is_hinted else ""

    def _gap_in(self, room: Room) -> str:
        title = "the room" if len(self._map.rooms) == 1 else f"the {room.title}".replace("the room", "room")
        grid = self._map.storeys[room.storey]
        if room.enclosed < LEAST_ENCLOSED or np.mean(room.values_in(grid.cells, grid) != UNKNOWN) < LEAST_KNOWN:
            return f"a part of {room.name or title} was not seen"
        blocks = self._part(room).blocks.values()
        if sum(block.labelled for block in blocks) < LEAST_LABELLED * sum(len(block.rows) for block in blocks):
            return f"no model has looked at a part of {room.name or title}"
        return ""

    def _part(self, room: Room) -> VoxelMap:
        low, high = np.min(room.outline, axis=0), np.max(room.outline, axis=0)
        return self._map.geometry.around(np.append(low, room.floor_z), np.append(high, room.floor_z + 2))

    @cached_property
    def _unnamed_share(self) -> float:
        return sum(not thing.is_named for thing in self._map.objects) / max(len(self._map.objects), 1)

    def _is_easily_missed(self, index: int) -> bool:
        label = self._map.label_set.labels[index]
        is_detected = label.name in _DETECTED and "detector" in self._map.provenance.models
        return (label.span or 1) <= SMALL_M and not is_detected

    def _has_hint(self, index: int, rooms: Sequence[Room]) -> bool:
        """Whether points or regions have the label, though they were not enough for an object."""
        span_m = min(self._map.label_set.labels[index].span or 1, 1.5)
        strays = sum(self._strays_in(room)[index] for room in rooms) if rooms else self._strays_in(None)[index]
        if strays >= max(LEAST_STRAYS, STRAY_SHARE * (span_m / VOXEL_M) ** 2):
            return True
        is_mapped = any(thing.label == self._map.labels[index] for thing in self._map.objects)
        return not is_mapped and span_m <= 1 and self._naming_views[index] >= LEAST_NAMING_VIEWS

    def _strays_in(self, room: Room | None) -> Array:
        """For each label, its voxels that are in no object."""
        number = room.id if room else None
        if number not in self._strays:
            self._strays[number] = np.zeros(len(self._map.labels), int)
            for block in (self._part(room) if room else self._map.geometry).blocks.values():
                is_stray = (block.rows["instance"] < 0) & (block.rows["label"] >= 0)
                if room:
                    is_stray &= room.bounds_hold(block.points)
                self._strays[number] += np.bincount(block.rows["label"][is_stray], minlength=len(self._map.labels))
        return self._strays[number]

    @cached_property
    def _naming_views(self) -> Array:
        counts = np.zeros(len(self._map.labels), int)
        for observation in (each for each in self._map.observations if each.region_count):
            is_named = observation.probabilities.max(axis=0) >= NAMING_CHANCE
            counts[: len(is_named)] += is_named
        return counts
