"""From the probabilities of regions to a probability of each label for each patch."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M
from agent3d_ros.mapping.arrays import sums, unit_rows
from agent3d_ros.mapping.semantics.patches import Patches, smooth_surfaces, stands_before_wall
from agent3d_ros.mapping.semantics.regions import Regions
from agent3d_ros.perception.labels import LabelSet

# Chosen on ScanNet rooms and the first 60 photos of the NYU gallery. Odds and costs are natural logarithms.
WHOLE_WEIGHT = 1.0  # against 1 for a region itself, if it is nearly all of the mask and wholly in doubt
SPREAD_ROUNDS = 12
SPREAD = 0.7  # the weight of a smooth neighbour's opinion, for each pair of voxels

FLOOR_BAND_M = 0.08
FLOOR_ODDS = 4.0  # for a region within the floor band
FLOOR_FADE_M = 0.02  # the floor's log odds fall by one for each of these above the band
LEAST_FLOOR = 0.04  # the chance that the floor keeps where it lies, however sure another name is
MISPLACED = 0.02  # the factor for floor above the floor, and for things in it
RUG_ODDS = 3.0  # for things that lie flat, which compete with the floor
WALL_ODDS = 1.3
USUAL_FALSE_WALL = 0.025  # the chance of "wall" that a table top gets in a sharp photo
BEFORE_WALL_COST = 2.0  # for a surface that stands in front of a higher one
CEILING_ODDS = 2.0  # for a level region, and as much against an upright one
LOWEST_CEILING_M = 2.1
CEILING_FADE_M = 0.03
MOST_STRUCTURE_COST = 14.0

HEIGHT_FADE_M = 0.06  # each of these outside a label's usual heights costs one
UPRIGHT_FLATNESS = 0.35  # an upright thing may be this level at no cost
TILT_COST = 12.0  # for each unit of flatness beyond that
SPAN_SLACK = 1.4  # times a label's usual width
SPAN_COST = 4.0  # for each factor of e beyond that
STRAY_DEVIATIONS = 2.5  # what lies this far from the middle of a region adds nothing to its span
PLAIN_WALL_COST = 3.0
WALL_SIZED_M = 4.0  # curtains and fitted cabinets can fill a wall
MOST_HINT_COST = 6.0  # so that no one hint can overrule a sure name


def with_wholes(regions: Regions, sizes: Array) -> Array:
    """The regions' probabilities. One that is in doubt takes on some of those of the whole masks that it is part of."""
    own = regions.probabilities
    of_wholes = unit_rows(regions.wholes.T @ sparse.diags(sizes)) @ own
    shares = (sparse.diags(sizes) @ regions.wholes @ sparse.diags(1 / (regions.wholes.T @ sizes + 1e-9))).sqrt()
    weights = sparse.diags(WHOLE_WEIGHT * (own.sum(axis=1) - own.max(axis=1))) @ shares
    return ((own + weights @ of_wholes) / (1 + sums(weights, axis=1))[:, None]).astype(np.float32)


def patch_beliefs(patches: Patches, probabilities: Array, labels: LabelSet) -> Array:
    """Rows sum to 1, or to 0 where nothing is known."""
    named = probabilities.sum(axis=1) > 0
    odds = np.log(np.maximum(probabilities, 1e-30))
    odds -= blur_of(patches, probabilities, labels) * is_structure(labels, "wall")
    odds += _shape_odds(patches, labels)
    region_votes = (softmax(odds, axis=1) * named[:, None]).astype(np.float32)
    votes = _spread(patches, patches.cover @ region_votes)
    on_floor = (patches.heights < FLOOR_BAND_M) & (patches.flatness > 0.8)
    is_floor = is_structure(labels, "floor")
    least = np.where(np.outer(on_floor, is_floor), LEAST_FLOOR, 1e-4).astype(np.float32)
    votes = (votes + least * votes.sum(axis=1, keepdims=True)) * _place_fit(patches, on_floor, labels)
    return votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-12)


def is_structure(labels: LabelSet, kind: str | None) -> Array:
    """For each label, whether it is that part of a building. None asks for those that are no part of one."""
    return np.array([label.structure == kind for label in labels.labels], bool)


def blur_of(patches: Patches, probabilities: Array, labels: LabelSet) -> float:
    """0 for sharp photos. Blurred surfaces look like walls, so this measures how often table tops are called walls."""
    is_wall = is_structure(labels, "wall")
    is_level = (patches.flatness > 0.8) & (patches.heights > 0.3) & (patches.heights < 1.5)
    is_mostly_level = unit_rows(patches.cover.T.tocsr()) @ is_level > 0.6
    weights = np.sqrt(patches.cover.T @ is_level.astype(np.float32) * is_mostly_level)
    # A few regions say little, so they are drawn towards what sharp photos give.
    chance = (weights @ probabilities[:, is_wall].sum(axis=1) + 30 * USUAL_FALSE_WALL) / (weights.sum() + 30)
    return float(np.log(max(chance / USUAL_FALSE_WALL, 1)))


