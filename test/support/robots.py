"""Made-up robots, floors and rooms, on which one stage of navigation runs in milliseconds."""

import math
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Frame, Intrinsics
from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED, Occupancy
from agent3d_ros.core.geometry.view import View
from agent3d_ros.language.parsing.instructions import read_instruction
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.robot import Sensed
from agent3d_ros.navigation.safety.gate import SafetyGate
from agent3d_ros.navigation.safety.laser import Sweep
from agent3d_ros.navigation.safety.pose_jumps import ANY_BASE, Pose
from agent3d_ros.navigation.safety.watchdog import Watchdog
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.scene.paths import every_cm
from agent3d_ros.scene.queries.queries import Queries
from agent3d_ros.scene.rooms.layout import Layout, Room
from agent3d_ros.simulators import mesh_robot
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.storage.updates import NO_MAP
from support.instructions import ASKER
from support.scenes import room_mesh

OPEN = Occupancy(np.full((100, 120), FREE, np.int8), np.zeros(2), 0.0)  # 6 × 5 m
CELLS = OPEN.position(*np.indices(OPEN.cells.shape))
MOUNT = poses.look([0, 0, 1.2], 0, 0.25)
LABELS = load_labels("indoor")


def base_at(x, y=2.0, yaw=0.0):
    return poses.from_euler([x, y, 0], yaw=yaw)


@cache
def _room_renderer():
    return Renderer(room_mesh())


def frame_at(x, y=2.0, yaw=0.0):
    """Of the small room."""
    return _room_renderer().render(base_at(x, y, yaw) @ MOUNT, mesh_robot.GATE_CAMERA)


def flat_view(map_from_camera, depth_m=2.0):
    """Of a plane that faces the camera."""
    camera = Intrinsics.from_fov(64, 48, 90)
    frame = Frame(np.zeros((48, 64, 3), np.uint8), np.full((48, 64), depth_m, np.float32), camera, map_from_camera)
    return View.of(frame)


def sweep_of(ranges_m, base=None, mount=None, step_rad=math.tau / 360):
    base, mount = (np.eye(4) if pose is None else pose for pose in (base, mount))
    return Sweep(np.broadcast_to(ranges_m, 360).astype(float), -math.pi, step_rad, 0.1, 8.0, mount, base)


class Steered:
    """A gate on a base that the test moves, with a tenth of a second between calls."""

    def __init__(self, banned=None):
        self.time_s = 0.0
        self.gate = SafetyGate(load_settings(), ANY_BASE, Watchdog(), lambda: self.time_s, start_is_clear=True)
        self.move(1, 2)
        self.gate.begin_drive(0.0)
        self.gate.use_map(OPEN, np.zeros(OPEN.cells.shape, bool) if banned is None else banned)

    def move(self, x, y, yaw=0.0):
        self.time_s += 0.1
        self.base = base_at(x, y, yaw)
        self.gate.see_pose(Pose(np.eye(4), self.base, self.time_s))
        self.gate.see_frame(frame_at(x, y, yaw))

    def allows(self, *goal):
        return self.gate.allows(every_cm(np.array([self.base[:2, 3], goal])))


class ScriptedRobot:
    """It is at the end of each path at once, unless `errors` has one left to raise. Its gate allows everything."""

    def __init__(self, start):
        self.map_from_base = base_at(*start)
        self.trail = [self.map_from_base[:2, 3]]
        self.contacts = []
        self.collisions = 0
        self.errors = []
        self.paths = []
        self.gate = SimpleNamespace(
            start_is_clear=True,
            blind_m=1.0,
            floor=SimpleNamespace(bears=_everywhere, holds=_everywhere),
            use_map=lambda mapped, banned, has_new_bans: None,
            check_start=lambda: None,
            stand_on=lambda floor_z: None,
        )

    def sense(self, after_s=0.0):
        return Sensed(flat_view(self.map_from_base @ MOUNT).frame(), self.map_from_base)

    def look_down(self):
        return None

    def drive(self, path, yaw, floor_z):
        if len(path) > 1:
            self.paths.append(path)
            if self.errors:
                raise self.errors.pop(0)
            self.trail += list(path[1:])
        self.map_from_base = base_at(*path[-1], yaw)


def _everywhere(spots):
    return np.ones(len(spots), bool)


class Points:
    """In place of a VoxelMap."""

    def __init__(self, points):
        self.points = points

    def around(self, low, high):
        return self

    def __len__(self):
        return 0  # so that no picture from above is drawn


def wall(x, from_y, to_y):
    """Its cells in OPEN."""
    return (np.abs(CELLS[..., 0] - x) < 0.06) & (CELLS[..., 1] > from_y) & (CELLS[..., 1] < to_y)


def navigator_at(*start, walls=False, cancelled=lambda: False, zones=tuple):
    """Of a ScriptedRobot on 6 × 5 m of mapped floor with a wall round it. It has looked once."""
    is_wall = ((CELLS < 0.1) | (CELLS > (5.9, 4.9))).any(axis=-1) | walls
    grid = replace(OPEN, cells=np.where(is_wall, OCCUPIED, FREE).astype(np.int8))
    floor = SimpleNamespace(z=0.0)
    mapper = SimpleNamespace(
        labels=LABELS,
        geometry=Points(np.column_stack([CELLS[is_wall], np.full(is_wall.sum(), 1.3)])),
        floors=lambda: [floor],
        integrate=lambda frame: SimpleNamespace(view=View.of(frame)),
    )
    navigator = Navigator(ScriptedRobot(start), mapper, 0.18, math.inf, cancelled, lambda start: (floor, grid), zones)
    navigator.look()
    return navigator


def scene_with(west, east, enclosed=1.0):
    """Two rooms of these kinds, which meet at x = 3."""
    rooms = tuple(
        Room(i, kind, None, 0, ((x, 0), (x + 3, 0), (x + 3, 5), (x, 5)), 15.0, (), (x + 1.5, 2.5), enclosed, 0.0)
        for i, (kind, x) in enumerate(((west, 0.0), (east, 3.0)))
        if kind
    )
    return Queries(replace(NO_MAP, label_set=LABELS).with_layout(Layout(rooms, next_id=2)))


class ScriptedSight:
    """`scene` gives `now`. Each study of a room moves on to the next of the `later` scenes, if one is left."""

    def __init__(self, stored, now=None, later=()):
        self.last_scene = stored
        self.now = now or stored
        self.later = list(later)

    def scene(self):
        self.last_scene = self.now
        return self.now

    def study_room(self, views, room, at_most):
        if self.later:
            self.now = self.later.pop(0)


def place_of(words):
    return read_instruction(f"Go to {words}", ASKER)[-1].place


def blob_at(x, y, z=0.5):
    """The points of a cube of 0.2 m."""
    return np.mgrid[-2:3, -2:3, -2:3].reshape(3, -1).T * 0.05 + (x, y, z)
