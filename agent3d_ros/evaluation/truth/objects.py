"""The true objects of the scenes that have any. Only scoring reads these."""

import re
from dataclasses import dataclass
from pathlib import Path

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.evaluation.truth.scannet import SAMPLE_SPACING_M, find_rooms
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.worlds.gazebo_worlds import find_world, world_models

# What ScanNet and Gazebo's models call some of the indoor labels.
_OTHER_NAMES = {
    "airconditioner": "air conditioner",
    "clothing": "clothes",
    "cookingbench": "stove",
    "doorframe": "door",
    "envelope": "papers",
    "portrait": "picture",
    "purse": "bag",
    "rangehood": "range hood",
    "sofachair": "armchair",
    "trash": "trash can",
}


@dataclass(frozen=True, eq=False)
class TrueObject:
    """`label` is from the indoor set, or else as the source has it. `points` are in the source's frame."""

    label: str
    points: Array


def scene_of(source: str) -> str:
    """What to open as the scene: a ScanNet room's folder stands for its mesh."""
    rooms = find_rooms(Path(source)) if any(Path(source).glob("*.labels.ply")) else []
    return str(rooms[0].scan) if rooms else source


def true_objects(source: str, seed: int) -> list[TrueObject]:
    if source == "demo":
        return [TrueObject(thing.label, thing.mesh.sample(SAMPLE_SPACING_M)[0]) for thing in generate_flat(seed).things]
    path = Path(source)
    folder = path if path.is_dir() else path.parent
    if world := find_world(path):
        named = [(name, mesh.sample(SAMPLE_SPACING_M, at_most=20_000)[0]) for name, mesh in world_models(world)]
    elif any(folder.glob("*.aggregation.json")):
        room = find_rooms(folder)[0]
        vertices = room.true_labels()[0]
        named = [(name, vertices[own]) for name, own in room.true_instances()]
    else:
        raise InputError(
            f"{source} has no true objects to score against. Give demo, a Gazebo world whose models are named for "
            "what they are, or a ScanNet room with its aggregation and segs files."
        )
    return [TrueObject(kind_of(name), points) for name, points in named]


def kind_of(name: str) -> str:
    """The label that a name such as 'KitchenTable_01_001' ends in."""
    labels = load_labels("indoor")
    words = [word.lower() for word in re.findall(r"[A-Z]{2,}(?![a-z])|[A-Za-z][a-z]+", name)]
    if other := next((label for ending, label in _OTHER_NAMES.items() if "".join(words).endswith(ending)), None):
        return other
    for text in (" ".join(words), "".join(words)):
        for _, end, label in labels.mentions(text):
            if end == len(text):
                return labels.names[label]
    return name


def same_kind(a: str, b: str) -> bool:
    """A coffee table is a table, and an armchair a chair."""
    short, long = sorted((a, b), key=len)
    return long in (short, f"arm{short}") or long.endswith(f" {short}")
