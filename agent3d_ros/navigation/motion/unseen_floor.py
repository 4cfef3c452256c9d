"""Floor that a map holds and that this run has no evidence for: where a path meets it, and from where to see it."""

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED, RESOLUTION_M, Occupancy
from agent3d_ros.navigation.planar import distances_from
from agent3d_ros.navigation.safety.gate import SafetyGate
from agent3d_ros.scene.paths import GridPlanner, cut_path, every_cm

VANTAGE_M = 0.5  # beyond the camera's blind zone
TOO_NEAR_M = 5.0  # the cost, in metres of driving, of a vantage point that is too near
HIDDEN_M = 3.0  # and of one that lies behind something


def seen_part(path: Array, gate: SafetyGate) -> tuple[Array, Array | None]:
    """As much as the gate has evidence for, and the first spot that lacks it."""
    spots = every_cm(path)
    is_borne = gate.floor.bears(spots)
    if is_borne.all():
        return path, None
    first = int(is_borne.argmin())
    return cut_path(path, max(first / 100 - RESOLUTION_M, 0.001)), spots[first]


def unseen_near(position: Array, gate: SafetyGate, grid: Occupancy) -> Array:
    """The cells that a look from here can hardly show."""
    spots = grid.position(*np.nonzero(grid.cells == FREE))
    spots = spots[distances_from(position, spots) < gate.blind_m + VANTAGE_M]
    return spots[~gate.floor.holds(spots)]


def vantage_on(gap: Array, position: Array, planner: GridPlanner, gate: SafetyGate, grid: Occupancy) -> Array:
    goals = np.vstack([position, planner.goals(margin_m=0)])
    is_too_near = distances_from(gap, goals) < gate.blind_m + VANTAGE_M
    is_hidden = (grid.cells[grid.index(np.linspace(goals, gap, 40))] == OCCUPIED).any(axis=0)
    return goals[np.argmin(planner.distances_m(goals) + TOO_NEAR_M * is_too_near + HIDDEN_M * is_hidden)]
