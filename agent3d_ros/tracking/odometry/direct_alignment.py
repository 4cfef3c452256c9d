"""The motion between two frames, from every pixel's brightness and depth, and how well the frames then agree.

The thresholds were chosen on ScanNet's office and the first half of the 7-Scenes kitchen.
"""

from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Pinhole
from agent3d_ros.core.process.compiled import kernel
from agent3d_ros.tracking.odometry.pyramids import Pyramid, PyramidLevel

STEPS = (6, 8, 12)  # at most, on each level from the finest
DAMPING = 1e-4  # times the Hessian's mean diagonal, so that an unconstrained direction stays at the guess
CONTRAST_WEIGHT = 0.2  # against depth. Colour is blurred by motion, and often a little off the depth.
# Standard deviations of the two kinds of error: of contrast, and of depth as a share of the median depth.
FIRST_SPREADS = (0.1, 0.03)
LEAST_SPREADS = (0.01, 0.002)
STRUCTURE_SPREADS = (0.03, 0.006)  # steps of this size count as structure
STRUCTURE_NOISES = 2.5  # or, in depth, this many times its measured noise, if that is more
DEPTH_TOLERANCE = 0.03  # of a point's depth, within which it lies on a surface
NOISE_TOLERANCE = 2.5  # or this many deviations of a picture's noise, if that is more,
WIDEST_TOLERANCE = 0.1  # up to this share of the depth
BLANK_CONTRAST = 0.015  # less than this is a sensor's noise
LEAST_OVERLAP = 0.2
LEAST_DEPTH_AGREEMENT = 0.7
LEAST_CORRELATION = 0.45


@dataclass(frozen=True)
class Agreement:
    """`overlap` is the share of one frame's points that the other sees, and `depth` the share of those on its surface.

    `color` is the correlation of their contrast, or 1 where both are blank.
    """

    overlap: float
    depth: float
    color: float

    @property
    def is_good(self) -> bool:
        return self.overlap >= LEAST_OVERLAP and self.depth >= LEAST_DEPTH_AGREEMENT and self.color >= LEAST_CORRELATION

    @property
    def score(self) -> float:
        return min(1.0, self.overlap / (2 * LEAST_OVERLAP)) * self.depth * max(self.color, 0.0)


@dataclass(frozen=True, eq=False)
class RelativeMotion:
    """`information` is the inverse covariance of the source's twist, in the target's frame.

    `structure` is the part of it that is surely no noise, with moves counted in units of `depth_m`.
    """

    target_from_source: Array
    information: Array
    agreement: Agreement
    structure: Array
    depth_m: float

    @property
    def firmness(self) -> float:
        """How well the weakest direction is constrained. A blank wall leaves three open, and a corridor one."""
        return float(np.sqrt(max(np.linalg.eigvalsh(self.structure)[0], 0)))


def align(source: Pyramid, target: Pyramid, guess: Array) -> RelativeMotion:
    """Gauss-Newton from coarse to fine. It finds motions within about 10° of the guess."""
    pose = poses.rigid(guess)  # rounding would grow from one guess to the next
    depth_m = target.median_depth_m
    to_angles = np.array([depth_m] * 3 + [1.0] * 3)
    least_spreads = np.divide(LEAST_SPREADS, (1, depth_m))
    for own, other, steps in reversed(list(zip(source.levels, target.levels, STEPS, strict=True))):
        spreads = np.divide(FIRST_SPREADS, (1, depth_m))
        for _ in range(steps):
            curvature, slope, found = _normal_equations(*_arguments(own, other, pose), spreads, CONTRAST_WEIGHT)
            spreads = np.maximum(found, least_spreads)
            scaled = curvature * np.outer(to_angles, to_angles)
            damped = scaled + np.eye(6) * (DAMPING * np.trace(scaled) / 6 + 1e-9)
            step = np.linalg.solve(damped, -slope * to_angles)
            pose = poses.from_twist(step * to_angles) @ pose
            if np.abs(step).max() * other.intrinsics.fx < 0.02:  # in pixels
                break
    structure = _structure(source, target, pose) * np.outer(to_angles, to_angles)
    return RelativeMotion(pose, curvature, agreement(source, target, pose), structure, depth_m)


def _structure(source: Pyramid, target: Pyramid, pose: Array) -> Array:
    """The mean information of a point on the coarsest level, where noise is too smooth to look like structure."""
    arguments = _arguments(source.levels[-1], target.levels[-1], pose)
    spreads = np.divide(STRUCTURE_SPREADS, (1, target.median_depth_m))
    _, depth_noise = _normal_equations(*arguments, spreads, 1.0)[2]
    spreads[1] = max(spreads[1], STRUCTURE_NOISES * depth_noise)
    return _normal_equations(*arguments, spreads, 1.0)[0] / max(len(source.levels[-1].points), 1)


