"""The occupancy grid as a map for Nav2's map_server, and the keep-outs as a mask for its keep-out filter."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import yaml

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.own_files import OwnFiles
from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED, RESOLUTION_M, Occupancy
from agent3d_ros.scene.rooms.places import keep_out_mask
from agent3d_ros.scene.semantic_map import SemanticMap

MASK_ENDING = "-keepout"


def export_nav2(built: SemanticMap, path: Path) -> list[Path]:
    """`path` gets the map's own storey. With several, each also gets a file that is named after it.

    Where there are keep-outs, each file gets a mask beside it. An earlier mask is written over, so that none is stale.
    """
    if path.suffix not in ("", ".yaml", ".yml") or path.is_dir():
        raise InputError(f"{path} must name a YAML file, such as map.yaml.")
    path = path.with_suffix(path.suffix or ".yaml")
    files = {path: built.occupancy}
    if len(built.storeys) > 1:
        files |= {path.with_stem(f"{path.stem}-storey-{i}"): grid for i, grid in enumerate(built.storeys)}
    for file, grid in list(files.items()):
        mask_file = file.with_stem(f"{file.stem}{MASK_ENDING}")
        if any(zone.keep_out for zone in built.zones) or OwnFiles(path.parent).holds(mask_file.name):
            files[mask_file] = replace(grid, cells=np.where(keep_out_mask(built.zones, grid), OCCUPIED, FREE))
    contents: dict[str, bytes] = {}
    for file, occupancy in files.items():
        contents |= _contents(occupancy, file)
    OwnFiles(path.parent).write(contents)
    return list(files)


def _contents(occupancy: Occupancy, path: Path) -> dict[str, bytes]:
    shades = np.select([occupancy.cells == FREE, occupancy.cells == OCCUPIED], [254, 0], 205).astype(np.uint8)
    description = {
        "image": path.with_suffix(".pgm").name,
        "mode": "trinary",
        "resolution": RESOLUTION_M,
        "origin": [*occupancy.origin.round(4).tolist(), 0.0],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,  # just under the 50/255 of an unknown cell; the common 0.25 would read it as free
    }
    return {
        path.name: yaml.safe_dump(description, sort_keys=False, default_flow_style=None).encode(),
        path.with_suffix(".pgm").name: cv2.imencode(".pgm", shades[::-1])[1].tobytes(),
    }