def _shape_odds(patches: Patches, labels: LabelSet) -> Array:
    """Regions × labels: what each region's height, tilt and size say of each label."""
    of_region = unit_rows(patches.cover.T.tocsr())
    height_m = of_region @ patches.heights
    flatness = of_region @ patches.flatness
    on_plain_wall = of_region @ _plain_walls(patches)
    before_wall = of_region @ stands_before_wall(patches)
    span_m = spans_m(of_region, patches.centers[:, :2], STRAY_DEVIATIONS)

    def cost(values: Array, most: float = MOST_HINT_COST) -> Array:
        return np.clip(values, 0, most)

    table = np.zeros((len(height_m), len(labels.labels)))
    for odds, label in zip(table.T, labels.labels, strict=True):
        if label.structure == "floor":
            odds += FLOOR_ODDS
            odds -= cost((height_m - FLOOR_BAND_M) / FLOOR_FADE_M, MOST_STRUCTURE_COST)
        elif label.structure == "ceiling":
            odds += CEILING_ODDS * (2 * flatness - 1)
            odds -= cost((LOWEST_CEILING_M - height_m) / CEILING_FADE_M, MOST_STRUCTURE_COST)
        elif label.structure == "wall":
            odds += WALL_ODDS - BEFORE_WALL_COST * before_wall
        if label.height:
            lowest_m, highest_m = label.height
            if highest_m <= FLOOR_BAND_M:
                odds += RUG_ODDS
            odds -= cost(np.maximum(lowest_m - height_m, height_m - highest_m) / HEIGHT_FADE_M)
        if label.upright:
            odds -= cost(TILT_COST * (flatness - UPRIGHT_FLATNESS))
        if label.span:
            if label.span < WALL_SIZED_M:
                odds -= PLAIN_WALL_COST * on_plain_wall
            odds -= cost(SPAN_COST * np.log(np.maximum(span_m / (SPAN_SLACK * label.span), 1)))
    return table


def spans_m(of_region: sparse.csr_matrix, centers: Array, stray_deviations: float) -> Array:
    """Each region's width, from its variance. Outliers, as the wall between a chair's slats, are left out."""

    def offsets(shares: sparse.csr_matrix) -> tuple[Array, Array]:
        """The squared distance of each entry's patch from the middle of its region, and their mean by region."""
        squares = np.sum((centers[shares.indices] - (shares @ centers)[rows]) ** 2, axis=1)
        return squares, np.bincount(rows, shares.data * squares, shares.shape[0])

    kept = of_region.copy()
    rows = np.repeat(np.arange(kept.shape[0]), np.diff(kept.indptr))
    squares, variance = offsets(kept)
    kept.data *= squares <= stray_deviations**2 * variance[rows] + 1e-9
    kept.data /= np.maximum(np.bincount(rows, kept.data, kept.shape[0]), 1e-9)[rows]
    return np.sqrt(12 * offsets(kept)[1])  # of a uniform distribution


def _plain_walls(patches: Patches) -> Array:
    """1 for the patches of an upright surface of one colour that is higher or wider than doors and furniture are."""
    surface = smooth_surfaces(patches)
    top = np.zeros(surface.max() + 1)
    np.maximum.at(top, surface, patches.heights)
    area_m2 = np.bincount(surface, patches.sizes) * VOXEL_M**2
    return (((top > 2.15) & (area_m2 > 1)) | (area_m2 > 3))[surface].astype(float)


def _spread(patches: Patches, votes: Array) -> Array:
    """Let votes flow along smooth surfaces, which settles stray patches and reaches those that no region covered."""
    links = SPREAD * (patches.smooth + 0.02 * patches.touching)
    weight = votes.sum(axis=1)
    share = sparse.diags(1 / (weight + sums(links, axis=1) + 1e-9))
    own = (share @ votes).astype(np.float32)
    flow = (share @ links).astype(np.float32)
    beliefs = votes / np.maximum(weight, 1e-9)[:, None]
    for _ in range(SPREAD_ROUNDS):
        beliefs = own + flow @ beliefs
    return beliefs


def _place_fit(patches: Patches, on_floor: Array, labels: LabelSet) -> Array:
    """Masks bleed over their edges; the floor at least is known from geometry."""
    fit = np.ones((len(on_floor), len(labels.labels)), np.float32)
    for i, label in enumerate(labels.labels):
        if label.structure == "floor":
            fit[:, i] = np.where(patches.heights > 2 * FLOOR_BAND_M, MISPLACED, 1)
        elif not (label.height and label.height[0] == 0):
            fit[:, i] = np.where(on_floor, MISPLACED, 1)
    return fit
