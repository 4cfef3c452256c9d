"""A few items from a stream whose length is not known."""

from typing import Generic, TypeVar

T = TypeVar("T")


class EvenSample(Generic[T]):
    """Up to `most`, evenly from all of the stream; or with `only_newest`, from its end."""

    def __init__(self, most: int, only_newest: bool = False) -> None:
        self.kept: list[T] = []
        self.offered, self._most, self._only_newest, self._stride = 0, most, only_newest, 1

    def offer(self, item: T) -> None:
        if self.offered % self._stride == 0:
            self.kept.append(item)
        self.offered += 1
        if len(self.kept) > self._most and self._only_newest:
            del self.kept[0]
        elif len(self.kept) > self._most:
            self.kept, self._stride = self.kept[::2], 2 * self._stride
