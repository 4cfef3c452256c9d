"""Zero-shot 3D scene understanding. The names in `__all__` are the public Python interface."""

import pkgutil
from importlib import import_module
from typing import Any

# colcon generates msg, srv and action into the installed copy; a checkout earlier on the path must not hide them.
__path__ = pkgutil.extend_path(__path__, __name__)
__version__ = "0.1.0"

_HOMES = {
    "Agent3DError": "core.errors",
    "InputError": "core.errors",
    "Settings": "settings",
    "load_settings": "settings",
    "allow_embedder": "perception.embedders.plugin",
    "build_map": "app.map",
    "load_map": "storage.loading",
    "SemanticMap": "scene.semantic_map",
    "MapObject": "scene.objects",
    "Code": "scene.codes",
    "update_map": "app.update",
    "edit_map": "app.edit",
    "Edit": "scene.edit",
    "MapEditor": "app.map_editor",
    "review_queue": "mapping.editing.queue",
    "QueueEntry": "mapping.editing.queue",
    "relabel_map": "app.edit",
    "undo_map": "app.revising",
    "map_history": "app.revising",
    "Revision": "storage.revisions.log",
    "remove_photos": "app.revising",
    "export_csv": "storage.exports.inventory",
    "export_plan": "storage.exports.plan.files",
    "export_things": "storage.exports.things",
    "Room": "scene.rooms.layout",
    "Doorway": "scene.rooms.layout",
    "Change": "scene.history",
    "Sighting": "scene.history",
    "route": "scene.routes",
    "Route": "scene.routes",
    "locate": "language.locating",
    "Match": "language.locating",
    "Queries": "scene.queries.queries",
    "Reasoner": "app.reasoner",
    "Answer": "language.answers.answer",
    "Step": "navigation.tasks.task_plans",
    "make_model": "app.model",
    "ModelResult": "app.model",
    "find": "app.find",
    "SearchResult": "navigation.search.loop",
    "do": "app.do",
    "DoResult": "navigation.tasks.instruction_runner",
    "StepResult": "navigation.tasks.instruction_runner",
    "SkillCall": "navigation.tasks.skills",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Import on first use, so that importing the package loads no library."""
    if name not in _HOMES:
        raise AttributeError(f"module 'agent3d_ros' has no attribute {name!r}")
    return getattr(import_module(f"agent3d_ros.{_HOMES[name]}"), name)
