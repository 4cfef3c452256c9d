"""All that one search or instruction needs around a robot: a map, models and policies."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from agent3d_ros.app.assembly.detectors import DetectorChoice
from agent3d_ros.app.assembly.embedders import with_embedder_of
from agent3d_ros.app.assembly.fit import fit_of, suffices_at_end
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.assembly.provenance import Visit, with_visit
from agent3d_ros.app.assembly.sent_pictures import attach_sent_pictures
from agent3d_ros.app.robot.simulators import simulated_robot
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.spill import Spillable
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.process.progress import note
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.binding import TaskStep
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.parsing.destinations import Destination
from agent3d_ros.mapping.alignment import DoesNotFit
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.teaching.renaming import renamed_map
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.patrol.findings import changes_between
from agent3d_ros.navigation.recognition.sight import Models, Sight
from agent3d_ros.navigation.robot import Robot
from agent3d_ros.navigation.running_map import RunningMap, RunningMapper
from agent3d_ros.navigation.safety.banned_zones import ZoneSource
from agent3d_ros.navigation.search.compass_policy import CompassPolicy, PointingCompassPolicy
from agent3d_ros.navigation.search.decision import Policy
from agent3d_ros.navigation.search.loop import NavigationGoal, SearchStep
from agent3d_ros.navigation.search.policies import Policies
from agent3d_ros.navigation.search_map import SearchMap
from agent3d_ros.navigation.tasks.docking import dock_of
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.perception.teaching.folder import photos_in
from agent3d_ros.report.search_report import RunRecord
from agent3d_ros.scene.rooms.layout import Zone
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.storage.loading import load_map
from agent3d_ros.storage.photo_policy import may_store_photos, with_storable_photos
from agent3d_ros.storage.updates import NO_MAP
from agent3d_ros.storage.zone_watch import ZoneWatch

SOURCE = "search"


class RobotRun:
    """`models` are a running mapper's. With none, they are loaded here when they are first needed.

    With `running`, `known_map` is that mapper's, and the run keeps no map of its own. The keep-outs of `known_map`
    bind it, and those that `zones` gives at any time.
    """

    def __init__(
        self,
        robot: Robot,
        settings: Settings,
        known_map: SemanticMap | None = None,
        on_stop: Callable[[SearchStep], None] = lambda stop: None,
        cancelled: Callable[[], bool] = lambda: False,
        models: Models | None = None,
        running: RunningMapper | None = None,
        zones: ZoneSource = tuple,
    ) -> None:
        start = known_map if known_map and models else _start_of(known_map, settings.labels)
        if not models:
            start = start.with_more_labels(DetectorChoice(settings).extended(start.model_labels))
        parts = Parts(with_embedder_of(start, settings), start.model_labels)
        if not models:  # a running mapper's map has what that mapper was taught
            parts.check_things()
            start = renamed_map(start, parts.examples) if parts.examples else start
        self.parts = parts
        self.by_compass = settings.paper or settings.policy == "compass"
        self.stored_revisions: list[int] = []  # of `known_map`, that its patrols have written
        self.patrolled: SemanticMap | None = None  # the map as its last patrol left it
        self._start = start
        self._screened_jpegs: dict[Spillable, Spillable] = {}

        label_rule = parts.label_rule if models or parts.is_labelling else None
        screen = (lambda view: view) if models else parts.screened  # a node's run stores nothing
        models = models or parts
        self._mapper: SearchMap
        if running:
            self._mapper = RunningMap(running, start, parts.fusion)
        else:
            earlier = start if known_map else None
            self._mapper = Mapper(parts.fusion, parts.labels, models.observe, parts.label_rule, earlier, screen=screen)
            if start.examples and not earlier:
                self._mapper.teach(start.examples)

        def all_zones() -> list[Zone]:
            return [*start.zones, *zones()]

        radius_m = settings.shape.radius_m
        navigator = Navigator(robot, self._mapper, radius_m, settings.max_search_s, cancelled, zones=all_zones)
        with_origin = (lambda built: built) if running else self._with_origin
        vlm = parts.vlm if settings.vlm_model else None
        self.sight = Sight(self._mapper, models, with_origin, navigator.check, start, label_rule is not None)
        self.navigation = NavigationGoal(navigator, settings.max_steps, on_stop)
        self.policies = Policies(navigator, self.sight, label_rule, vlm, by_distance=settings.policy == "nearest")

    @property
    def asker(self) -> Asker:
        """It knows the names that the map had at the start."""
        return Asker(Grounding(self._start), 2 * self.parts.fusion.shape.radius_m)

    def has_lasting_id(self, number: int | None) -> bool:
        """Whether others know the object by this id too."""
        return isinstance(self._mapper, RunningMap) or any(thing.id == number for thing in self._start.objects)

    def check(self, steps: Sequence[TaskStep]) -> None:
        """Before anything moves."""
        if self.by_compass and not self.parts.settings.vlm_model:
            raise InputError(
                "The compass policy needs a large VLM. Name one with --vlm-model and --vlm-url, or use the frontier "
                "policy, which needs none."
            )
        for step in steps:
            if step.place and (step.kind == "keep_away" or not self.by_compass):
                self.policies.check(step.place)
            if step.kind == "dock" and not step.place:
                dock_of(self._start)

    def policy_to(self, place: Destination) -> Policy:
        return self.compass(place.text) if self.by_compass and not place.is_spot else self.policies.to(place)

    def compass(self, request: str) -> Policy:
        policy = CompassPolicy if self.parts.is_paper else PointingCompassPolicy
        return policy(self.navigation.navigator, request, self.parts.vlm)

    def seen_map(self) -> SemanticMap | None:
        """With all that the robot has seen, if that is anything."""
        if not self._mapper.frames_used:
            return None
        return with_storable_photos(self.sight.scene().map, self._start, self._screened)

    def photo_to_keep(self, view: View) -> View:
        if may_store_photos(self.parts.settings.store_photos, self._start):
            return self._screened(view)
        return view.without_photo()

    def record(self, map_link: str) -> RunRecord:
        """For the report, once the run is over."""
        navigator = self.navigation.navigator
        vlm = self.parts.vlm
        if may_store_photos(self.parts.settings.store_photos, self._start):
            attach_sent_pictures(self.parts)
        record = RunRecord(tokens=asdict(vlm.usage), exchanges=vlm.transcript, map_link=map_link)
        if self.patrolled:
            record = replace(record, changes=changes_between(self._start, self.patrolled), changed_map=self.patrolled)
        if len(self._mapper.geometry):
            return replace(record, banned=navigator.occupancy.position(*np.nonzero(navigator.forbidden)))
        return record

    def check_fit(self) -> None:
        """Before the known map is written over with what this run has seen."""
        fit = fit_of(self.navigation.navigator.views, self._mapper, self._start)
        if not suffices_at_end(fit):
            raise DoesNotFit(f"The run is not shown to fit the known map, which is left as it is: {fit.doubt}.")

    def _screened(self, view: View) -> View:
        """The detector looks at each picture once."""
        if view.stored_depth not in self._screened_jpegs:
            seen = self.sight.observe(view).view if self.sight.has_observed(view) else self.parts.screened(view)
            self._screened_jpegs[view.stored_depth] = seen.stored_jpeg
        return replace(view, stored_jpeg=self._screened_jpegs[view.stored_depth])

    def _with_origin(self, built: SemanticMap) -> SemanticMap:
        visit = Visit(SOURCE, None, self._start.map_from_source, self._mapper.frames_used)
        built = with_visit(built, self._start, visit, self.parts)
        models = (built if built.is_labelled else self._start).provenance.models
        return replace(built, provenance=replace(built.provenance, models=models))


@contextmanager
def simulated_run(source: str | Path, settings: Settings) -> Iterator[RobotRun]:
    """A run that tells of each stop as progress."""
    if settings.things:
        photos_in(settings.things)  # its faults are told before the slow start of a simulator
    known_map = load_map(settings.known_map) if settings.known_map else None
    zones = ZoneWatch(settings.known_map) if settings.known_map else tuple
    with simulated_robot(source, settings) as robot:
        yield RobotRun(robot, settings, known_map, _tell, zones=zones)


def _tell(stop: SearchStep) -> None:
    note(f"({stop.position[0]:.1f}, {stop.position[1]:.1f}) {stop.decision}: {stop.reason}")


def _start_of(known_map: SemanticMap | None, labels: str) -> SemanticMap:
    """The map to carry on from, with the labels that new views will get."""
    if known_map and (known_map.is_labelled or known_map.objects):
        return known_map
    return replace(known_map or NO_MAP, label_set=load_labels(labels))
