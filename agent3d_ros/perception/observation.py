"""What was made of one view."""

from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.spill import Spillable
from agent3d_ros.core.view import View

_NOTHING = np.zeros((0, 0), np.float32)


@dataclass(frozen=True, eq=False)
class Observation:
    """`stored` is empty for a view that no model has looked at."""

    view: View
    stored: tuple[Spillable, ...] = ()

    @classmethod
    def of(cls, view: View, regions: Array, embeddings: Array, probabilities: Array) -> "Observation":
        arrays = (regions, embeddings, probabilities) if len(embeddings) else ()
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
        """Regions × labels. A row sums to 1, or to 0 where the labeller gave no name."""
        return self.stored[2].read() if self.stored else _NOTHING

    @property
    def arrays(self) -> tuple[Spillable, ...]:
        """All that is large. Two observations with the same differ at most in their pose."""
        return self.view.stored_jpeg, self.view.stored_depth, *self.stored
