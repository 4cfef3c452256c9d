"""Whether a place was seen well enough to say that a thing is not in it."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import UNKNOWN
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, VoxelMap
from agent3d_ros.perception.detectors.detector import COCO_LABELS
from agent3d_ros.scene.queries.kinds import ANYTHING, Kind
from agent3d_ros.scene.queries.similarity import PhraseSimilarity
from agent3d_ros.scene.rooms.layout import Room
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.scene.tuning import Absence

TUNING = Absence()
_DETECTED = frozenset(label for labels in COCO_LABELS.values() for label in labels)


class Coverage:
    """Each method gives its reason for doubt, or nothing. No `rooms` stands for the whole map."""

    def __init__(self, semantic_map: SemanticMap, likeness: PhraseSimilarity) -> None:
        self._map, self._likeness = semantic_map, likeness
        self._gaps: dict[int, str] = {}
        self._strays: dict[int | None, Array] = {}

    def gap_in(self, rooms: Sequence[Room]) -> str:
        """Of the place itself."""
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
        if self._unnamed_share > TUNING.most_unnamed:
            return "most things in this map have no sure name"
        indices = [self._map.labels.index(name) for name in kind.labels]
        if any(self._is_easily_missed(index) for index in indices):
            return f"a thing as small as the {kind.text} is easily missed"
        is_glimpsed = (
            any(self._is_glimpsed(index, rooms) for index in indices) if indices else self._likeness.spot_of(kind.text)
        )
        return f"something looks a little like the {kind.text}, but not enough to be sure" if is_glimpsed else ""

    def _gap_in(self, room: Room) -> str:
        title = room.name or (
            "the room" if len(self._map.rooms) == 1 else f"the {room.title}".replace("the room", "room")
        )
        if room.enclosed < TUNING.least_enclosed or self._known_share(room) < TUNING.least_known:
            return f"a part of {title} was not seen"
        blocks = self._part(room).blocks.values()
        labelled, points = sum(block.labelled for block in blocks), sum(len(block.rows) for block in blocks)
        if labelled < TUNING.least_labelled * points:
            return f"no model has looked at a part of {title}"
        return ""

    def _known_share(self, room: Room) -> float:
        grid = self._map.storeys[room.storey]
        corners = np.column_stack(grid.index(np.array(room.outline)))
        (top, left), (bottom, right) = corners.min(axis=0), corners.max(axis=0) + 1
        mask = np.zeros((bottom - top, right - left), np.uint8)
        cv2.fillPoly(mask, [(corners - (top, left))[:, ::-1].astype(np.int32)], 1)
        return float(np.mean(grid.cells[top:bottom, left:right][mask > 0] != UNKNOWN))

    def _part(self, room: Room) -> VoxelMap:
        low, high = np.min(room.outline, axis=0), np.max(room.outline, axis=0)
        return self._map.geometry.around(np.append(low, room.floor_z), np.append(high, room.floor_z + 2))

    @cached_property
    def _unnamed_share(self) -> float:
        return sum(not thing.is_named for thing in self._map.objects) / max(len(self._map.objects), 1)

    def _is_easily_missed(self, index: int) -> bool:
        label = self._map.label_set.labels[index]
        is_detected = label.name in _DETECTED and "detector" in self._map.provenance.models
        return (label.span or 1) <= TUNING.small_m and not is_detected

    def _is_glimpsed(self, index: int, rooms: Sequence[Room]) -> bool:
        """Points or regions have its label, but were not enough for an object."""
        span_m = min(self._map.label_set.labels[index].span or 1, 1.5)
        strays = sum(self._strays_in(room)[index] for room in rooms) if rooms else self._strays_in(None)[index]
        if strays >= max(TUNING.least_strays, TUNING.stray_share * (span_m / VOXEL_M) ** 2):
            return True
        is_mapped = any(thing.label == self._map.labels[index] for thing in self._map.objects)
        return not is_mapped and span_m <= 1 and self._naming_views[index] >= TUNING.least_naming_views

    def _strays_in(self, room: Room | None) -> Array:
        """For each label, its voxels that are in no object."""
        number = room.id if room else None
        if number not in self._strays:
            self._strays[number] = np.zeros(len(self._map.labels), int)
            for block in (self._part(room) if room else self._map.geometry).blocks.values():
                is_stray = (block.rows["instance"] < 0) & (block.rows["label"] >= 0)
                if room:
                    spots = block.points[:, :2]
                    is_stray &= ((spots > np.min(room.outline, axis=0)) & (spots < np.max(room.outline, axis=0))).all(1)
                self._strays[number] += np.bincount(block.rows["label"][is_stray], minlength=len(self._map.labels))
        return self._strays[number]

    @cached_property
    def _naming_views(self) -> Array:
        counts = np.zeros(len(self._map.labels), int)
        for observation in (each for each in self._map.observations if each.region_count):
            is_named = observation.probabilities.max(axis=0) >= TUNING.naming_chance
            counts[: len(is_named)] += is_named
        return counts
