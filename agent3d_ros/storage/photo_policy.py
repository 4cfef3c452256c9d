"""Whether a photo may be stored. Every job that writes a map or a report decides it here."""

from collections.abc import Callable
from dataclasses import replace

from agent3d_ros.core.geometry.view import View
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.semantic_map import SemanticMap


def may_store_photos(is_wanted: bool, earlier: SemanticMap) -> bool:
    """Once a map holds no photos, no map that carries on from it or replaces it gets any."""
    return is_wanted and earlier.provenance.has_photos


def with_storable_photos(
    built: SemanticMap, earlier: SemanticMap, screen: Callable[[View], View] | None
) -> SemanticMap:
    """Labelling blurs the people in a view. The views of a map with no labels go through `screen` instead, if given."""
    if not may_store_photos(built.provenance.has_photos, earlier):
        return built.without_photos()
    if built.is_labelled or not screen:
        return built
    return replace(built, observations=[Observation(screen(each.view)) for each in built.observations])
