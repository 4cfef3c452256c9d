"""All that one search or instruction needs around a robot: a map, models and policies."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from agent3d_ros.app.assembly.parts import LocalModels, Parts
from agent3d_ros.app.assembly.provenance import Visit, with_visit
from agent3d_ros.app.live.running_map import RunningMap, RunningMapper
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.spill import Spillable
from agent3d_ros.core.geometry.view import View
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.parsing.destinations import Destination
from agent3d_ros.language.parsing.instructions import TaskStep
from agent3d_ros.mapping.alignment import DoesNotFit, fit_as_given
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.recognition.sight import Models, Sight
from agent3d_ros.navigation.robot import Robot
from agent3d_ros.navigation.search.compass_policy import CompassPolicy, PointingCompassPolicy
from agent3d_ros.navigation.search.loop import NavigationGoal, Policy, SearchStep
from agent3d_ros.navigation.search.policies import Policies
from agent3d_ros.navigation.search_map import SearchMap
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.storage.updates import NO_MAP

SOURCE = "search"


def _start_of(known_map: SemanticMap | None, settings: Settings) -> SemanticMap:
    """The map to carry on from, with the labels that new views will get."""
    if known_map and (known_map.is_labelled or known_map.objects):
        return known_map
    return replace(known_map or NO_MAP, label_set=load_labels(settings.labels))


class RobotRun:
    """`models` are a running mapper's. With none, they are loaded here when they are first needed.

    With `running`, `known_map` is that mapper's, and the run keeps no map of its own.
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
    ) -> None:
        self._start = start = known_map if known_map and models else _start_of(known_map, settings)
        # Embeddings of two models cannot be compared.
        own = settings.changed(embedding_model=start.provenance.models.get("embeddings", settings.embedding_model))
        self.settings, self.parts = own, Parts(own, start.model_labels)
        can_name = bool(models or self.parts.is_labelling)
        screen = (lambda view: view) if models else self.parts.screened  # a node's run stores nothing
        models = models or LocalModels(self.parts)
        self._mapper: SearchMap
        if running:
            self._mapper = RunningMap(running, start, own)
        else:
            labels, label_rule = self.parts.labels, self.parts.label_rule
            self._mapper = Mapper(own, labels, models.observe, label_rule, known_map and start, screen=screen)
        self._screened_jpegs: dict[Spillable, Spillable] = {}
        navigator = Navigator(robot, self._mapper, own.shape.radius_m, own.max_search_s, cancelled)
        origin = (lambda built: built) if running else self._with_origin
        self.sight = Sight(self._mapper, models, origin, navigator.check, start)
        self.trip = NavigationGoal(navigator, own.max_steps, on_stop)
        rule, vlm = self.parts.label_rule if can_name else None, self.parts.vlm if own.vlm_model else None
        self.policies = Policies(navigator, self.sight, rule, vlm, by_distance=own.policy == "nearest")

    @property
    def asker(self) -> Asker:
        """It knows the names that the map had at the start."""
        return Asker(Grounding(self._start), 2 * self.settings.shape.radius_m)

    def has_lasting_id(self, number: int | None) -> bool:
        """Whether others know the object by this id too."""
        return isinstance(self._mapper, RunningMap) or any(thing.id == number for thing in self._start.objects)

    @property
    def by_compass(self) -> bool:
        return self.settings.paper or self.settings.policy == "compass"

    def check(self, errands: Sequence[TaskStep]) -> None:
        """Before anything moves."""
        if self.by_compass and not self.settings.vlm_model:
            raise InputError(
                "The compass policy needs a large VLM. Name one with --vlm-model and --vlm-url, or use the frontier "
                "policy, which needs none."
            )
        for errand in errands:
            if errand.place and (errand.kind == "keep_away" or not self.by_compass):
                self.policies.check(errand.place)

    def policy_to(self, place: Destination) -> Policy:
        return self.compass(place.text) if self.by_compass else self.policies.to(place)

    def compass(self, request: str) -> Policy:
        policy = CompassPolicy if self.settings.paper else PointingCompassPolicy
        return policy(self.trip.navigator, request, self.parts.vlm)

    def seen_map(self) -> SemanticMap | None:
        """With all that the robot has seen, if that is anything."""
        if not self._mapper.frames_used:
            return None
        built = self.sight.scene().map
        if built.is_labelled or not built.provenance.has_photos:
            return built
        return replace(built, observations=[Observation(self._screened(each.view)) for each in built.observations])

    def photo_to_keep(self, view: View) -> View:
        has_photos = self.settings.store_photos and self._start.provenance.has_photos
        return self._screened(view) if has_photos else view.without_photo()

    def check_fit(self) -> None:
        """Before the known map is written over with what this run has seen."""
        floors_z = [floor.z for floor in self._mapper.floors()]
        fit = fit_as_given(self.trip.navigator.views, floors_z, self._start)
        if not (fit.is_shown or fit.is_undisputed):
            raise DoesNotFit(f"The run is not shown to fit the known map, which is left as it is: {fit.doubt}.")

    def _screened(self, view: View) -> View:
        """The detector looks at each picture once."""
        if view.stored_depth not in self._screened_jpegs:
            seen = self.sight.observe(view).view if self.sight.has_observed(view) else self.parts.screened(view)
            self._screened_jpegs[view.stored_depth] = seen.stored_jpeg
        return replace(view, stored_jpeg=self._screened_jpegs[view.stored_depth])

    def _with_origin(self, built: SemanticMap) -> SemanticMap:
        visit = Visit(SOURCE, None, self._start.map_from_source, self._mapper.frames_used)
        built = with_visit(built, self._start, visit, self.settings, self.parts)
        models = (built if built.is_labelled else self._start).provenance.models
        return replace(built, provenance=replace(built.provenance, models=models))
