"""Habitat's ObjectNav episode files, and their scenes, in our map frame."""

import gzip
import json
import logging
import zlib
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.settings import Settings
from agent3d_ros.simulators.habitat_frames import to_map, yaw_of_agent
from agent3d_ros.sources.scans.scan import Scan, load_scan

log = logging.getLogger(__name__)
SAME_STOREY_M = 0.5
STOREY_M = (-0.4, 2.3)  # from the start: under its floor, and below the floor above
_NAMES = {"tv_monitor": "tv", "chest_of_drawers": "dresser"}


@dataclass(frozen=True, eq=False)
class ObjectNavEpisode:
    """`goals` are the centres of the target's instances, and `view_points` the spots on the floor that see them."""

    name: str
    scene: Path
    target: str
    start: tuple[float, float, float, float]  # x, y, z, yaw
    goals: Array
    view_points: Array
    shortest_m: float | None


def read_episodes(file: Path, scenes_folder: Path) -> list[ObjectNavEpisode]:
    """Our robots climb no stairs, so only goals on the start's storey count. Episodes with none are left out."""
    # A split's own file is empty, with one for each scene in content/ beside it.
    episodes = _read(file, scenes_folder) or [
        episode for part in sorted(file.parent.glob("content/*.json*")) for episode in _read(part, scenes_folder)
    ]
    level = [episode for episode in episodes if len(episode.goals)]
    if not level:
        raise InputError(f"{file} holds no episode with a goal on its start's storey. Name another episode file.")
    if len(level) < len(episodes):
        log.warning("%d of %d episodes need stairs, and are left out.", len(episodes) - len(level), len(episodes))
    return level


def open_storey(episode: ObjectNavEpisode, settings: Settings) -> Scan:
    """The start's storey, in the episode's frame. `open_as_scan` would guess the up axis and take the lowest floor."""
    if episode.scene.name.endswith(".basis.glb"):
        raise InputError(
            f"Only Habitat can decode the textures of {episode.scene}. Put the scene's plain .glb beside it."
        )
    scan = load_scan(episode.scene, settings.changed(up="z", units="m"))
    mesh = scan.mesh
    height = mesh.vertices[mesh.triangles, 2] - episode.start[2]
    kept = (height.max(axis=1) > STOREY_M[0]) & (height.min(axis=1) < STOREY_M[1])
    if not kept.any():
        raise InputError(
            f"{episode.scene} has nothing at the height of {episode.name}. Check that they belong together."
        )
    used, triangles = np.unique(mesh.triangles[kept], return_inverse=True)
    storey = replace(
        mesh,
        vertices=mesh.vertices[used],
        colors=mesh.colors[used],
        uv=mesh.uv[used],
        triangles=triangles.reshape(-1, 3).astype(np.int32),
        texture_ids=mesh.texture_ids[kept],
    )
    return Scan(storey, scan.map_from_source)


def _read(file: Path, scenes_folder: Path) -> list[ObjectNavEpisode]:
    try:
        data = file.read_bytes()
        document = json.loads(gzip.decompress(data) if file.suffix == ".gz" else data)
        shared = {key: list(map(_goal, goals)) for key, goals in document.get("goals_by_category", {}).items()}
        # The files' own ids repeat, so episodes are numbered in order, as Habitat does.
        return [_episode(i, entry, shared, scenes_folder) for i, entry in enumerate(document["episodes"])]
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{file} cannot be read as ObjectNav episodes ({error!r}). Give a .json or .json.gz of ObjectNav-v1."
        ) from error


def _goal(goal: Any) -> tuple[Array, Array]:
    spots = [view["agent_state"]["position"] for view in goal.get("view_points") or ()]
    return _point(goal["position"]), to_map(np.asarray_chkfinite(spots, float).reshape(len(spots), 3))


def _point(position: Any) -> Array:
    return to_map(np.asarray_chkfinite(position, float).reshape(3))


def _episode(number: int, entry: Any, shared: dict[str, list[tuple[Array, Array]]], folder: Path) -> ObjectNavEpisode:
    scene_id = PurePosixPath(entry["scene_id"])
    start = _point(entry["start_position"])
    category = entry.get("object_category") or entry["goals"][0]["object_category"]
    goals = list(map(_goal, entry.get("goals") or ())) or shared[f"{scene_id.name}_{category}"]
    level = [(centre, spots[np.abs(spots[:, 2] - start[2]) < SAME_STOREY_M]) for centre, spots in goals]
    level = [(centre, spots) for centre, spots in level if len(spots)]
    shortest_m = float((entry.get("info") or {}).get("geodesic_distance") or 0)
    return ObjectNavEpisode(
        f"{scene_id.name.partition('.')[0]}-{number}",
        _find_scene(scene_id, folder),
        _NAMES.get(category, category.replace("_", " ")),
        (start[0], start[1], start[2], yaw_of_agent(entry["start_rotation"])),
        np.reshape([centre for centre, _ in level], (-1, 3)),
        np.concatenate([np.zeros((0, 3)), *(spots for _, spots in level)]),
        shortest_m if 0 < shortest_m < np.inf else None,
    )


def _find_scene(scene_id: PurePosixPath, folder: Path) -> Path:
    """The folder may be any one along the scene's path. HM3D's plain GLB is taken before its compressed one."""
    for name in (scene_id.name.replace(".basis.glb", ".glb"), scene_id.name):
        for first in range(scene_id.is_absolute(), len(scene_id.parts)):
            if (path := folder.joinpath(*scene_id.parts[first:-1], name)).is_file():
                return path
    raise InputError(f"The scene {scene_id} is not in {folder}. Name the folder that holds the scenes' data set.")
