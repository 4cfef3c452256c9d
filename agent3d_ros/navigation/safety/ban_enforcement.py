"""Where a ban is enforced. The standing keep-outs and a `Guard` forbid cells, and three things keep the base out.

1. The planner goes round the cells, and the navigator lets the guard shorten or refuse each path.
2. At every tick, the safety gate calls `check_way` on the way ahead. It stops the base for a keep-out that is new.
3. `check_control` ends the run of a base that the gate could stop only close to a ban.
"""

from typing import Protocol

import numpy as np
from scipy.ndimage import binary_dilation, binary_erosion

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.core.geometry.view import View
from agent3d_ros.navigation.planar import distances_from
from agent3d_ros.navigation.robot import Trespass, Uncontrolled
from agent3d_ros.scene.paths import every_cm

NEAR_BAN_M = 0.25  # a base that was steered this near to a ban gets no other try


class Guard(Protocol):
    def notice(self, view: View) -> None:
        """Look for banned things in a new view."""

    def forbidden(self, occupancy: Occupancy) -> Array:
        """The cells that the middle of the base must not enter."""

    def vetted(self, path: Array) -> Array | None:
        """As much of a path as may be driven now. None if it must be planned anew."""


def cells_for_gate(forbidden: Array, way_out: Array) -> Array:
    """The banned cells, eroded by two, and without the exit from a ban in which the base already stands."""
    return binary_erosion(forbidden, iterations=2) & ~binary_dilation(way_out, iterations=3)


def check_way(way: Array, occupancy: Occupancy, banned: Array) -> None:
    spots = every_cm(way)
    inside = spots[banned[occupancy.index(spots)]]
    if len(inside):
        raise Trespass(f"The base was heading into a banned place, at ({inside[0, 0]:.2f}, {inside[0, 1]:.2f}).")


def check_control(trespass: Trespass, position: Array, occupancy: Occupancy, forbidden: Array) -> None:
    banned = occupancy.position(*np.nonzero(forbidden))
    if distances_from(position, banned).min() < NEAR_BAN_M:
        raise Uncontrolled(f"{trespass} It was stopped. Check what steers it.") from trespass
