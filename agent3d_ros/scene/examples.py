"""What people have shown a map, by a photo or by a correction."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent3d_ros.core.geometry.camera import Array


@dataclass(frozen=True, eq=False)
class Example:
    """One look of a thing that has this label. `size_m` is its longest side, or 0 if that is not known.

    It is from the `photo` with that checksum, or else from the `object` with that id, which a person has labelled.
    """

    label: str
    descriptor: Array
    embedding: Array
    size_m: float = 0.0
    photo: str = ""
    object: int = -1


def with_photos(known: Sequence[Example], new: Sequence[Example]) -> tuple[Example, ...]:
    """The new photos of a label replace its earlier ones. A photo that has moved to another label leaves its own."""
    labels = {each.label for each in new}
    photos = {each.photo for each in new}
    kept = (each for each in known if not (each.photo and (each.label in labels or each.photo in photos)))
    return (*kept, *new)
