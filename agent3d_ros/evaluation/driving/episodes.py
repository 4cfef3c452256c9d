"""Search episodes, drawn by seed or taken from ObjectNav, and how one is scored."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.app.assembly.opening import open_as_scan
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.evaluation.truth.objectnav import ObjectNavEpisode, open_storey
from agent3d_ros.evaluation.truth.objects import scene_of, true_objects
from agent3d_ros.scene.paths import GridPlanner, length_m, most_open_spot
from agent3d_ros.settings import Settings
from agent3d_ros.simulators.scene_truth import truth_of
from agent3d_ros.sources.scans.scan import Scan

OBJECTNAV_TARGETS = ("bed", "chair", "plant", "sofa", "toilet", "tv")
TARGETS = (*OBJECTNAV_TARGETS, "bathtub", "desk", "printer", "refrigerator", "sink", "table")
SMALL = ("cup", "bottle", "keyboard", "bowl", "laptop", "vase", "remote control")
SOUGHT = {"episode": TARGETS, "small": SMALL}
ABSENT = ("bathtub", "bed", "bicycle", "fireplace", "guitar", "piano", "printer", "toilet", "washing machine")
SUCCESS_M = 1.0
START_M = 3.0
AT_VIEW_POINT_M = 0.2


@dataclass(frozen=True, eq=False)
class Episode:
    """It succeeds on a find that is declared within `within_m` of one of `goals`, of which there may be none."""

    scan: Scan
    target: str
    start: tuple[float, float, float]
    goals: Array
    shortest_m: float
    within_m: float = SUCCESS_M

    def score(self, found: bool, path: Array) -> tuple[bool, float]:
        """Success, and SPL."""
        success = bool(found and cKDTree(self.goals[:, :2]).query(path[-1])[0] <= self.within_m)
        return success, success * self.shortest_m / max(self.shortest_m, length_m(path), 1e-9)


def shortest_path_m(occupancy: Occupancy, start: Array, goals: Array, within_m: float, radius_m: float) -> float:
    """To the first place that counts as arrived; infinite if there is no way."""
    reach = GridPlanner(occupancy, start, radius_m)
    spots = reach.goals(margin_m=0)
    spots = spots[cKDTree(goals[:, :2]).query(spots, distance_upper_bound=within_m)[0] <= within_m]
    path = reach.path_to(spots[reach.distances_m(spots).argmin()]) if len(spots) else None
    return math.inf if path is None else length_m(path)


def draw_episode(source: str, flat: int, number: int, kind: str, settings: Settings) -> Episode:
    """A scene's targets take turns, so that few episodes cover many. `flat` is added to the seed."""
    absent = kind not in SOUGHT
    seed = settings.seed + flat
    # What differs between the runs in one scene is reset, so that they share the opened scene.
    scan, things = _open(source, settings.changed(seed=seed, vlm_budget_tokens=0, policy="frontier", mode="grounded"))
    occupancy = truth_of(scan, settings).occupancy
    radius_m = settings.shape.radius_m
    spots = GridPlanner(occupancy, most_open_spot(occupancy, radius_m), radius_m).goals(margin_m=0.15)
    kinds = {
        name: np.vstack([np.zeros((0, 3)), *(points for label, points in things if label.endswith(name))])
        for name in SOUGHT.get(kind, ABSENT)
    }
    names = [name for name, points in kinds.items() if absent != bool(len(points))]
    rng = np.random.default_rng([seed, number, absent])
    for name in np.roll(names, -number).tolist():
        far = spots[cKDTree(kinds[name][:, :2]).query(spots)[0] >= START_M]
        if len(far):
            start = far[rng.integers(len(far))]
            shortest_m = 0.0 if absent else shortest_path_m(occupancy, start, kinds[name], SUCCESS_M, radius_m)
            if math.isfinite(shortest_m):
                yaw = rng.uniform(-math.pi, math.pi)
                return Episode(scan, name, (start[0], start[1], yaw), kinds[name], shortest_m)
    raise InputError(f"{source} has no target that a robot can reach from {START_M:g} m away. Use a larger scene.")


@lru_cache(1)
def _open(source: str, settings: Settings) -> tuple[Scan, list[tuple[str, Array]]]:
    things = true_objects(source, settings.seed)
    scan = open_as_scan(scene_of(source), settings)
    # Episodes are given in the map's frame.
    placed = [(thing.label, poses.apply(scan.map_from_source, thing.points)) for thing in things]
    return Scan(scan.mesh, np.eye(4)), placed


def objectnav_episode(given: ObjectNavEpisode, settings: Settings) -> Episode:
    """The files hold no surfaces, but the spots within a metre of the target from which it is seen."""
    scan = open_storey(given, settings)
    x, y, _, yaw = given.start
    goals = given.view_points
    shortest_m = given.shortest_m or shortest_path_m(
        truth_of(scan, settings).occupancy, np.array([x, y]), goals, AT_VIEW_POINT_M, settings.shape.radius_m
    )
    if not np.isfinite(shortest_m):
        raise InputError(f"No path leads to the target of {given.name}. Try a smaller --robot-radius-m.")
    return Episode(scan, given.target, (x, y, yaw), goals, shortest_m, AT_VIEW_POINT_M)
