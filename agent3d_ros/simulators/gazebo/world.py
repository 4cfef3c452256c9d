"""Any source as a Gazebo world with the robot in it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import jinja2

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.navigation.planar import yaw_of
from agent3d_ros.settings import CameraSettings, LidarSettings, SimulatedRobotSettings
from agent3d_ros.simulators.gazebo.classic import hold_static, mend_models
from agent3d_ros.simulators.lidar import LIDAR_FRAME, SWEEP_S
from agent3d_ros.simulators.mesh_robot import DOWN_RAD, FLOOR_CAMERA, GATE_CAMERA, SEARCH_CAMERA
from agent3d_ros.simulators.scene_truth import place_robot
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.storage.exports.world import export_world
from agent3d_ros.viewpoints.scan_survey import CAMERA

OPTICAL_FRAME = "camera_color_optical_frame"
STEP_S = 0.01
STEPPED_SPEED = 8  # times real time. A paused server still loops at this pace, so more would burn a core.
_SYSTEMS = {"Physics": "physics", "Sensors": "sensors", "Contact": "contact"}
_FOR_VIEWERS = {"UserCommands": "user-commands", "SceneBroadcaster": "scene-broadcaster"}


@dataclass(frozen=True)
class World:
    file: Path
    name: str
    resources: list[Path]  # where its models and meshes are looked for


def cameras(settings: SimulatedRobotSettings) -> dict[str, tuple[float, Intrinsics]]:
    """Each one's tilt and picture. A second camera stands in for tilting the first, and a third is quick."""
    return {
        "camera": (settings.camera_tilt_rad, SEARCH_CAMERA),
        "floor_camera": (DOWN_RAD, FLOOR_CAMERA),
        "gate_camera": (settings.camera_tilt_rad, GATE_CAMERA),
    }


def write_world(
    scan: Scan,
    own: Path | None,
    settings: SimulatedRobotSettings,
    folder: Path,
    stepped: bool,
    frames: CameraSettings | None = None,
    lidar: LidarSettings | None = None,
    map_from_base: Array | None = None,
) -> World:
    """`own` is the world that the scan was read from, to keep. A `stepped` world's cameras wait for a trigger."""
    _, start = place_robot(scan, settings)
    base = start if map_from_base is None else map_from_base
    shape = settings.shape
    frames = frames or CameraSettings.model_validate({})
    original = (own or export_world(scan.mesh, start[2, 3], shape.step_m, folder / "scene")).resolve()
    root = ElementTree.fromstring(original.read_bytes().lstrip())
    if (world := root.find("world")) is None:
        raise InputError(f"{original} holds no <world>. Include the model in one, or use --simulator mesh.")

    here = original.parent
    _anchor_paths(world, here)
    hold_static(world)
    _set_physics(world, STEPPED_SPEED if stepped else 1)
    _add_systems(world, _SYSTEMS if stepped else _SYSTEMS | _FOR_VIEWERS)
    template = jinja2.Template(Path(__file__).with_name("robot.sdf").read_text(), autoescape=True)
    robot = template.render(
        pose=f"{base[0, 3]} {base[1, 3]} {base[2, 3] + 0.02} 0 0 {yaw_of(base)}",
        radius=shape.radius_m,
        height=settings.camera_height_m,
        clearance=shape.step_m,
        top=shape.height_m,
        cameras=cameras(settings) if stepped else {"camera": (settings.camera_tilt_rad, CAMERA)},
        lidar=_lidar_values(lidar) if lidar and lidar.lidar_rings else None,
        fov=2 * CAMERA.half_fov_rad,
        rate_hz=settings.rate_hz,
        stepped=stepped,
        optical_frame=OPTICAL_FRAME,
        odom_frame=frames.odom_frame,
        base_frame=frames.base_frame,
    )
    world.append(ElementTree.fromstring(robot))
    file = folder / "world.sdf"
    ElementTree.ElementTree(root).write(file, encoding="utf-8")
    resources = [here, here / "models", here.parent / "models", here.parent]
    mend_models(world, resources, folder / "mended")
    return World(file, world.get("name", ""), [folder / "mended", *resources])


def _lidar_values(settings: LidarSettings) -> dict[str, Any]:
    columns = settings.lidar_columns
    # Gazebo has a ray at both ends of an axis, so a whole turn would measure one direction twice.
    around = columns, math.pi * (columns - 1) / columns
    up = settings.lidar_rings, math.radians(settings.lidar_fov_deg) / 2
    return {
        "axes": {"horizontal": around, "vertical": up},
        "frame": LIDAR_FRAME,
        "height_m": settings.lidar_height_m,
        "noise_m": settings.lidar_noise_m,
        "rate_hz": 1 / SWEEP_S,
    }


def _anchor_paths(world: Element, folder: Path) -> None:
    """The world is written to another folder, from which its relative paths lead nowhere."""
    for element in world.iter():
        text = (element.text or "").strip()
        if (element.tag == "uri" or element.tag.endswith("_map")) and text and (folder / text).exists():
            element.text = str(folder / text)


def _set_physics(world: Element, speed: float) -> None:
    for physics in world.findall("physics"):
        world.remove(physics)
    physics = SubElement(world, "physics", name="agent3d", type="ignored")
    SubElement(physics, "max_step_size").text = str(STEP_S)
    SubElement(physics, "real_time_factor").text = str(speed)


def _add_systems(world: Element, systems: dict[str, str]) -> None:
    present = {plugin.get("name", "").rpartition("::")[2] for plugin in world.findall("plugin")}
    for name, library in systems.items():
        if name not in present:
            SubElement(world, "plugin", filename=f"gz-sim-{library}-system", name=f"gz::sim::systems::{name}")
