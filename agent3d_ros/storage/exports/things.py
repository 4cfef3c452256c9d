"""Photos of the objects that people have labelled or named, as a folder that teaches another map."""

import logging
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.own_files import OwnFiles
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import Box
from agent3d_ros.perception.teaching.folder import LEAST_PX, PhotoNote, folder_name, noted_jpeg
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.semantic_map import SemanticMap

log = logging.getLogger(__name__)
MARGIN = 2.0  # times the thing's longer side


def export_things(semantic_map: SemanticMap, folder: str | Path) -> list[Path]:
    """A thing goes by the label that a person gave or confirmed, and else by the person's name for it.

    A file is named by its map's source, its object and its view, so several sites can be exported into one folder.
    """
    folder = Path(folder).expanduser()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the things.")
    things = [thing for thing in semantic_map.objects if thing.is_confirmed or thing.name]
    if not things:
        raise InputError("Nobody has labelled, confirmed or named an object of this map. Use agent3d edit first.")
    if not semantic_map.provenance.has_photos:
        raise InputError("This map holds no photos, so it has none of its things. Take photos of them instead.")
    site = _site_of(semantic_map)
    names: dict[str, str] = {}
    contents: dict[str, bytes] = {}
    for thing in things:
        name = folder_name(thing.label if thing.is_confirmed else thing.title)
        name = names.setdefault(name.casefold(), name)  # some file systems ignore the case
        photos = dict(_photos_of(thing, semantic_map))
        contents |= {f"{name}/{site}-{thing.id}-{view}.jpg": jpeg for view, jpeg in photos.items()}
        if not photos:
            log.warning("Object %d (%s) is left out, since no stored photo shows it.", thing.id, thing.title)
    if not contents:
        raise InputError("No stored photo shows the things that people have labelled or named. Take photos of them.")
    # An object may have had another label at the last export.
    earlier = (path.relative_to(folder).as_posix() for path in folder.glob(f"*/{site}-*.jpg"))
    OwnFiles(folder).write(contents, outdated=tuple(earlier))
    return [folder / name for name in contents]


def _site_of(built: SemanticMap) -> str:
    """It stays the same through edits and later visits."""
    first = built.provenance.visits[0] if built.provenance.visits else {}
    return f"{zlib.crc32(repr((built.provenance.source, first.get('time'))).encode()):08x}"


def _photos_of(thing: MapObject, built: SemanticMap) -> Iterator[tuple[int, bytes]]:
    """By view. They are cut from the stored photos, in which people are blurred."""
    points = built.points_of(thing)
    boxes = {crop.view: crop.box for crop in thing.crops}
    if not boxes:  # format 1 stored no crops
        boxes = {view: box for view in thing.views[:3] if (box := built.observations[view].view.box_around(points))}
    for number, box in boxes.items():
        view = built.observations[number].view
        if view.has_photo:
            picture, inner = _around(view.color, box)
            yield number, noted_jpeg(picture, PhotoNote(box=inner, size_m=max(thing.size)))


def _around(photo: Array, box: Box) -> tuple[Array, Box]:
    """The part of a photo around a box, and that box in shares of the part."""
    size = np.array(photo.shape[1::-1])
    corners = np.reshape(box, (2, 2)) * size
    reach = max(MARGIN * np.ptp(corners, axis=0).max() / 2, 2 * LEAST_PX)
    low, high = np.clip(corners.mean(axis=0) + np.array([[-reach], [reach]]), 0, size).astype(int)
    left, top, right, bottom = np.clip((corners - low) / (high - low), 0, 1).ravel().round(4).tolist()
    return photo[low[1] : high[1], low[0] : high[0]], (left, top, right, bottom)
