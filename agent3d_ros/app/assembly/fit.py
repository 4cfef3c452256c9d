"""Whether a visit's views fit a stored map in the frame that they come in. Updates, searches and live runs ask here."""

from collections.abc import Sequence

from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.alignment import GivenFit, fit_as_given
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.navigation.search_map import SearchMap
from agent3d_ros.scene.semantic_map import SemanticMap


def new_views(mapper: Mapper, stored: SemanticMap) -> list[View]:
    """The mapper's keyframes, less those that it took over from the stored map."""
    known = {each.view.stored_depth for each in stored.observations}
    return [keyframe.view for keyframe in mapper.keyframes if keyframe.view.stored_depth not in known]


def fit_of(views: Sequence[View], mapper: SearchMap, stored: SemanticMap) -> GivenFit:
    """`mapper` has fused the views, and so knows their floors."""
    return fit_as_given(views, [floor.z for floor in mapper.floors()], stored)


def suffices_at_end(fit: GivenFit) -> bool:
    """A finished visit is accepted if it agrees with the map, even if that does not fix its place."""
    return fit.is_shown or fit.is_undisputed
