"""Guesses at where some views lie in a map, from the map's views that look like them."""

from collections.abc import Iterator, Sequence

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.tracking.odometry.features import Features, match
from agent3d_ros.tracking.odometry.frame_motion import TrackedImage
from agent3d_ros.tracking.odometry.place_recognition import PlaceIndex

MOST_ASKED = 8  # views
TRIED_EACH = 2  # of the map's views, for each of those


class LookAlikes:
    def __init__(self, views: Sequence[View]) -> None:
        self._views = [view for view in views if view.has_photo]
        self._features = list(map(_features_of, self._views))
        self._index = PlaceIndex()
        for features in self._features:
            self._index.add(features)

    def guesses(self, views: Sequence[View]) -> Iterator[Array]:
        """`map_from_source`, for each pair of views whose features match."""
        photos = [view for view in views if view.has_photo]
        for view in photos[:: 1 + len(photos) // (MOST_ASKED + 1)]:
            features = _features_of(view)
            for number in np.argsort(-self._index.votes(features))[:TRIED_EACH]:
                if matched := match(features, self._features[number]):
                    map_from_camera = self._views[number].map_from_camera @ matched.target_from_source
                    yield map_from_camera @ poses.invert(view.map_from_camera)


def _features_of(view: View) -> Features:
    frame = view.frame()
    return TrackedImage.of(np.ascontiguousarray(frame.color), frame.depth_m, frame.intrinsics).features
