"""SAM 2.1 on the fast path: a small input, low-resolution masks, and no prompt that a mask already covers."""

from typing import NamedTuple

import cv2
import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.pictures import imagenet_pixels
from agent3d_ros.runtimes.runtime import Design, Runtime

_POINT, _CORNERS = (1,), (2, 3)  # SAM's kinds of prompt
_BATCH = 8
MIN_QUALITY = 0.6
GAP_QUALITY = 0.3  # where nothing better was found
GAP_ROUNDS = 3
LEAST_GAP = 0.015  # the radius of a gap that is worth a prompt, as a share of the picture's side
MIN_SHARE = 0.0008  # of the picture


class Features(NamedTuple):
    picture: Array
    middle: Array
    fine: Array


class Segmenter:
    def __init__(self, model: str, runtime: Runtime, input_px: int = 512, prompts_per_side: int = 16) -> None:
        def design() -> Design:
            from agent3d_ros.networks import sam

            return sam.design(model, input_px)

        self._networks = runtime.load(model, f"sam-{input_px}", design).networks
        self._input_px = input_px
        self._prompts, self._extra_prompts = _coarse_to_fine(prompts_per_side), prompts_per_side

    def regions(self, color: Array, wanted: Array, corners: Array) -> tuple[Array, Array]:
        """A picture the size of the mask `wanted` that numbers its regions from 0, with -1 outside any.

        Also the mask of the thing in each of the boxes `corners`.
        """
        features, side, found = self.encode(color), self._input_px // 4, _Masks()
        is_wanted = cv2.resize(wanted.astype(np.uint8), (side, side), interpolation=cv2.INTER_NEAREST) > 0
        boxed = [
            logits
            for start in range(0, len(corners), _BATCH)
            for logits in self._decode_boxes(features, corners[start : start + _BATCH])
        ]
        column, row = (self._prompts * side).astype(int).T
        pending = is_wanted[row, column]
        while pending.any():
            batch = np.flatnonzero(pending)[:_BATCH]
            pending[batch] = False
            found.add(decoded := self.decode(features, self._prompts[batch]))
            pending &= ~(decoded[:, row, column] > 0).any(axis=0)
        # Skipping covered prompts also skips the picture on a wall and the keyboard on a desk.
        spots = _spots(cv2.resize(color, (side, side), interpolation=cv2.INTER_AREA), found.logits)
        for start in range(0, len(spots := spots[: self._extra_prompts]), _BATCH):
            found.add(self.decode(features, spots[start : start + _BATCH]))
        self._fill_gaps(features, ~np.any([~is_wanted, *(logits > 0 for logits in boxed)], axis=0), found)
        masks = [cv2.resize(logits, wanted.shape[::-1]) > 0 for logits in boxed]
        return _partition(found.logits, wanted), np.reshape(masks, (-1, *wanted.shape))

    def _fill_gaps(self, features: Features, wanted: Array, found: "_Masks") -> None:
        untried = wanted.astype(np.uint8)
        for _ in range(GAP_ROUNDS):
            for logits in found.logits:
                untried[logits > 0] = 0
            if not len(prompts := _gaps(untried)):
                return
            found.add(self.decode(features, prompts, GAP_QUALITY))
            column, row = (prompts * len(untried)).astype(int).T
            untried[row, column] = 0

    def encode(self, color: Array) -> Features:
        square = cv2.resize(color, (self._input_px, self._input_px), interpolation=cv2.INTER_AREA)
        return Features(*self._networks["encode"](imagenet_pixels(square)))

    def decode(self, features: Features, prompts: Array, least_quality: float = MIN_QUALITY) -> Array:
        """The best mask of each prompt that has a good one, as logits. Prompts are shares of the picture."""
        pictures, filters, quality = self._prompted(features, prompts[:, None], _POINT)
        best = 1 + quality[:, 1:].argmax(axis=1)
        kept = [i for i, choice in enumerate(best) if quality[i, choice] >= least_quality]
        masks = [self._draw(features, pictures[i], filters[i, best[i]]) for i in kept]
        return np.reshape(masks, (-1, self._input_px // 4, self._input_px // 4))

    def _decode_boxes(self, features: Features, corners: Array) -> list[Array]:
        pictures, filters, _ = self._prompted(features, corners.reshape(-1, 2, 2), _CORNERS)
        return [self._draw(features, picture, own[0]) for picture, own in zip(pictures, filters, strict=True)]

    def _prompted(self, features: Features, points: Array, kinds: tuple[int, ...]) -> list[Array]:
        pixels = (points * self._input_px).astype(np.float32)
        (prompts,) = self._networks["prompt"](pixels, np.tile(kinds, (len(points), 1)))
        return self._networks["decode"](features.picture, prompts)

    def _draw(self, features: Features, picture: Array, mask_filter: Array) -> Array:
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


def _coarse_to_fine(per_side: int) -> Array:
    """Grid points as shares of the picture, ordered so that each batch is spread over all of it."""
    points = (np.indices((per_side, per_side)).reshape(2, -1).T + 0.5) / per_side
    order, gap = [], np.linalg.norm(points - 0.5, axis=1) + 1
    for _ in points:
        order.append(int(gap.argmax()))
        gap = np.minimum(gap, np.linalg.norm(points - points[order[-1]], axis=1))
    return points[order]


def _spots(color: Array, masks: list[Array]) -> Array:
    """Prompts on small blobs that stand out and have no mask of their own, the strongest first."""
    lab = cv2.cvtColor(color, cv2.COLOR_RGB2LAB)
    contrast = np.linalg.norm(lab.astype(np.float32) - cv2.medianBlur(lab, len(color) // 12 * 2 + 1), axis=2)
    blobs = cv2.morphologyEx((contrast > 22).astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    smallest = np.min(
        [np.where(m > 0, np.count_nonzero(m > 0), np.inf) for m in masks] or [np.full(blobs.shape, np.inf)], axis=0
    )
    (count, blob), inside, spots = cv2.connectedComponents(blobs), cv2.distanceTransform(blobs, cv2.DIST_L2, 3), []
    for own in (np.flatnonzero(blob == i) for i in range(1, count)):
        deepest = own[inside.flat[own].argmax()]
        if len(own) >= MIN_SHARE * blob.size and smallest.flat[deepest] > 6 * len(own):
            spots.append((-contrast.flat[own].sum(), *divmod(deepest, len(color))[::-1]))
    return (np.reshape(sorted(spots), (-1, 3))[:, 1:] + 0.5) / len(color)


def _gaps(uncovered: Array) -> Array:
    """Prompts in the middle of the widest places that no mask covers."""
    room, side = cv2.distanceTransform(np.pad(uncovered, 1), cv2.DIST_L2, 3)[1:-1, 1:-1], len(uncovered)
    prompts: list[tuple[int, int]] = []
    while len(prompts) < _BATCH and room.max() >= LEAST_GAP * side:
        row, column = divmod(int(room.argmax()), side)
        prompts.append((column, row))
        cv2.circle(room, (column, row), int(2 * room[row, column] + 0.05 * side), 0, -1)
    return (np.reshape(prompts, (-1, 2)) + 0.5) / side


def _partition(masks: list[Array], wanted: Array) -> Array:
    """Small masks lie on top of large ones."""
    regions = np.full(wanted.shape, -1, np.int16)
    for i, logits in enumerate(sorted(masks, key=lambda logits: -np.count_nonzero(logits > 0))):
        regions[cv2.resize(logits, wanted.shape[::-1]) > 0] = i
    regions[~wanted] = -1
    kept = np.bincount(regions.ravel() + 1, minlength=len(masks) + 1)[1:] >= MIN_SHARE * regions.size
    return np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int16)[regions]
