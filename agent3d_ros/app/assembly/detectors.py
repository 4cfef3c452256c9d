"""Which detectors the settings ask for, and what they add to the labels."""

import logging
from collections.abc import Sequence
from functools import cached_property

from agent3d_ros.perception.detectors.classes import own_classes, with_classes
from agent3d_ros.perception.detectors.detector import Detector, DetectorEvidence, NoDetector
from agent3d_ros.perception.detectors.loading import model_classes, model_detector, plugin_detector
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observer import PRESETS
from agent3d_ros.perception.runtimes.runtime import Runtime
from agent3d_ros.settings import Settings

log = logging.getLogger(__name__)
DEFAULT_MODEL: str = Settings.model_fields["detector_model"].default


class DetectorChoice:
    """One detector finds things. If it knows no "person", a second finds the people to blur. A name may be empty."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._model = "" if settings.detector_model == "none" else settings.detector_model

    @property
    def for_things(self) -> str:
        is_wanted = self._settings.chosen_labeller != "none" and not self._settings.paper
        return (self._settings.detector or self._model) if is_wanted else ""

    @cached_property
    def for_people(self) -> str:
        if not (self.for_things and self._settings.blur_people):
            return ""
        if _knows_people(self._classes):
            return self.for_things
        if not self._model:
            log.warning(
                "People are not blurred: the detector %s has no class 'person', and --detector-model is none. "
                "Leave that out to blur them, or pass --no-blur-people.",
                self.for_things,
            )
            return ""
        return self._model if _knows_people(_classes_of(self._model)) else DEFAULT_MODEL

    def extended(self, labels: LabelSet) -> LabelSet:
        return with_classes(labels, self._classes or ())

    def evidence(self, labels: LabelSet, runtime: Runtime) -> DetectorEvidence:
        def load(name: str) -> Detector:
            if name == self._settings.detector:
                return plugin_detector(name)
            return model_detector(name, runtime, PRESETS[self._settings.preset].detector_pixels, labels)

        if not self.for_things:
            return DetectorEvidence(NoDetector(), labels)
        of_people = load(self.for_people) if self.for_people not in ("", self.for_things) else None
        return DetectorEvidence(load(self.for_things), labels, of_people, own_classes(self._classes or ()))

    @cached_property
    def _classes(self) -> Sequence[str] | None:
        if not self.for_things:
            return None
        return plugin_detector(self.for_things).classes if self._settings.detector else _classes_of(self._model)


def _classes_of(model: str) -> Sequence[str] | None:
    """None if it finds people and adds no labels. That is known of the default before it is downloaded."""
    return None if model == DEFAULT_MODEL else model_classes(model)


def _knows_people(classes: Sequence[str] | None) -> bool:
    return classes is None or "person" in classes
