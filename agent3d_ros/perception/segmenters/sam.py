"""SAM 2.1 on the fast path: a small input, low-resolution masks, and no prompt that a mask already covers."""

from typing import NamedTuple

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import imagenet_pixels
from agent3d_ros.perception.runtimes.runtime import Design, Runtime
from agent3d_ros.perception.segmenters.prompts import MIN_SHARE, in_gaps, on_grid, on_spots

_POINT, _CORNERS = (1,), (2, 3)  # SAM's kinds of prompt
_BATCH = 8  # points. What their masks cover is not prompted again, so a larger batch would change the regions.
MIN_QUALITY = 0.6
GAP_QUALITY = 0.3  # where nothing better was found
GAP_ROUNDS = 3


class SamFeatures(NamedTuple):
    picture: Array
    middle: Array
    fine: Array


class Segmenter:
    def __init__(self, model: str, runtime: Runtime, input_px: int = 512, prompts_per_side: int = 16) -> None:
        def design() -> Design:
            from agent3d_ros.perception.segmenters import sam_network as sam

            return sam.design(model, input_px)

        self._networks = runtime.load(model, f"sam-{input_px}", design).networks
        self._input_px = input_px
        self._prompts, self._most_spots = on_grid(prompts_per_side), prompts_per_side
        self._boxes_at_once = _BATCH * runtime.batch_factor

    def regions(self, color: Array, wanted: Array, corners: Array) -> tuple[Array, Array]:
        """A picture the size of the mask `wanted` that numbers its regions from 0, with -1 outside any.

        Also the mask of the thing in each of the boxes `corners`.
        """
        features, side, found = self.encode(color), self._input_px // 4, _Masks()
        is_wanted = cv2.resize(wanted.astype(np.uint8), (side, side), interpolation=cv2.INTER_NEAREST) > 0
        boxed = [
            logits
            for start in range(0, len(corners), self._boxes_at_once)
            for logits in self._decode_boxes(features, corners[start : start + self._boxes_at_once])
        ]
        column, row = (self._prompts * side).astype(int).T
        pending = is_wanted[row, column]
        while pending.any():
            batch = np.flatnonzero(pending)[:_BATCH]
            pending[batch] = False
            found.add(decoded := self.decode(features, self._prompts[batch]))
            pending &= ~(decoded[:, row, column] > 0).any(axis=0)
        # Skipping covered prompts also skips the picture on a wall and the keyboard on a desk.
        spots = on_spots(cv2.resize(color, (side, side), interpolation=cv2.INTER_AREA), found.logits)
        for start in range(0, len(spots := spots[: self._most_spots]), _BATCH):
            found.add(self.decode(features, spots[start : start + _BATCH]))
        self._fill_gaps(features, ~np.any([~is_wanted, *(logits > 0 for logits in boxed)], axis=0), found)
        masks = [cv2.resize(logits, wanted.shape[::-1]) > 0 for logits in boxed]
        return _partition(found.logits, wanted), np.reshape(masks, (-1, *wanted.shape))

    def _fill_gaps(self, features: SamFeatures, wanted: Array, found: "_Masks") -> None:
        untried = wanted.astype(np.uint8)
        for _ in range(GAP_ROUNDS):
            for logits in found.logits:
                untried[logits > 0] = 0
            if not len(prompts := in_gaps(untried, _BATCH)):
                return
            found.add(self.decode(features, prompts, GAP_QUALITY))
            column, row = (prompts * len(untried)).astype(int).T
            untried[row, column] = 0

    def encode(self, color: Array) -> SamFeatures:
        square = cv2.resize(color, (self._input_px, self._input_px), interpolation=cv2.INTER_AREA)
        return SamFeatures(*self._networks["encode"](imagenet_pixels(square)))

    def decode(self, features: SamFeatures, prompts: Array, least_quality: float = MIN_QUALITY) -> Array:
        """The best mask of each prompt that has a good one, as logits. Prompts are shares of the picture."""
        pictures, filters, quality = self._prompted(features, prompts[:, None], _POINT)
        best = 1 + quality[:, 1:].argmax(axis=1)
        kept = [i for i, choice in enumerate(best) if quality[i, choice] >= least_quality]
        masks = [self._draw(features, pictures[i], filters[i, best[i]]) for i in kept]
        return np.reshape(masks, (-1, self._input_px // 4, self._input_px // 4))

    def _decode_boxes(self, features: SamFeatures, corners: Array) -> list[Array]:
        pictures, filters, _ = self._prompted(features, corners.reshape(-1, 2, 2), _CORNERS)
        return [self._draw(features, picture, own[0]) for picture, own in zip(pictures, filters, strict=True)]

    def _prompted(self, features: SamFeatures, points: Array, kinds: tuple[int, ...]) -> list[Array]:
        pixels = (points * self._input_px).astype(np.float32)
        (prompts,) = self._networks["prompt"](pixels, np.tile(kinds, (len(points), 1)))
        return self._networks["decode"](features.picture, prompts)

    def _draw(self, features: SamFeatures, picture: Array, mask_filter: Array) -> Array:
        return self._networks["draw"](picture, mask_filter, features.middle, features.fine)[0]


class _Masks:
    """Distinct masks, in the order in which they were found."""

    def __init__(self) -> None:
        self.logits: list[Array] = []
        self._areas: list[tuple[Array, int]] = []

    def add(self, decoded: Array) -> None:
        for logits, mask in zip(decoded, decoded > 0, strict=True):
            area = int(np.count_nonzero(mask))
            shared = ((np.count_nonzero(mask & other), area + size) for other, size in self._areas)
            if area >= MIN_SHARE * mask.size and not any(both > 0.8 * (total - both) for both, total in shared):
                self.logits.append(logits)
                self._areas.append((mask, area))


def _partition(masks: list[Array], wanted: Array) -> Array:
    """Small masks lie on top of large ones."""
    regions = np.full(wanted.shape, -1, np.int16)
    for i, logits in enumerate(sorted(masks, key=lambda logits: -np.count_nonzero(logits > 0))):
        regions[cv2.resize(logits, wanted.shape[::-1]) > 0] = i
    regions[~wanted] = -1
    kept = np.bincount(regions.ravel() + 1, minlength=len(masks) + 1)[1:] >= MIN_SHARE * regions.size
    return np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int16)[regions]
