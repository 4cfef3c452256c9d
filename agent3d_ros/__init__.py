"""Zero-shot 3D scene understanding. The names in `__all__` are the public Python interface."""

import pkgutil
from importlib import import_module
from typing import Any

# colcon generates msg, srv and action into the installed copy; a checkout earlier on the path must not hide them.
__path__ = pkgutil.extend_path(__path__, __name__)
__version__ = "0.1.0"

_HOMES = {
    "Agent3DError": "errors",
    "InputError": "errors",
    "Settings": "settings",
    "load_settings": "settings",
    "build_map": "pipeline",
    "load_map": "mapping.store",
    "SemanticMap": "mapping.semantic_map",
    "MapObject": "mapping.objects",
    "locate": "reasoning.locating",
    "Match": "reasoning.locating",
    "Reasoner": "reasoning.reasoner",
    "Answer": "reasoning.answers",
    "Step": "reasoning.planning",
    "make_model": "making",
    "ModelResult": "making",
    "find": "finding",
    "SearchResult": "navigation.search",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Import on first use, so that importing the package loads no library."""
    if name not in _HOMES:
        raise AttributeError(f"module 'agent3d_ros' has no attribute {name!r}")
    return getattr(import_module(f"agent3d_ros.{_HOMES[name]}"), name)
