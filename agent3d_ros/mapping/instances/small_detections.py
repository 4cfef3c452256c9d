"""One view's detection of a small thing, as points in the map."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.perception.observation import Observation

MOST_POINTS = 300
SHARP_PX = 60  # a thing that is larger in the picture is not named any better


@dataclass(frozen=True, eq=False)
class SmallDetection:
    """`eye` is where the camera was. `across_px` and `across_m` are the thing's size as the colour picture has it."""

    view: int
    kind: str
    score: float
    probabilities: Array
    embedding: Array
    descriptor: Array
    points: Array
    eye: Array
    across_px: float
    across_m: float

    @cached_property
    def center(self) -> Array:
        return np.median(self.points, axis=0)

    @property
    def weight(self) -> float:
        return self.score * min(self.across_px / SHARP_PX, 1)

    def offset_m(self, place: Array) -> tuple[float, float]:
        """From its centre to a place: across the line of sight, and along it."""
        ray = (self.center - self.eye) / np.linalg.norm(self.center - self.eye)
        along_m = float((place - self.center) @ ray)
        return float(np.linalg.norm(place - self.center - along_m * ray)), abs(along_m)


def small_detections(number: int, observation: Observation) -> Iterator[SmallDetection]:
    detected = observation.detected
    if not detected["is_small"].any():
        return
    view = observation.view
    points, is_measured = view.points()
    region_of = observation.regions[is_measured]
    depths_m = view.depth_mm[is_measured] / 1000
    probabilities = observation.probabilities
    embeddings = observation.embeddings
    descriptors = observation.descriptors
    for region in np.flatnonzero(detected["is_small"]):
        own = np.flatnonzero(region_of == region)
        if not len(own):
            continue
        front_m = np.sort(depths_m[own])[round(0.2 * (len(own) - 1))]  # a depth that was measured, a fifth of the way
        across_px = np.sqrt(len(own)) * view.step
        across_m = across_px * front_m / view.intrinsics.fx
        # The rim of a mask lies on what is behind the thing.
        own = own[np.abs(depths_m[own] - front_m) <= max(across_m, 0.02)]
        yield SmallDetection(
            view=number,
            kind=str(detected["kind"][region]),
            score=float(detected["score"][region]),
            probabilities=probabilities[region],
            embedding=embeddings[region],
            descriptor=descriptors[region],
            points=points[own[:: 1 + len(own) // MOST_POINTS]],
            eye=view.map_from_camera[:3, 3],
            across_px=float(across_px),
            across_m=float(across_m),
        )
