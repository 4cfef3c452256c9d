"""SAM 2.1 on the fast path: a small input, low-resolution masks, and no prompt that a mask already covers."""

from typing import NamedTuple

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import imagenet_pixels
from agent3d_ros.perception.region_maps import only_regions, region_sizes
from agent3d_ros.perception.runtimes.runtime import Design, Runtime
from agent3d_ros.perception.segmenters.prompts import MIN_SHARE, in_gaps, on_grid, on_spots

_POINT = (1,)  # SAM's kind of prompt for a point
_CORNERS = (2, 3)  # and those for the corners of a box
_BATCH = 8  # points. What their masks cover is not prompted again, so a larger batch would change the regions.
MIN_QUALITY = 0.6
GAP_QUALITY = 0.3  # where nothing better was found
WHOLE_QUALITY = 0.3
GAP_ROUNDS = 3
SAME_IOU = 0.8  # two masks that overlap more are one


class SamFeatures(NamedTuple):
    picture: Array
    middle: Array
    fine: Array


class Segments(NamedTuple):
    """`boxed` has a mask for each box. `wholes` are all of SAM's masks, which overlap, and are smaller pictures."""

    regions: Array
    boxed: Array
    wholes: Array


class Segmenter:
    def __init__(self, model: str, runtime: Runtime, input_px: int, prompts_per_side: int = 16) -> None:
        def design() -> Design:
            from agent3d_ros.perception.segmenters import sam_network as sam

            return sam.design(model, input_px)

        self._networks = runtime.load(model, f"sam-{input_px}", design).networks
        self._input_px = input_px
        self._mask_px = input_px // 4
        self._grid = on_grid(prompts_per_side)
        self._most_spots = prompts_per_side
        self._boxes_at_once = _BATCH * runtime.batch_factor

    def segment(self, color: Array, wanted: Array, corners: Array, prompted: Array | None = None) -> Segments:
        """Of the pixels `wanted`, and of the things in the boxes `corners`. Prompts may be kept to some pixels."""
        features = self.encode(color)
        size = (self._mask_px, self._mask_px)
        is_prompted = np.ones(size, bool) if prompted is None else _resized(prompted, size)
        is_wanted = _resized(wanted, size) & is_prompted
        boxed = []
        for start in range(0, len(corners), self._boxes_at_once):
            boxed += self._decode_boxes(features, corners[start : start + self._boxes_at_once])

        found = _Masks()
        self._prompt_grid(features, is_wanted, found)
        self._prompt_spots(features, cv2.resize(color, size, interpolation=cv2.INTER_AREA), is_prompted, found)
        is_boxed = np.any([logits > 0 for logits in boxed], axis=0)
        self._prompt_gaps(features, is_wanted & ~is_boxed, found)
        masks = [cv2.resize(logits, wanted.shape[::-1]) > 0 for logits in boxed]
        wholes = np.reshape(found.wholes, (-1, *size))
        return Segments(_partition(found.logits, wanted), np.reshape(masks, (-1, *wanted.shape)), wholes)

    def _prompt_grid(self, features: SamFeatures, wanted: Array, found: "_Masks") -> None:
        column, row = (self._grid * self._mask_px).astype(int).T
        pending = wanted[row, column]
        while pending.any():
            batch = np.flatnonzero(pending)[:_BATCH]
            pending[batch] = False
            decoded = self.decode(features, self._grid[batch])
            found.add(decoded)
            pending &= ~(decoded.best[:, row, column] > 0).any(axis=0)

    def _prompt_spots(self, features: SamFeatures, color: Array, allowed: Array, found: "_Masks") -> None:
        """Skipping the grid's covered points also skips the picture on a wall and the keyboard on a desk."""
        spots = on_spots(color, found.logits)
        column, row = (spots * self._mask_px).astype(int).T
        spots = spots[allowed[row, column]][: self._most_spots]
        for start in range(0, len(spots), _BATCH):
            found.add(self.decode(features, spots[start : start + _BATCH]))

    def _prompt_gaps(self, features: SamFeatures, wanted: Array, found: "_Masks") -> None:
        untried = wanted.astype(np.uint8)
        for _ in range(GAP_ROUNDS):
            for logits in found.logits:
                untried[logits > 0] = 0
            prompts = in_gaps(untried, _BATCH)
            if not len(prompts):
                return
            found.add(self.decode(features, prompts, GAP_QUALITY))
            column, row = (prompts * self._mask_px).astype(int).T
            untried[row, column] = 0

    def encode(self, color: Array) -> SamFeatures:
        square = cv2.resize(color, (self._input_px, self._input_px), interpolation=cv2.INTER_AREA)
        return SamFeatures(*self._networks["encode"](imagenet_pixels(square)))

    def decode(self, features: SamFeatures, prompts: Array, least_quality: float = MIN_QUALITY) -> "_Decoded":
        """Prompts are shares of the picture."""
        pictures, filters, quality = self._prompted(features, prompts[:, None], _POINT)
        best = 1 + quality[:, 1:].argmax(axis=1)
        kept = [i for i, choice in enumerate(best) if quality[i, choice] >= least_quality]
        masks = [self._draw(features, pictures[i], filters[i]) for i in kept]
        logits = np.reshape(masks, (-1, filters.shape[1], self._mask_px, self._mask_px))
        is_good = quality[kept, 1:] >= min(least_quality, WHOLE_QUALITY)
        return _Decoded(logits[np.arange(len(kept)), best[kept]], logits[:, 1:][is_good] > 0)

    def offers(self, features: SamFeatures, prompt: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """All masks for one point or one box, in pictures of this `shape`, and their qualities."""
        is_box = len(prompt) == 4
        pictures, filters, quality = self._prompted(features, prompt.reshape(1, -1, 2), _CORNERS if is_box else _POINT)
        first = 0 if is_box else 1  # the first mask is for prompts that leave no doubt
        logits = self._draw(features, pictures[0], filters[0])[first:]
        return np.array([cv2.resize(each, shape[::-1]) > 0 for each in logits]), quality[0, first:]

    def _decode_boxes(self, features: SamFeatures, corners: Array) -> list[Array]:
        pictures, filters, _ = self._prompted(features, corners.reshape(-1, 2, 2), _CORNERS)
        return [self._draw(features, picture, own)[0] for picture, own in zip(pictures, filters, strict=True)]

    def _prompted(self, features: SamFeatures, points: Array, kinds: tuple[int, ...]) -> list[Array]:
        pixels = (points * self._input_px).astype(np.float32)
        (prompts,) = self._networks["prompt"](pixels, np.tile(kinds, (len(points), 1)))
        return self._networks["decode"](features.picture, prompts)

    def _draw(self, features: SamFeatures, picture: Array, filters: Array) -> Array:
        return self._networks["draw"](picture, filters, features.middle, features.fine)[0]


class _Decoded(NamedTuple):
    """For the prompts that have a good mask. SAM offers three for each: of a detail, a part and a whole."""

    best: Array  # logits
    offered: Array


class _Masks:
    """Distinct masks, in the order in which they were found."""

    def __init__(self) -> None:
        self.logits: list[Array] = []
        self.wholes: list[Array] = []
        self._areas: list[tuple[Array, int]] = []

    def add(self, decoded: _Decoded) -> None:
        self.wholes.extend(decoded.offered)
        for logits, mask in zip(decoded.best, decoded.best > 0, strict=True):
            area = int(np.count_nonzero(mask))
            overlaps = ((np.count_nonzero(mask & other), area + size) for other, size in self._areas)
            if area >= MIN_SHARE * mask.size and not any(both > SAME_IOU * (total - both) for both, total in overlaps):
                self.logits.append(logits)
                self._areas.append((mask, area))


def _resized(mask: Array, size: tuple[int, int]) -> Array:
    return cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST) > 0


def _partition(masks: list[Array], wanted: Array) -> Array:
    """Small masks lie on top of large ones."""
    regions = np.full(wanted.shape, -1, np.int16)
    for i, logits in enumerate(sorted(masks, key=lambda logits: -np.count_nonzero(logits > 0))):
        regions[cv2.resize(logits, wanted.shape[::-1]) > 0] = i
    regions[~wanted] = -1
    return only_regions(regions, np.flatnonzero(region_sizes(regions) >= MIN_SHARE * regions.size))
