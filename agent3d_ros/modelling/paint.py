"""Which colour each face of a solid has. STL has none, so each colour's parts are built alone and compared."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.modelling.solids import Color

MOST_COLORS = 8
ON_PART = 0.002  # a face this near to a part lies on it, as a share of the solid's longest side
_COLOR = re.compile(r"[#!]*color\(\[([\d.]+), ([\d.]+), ([\d.]+),")


@dataclass
class _OpenNode:
    line: str
    children: int = 0  # so far

    @property
    def hides_child(self) -> bool:
        """Whether its latest child is in the background, or is cut away."""
        return self.line.startswith("%") or (self.line.startswith("difference") and self.children > 1)


def colored_programs(tree: str) -> dict[Color, str]:
    """From OpenSCAD's CSG tree, which has a node a line: for each colour, a program of its parts, uncut.

    As in OpenSCAD, the outer of two colours wins. What is only cut away, or is in the background, has none.
    """
    programs: dict[Color, list[str]] = {}
    parents: list[_OpenNode] = []
    program: list[str] | None = None  # of the colour that the line lies within
    for line in map(str.strip, tree.splitlines()):
        if program is not None:
            program.append(line)
        if line == "}" and parents:
            parents.pop()
            if program is not None and not any(_COLOR.match(node.line) for node in parents):
                program.append("}" * len(parents))
                program = None
            continue
        if line and parents:
            parents[-1].children += 1
        if line.endswith("{"):
            found = _COLOR.match(line)
            if found and program is None and not any(node.hides_child for node in parents):
                red, green, blue = (min(float(value), 1.0) for value in found.groups())
                program = programs.setdefault((red, green, blue), [])
                program += [*(node.line for node in parents), line]
            parents.append(_OpenNode(line))
    return {color: "\n".join(lines) for color, lines in list(programs.items())[:MOST_COLORS]}


def part_of_faces(shape: Any, parts: Sequence[Any]) -> Array:
    """An index into `parts`, or their number for a face on none. A face that was cut lies inside its part."""
    import open3d

    middle = shape.bounds.mean(axis=0)
    side = shape.extents.max()
    centers = open3d.core.Tensor(((shape.triangles_center - middle) / side).astype(np.float32))
    gaps = []
    for part in parts:
        scene = open3d.t.geometry.RaycastingScene()
        scene.add_triangles(((part.vertices - middle) / side).astype(np.float32), part.faces.astype(np.uint32))
        signed = scene.compute_signed_distance(centers, nsamples=3).numpy()
        gaps.append(np.where(signed < 0, np.minimum(-signed, ON_PART / 2), signed))
    return np.argmin([*gaps, np.full(len(shape.faces), ON_PART)], axis=0).astype(np.uint8)
