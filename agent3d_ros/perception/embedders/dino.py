"""DINOv2 descriptors. They tell one particular thing from another, and know no names."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import box_of, crop, imagenet_pixels
from agent3d_ros.perception.embedders.positions import resampled
from agent3d_ros.perception.runtimes.runtime import Design, Runtime

VIEW_PATCHES = 500
CROP_PATCHES = 7  # along each side


class DinoDescriber:
    """A descriptor is the mean feature of the patches under a mask."""

    def __init__(self, model: str, runtime: Runtime) -> None:
        def design() -> Design:
            from agent3d_ros.perception.embedders import dino_network as dino

            return dino.design(model)

        loaded = runtime.load(model, "dino", design)
        self._encode = loaded.networks["encode"]
        self._positions = loaded.tables["positions"]
        self._patch_px = int(loaded.tables["patch_px"][0])

    def regions(self, color: Array, regions: Array, cropped: Sequence[int]) -> Array:
        """The regions `cropped` are too small for the view's patches, and get a picture of their own."""
        grid = _grid_over(regions)
        masks = [(regions == region).astype(np.float32) for region in range(regions.max() + 1)]
        (features,) = self._features([color], grid)
        descriptors = np.reshape([_pooled(features, mask, grid) for mask in masks], (-1, features.shape[1]))
        if len(cropped):
            descriptors[list(cropped)] = self.close_ups(color, [masks[region] for region in cropped])
        return descriptors.astype(np.float32)

    def patches(self, color: Array) -> Array:
        """Rows × columns × channels."""
        columns, rows = _grid_over(color)
        return self._features([color], (columns, rows))[0].reshape(rows, columns, -1)

    def close_ups(self, color: Array, masks: Sequence[Array]) -> list[Array]:
        """Each from a crop around its mask."""
        grid = (CROP_PATCHES, CROP_PATCHES)
        boxes = [box_of(mask > 0) for mask in masks]
        close = self._features([crop(color, box, least_share=0.02) for box in boxes], grid)
        return [
            _pooled(features, crop(mask, box, least_share=0.02), grid)
            for mask, box, features in zip(masks, boxes, close, strict=True)
        ]

    def _features(self, pictures: Sequence[Array], grid: tuple[int, int]) -> Array:
        """Pictures × patches × channels. `grid` counts columns and rows of patches."""
        columns, rows = grid
        side = self._patch_px
        scaled = [_resized(picture, (columns * side, rows * side)) for picture in pictures]
        pixels = np.concatenate([imagenet_pixels(picture) for picture in scaled])
        patches = pixels.reshape(-1, 3, rows, side, columns, side).transpose(0, 2, 4, 3, 5, 1)
        positions = resampled(self._positions, rows, columns)
        return self._encode(patches.reshape(len(pictures), rows * columns, -1), positions)[0]


def _grid_over(picture: Array) -> tuple[int, int]:
    height, width = picture.shape[:2]
    rows = max(round(math.sqrt(VIEW_PATCHES * height / width)), 1)
    return max(VIEW_PATCHES // rows, 1), rows


def _pooled(features: Array, mask: Array, grid: tuple[int, int]) -> Array:
    """A patch that the mask only touches shows mostly something else."""
    descriptor = cv2.resize(mask, grid, interpolation=cv2.INTER_AREA).ravel() ** 2 @ features
    return descriptor / max(np.linalg.norm(descriptor), 1e-9)


def _resized(picture: Array, size: tuple[int, int]) -> Array:
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if len(picture) > size[1] else cv2.INTER_CUBIC)
