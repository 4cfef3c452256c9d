"""What a search with models adds to following candidates: qualifiers, close looks, and a last look at each room."""

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.recognition.qualifiers import Qualifiers
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.navigation.recognition.surfaces import Surfaces
from agent3d_ros.navigation.recognition.target import Target
from agent3d_ros.navigation.recognition.target_detector import TargetDetector

VIEWS_PER_ROOM = 4


class Verification:
    def __init__(self, target: Target, detector: TargetDetector, sight: Sight, navigator: Navigator) -> None:
        self.detector = detector
        self.qualifiers = Qualifiers(target, sight, navigator)
        self.surfaces = Surfaces(target.surfaces_m) if target.surfaces_m else None
        self._sight = sight
        self._navigator = navigator
        self._has_named_rooms = False

    def promise(self, spots: Array) -> Array:
        """How likely the target is near each spot, as log odds."""
        return self.detector.promise(spots) + self.qualifiers.promise(spots)

    def after_look(self, view: View) -> None:
        """A glance overlooks small things, so the first close look at a surface is named."""
        if self.surfaces and self.surfaces.newly_shown(view, self._navigator.mapper.geometry, self._navigator.floor.z):
            self._sight.observe(view)
        self.review()

    def review(self) -> None:
        self.detector.review(self._navigator.mapper.geometry, self._navigator.floor)

    def name_every_room(self) -> None:
        """Once. A glance is too little to say that a thing is not there."""
        if not self._has_named_rooms:
            self._has_named_rooms = True
            for room in self._sight.scene().map.rooms:
                self._sight.study_room(self._navigator.views, room, VIEWS_PER_ROOM)
            self._sight.scene()
            self.review()
