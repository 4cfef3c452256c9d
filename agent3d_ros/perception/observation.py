"""What the models made of one view: regions, their embeddings, label probabilities and detections."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from agent3d_ros.core.files.spill import Spillable
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.perception.region_maps import only_regions

_NOTHING = np.zeros((0, 0), np.float32)
# For each region: the number of the view's detection that it is part of, or -1.
# `kind` is the detector's class. It is empty for a thing that was found by depth alone.
DETECTED = np.dtype([("number", "<i2"), ("kind", "<U24"), ("score", "<f4"), ("is_small", "?")])
REGION_ARRAYS = ("regions", "embeddings", "probabilities", "detected", "descriptors", "wholes")
UNKNOWN_SUM = 1e-4  # the sum of a region's probabilities, if a VLM says that no label fits it


class Words(NamedTuple):
    """A VLM's own words for a region: a `name`, if no label fits, and how it looks."""

    name: str = ""
    description: str = ""


def nothing_detected(region_count: int) -> Array:
    detected = np.zeros(region_count, DETECTED)
    detected["number"] = -1
    return detected


@dataclass(frozen=True, eq=False)
class Observation:
    """`stored` holds the arrays that REGION_ARRAYS names. It is empty if no model has seen the view.

    `words`, if any, are by region, and are not saved.
    """

    view: View
    stored: tuple[Spillable, ...] = ()
    words: tuple[Words, ...] = ()

    @classmethod
    def of(
        cls,
        view: View,
        regions: Array,
        embeddings: Array,
        probabilities: Array,
        detected: Array | None = None,
        descriptors: Array | None = None,
        wholes: Array | None = None,
    ) -> "Observation":
        count = len(embeddings)
        detected = nothing_detected(count) if detected is None else detected
        descriptors = np.zeros((count, 0), np.float32) if descriptors is None else descriptors
        wholes = np.zeros((0, count), bool) if wholes is None else wholes
        arrays = (regions, embeddings, probabilities, detected, descriptors, wholes) if count else ()
        return cls(view, tuple(map(Spillable, arrays)))

    @property
    def region_count(self) -> int:
        return self.stored[1].shape[0] if self.stored else 0

    @property
    def regions(self) -> Array:
        """Numbers the pixels of `view.depth_mm`, with -1 outside any region."""
        return self.stored[0].read() if self.stored else np.full(self.view.stored_depth.shape, -1, np.int16)

    @property
    def embeddings(self) -> Array:
        return self.stored[1].read().astype(np.float32, copy=False) if self.stored else _NOTHING

    @property
    def probabilities(self) -> Array:
        """Regions × labels. A row sums to 1, to UNKNOWN_SUM, or to 0 where the labeller said nothing."""
        return self.stored[2].read() if self.stored else _NOTHING

    @property
    def is_unknown(self) -> Array:
        sums = self.probabilities.sum(axis=1)
        return (sums > 0) & (sums < 0.5)

    @property
    def detected(self) -> Array:
        return self.stored[3].read() if self.stored else nothing_detected(0)

    @property
    def descriptors(self) -> Array:
        """A row for each region, which tells one thing from another of its kind. There may be no columns."""
        return self.stored[4].read().astype(np.float32, copy=False) if self.stored else _NOTHING

    @property
    def wholes(self) -> Array:
        """Masks × regions: the masks of SAM that hold several regions."""
        return self.stored[5].read() if self.stored else np.zeros((0, 0), bool)

    def with_label_count(self, count: int) -> "Observation":
        if not self.stored:
            return self
        return self.with_probabilities(np.pad(self.probabilities, ((0, 0), (0, count - self.stored[2].shape[1]))))

    def with_probabilities(self, probabilities: Array) -> "Observation":
        return replace(self, stored=(*self.stored[:2], Spillable(probabilities), *self.stored[3:]))

    def with_embeddings(self, embeddings: Array, probabilities: Array) -> "Observation":
        return replace(self, stored=(self.stored[0], Spillable(embeddings), Spillable(probabilities), *self.stored[3:]))

    def without(self, is_dropped: Array) -> "Observation":
        kept = ~is_dropped
        regions = only_regions(self.regions, np.flatnonzero(kept))
        by_region = {
            name: getattr(self, name)[kept] for name in ("embeddings", "probabilities", "detected", "descriptors")
        }
        rest = Observation.of(self.view, regions, **by_region, wholes=self.wholes[:, kept])
        return replace(rest, words=tuple(compress(self.words, kept)))

    @property
    def arrays(self) -> tuple[Spillable, ...]:
        """Its large arrays. Two observations that share them differ at most in their pose."""
        return self.view.stored_jpeg, self.view.stored_depth, *self.stored
