"""Which colour each face of a solid has. STL has none, so each colour's parts are built alone and compared."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.modelling.solids import Color

MOST_COLORS = 8
ON_PART = 0.002  # a face this near to a part lies on it, as a share of the solid's longest side
_COLOR = re.compile(r"color\(\[([\d.]+), ([\d.]+), ([\d.]+),")


def colored_programs(tree: str) -> dict[Color, str]:
    """From OpenSCAD's evaluated tree, which has a node a line: for each colour, a program of its parts, uncut.

    As in OpenSCAD, the outer of two colours wins. What is only cut away, or is in the background, has none.
    """
    programs: dict[Color, list[str]] = {}
    above: list[tuple[str, int]] = []  # each open node, and how many children it has had
    own: list[str] | None = None
    for line in map(str.strip, tree.splitlines()):
        if own is not None:
            own.append(line)
        if line == "}" and above:
            if (
                _COLOR.match(above.pop()[0].lstrip("#!"))
                and not any(_COLOR.match(node.lstrip("#!")) for node, _ in above)
                and own is not None
            ):
                own.append("}" * len(above))
                own = None
        elif line:
            above[-1:] = [(node, count + 1) for node, count in above[-1:]]
            is_cut = any(node.startswith("%") or (node.startswith("difference") and count > 1) for node, count in above)
            if own is None and not is_cut and line.endswith("{") and (found := _COLOR.match(line.lstrip("#!"))):
                red, green, blue = (min(float(value), 1.0) for value in found.groups())
                own = programs.setdefault((red, green, blue), [])
                own += [*(node for node, _ in above), line]
            above += [(line, 0)] * line.endswith("{")
    return {color: "\n".join(lines) for color, lines in list(programs.items())[:MOST_COLORS]}


def part_of_faces(shape: Any, parts: Sequence[Any]) -> Array:
    """An index into `parts`, or their number for a face on none. A face that was cut lies inside its part."""
    import open3d

    middle, side = shape.bounds.mean(axis=0), shape.extents.max()
    centers = open3d.core.Tensor(((shape.triangles_center - middle) / side).astype(np.float32))
    gaps = []
    for part in parts:
        scene = open3d.t.geometry.RaycastingScene()
        scene.add_triangles(((part.vertices - middle) / side).astype(np.float32), part.faces.astype(np.uint32))
        signed = scene.compute_signed_distance(centers, nsamples=3).numpy()
        gaps.append(np.where(signed < 0, np.minimum(-signed, ON_PART / 2), signed))
    return np.argmin([*gaps, np.full(len(shape.faces), ON_PART)], axis=0).astype(np.uint8)
