"""Reading the elements of an SDF file: numbers, poses and primitive shapes."""

import logging
import re
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

import numpy as np
import trimesh

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_bytes
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array

log = logging.getLogger(__name__)
MAX_NESTING = 20


def parse_sdf(path: Path) -> Element:
    """As leniently as Gazebo does: a prefix needs no declaration, a comment may hold anything, and & may stand bare."""
    content = re.sub(rb"<!--.*?-->", lambda comment: b"\n" * comment[0].count(b"\n"), read_bytes(path), flags=re.S)
    content, ampersands = re.subn(rb"&(?!#?\w+;)", b"&amp;", content)
    builder = ElementTree.TreeBuilder()
    parser = expat.ParserCreate()
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(content.lstrip(), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"{path} cannot be read as SDF ({error}). Check it with: gz sdf --check") from error
    root = builder.close()
    if any(element.tag.startswith("xacro:") for element in root.iter()):
        raise InputError(f"{path} is a xacro template. Expand it first: xacro FILE > room.sdf")
    if ampersands:
        log.warning("%s has a bare &, which XML writes as &amp;. It is read as text.", path)
    return root


def numbers_in(element: Element, tag: str, counts: tuple[int, ...], default: str = "1") -> Array:
    text = element.findtext(tag, "").strip() or default
    try:
        values = np.array([float(word) for word in text.split()])
    except ValueError:
        values = np.zeros(0)
    if len(values) not in counts or not (np.abs(values) < 1e9).all():
        raise InputError(
            f"<{tag}>{text[:100]}</{tag}> in <{element.tag}> {element.get('name', '')} must hold {counts[0]} numbers."
        )
    return values


def pose_in(scope: Element, element: Element, depth: int = 0) -> Array:
    """An element's pose in the element that holds it, following `relative_to` through its siblings."""
    tag = element.find("pose")
    options = {} if tag is None else tag.attrib
    values = numbers_in(element, "pose", (6, 7), "0 0 0 0 0 0")
    if len(values) == 7:
        quaternion = values[3:] / max(np.linalg.norm(values[3:]), 1e-9) if values[3:].any() else (0, 0, 0, 1)
        pose = poses.from_quaternion(values[:3], quaternion)
    else:
        angles = np.radians(values[3:]) if options.get("degrees") in ("true", "1") else values[3:]
        pose = poses.from_euler(values[:3], *angles)
    joint_child = element.findtext("child") if element.tag == "joint" else ""
    relative = options.get("relative_to") or element.get("attached_to") or joint_child
    if not relative or relative == scope.get("name") or (relative in ("__model__", "world") and scope.tag != "link"):
        return pose
    other = next((sibling for sibling in scope if relative in (sibling.get("name"), sibling.findtext("name"))), None)
    if other is None or depth > MAX_NESTING:
        log.warning(
            "The frame '%s' is not beside %s, which is placed as if it named none.", relative, element.get("name")
        )
        return pose
    return pose_in(scope, other, depth + 1) @ pose


def solid_of(shape: Element) -> trimesh.Trimesh | None:
    if shape.tag == "box":
        return trimesh.creation.box(numbers_in(shape, "size", (3,), "1 1 1"))
    if shape.tag == "ellipsoid":
        return trimesh.creation.icosphere(2).apply_scale(numbers_in(shape, "radii", (3,), "1 1 1"))
    if shape.tag not in ("sphere", "cylinder", "capsule"):
        return None
    # trimesh makes no faces for a shape of no size.
    radius, length = (max(abs(numbers_in(shape, tag, (1,))[0]), 0.001) for tag in ("radius", "length"))
    if shape.tag == "sphere":
        return trimesh.creation.icosphere(2, radius)
    return getattr(trimesh.creation, shape.tag)(radius=radius, height=length)
