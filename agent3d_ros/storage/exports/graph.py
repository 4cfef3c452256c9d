"""The scene graph as a file."""

import json
from pathlib import Path

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files import replace_file
from agent3d_ros.scene.graph import node_link
from agent3d_ros.scene.semantic_map import SemanticMap

_START = b'{"directed": true'


def export_graph(semantic_map: SemanticMap, path: Path) -> Path:
    if path.suffix != ".json":
        raise InputError(f"{path} must end in .json.")
    if path.exists() and not path.read_bytes().startswith(_START):
        raise InputError(f"{path} exists and is not an export, so it is left as it is. Choose another name.")
    replace_file(path, json.dumps(node_link(semantic_map)).encode())
    return path
