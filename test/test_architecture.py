"""Packages import one way, and only the nodes know ROS."""

import ast
from pathlib import Path

import agent3d_ros

ROOT = Path(agent3d_ros.__file__).parent
# Each may import those before it.
LAYERS = """errors limits files progress settings geometry pictures weights sources vlm perception mapping viewpoints
    navigation reasoning modelling export report replay sites live pipeline jobs batches making simulators finding
    doctor evaluation nodes cli __init__ __main__""".split()
INTERFACES = {"msg", "srv", "action"}


def imports():
    for path in ROOT.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                yield from ((path.relative_to(ROOT), f"{prefix}{alias.name}".split(".")) for alias in node.names)


def layer(path):
    return Path(path.parts[0]).stem


def test_packages_import_one_way():
    ours = [(path, name[1]) for path, name in imports() if name[0] == "agent3d_ros" and len(name) > 1]
    upward = [(str(p), to) for p, to in ours if to in LAYERS and LAYERS.index(to) > LAYERS.index(layer(p))]
    assert len(ours) > 500 and upward == []
    assert {layer(path) for path, _ in imports()} <= set(LAYERS)


def test_only_the_nodes_import_ros():
    def is_ros(name):
        generated = name[0] == "agent3d_ros" and INTERFACES & set(name[1:2])
        return generated or name[0] == "rclpy" or name[0].endswith(("_msgs", "_srvs", "_interfaces"))

    assert {layer(path) for path, name in imports() if is_ros(name)} == {"nodes"}
