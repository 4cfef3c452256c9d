"""Prints what a package uses that this Python and its NumPy lack: `python old_numpy.py FOLDER`.

It runs on the imitation of Ubuntu 22.04. It sees syntax, NumPy's functions and their keywords, and no array methods.
"""

import ast
import inspect
import sys
from functools import reduce
from pathlib import Path

import numpy as np


def look_up(node):
    root, *names = ast.unparse(node).split(".")
    return reduce(getattr, names, np) if root == "np" and all(map(str.isidentifier, names)) else None


def lacks(node):
    try:
        found = look_up(node.func if isinstance(node, ast.Call) else node)
    except AttributeError:
        return isinstance(node, ast.Attribute)
    if not (isinstance(node, ast.Call) and inspect.isfunction(found)):
        return False
    try:
        inspect.signature(found).bind_partial(**{word.arg: None for word in node.keywords if word.arg})
    except (TypeError, ValueError) as error:  # a ValueError says that it is written in C, and has no signature
        return isinstance(error, TypeError)
    return False


if __name__ == "__main__":
    for path in sorted(Path(sys.argv[1]).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes(), path)):
            if isinstance(node, ast.Attribute | ast.Call) and lacks(node):
                print(f"{path}:{node.lineno}: {ast.unparse(node)}")
