"""A code that is printed on a thing."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.scene.boxes import Triple, rounded

CodeKind = Literal["qr", "datamatrix", "barcode", "apriltag"]
GTIN_LENGTHS = (8, 12, 13, 14)  # of a product's number


@dataclass(frozen=True, order=True)
class Code:
    """`text` is a stranger's, and may hold any character. A tag's is its number.

    `center` is where it was last read, or None if its thing has moved since. Two prints of one code are equal.
    """

    kind: CodeKind
    text: str
    center: Triple | None = field(default=None, compare=False)

    @property
    def is_of_a_product(self) -> bool:
        """Then all things of that make have it."""
        return self.kind == "barcode" and self.text.isdigit() and len(self.text) in GTIN_LENGTHS

    @property
    def printed(self) -> str:
        """On one line, for people. Characters that could steer a terminal or turn the text round are spelled out."""
        text = "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in self.text)
        return f"tag {text}" if self.kind == "apriltag" else text


def united(*groups: Iterable[Code]) -> tuple[Code, ...]:
    """Each code once, in a fixed order. The first print of it is kept."""
    return tuple(sorted(dict.fromkeys(code for group in groups for code in group)))


def shifted(codes: Iterable[Code], shift_m: Array) -> tuple[Code, ...]:
    return tuple(Code(code.kind, code.text, code.center and rounded(shift_m + code.center)) for code in codes)


def unplaced(codes: Iterable[Code]) -> tuple[Code, ...]:
    return tuple(Code(code.kind, code.text) for code in codes)
