"""Fitting the focal lengths and the principal point to tie points."""

import numpy as np
from scipy.optimize import least_squares

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.settings import PoseSettings
from agent3d_ros.tracking.validation.tie_points import TIE_ERROR_RAD, TiePoints

# A change of a lens is one of the logarithms of fx and fy, and of cx and cy as shares of the picture.
FOCAL, FY, FX, CX, CY = np.array([(1, 1, 0, 0), (0, 1, 0, 0), (1, 0, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)], float)
WHOLE_LENS = FOCAL, FY, CX, CY
# The parts of a lens that go wrong together, the simplest first.
PARTS = (((FOCAL,), (FY,), (FX,), (CX,), (CY,)), ((CX, CY), (FOCAL, FY)), ((FOCAL, CX, CY),), (WHOLE_LENS,))
WIDEST_CHANGE = 1.1
PULL = 0.01  # towards the stated lens, so that what the motion leaves open stays as it is
LEAST_CHANGE = np.array([0.08, 0.08, 0.04, 0.04])  # a smaller one cannot be told from a sensor's own distortion
AS_GOOD = 1.07  # times the least misfit


def fitted_change(ties: TiePoints, ways: tuple[Array, ...]) -> Array:
    def gaps(amounts: Array) -> Array:
        changed = ties.with_change(amounts @ ways)
        motions = ties.motions if ties.posed is not None else changed.settled(ties.motions, steps=2)
        return np.append(changed.gaps(motions)[ties.is_real], PULL * amounts)

    bounds = -WIDEST_CHANGE, WIDEST_CHANGE
    start = np.zeros(len(ways))
    fit = least_squares(gaps, start, bounds=bounds, loss="soft_l1", f_scale=TIE_ERROR_RAD, ftol=1e-3, max_nfev=15)
    return fit.x @ ways


def squaring_changes(ties: TiePoints) -> list[Array]:
    """Those of fy and of fx that make the pixels square, as nearly all are. There are none if they are already."""
    stretch = np.log(ties.fx_over_fy)
    return [stretch * FY, -stretch * FX] if abs(stretch) > LEAST_CHANGE[0] else []


def simplest_change(ties: TiePoints) -> Array | None:
    """That fits about as well as any. None if it is too small to believe."""

    def misfit_rad(change: Array) -> float:
        return ties.with_change(change).misfit_rad

    whole = fitted_change(ties, WHOLE_LENS)
    enough_rad = AS_GOOD * misfit_rad(whole)
    if ties.misfit_rad <= enough_rad:
        return None
    groups = [squaring_changes(ties), *((fitted_change(ties, ways) for ways in group) for group in PARTS)]
    bests = (min(group, key=misfit_rad) for group in groups if group)
    change = next(each for each in bests if misfit_rad(each) <= enough_rad)
    return change if (np.abs(change) > LEAST_CHANGE).any() else None


def lens_settings(change: Array, reading: PoseSettings) -> dict[str, float]:
    values = {
        "focal_scale": np.clip(reading.focal_scale * np.exp(change[0]), 0.1, 10),
        "fy_scale": np.clip(reading.fy_scale * np.exp(change[1] - change[0]), 0.1, 10),
        "cx_shift": np.clip(reading.cx_shift + change[2], -1, 1),
        "cy_shift": np.clip(reading.cy_shift + change[3], -1, 1),
    }
    return {name: round(float(value), 3) for name, value in values.items()}
