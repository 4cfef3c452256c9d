"""The source files that a converted model is made from. An edit of any other file leaves it valid."""

import ast
import threading
from functools import cache
from pathlib import Path

_PERCEPTION = Path(__file__).parents[1]
_PACKAGE = "agent3d_ros.perception."
_CONVERTING = [
    _PERCEPTION / "runtimes" / "converted.py",
    _PERCEPTION / "runtimes" / "int8.py",
    _PERCEPTION.parent / "core" / "process" / "weights.py",
]
_PARSING = threading.Lock()  # Python 3.11 raises SystemError if two threads build syntax trees at once


@cache
def design_files(part: str) -> list[Path]:
    """The part `sam-448` is made by sam_network.py, and by what that imports. With no such file, all networks count."""
    waiting = list(_PERCEPTION.glob(f"*/{part.partition('-')[0]}_network.py"))
    waiting = waiting or list(_PERCEPTION.glob("*/*_network.py"))
    found = set(_CONVERTING)
    while waiting:
        file = waiting.pop()
        if file not in found:
            found.add(file)
            waiting += _imported_by(file)
    return sorted(found)


def _imported_by(file: Path) -> list[Path]:
    """Only modules of this package."""
    names = []
    with _PARSING:
        tree = ast.parse(file.read_bytes())
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    paths = [name.removeprefix(_PACKAGE).replace(".", "/") for name in names if name.startswith(_PACKAGE)]
    return [own for path in paths if (own := _PERCEPTION / f"{path}.py").is_file()]
