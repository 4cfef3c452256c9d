"""From the probabilities of regions to a probability of each label for each patch."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M
from agent3d_ros.mapping.semantics.patches import Patches, smooth_surfaces, stands_before_wall, unit_rows
from agent3d_ros.mapping.tuning import LabelVoting
from agent3d_ros.perception.labels import LabelSet


def patch_beliefs(patches: Patches, probabilities: Array, labels: LabelSet, tuning: LabelVoting) -> Array:
    """Rows sum to 1, or to 0 where nothing is known."""
    named = probabilities.sum(axis=1) > 0
    odds = np.log(np.maximum(probabilities, 1e-30))
    odds -= tuning.wall_bias * blur_of(patches, probabilities, labels, tuning) * _is_wall(labels)
    odds += _shape_odds(patches, labels, tuning)
    region_votes = (softmax(odds, axis=1) * named[:, None]).astype(np.float32)
    votes = _spread(patches, patches.cover @ region_votes, tuning)
    on_floor = (patches.heights < tuning.floor_band_m) & (patches.flatness > 0.8)
    is_floor = np.array([label.structure == "floor" for label in labels.labels])
    least = np.where(np.outer(on_floor, is_floor), tuning.least_floor, 1e-4).astype(np.float32)
    votes = (votes + least * votes.sum(axis=1, keepdims=True)) * _place_fit(patches, on_floor, labels, tuning)
    return votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-12)


def _is_wall(labels: LabelSet) -> Array:
    return np.array([label.structure == "wall" for label in labels.labels])


def blur_of(patches: Patches, probabilities: Array, labels: LabelSet, tuning: LabelVoting) -> float:
    """0 for sharp photos. All that is blurred looks like a wall; how much shows on level surfaces, which are none."""
    is_wall = _is_wall(labels)
    is_level = (patches.flatness > 0.8) & (patches.heights > 0.3) & (patches.heights < 1.5)
    weights = np.sqrt(
        patches.cover.T @ is_level.astype(np.float32) * (unit_rows(patches.cover.T.tocsr()) @ is_level > 0.6)
    )
    # A few regions say little, so they are drawn towards what sharp photos give.
    chance = (weights @ probabilities[:, is_wall].sum(axis=1) + 30 * tuning.usual_false_wall) / (weights.sum() + 30)
    return float(np.log(max(chance / tuning.usual_false_wall, 1)))


def _shape_odds(patches: Patches, labels: LabelSet, tuning: LabelVoting) -> Array:
    """Regions × labels: what each region's height, tilt and size say of each label."""
    of_region = unit_rows(patches.cover.T.tocsr())
    height_m, flatness = of_region @ patches.heights, of_region @ patches.flatness
    on_plain_wall = of_region @ _plain_walls(patches)
    before_wall = of_region @ stands_before_wall(patches)
    span_m = spans_m(of_region, patches.centers[:, :2], tuning.stray_deviations)

    def cost(values: Array, most: float = tuning.most_hint_cost) -> Array:
        return np.clip(values, 0, most)

    table = np.zeros((len(height_m), len(labels.labels)))
    for odds, label in zip(table.T, labels.labels, strict=True):
        if label.structure == "floor":
            odds += tuning.floor_odds
            odds -= cost((height_m - tuning.floor_band_m) / tuning.floor_fade_m, tuning.most_structure_cost)
        elif label.structure == "ceiling":
            odds += tuning.ceiling_odds * (2 * flatness - 1)
            odds -= cost((tuning.lowest_ceiling_m - height_m) / tuning.ceiling_fade_m, tuning.most_structure_cost)
        elif label.structure == "wall":
            odds += tuning.wall_odds - tuning.before_wall_cost * before_wall
        if label.height:
            lowest_m, highest_m = label.height
            odds += tuning.rug_odds * (highest_m <= tuning.floor_band_m)
            odds -= cost(np.maximum(lowest_m - height_m, height_m - highest_m) / tuning.height_fade_m)
        if label.upright:
            odds -= cost(tuning.tilt_cost * (flatness - tuning.upright_flatness))
        if label.span:
            odds -= tuning.plain_wall_cost * on_plain_wall * (label.span < tuning.wall_sized_m)
            odds -= cost(tuning.span_cost * np.log(np.maximum(span_m / (tuning.span_slack * label.span), 1)))
    return table


def spans_m(of_region: sparse.csr_matrix, centers: Array, stray_deviations: float) -> Array:
    """Of an even strip with each region's variance, less its strays: the wall that shows between a chair's slats."""

    def offsets(shares: sparse.csr_matrix) -> tuple[Array, Array]:
        """The squared distance of each entry's patch from the middle of its region, and their mean by region."""
        squares = np.sum((centers[shares.indices] - (shares @ centers)[rows]) ** 2, axis=1)
        return squares, np.bincount(rows, shares.data * squares, shares.shape[0])

    kept = of_region.copy()
    rows = np.repeat(np.arange(kept.shape[0]), np.diff(kept.indptr))
    squares, variance = offsets(kept)
    kept.data *= squares <= stray_deviations**2 * variance[rows] + 1e-9
    kept.data /= np.maximum(np.bincount(rows, kept.data, kept.shape[0]), 1e-9)[rows]
    return np.sqrt(12 * offsets(kept)[1])


def _plain_walls(patches: Patches) -> Array:
    """1 for the patches of an upright surface of one colour that is higher or wider than doors and furniture are."""
    surface = smooth_surfaces(patches)
    top = np.zeros(surface.max() + 1)
    np.maximum.at(top, surface, patches.heights)
    area_m2 = np.bincount(surface, patches.sizes) * VOXEL_M**2
    return (((top > 2.15) & (area_m2 > 1)) | (area_m2 > 3))[surface].astype(float)


def _spread(patches: Patches, votes: Array, tuning: LabelVoting) -> Array:
    """Let votes flow along smooth surfaces, which settles stray patches and reaches those that no region covered."""
    links = tuning.spread * (patches.smooth + 0.02 * patches.touching)
    weight = votes.sum(axis=1)
    share = sparse.diags(1 / (weight + np.asarray(links.sum(axis=1)).ravel() + 1e-9))
    own, flow = (share @ votes).astype(np.float32), (share @ links).astype(np.float32)
    beliefs = votes / np.maximum(weight, 1e-9)[:, None]
    for _ in range(tuning.spread_rounds):
        beliefs = own + flow @ beliefs
    return beliefs


def _place_fit(patches: Patches, on_floor: Array, labels: LabelSet, tuning: LabelVoting) -> Array:
    """Masks bleed over their edges; the floor at least is known from geometry."""
    fit = np.ones((len(on_floor), len(labels.labels)), np.float32)
    for i, label in enumerate(labels.labels):
        if label.structure == "floor":
            fit[:, i] = np.where(patches.heights > 2 * tuning.floor_band_m, tuning.misplaced, 1)
        elif not (label.height and label.height[0] == 0):
            fit[:, i] = np.where(on_floor, tuning.misplaced, 1)
    return fit
