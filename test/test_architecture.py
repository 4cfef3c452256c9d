"""Packages import one way, only the nodes know ROS, and folders stay small."""

import ast
from collections import Counter
from functools import cache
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
    "shells": {"evaluation", "cli", "nodes", "mcp", "review", "__init__", "__main__"},
}
RANK = {package: rank for rank, packages in enumerate(LAYERS.values()) for package in packages}
INTERFACES = {"msg", "srv", "action"}
MOST_MODULES = 15


@cache
def modules():
    return {path.relative_to(ROOT): ast.parse(path.read_bytes()) for path in ROOT.rglob("*.py")}


@cache
def nodes():
    """Each node of each module's syntax tree, with the module's path."""
    return [(path, node) for path, tree in modules().items() for node in ast.walk(tree)]


def package_of(path):
    return path.parts[0].removesuffix(".py")


@cache
def imports():
    """Each imported name as its parts, with the package that imports it."""
    found = []
    for path, node in nodes():
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            found += [(package_of(path), f"{prefix}{alias.name}".split(".")) for alias in node.names]
    return found


def edges():
    ours = {(package, name[1]) for package, name in imports() if name[0] == "agent3d_ros" and len(name) > 1}
    return {(package, imported) for package, imported in ours if imported in RANK and imported != package}


def test_every_package_has_a_layer_and_no_module_lies_loose():
    assert set(map(package_of, modules())) == set(RANK)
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
    assert {package_of(path) for path, node in nodes() if getattr(node, "attr", "") == "paper"} <= allowed


def test_only_the_nodes_import_ros():
    def is_ros(name):
        generated = name[0] == "agent3d_ros" and INTERFACES & set(name[1:2])
        return generated or name[0] == "rclpy" or name[0].endswith(("_msgs", "_srvs", "_interfaces"))

    assert {package for package, name in imports() if is_ros(name)} == {"nodes"}


def test_no_folder_has_over_15_modules():
    counts = Counter(path.parent for path in modules() if path.name != "__init__.py")
    assert {str(folder): count for folder, count in counts.items() if count > MOST_MODULES} == {}


def test_no_two_classes_share_a_name():
    classes = [(node.name, str(path)) for path, node in nodes() if isinstance(node, ast.ClassDef)]
    counts = Counter(name for name, _ in classes)
    assert sorted((name, path) for name, path in classes if counts[name] > 1) == []


def test_each_package_says_what_it_is_for():
    inits = {path.parent / "__init__.py" for path in modules()}
    assert sorted(str(path) for path in inits if path not in modules() or not ast.get_docstring(modules()[path])) == []


def test_no_module_has_a_global_tuning():
    """A stage is handed its constants, or has them as plain names of its own."""

    def names_in(node):
        if isinstance(node, ast.alias):
            return {node.name, node.asname}
        return {node.id} if isinstance(node, ast.Name) else set()

    assert sorted({str(path) for path, node in nodes() if names_in(node) & {"TUNING", "_TUNING"}}) == []
