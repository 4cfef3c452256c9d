"""Cutting the thing out of a photo, and giving it the vectors that it would get in a map's view."""

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import Box, box_of, crop, shrunk
from agent3d_ros.perception.embedders.dino import DinoDescriber
from agent3d_ros.perception.embedders.plugin import PluginEmbedder
from agent3d_ros.perception.embedders.siglip import ImageEmbedder
from agent3d_ros.perception.segmenters.sam import Segmenter

MASK_PX = 224
POINTS = 5
APART = 0.06  # between two of those, in shares of the photo
OFF_CENTRE = 0.17  # what is this far from the middle, in shares of the photo, is 0.6 times as likely the thing
AT_EDGE = 0.15  # a mask that has this share of the photo's edge is a third as likely: it is rather the table
LEAST_SHARE = 0.002
CLEAR_EDGE = 40  # a step in OpenCV's Lab colours
SEEN_PX = (20, 36, 72)  # a small thing's size in a robot's view, from afar to near. The vectors change much with it.


class PhotoModels:
    def __init__(
        self, segmenter: Segmenter, embedder: ImageEmbedder | PluginEmbedder, describer: DinoDescriber
    ) -> None:
        self._segmenter = segmenter
        self._embedder = embedder
        self._describer = describer

    def cut_out(self, photo: Array, box: Box | None = None) -> Array | None:
        """The mask of the thing in the `box`, or else of the one in the middle. None if SAM finds none."""
        features = self._segmenter.encode(photo)
        small = shrunk(photo, MASK_PX)
        shape = small.shape[:2]
        edges = edges_of(small)
        salience = _boxed(box, shape) if box else salience_of(self._describer.patches(photo), shape)
        prompts = [np.array(box)] if box else _prompts_on(salience)
        offers = [self._segmenter.offers(features, each, shape) for each in prompts]
        masks, qualities = map(np.concatenate, zip(*offers, strict=True))
        merits = np.sqrt(qualities.clip(0.01)) * [merit_of(mask, salience) * _outlined(mask, edges) for mask in masks]
        if not max(merits):
            return None
        return cv2.resize(masks[np.argmax(merits)].astype(np.float32), photo.shape[1::-1]) > 0.5

    def vectors(self, photo: Array, mask: Array) -> tuple[Array, Array]:
        """Embeddings and descriptors: as a small thing at each of SEEN_PX, and last as a large thing.

        A map makes a small thing's from a crop, and a large one's from the whole view, and the two kinds differ.
        """
        box = box_of(mask)
        thing_px = max(np.subtract(box[2:], box[:2]) * photo.shape[1::-1])
        smaller = [shrunk(photo, round(max(photo.shape) * each / thing_px)) for each in SEEN_PX]
        embeddings = self._embedder.small_pictures([crop(each, box, 1.5, least_share=0.04) for each in smaller])
        whole = self._embedder.thing(*(crop(each, box, margin=1.2, least_share=0.08) for each in (photo, mask)))
        descriptors = []
        for picture in smaller:
            own = cv2.resize(mask.astype(np.float32), picture.shape[1::-1], interpolation=cv2.INTER_AREA)
            descriptors += self._describer.close_ups(picture, [own])
        descriptors.append(self._describer.regions(photo, mask.astype(np.int16) - 1, [])[0])
        return np.vstack([embeddings, whole]), np.array(descriptors, np.float32)


def salience_of(patches: Array, shape: tuple[int, ...]) -> Array:
    """From 0 to 1: how much each pixel is near the middle, and unlike all that is at the photo's edge.

    `patches` are DINOv2's features, as rows × columns × channels.
    """
    patches = patches / np.linalg.norm(patches, axis=2, keepdims=True)
    edge = np.concatenate([patches[0], patches[-1], patches[:, 0], patches[:, -1]])
    unlike = cv2.resize(1 - (patches @ edge.T).max(axis=2), shape[::-1]).clip(0)
    salience = unlike**2 * _near((0.5, 0.5), OFF_CENTRE, shape)
    return salience / max(salience.max(), 1e-9)


def merit_of(mask: Array, salience: Array) -> float:
    """By its overlap with what is salient. SAM's own estimate prefers a plank of the floor to a printed box."""
    if mask.mean() < LEAST_SHARE:
        return 0.0
    left, top, right, bottom = box_of(mask)
    central = np.exp(-((np.hypot(left + right - 1, top + bottom - 1) / 2 / OFF_CENTRE) ** 2) / 2)
    at_edge = np.concatenate([mask[1], mask[-2], mask[:, 1], mask[:, -2]]).mean()
    cosine = salience[mask].sum() / max(np.sqrt(mask.sum() * np.sum(salience**2)), 1e-9)
    return float(cosine * central * np.exp(-at_edge / AT_EDGE))


def edges_of(picture: Array) -> Array:
    """From 0 to 1: how sharply the colour changes at or beside each pixel."""
    steps = cv2.morphologyEx(cv2.cvtColor(picture, cv2.COLOR_RGB2LAB), cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    return np.minimum(np.linalg.norm(steps, axis=2) / CLEAR_EDGE, 1)


def _outlined(mask: Array, edges: Array) -> float:
    """How well its outline follows edges. SAM also offers ragged patches of the table around a thing."""
    outline = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0
    return float(edges[outline].mean() ** 2) if outline.any() else 0.0


def _prompts_on(salience: Array) -> list[Array]:
    """The most salient points, and a box around the salient area that has the first."""
    left = salience.copy()
    peaks = []
    for _ in range(POINTS):
        row, column = np.unravel_index(left.argmax(), left.shape)
        peaks.append((row, column))
        left *= 1 - _near((column / left.shape[1], row / left.shape[0]), APART, left.shape)
    areas = cv2.connectedComponents((salience >= 0.3 * salience.max()).astype(np.uint8))[1]
    points = (np.array(peaks) + 0.5)[:, ::-1] / salience.shape[::-1]
    return [*points, np.array(box_of(areas == areas[peaks[0]]))]


def _near(point: tuple[float, float], reach: float, shape: tuple[int, ...]) -> Array:
    y, x = np.ogrid[: shape[0], : shape[1]]
    return np.exp(-((x / shape[1] - point[0]) ** 2 + (y / shape[0] - point[1]) ** 2) / (2 * reach**2))


def _boxed(box: Box, shape: tuple[int, ...]) -> Array:
    left, top, right, bottom = np.multiply(box, shape[::-1] * 2).astype(int)
    inside = np.zeros(shape)
    inside[top : bottom + 1, left : right + 1] = 1
    return inside
