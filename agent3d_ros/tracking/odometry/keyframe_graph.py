"""A pose graph in six dimensions, with edges that may be wrong. It is solved as a sparse system."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve
from scipy.spatial.transform import Rotation

from agent3d_ros.core.geometry.camera import Array

ROUNDS = 8
FIXED, DAMPING = 1e10, 1e-3  # the information that holds the first pose of each piece, and any other


@dataclass(frozen=True, eq=False)
class Edge:
    """`information` is that of a small move and turn of the source, in the target's frame."""

    target: int
    source: int
    target_from_source: Array
    information: Array


def adjoint(a_from_b: Array) -> Array:
    """Takes a small move and turn from frame b into frame a. Also of a stack of poses."""
    turn, shift = a_from_b[..., :3, :3], a_from_b[..., :3, 3]
    result = np.zeros((*turn.shape[:-2], 6, 6))
    result[..., :3, :3] = result[..., 3:, 3:] = turn
    result[..., :3, 3:] = np.cross(shift[..., None], turn, axis=-2)
    return result


def optimised(path: Array, edges: list[Edge], outlier_deviations: float) -> Array:
    """Gauss-Newton. The first rounds trust every edge, since a true loop begins as an outlier."""
    if not edges:
        return path
    targets, sources = np.array([(edge.target, edge.source) for edge in edges]).T
    source_from_target = np.linalg.inv([edge.target_from_source for edge in edges])
    information = np.array([edge.information for edge in edges])
    rows = np.arange(len(edges))
    incidence = sparse.csr_matrix(
        ([1.0] * len(edges) + [-1.0] * len(edges), ([*rows, *rows], [*sources, *targets])), (len(edges), len(path))
    )
    differences, prior = sparse.kron(incidence, np.eye(6), "csr"), np.full((len(path), 6), DAMPING)
    pieces = connected_components(incidence.T @ incidence, directed=False)[1]
    prior[np.unique(pieces, return_index=True)[1]] = FIXED

    for number in range(ROUNDS):
        target_from_world = np.linalg.inv(path[targets])
        gaps = target_from_world @ path[sources] @ source_from_target
        errors = np.hstack([gaps[:, :3, 3], Rotation.from_matrix(gaps[:, :3, :3]).as_rotvec()])
        squares = np.einsum("ei,eij,ej->e", errors, information, errors)
        trust = 1 / (1 + squares / outlier_deviations**2) if number > 1 else np.ones(len(edges))
        effects = _blocks(adjoint(target_from_world)) @ differences
        weighted = effects.T @ _blocks(information * trust[:, None, None])
        system = weighted @ effects + sparse.diags(prior.ravel())
        step = spsolve(system.tocsc(), -weighted @ errors.ravel(), "MMD_AT_PLUS_A").reshape(-1, 6)
        moves = np.tile(np.eye(4), (len(path), 1, 1))
        moves[:, :3, :3], moves[:, :3, 3] = Rotation.from_rotvec(step[:, 3:]).as_matrix(), step[:, :3]
        path = moves @ path
        if number > 1 and np.abs(step).max() < 2e-4:
            break
    return path


def _blocks(blocks: Array) -> sparse.bsr_matrix:
    return sparse.bsr_matrix((blocks, np.arange(len(blocks)), np.arange(len(blocks) + 1)))
