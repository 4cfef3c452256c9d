"""A whole map in another frame."""

import math
from dataclasses import replace
from typing import TypeVar

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.mapping.geometry.storeys import find_floors, storey_grids
from agent3d_ros.mapping.geometry.voxel_deformation import moved_rows, moved_waypoints
from agent3d_ros.mapping.objects.describer import ObjectDescriber
from agent3d_ros.mapping.objects.selection import Instance
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.scene.boxes import OrientedBox, rounded
from agent3d_ros.scene.history import Appearance, Change, History
from agent3d_ros.scene.rooms.layout import Layout, NamedPlace, Room
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import FloorSettings
from agent3d_ros.tracking.loop_closure.deformation import Deformation

R = TypeVar("R", bound=Room)


def reframed(stored: SemanticMap, new_from_old: Array, settings: FloorSettings) -> SemanticMap:
    """Both frames are level, so any tilt of `new_from_old` is left out."""
    move = _LevelTransform(levelled(new_from_old, stored.points.mean(axis=0)))
    rigid = Deformation(np.array([-np.inf]), move.pose[None])
    geometry = VoxelMap.of(moved_rows(stored.geometry.rows, rigid))
    waypoints = moved_waypoints(stored.trajectory, rigid)
    floors = find_floors(geometry, waypoints, [z + move.rise_m for z in stored.floors_z])
    storeys = storey_grids(geometry, floors, waypoints, np.zeros((0, 3)), settings)
    instances = {number: move.instance(each) for number, each in ObjectTable.of(stored, 0).instances.items()}
    timed = stored.provenance.start_s is not None
    floors_z = [floor.z for floor in floors]
    visits = [
        visit | {"map_from_source": (move.pose @ visit["map_from_source"]).tolist()}
        for visit in stored.provenance.visits
    ]
    return replace(
        stored,
        geometry=geometry,
        objects=ObjectDescriber().objects(geometry, instances, stored.label_set, floors_z, timed),
        observations=[
            replace(each, view=replace(each.view, map_from_camera=move.pose @ each.view.map_from_camera))
            for each in stored.observations
        ],
        storeys=storeys,
        trajectory=waypoints,
        map_from_source=move.pose @ stored.map_from_source,
        provenance=replace(stored.provenance, visits=visits),
        history=move.history(stored.history),
    ).with_layout(move.layout(stored.layout))


def levelled(pose: Array, middle: Array) -> Array:
    """A turn about the vertical and a shift, which take `middle` to where `pose` takes it."""
    yaw = math.atan2(pose[1, 0], pose[0, 0])
    turned = poses.apply(poses.from_euler([0, 0, 0], yaw=yaw), middle[None])[0]
    return poses.from_euler(poses.apply(pose, middle[None])[0] - turned, yaw=yaw)


class _LevelTransform:
    def __init__(self, pose: Array) -> None:
        self.pose = pose
        self.rise_m = float(self.pose[2, 3])

    def place(self, place: tuple) -> tuple:
        """Transform an (x, y) or an (x, y, z)."""
        return rounded(poses.apply(self.pose, np.array([(*place, 0)[:3]], float))[0, : len(place)])

    def instance(self, old: Instance) -> Instance:
        outline = None if old.outline is None else old.outline @ self.pose[:3, :3].T
        floor_z = None if old.floor_z is None else old.floor_z + self.rise_m
        codes = tuple(replace(code, center=code.center and self.place(code.center)) for code in old.codes)
        return replace(old, outline=outline, floor_z=floor_z, codes=codes)

    def layout(self, old: Layout) -> Layout:
        doorways = tuple(
            replace(each, ends=(self.place(each.ends[0]), self.place(each.ends[1]))) for each in old.doorways
        )
        rooms, lapsed, drawn = (tuple(map(self._room, each)) for each in (old.rooms, old.lapsed, old.drawn))
        places = tuple(map(self._named_place, old.places))
        return Layout(rooms, doorways, old.next_id, lapsed, drawn, places, tuple(map(self._room, old.zones)))

    def history(self, old: History) -> History:
        return replace(
            old,
            changes=[self._change(each) for each in old.changes],
            sightings={
                number: tuple(replace(each, center=self.place(each.center)) for each in sightings)
                for number, sightings in old.sightings.items()
            },
            gone={number: self._appearance(each) for number, each in old.gone.items()},
            removed={number: self._appearance(each) for number, each in old.removed.items()},
        )

    def _change(self, old: Change) -> Change:
        return replace(old, before=old.before and self.place(old.before), after=old.after and self.place(old.after))

    def _named_place(self, old: NamedPlace) -> NamedPlace:
        x, y = self.place(old.center)
        yaw = math.remainder(old.yaw + math.atan2(self.pose[1, 0], self.pose[0, 0]), math.tau)
        return replace(old, x=x, y=y, yaw=round(yaw, 4), floor_z=old.floor_z + self.rise_m)

    def _room(self, old: R) -> R:
        outline = tuple(map(self.place, old.outline))
        return replace(old, outline=outline, center=self.place(old.center), floor_z=old.floor_z + self.rise_m)

    def _appearance(self, old: Appearance) -> Appearance:
        footprint = np.array([self.place(corner) for corner in old.box.footprint])
        return replace(old, box=OrientedBox.on(footprint, old.box.center[2] + self.rise_m, old.box.size[2]))
