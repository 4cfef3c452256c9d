"""A pose graph in six dimensions, with edges that may be wrong. It is solved as a sparse system."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve
from scipy.spatial.transform import Rotation

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.tracking.odometry.direct_alignment import RelativeMotion

ROUNDS = 8
ANCHOR = 1e10  # the information that holds the first pose of each segment in place
DAMPING = 1e-3  # and any other pose
OUTLIER_DEVIATIONS = 8.0  # an edge that is off by more than this loses its weight
LEAST_COVARIANCE = np.diag([0.002**2] * 3 + [0.001**2] * 3)  # of an edge, however sure it seems, in m² and rad²
INFORMATION_SHARE = 0.01  # the errors of pixels are correlated, so an alignment is far less sure than their sum says
USUAL_MISFIT = 0.05  # an edge loses weight as the share of its points that are off the surface passes this
IDLE_FIRMNESS = 4.5  # a direction that is no firmer than this is hardly constrained
FIRM_ERROR_RAD = 0.015  # of an edge, in a direction whose squared firmness is 1 above the idle one


@dataclass(frozen=True, eq=False)
class Edge:
    """`information` is the inverse covariance of a small move and turn of the source, in the target's frame."""

    target: int
    source: int
    target_from_source: Array
    information: Array

    @classmethod
    def of_motion(cls, target: int, source: int, motion: RelativeMotion) -> "Edge":
        return cls(target, source, motion.target_from_source, np.linalg.inv(_covariance(motion)))

    @classmethod
    def through_frame(cls, target: int, to_target: RelativeMotion, source: int, to_source: RelativeMotion) -> "Edge":
        """Between two keyframes that one frame is aligned with."""
        target_from_source = to_target.target_from_source @ poses.invert(to_source.target_from_source)
        into_target = adjoint(target_from_source)
        covariance = _covariance(to_target) + into_target @ _covariance(to_source) @ into_target.T
        return cls(target, source, target_from_source, np.linalg.inv(covariance))


def _covariance(motion: RelativeMotion) -> Array:
    strengths, directions = np.linalg.eigh(motion.structure)
    directions = directions * np.array([motion.depth_m] * 3 + [1.0] * 3)[:, None]
    variances = FIRM_ERROR_RAD**2 / np.maximum(strengths - IDLE_FIRMNESS**2, 0.05)
    of_pixels = np.linalg.inv(INFORMATION_SHARE * motion.information)
    inflation = 1 + ((1 - motion.agreement.depth) / USUAL_MISFIT) ** 2  # large when someone walks by
    return inflation * (of_pixels + LEAST_COVARIANCE) + directions * variances @ directions.T


def adjoint(a_from_b: Array) -> Array:
    """The SE(3) adjoint, which takes a twist from frame b into frame a. It accepts a stack of poses."""
    turn = a_from_b[..., :3, :3]
    shift = a_from_b[..., :3, 3]
    result = np.zeros((*turn.shape[:-2], 6, 6))
    result[..., :3, :3] = result[..., 3:, 3:] = turn
    result[..., :3, 3:] = np.cross(shift[..., None], turn, axis=-2)
    return result


def optimised(path: Array, edges: list[Edge]) -> Array:
    """Gauss-Newton. The first rounds trust every edge, since a true loop begins as an outlier."""
    if not edges:
        return path
    targets, sources = np.array([(edge.target, edge.source) for edge in edges]).T
    source_from_target = np.linalg.inv([edge.target_from_source for edge in edges])
    information = np.array([edge.information for edge in edges])
    one_hot = sparse.identity(len(path), format="csr")
    incidence = one_hot[sources] - one_hot[targets]
    differences = sparse.kron(incidence, np.eye(6), "csr")
    prior = np.full((len(path), 6), DAMPING)
    segments = connected_components(incidence.T @ incidence, directed=False)[1]
    prior[np.unique(segments, return_index=True)[1]] = ANCHOR

    for number in range(ROUNDS):
        target_from_world = np.linalg.inv(path[targets])
        gaps = target_from_world @ path[sources] @ source_from_target
        errors = np.hstack([gaps[:, :3, 3], Rotation.from_matrix(gaps[:, :3, :3]).as_rotvec()])
        squares = np.einsum("ei,eij,ej->e", errors, information, errors)
        trust = 1 / (1 + squares / OUTLIER_DEVIATIONS**2) if number > 1 else np.ones(len(edges))
        jacobian = block_diagonal(adjoint(target_from_world)) @ differences
        weighted = jacobian.T @ block_diagonal(information * trust[:, None, None])
        system = weighted @ jacobian + sparse.diags(prior.ravel())
        step = spsolve(system.tocsc(), -weighted @ errors.ravel(), "MMD_AT_PLUS_A").reshape(-1, 6)
        moves = np.tile(np.eye(4), (len(path), 1, 1))
        moves[:, :3, :3] = Rotation.from_rotvec(step[:, 3:]).as_matrix()
        moves[:, :3, 3] = step[:, :3]
        path = moves @ path
        if number > 1 and np.abs(step).max() < 2e-4:
            break
    return path


def block_diagonal(blocks: Array) -> sparse.bsr_matrix:
    return sparse.bsr_matrix((blocks, np.arange(len(blocks)), np.arange(len(blocks) + 1)))
