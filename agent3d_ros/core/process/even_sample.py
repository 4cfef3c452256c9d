"""A few evenly spaced items, from a sequence or from a stream whose length is not known."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


def even_indices(length: int, at_most: int) -> NDArray[np.int_]:
    """From the first to the last."""
    return np.unique(np.linspace(0, length - 1, min(at_most, length)).round().astype(int))


@dataclass(eq=False)
class EvenSample(Generic[T]):
    """Up to `most`, evenly from all of the stream; or with `only_newest`, from its end."""

    most: int
    only_newest: bool = False
    kept: list[T] = field(default_factory=list)
    offered: int = 0
    _stride: int = 1

    def offer(self, item: T) -> None:
        if self.offered % self._stride == 0:
            self.kept.append(item)
        self.offered += 1
        if len(self.kept) > self.most and self.only_newest:
            del self.kept[0]
        elif len(self.kept) > self.most:
            self.kept = self.kept[::2]
            self._stride *= 2
