"""Groups, graphs and sparse matrices, as several stages use them."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array


def components(a: Array, b: Array, count: int) -> Array:
    """The connected component of each of `count` nodes, where each `a[i]` is joined to `b[i]`."""
    return connected_components(sparse.coo_matrix((np.ones(len(a)), (a, b)), (count, count)), directed=False)[1]


def euclidean_clusters(points: Array, link_m: float) -> Array:
    """The cluster of each point. Points within `link_m` of each other are in the same one."""
    a, b = cKDTree(points).query_pairs(link_m, output_type="ndarray").T
    return components(a, b, len(points))


def indices_of(wanted: Array, values: Array) -> list[Array]:
    """For each wanted value, the indices at which `values` has it."""
    order = np.argsort(values, kind="stable")
    starts, ends = (np.searchsorted(values[order], wanted, side) for side in ("left", "right"))
    return [order[start:end] for start, end in zip(starts, ends, strict=True)]


def overlapping(boxes: Array, box: Array, within_m: float = 0) -> Array:
    """The indices of the `boxes` that reach `box`. A box is its lowest and its highest corner."""
    return np.flatnonzero(((boxes[:, 0] < box[1] + within_m) & (boxes[:, 1] > box[0] - within_m)).all(axis=1))


def unit_vector(vector: Array) -> Array:
    return (vector / max(np.linalg.norm(vector), 1e-9)).astype(np.float32)


def unit_rows(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    """Each row sums to 1, unless it is empty."""
    return sparse.diags(1 / np.maximum(sums(matrix, axis=1), 1e-9)) @ matrix


def membership(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_matrix:
    """1 at each of these places."""
    return sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape)


def sums(matrix: sparse.spmatrix, axis: int) -> Array:
    return np.asarray(matrix.sum(axis=axis)).ravel()


def strongest(matrix: sparse.csr_matrix) -> Array:
    """The column of each row's largest entry, or -1 for an empty row."""
    best = np.full(matrix.shape[0], -1)
    filled = np.diff(matrix.indptr) > 0
    if filled.any():
        row = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        peak = np.zeros(matrix.shape[0], matrix.dtype)
        peak[filled] = np.maximum.reduceat(matrix.data, matrix.indptr[:-1][filled])
        top = matrix.data == peak[row]
        best[row[top]] = matrix.indices[top]
    return best
