"""A depth camera's recording, mapped again with a lidar in that camera's place. The two maps are compared.

The lidar is cast on the surfaces of the depth camera's map. The pictures and the path are the recording's own.
"""

import tempfile
from pathlib import Path

import numpy as np

from agent3d_ros.app.map import build_map
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED
from agent3d_ros.core.geometry.voxel_map import is_colored
from agent3d_ros.evaluation.lidar.recording import write_lidar_bag
from agent3d_ros.evaluation.metrics import one_to_one, percent, percent_near
from agent3d_ros.evaluation.running import Figures, open_recording
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.simulators.lidar import SimulatedLidar
from agent3d_ros.sources.recording import Drops
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.sources.scans.surfels import surfel_mesh
from agent3d_ros.storage.loading import load_map

USUAL_RINGS = 32
PERIOD_S = 0.5  # between two frames of the bag
NEAR_M = 0.1
FURNITURE_M = 0.5  # the least that its longest side is


def evaluate_lidar(source: Path, depth_map: Path | None, output: Path | None, settings: Settings) -> Figures:
    settings = settings.changed(lidar_rings=settings.lidar_rings or USUAL_RINGS)
    recording = open_recording(source, settings)
    reference = load_map(depth_map) if depth_map else build_map(source, None, settings)
    frames = [capture.moved(reference.map_from_source).frame() for capture in recording.captures(Drops())]
    if not frames:
        raise InputError(f"{source} has no frame with a pose. Give a recording that has its own poses.")
    mesh = surfel_mesh(reference.points.astype(float), reference.colors / np.float32(255))
    with tempfile.TemporaryDirectory() as scratch:
        bag = (output or Path(scratch)) / "lidar.mcap"
        if bag.exists():
            raise InputError(f"{bag} is there already. Give another --output.")
        bag.parent.mkdir(parents=True, exist_ok=True)
        with bag.open("xb") as stream:
            write_lidar_bag(stream, frames, SimulatedLidar(Renderer(mesh), settings, settings.seed), PERIOD_S)
        built = build_map(bag, output and output / "map", settings)
    return {"rings": settings.lidar_rings, **compared(built, reference), "warnings": len(built.provenance.warnings)}


def compared(built: SemanticMap, reference: SemanticMap) -> Figures:
    grid = reference.occupancy
    obstacles = grid.position(*np.nonzero(grid.cells == OCCUPIED))
    own = built.occupancy
    furniture = [thing for thing in reference.objects if thing.is_named and max(thing.size) >= FURNITURE_M]
    found = _found_again(furniture, built.objects)
    return {
        "% of the map within 10 cm of the depth camera's": percent_near(built.points, reference.points, NEAR_M),
        "% of the depth camera's within 10 cm of the map": percent_near(reference.points, built.points, NEAR_M),
        "% of the map with a colour": percent(is_colored(built.colors)),
        "% of the obstacles within 10 cm of one": percent_near(
            obstacles, own.position(*np.nonzero(own.cells == OCCUPIED)), NEAR_M
        ),
        "% of the obstacles taken for free floor": percent(own.cells[own.index(obstacles)] == FREE),
        "named furniture": len(furniture),
        "named furniture found again": len(found),
        "missed": ", ".join(thing.label for i, thing in enumerate(furniture) if i not in found) or None,
    }


def _found_again(wanted: list[MapObject], things: list[MapObject]) -> set[int]:
    """One to one: a thing of the same name has its centre in the wanted one's box, grown by 10 cm."""
    fits = np.zeros((len(wanted), len(things)), bool)
    for i, one in enumerate(wanted):
        for j, other in enumerate(things):
            is_within = np.all(np.abs(np.subtract(other.center, one.center)) <= np.divide(one.size, 2) + NEAR_M)
            fits[i, j] = other.label == one.label and is_within
    return {i for i, _ in one_to_one(fits.astype(float), fits)}
