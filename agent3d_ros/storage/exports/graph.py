"""The scene graph as a file."""

import json
from pathlib import Path

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.own_files import write_own
from agent3d_ros.scene.graph import node_link
from agent3d_ros.scene.semantic_map import SemanticMap


def export_graph(semantic_map: SemanticMap, path: Path) -> Path:
    if path.suffix != ".json":
        raise InputError(f"{path} must end in .json.")
    write_own(path, json.dumps(node_link(semantic_map)).encode())
    return path
