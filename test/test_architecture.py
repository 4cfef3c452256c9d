"""Packages import one way, and only the nodes know ROS."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import agent3d_ros

ROOT = Path(agent3d_ros.__file__).parent
# A package may import its own layer and those before it.
LAYERS = {
    "foundation": {"core", "settings"},
    "inputs": {"sources", "tracking", "vlm", "perception"},
    "map": {"scene", "mapping", "storage", "viewpoints"},
    "behaviour": {"language", "navigation", "simulators", "modelling", "report"},
    "jobs": {"app"},
    "shells": {"evaluation", "cli", "nodes", "mcp", "__init__", "__main__"},
}
RANK = {package: rank for rank, packages in enumerate(LAYERS.values()) for package in packages}
INTERFACES = {"msg", "srv", "action"}


def nodes():
    for path in ROOT.rglob("*.py"):
        package = Path(path.relative_to(ROOT).parts[0]).stem
        yield from ((package, node) for node in ast.walk(ast.parse(path.read_bytes())))


def imports():
    for package, node in nodes():
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            assert not getattr(node, "level", 0), f"{package} has a relative import"
            yield from ((package, f"{prefix}{alias.name}".split(".")) for alias in node.names)


def edges():
    ours = {(package, name[1]) for package, name in imports() if name[0] == "agent3d_ros" and len(name) > 1}
    return {(package, imported) for package, imported in ours if imported in RANK and imported != package}


def test_every_package_has_a_layer_and_no_module_lies_loose():
    assert {package for package, _ in nodes()} == set(RANK)
    assert {path.name for path in ROOT.glob("*.py")} == {"__init__.py", "__main__.py"}


def test_no_package_imports_a_later_layer():
    assert len(edges()) > 50
    assert [(package, imported) for package, imported in edges() if RANK[imported] > RANK[package]] == []


def test_no_packages_import_each_other():
    sorter = TopologicalSorter()
    for package, imported in edges():
        sorter.add(package, imported)
    assert next(iter(sorter.static_order())) == "core"


def test_only_jobs_and_shells_see_all_settings_or_ask_for_paper_mode():
    allowed = {"settings", *LAYERS["jobs"], *LAYERS["shells"]}
    assert {package for package, name in imports() if name[-1] in ("Settings", "load_settings")} <= allowed
    assert {package for package, node in nodes() if getattr(node, "attr", "") == "paper"} <= allowed


def test_only_the_nodes_import_ros():
    def is_ros(name):
        generated = name[0] == "agent3d_ros" and INTERFACES & set(name[1:2])
        return generated or name[0] == "rclpy" or name[0].endswith(("_msgs", "_srvs", "_interfaces"))

    assert {package for package, name in imports() if is_ros(name)} == {"nodes"}