def agreement(source: Pyramid, target: Pyramid, target_from_source: Array) -> Agreement:
    own, other = source.levels[1], target.levels[1]
    noise = min(own.noise, other.noise)
    seen, on_surface, hidden, products = _compare(*_arguments(own, other, target_from_source), noise)
    # What is hidden behind a nearer thing says little either way, unless most is.
    compared = seen - min(hidden, 0.25 * seen)
    blank = BLANK_CONTRAST**2 * max(on_surface, 1)
    correlation = (products[0] + blank) / np.sqrt((products[1] + blank) * (products[2] + blank))
    return Agreement(seen / max(len(source.levels[1].points), 1), on_surface / max(compared, 1), float(correlation))


def misalignment_rad(source: Pyramid, one: Array, other: Array) -> float:
    """How far apart two motions put the source's points, as an angle seen from the camera."""
    points = source.levels[-1].points[:, :3]
    gaps_m = np.linalg.norm(poses.apply(one, points) - poses.apply(other, points), axis=1)
    return float(np.mean(np.minimum(gaps_m / np.linalg.norm(points, axis=1), np.pi))) if len(points) else 0.0


def _arguments(own: PyramidLevel, other: PyramidLevel, pose: Array) -> tuple[Array, Array, Array, Pinhole]:
    return own.points, np.ascontiguousarray(pose), other.channels, other.intrinsics.pinhole


@kernel
def _look_up(point: Array, pose: Array, channels: Array, pinhole: Pinhole, out: Array) -> bool:
    """Fills `out` with the six `PyramidLevel.channels` where the moved point falls, and then with that point."""
    for axis in range(3):
        out[6 + axis] = pose[axis, 0] * point[0] + pose[axis, 1] * point[1] + pose[axis, 2] * point[2] + pose[axis, 3]
    u = out[6] / out[8] * pinhole[0] + pinhole[2]
    v = out[7] / out[8] * pinhole[1] + pinhole[3]
    if not (out[8] > 0 and 0 <= u < channels.shape[1] - 1 and 0 <= v < channels.shape[0] - 1):
        return False
    row, column = int(v), int(u)
    down, right = v - row, u - column
    for i in range(6):
        top = channels[row, column, i] * (1 - right) + channels[row, column + 1, i] * right
        bottom = channels[row + 1, column, i] * (1 - right) + channels[row + 1, column + 1, i] * right
        out[i] = top * (1 - down) + bottom * down
    return True


@kernel
def _normal_equations(
    points: Array, pose: Array, channels: Array, pinhole: Pinhole, spreads: Array, contrast_weight: float
) -> tuple[Array, Array, Array]:
    """With Student's t weights. Also gives the spreads of the errors in contrast (kind 0) and depth (kind 1)."""
    curvature = np.zeros((6, 6))
    slope = np.zeros(6)
    at = np.empty(9)
    squares = np.zeros(2)
    counts = np.full(2, 1e-9)
    for i in range(len(points)):
        if not _look_up(points[i], pose, channels, pinhole, at):
            continue
        x, y, z = at[6], at[7], at[8]
        if at[3] * z > 1.25:  # hidden behind something
            continue
        for kind in range(2):
            error = at[3] - 1 / z if kind else at[0] - points[i, 3]
            along_x = at[3 * kind + 1] * pinhole[0] / z
            along_y = at[3 * kind + 2] * pinhole[1] / z
            is_edge = kind == 1 and (abs(at[4]) + abs(at[5])) * z * pinhole[0] > 6
            if is_edge or np.isnan(error + along_x + along_y):
                continue
            along_z = -(along_x * x + along_y * y) / z + kind / (z * z)
            of_turning = y * along_z - z * along_y, z * along_x - x * along_z, x * along_y - y * along_x
            jacobian = (along_x, along_y, along_z, *of_turning)
            weight = 5 / (4 + (error / spreads[kind]) ** 2)
            squares[kind] += weight * error * error
            counts[kind] += 1
            weight *= (1 if kind else contrast_weight) / spreads[kind] ** 2
            for a in range(6):
                slope[a] += weight * jacobian[a] * error
                for b in range(a + 1):
                    curvature[a, b] += weight * jacobian[a] * jacobian[b]
    for a in range(6):
        for b in range(a):
            curvature[b, a] = curvature[a, b]
    return curvature, slope, np.sqrt(squares / counts)


@kernel
def _compare(
    points: Array, pose: Array, channels: Array, pinhole: Pinhole, noise: float
) -> tuple[int, int, int, Array]:
    """Counts the points that are seen, on the surface and hidden. For those on it, sums the contrasts' products."""
    seen = on_surface = hidden = 0
    products = np.zeros(3)
    at = np.empty(9)
    for i in range(len(points)):
        if not _look_up(points[i], pose, channels, pinhole, at) or np.isnan(at[3]):
            continue
        seen += 1
        nearer = at[3] * at[8] - 1
        if abs(nearer) < min(max(DEPTH_TOLERANCE, NOISE_TOLERANCE * noise * at[8]), WIDEST_TOLERANCE):
            on_surface += 1
            products[0] += at[0] * points[i, 3]
            products[1] += at[0] * at[0]
            products[2] += points[i, 3] * points[i, 3]
        elif nearer > 4 * DEPTH_TOLERANCE:
            hidden += 1
    return seen, on_surface, hidden, products
