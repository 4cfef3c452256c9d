"""SigLIP 2 embeddings of regions and pictures."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.perception.embedders.positions import resampled
from agent3d_ros.perception.region_maps import region_sizes
from agent3d_ros.perception.runtimes.runtime import Design, Runtime

# Chosen on the first 60 photos of the NYU gallery.
REGION_SALIENCE = 0.3  # the weight of the model's own attention. At 1, a counter is named after the tap on it.
QUARTER_SHARE = 0.6  # of each side
WHOLE_VIEW_WEIGHT = 0.7  # against 1 for the quarters
SMALL_PX = 144
BATCH_PATCHES = 410  # more at once cost memory, and are no faster on a CPU


class ImageEmbedder:
    def __init__(self, model: str, runtime: Runtime) -> None:
        def design() -> Design:
            from agent3d_ros.perception.embedders import siglip_network as siglip

            return siglip.vision_design(model)

        loaded = runtime.load(model, "siglip-vision", design)
        positions = loaded.tables["positions"]
        self._networks = loaded.networks
        self._patch_px = int(loaded.tables["patch_px"][0])
        self._side, _, self._channels = positions.shape  # a side is counted in patches
        self._positions = {side: resampled(positions, side, side) for side in (self._side, SMALL_PX // self._patch_px)}
        self._batch_patches = BATCH_PATCHES * runtime.batch_factor
        self._last: tuple[Array, Array] | None = None

    def regions(self, color: Array, regions: Array, has_quarters: bool) -> Array:
        """Each region pools the patches under it: in the whole view, and in the quarters of it that it lies in."""
        if regions.max() < 0:
            return np.zeros((0, self._channels), np.float32)
        count = int(regions.max()) + 1
        whole = self._pooled(self._tokens(color)[0], regions, np.arange(count), REGION_SALIENCE)
        if not has_quarters:
            return whole
        sizes = np.maximum(region_sizes(regions), 1)
        closer = np.zeros_like(whole)
        shares = np.array([region_sizes(quarter, count) for quarter in _quarters(regions)]) / sizes
        needed = np.flatnonzero(shares.any(axis=1)).tolist()
        encoded = self._encode(np.stack([self._resized(_quarters(color)[i]) for i in needed]))
        for i, tokens in zip(needed, encoded, strict=True):
            inside = np.flatnonzero(shares[i])
            pooled = self._pooled(tokens, _quarters(regions)[i], inside, REGION_SALIENCE)
            closer[inside] += shares[i, inside, None] ** 2 * pooled
        return _unit(WHOLE_VIEW_WEIGHT * whole + _unit(closer))

    def tiles(self, color: Array, tiles: Array) -> Array:
        """As `regions`, but the most salient thing in a tile decides its embedding."""
        return self._pooled(self._tokens(color)[0], tiles, np.arange(tiles.max() + 1), 1.0)

    def pictures(self, pictures: Sequence[Array]) -> Array:
        return self._whole(np.stack([self._resized(picture) for picture in pictures]))

    def thing(self, picture: Array, mask: Array) -> Array:
        """Of a crop around one thing. The whole crop and the thing's own patches have an equal say."""
        (tokens,) = self._encode(self._resized(picture)[None])
        whole = self._pool(tokens, np.zeros((1, len(tokens))), 1.0)
        return _unit(whole + self._pooled(tokens, mask, np.array([1]), 1.0))[0]

    def small_pictures(self, pictures: Sequence[Array]) -> Array:
        """For crops of a few dozen pixels, at less than half the cost."""
        return self._whole(np.stack([_resized(picture, SMALL_PX) for picture in pictures]))

    def _whole(self, pictures: Array) -> Array:
        embeddings = [self._pool(tokens, np.zeros((1, len(tokens))), 1.0) for tokens in self._encode(pictures)]
        return np.concatenate(embeddings)

    def _pooled(self, tokens: Array, regions: Array, numbers: Array, salience: float) -> Array:
        """Through the model's attention head, whose own preferences count `salience` times."""
        masks = [_resized((regions == i).astype(np.float32), self._side) for i in numbers.tolist()]
        shares = np.reshape(masks, (len(numbers), -1)).clip(min=0)
        # A patch that the region barely touches must count for little, however salient it is.
        return self._pool(tokens, 3 * np.log(shares + 1e-12), salience)

    def _pool(self, tokens: Array, bias: Array, salience: float) -> Array:
        return _unit(self._networks["pool"](tokens, bias.astype(np.float32), np.array([salience], np.float32))[0])

    def _tokens(self, color: Array) -> Array:
        """A view that was just glanced at is not encoded again."""
        resized = self._resized(color)
        last = self._last  # read once, since another thread may replace it
        if last is None or not np.array_equal(last[0], resized):
            self._last = last = resized, self._encode(resized[None])
        return last[1]

    def _resized(self, color: Array) -> Array:
        """To the size that the model was trained on: more patches name things worse."""
        return _resized(color, self._side * self._patch_px)

    def _encode(self, pictures: Array) -> Array:
        """Pictures × patches × channels."""
        count = len(pictures)
        patch_px = self._patch_px
        side = pictures.shape[1] // patch_px
        whole = pictures[:, : side * patch_px, : side * patch_px]
        patches = whole.reshape(count, side, patch_px, side, patch_px, 3).swapaxes(2, 3).reshape(count, side**2, -1)
        batch_count = min(count, math.ceil(count * side**2 / self._batch_patches))
        batches = np.array_split(patches / np.float32(127.5) - 1, batch_count)
        return np.concatenate([self._networks["encode"](batch, self._positions[side])[0] for batch in batches])


def _resized(picture: Array, side: int) -> Array:
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA if len(picture) > side else cv2.INTER_CUBIC)


def _quarters(picture: Array) -> list[Array]:
    """They overlap, so that what lies on a border is whole in one of them."""
    height, width = (round(QUARTER_SHARE * side) for side in picture.shape[:2])
    return [picture[rows, columns] for rows in np.s_[:height, -height:] for columns in np.s_[:width, -width:]]


def _unit(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), np.float32(1e-9))
