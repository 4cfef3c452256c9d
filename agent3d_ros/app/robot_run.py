"""All that one search or instruction needs around a robot: a map, models and policies."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from agent3d_ros.app.parts import LocalModels, Parts
from agent3d_ros.app.provenance import Visit, with_visit
from agent3d_ros.core.errors import InputError
from agent3d_ros.language.asking import Asker
from agent3d_ros.language.destinations import Destination
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.instructions import Errand
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.navigation.compass_policy import CompassPolicy, PointingCompassPolicy
from agent3d_ros.navigation.navigator import Navigator
from agent3d_ros.navigation.policies import Policies
from agent3d_ros.navigation.robot import Robot
from agent3d_ros.navigation.search import Policy, SearchStep, Trip
from agent3d_ros.navigation.sight import Models, Sight
from agent3d_ros.perception.labels import load_labels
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
    """`models` are a running mapper's. With none, they are loaded here when they are first needed."""

    def __init__(
        self,
        robot: Robot,
        settings: Settings,
        known_map: SemanticMap | None = None,
        on_stop: Callable[[SearchStep], None] = lambda stop: None,
        cancelled: Callable[[], bool] = lambda: False,
        models: Models | None = None,
    ) -> None:
        self._start = start = known_map if known_map and models else _start_of(known_map, settings)
        # Embeddings of two models cannot be compared.
        own = settings.changed(embedding_model=start.provenance.models.get("embeddings", settings.embedding_model))
        self.settings, self.parts = own, Parts(own, start.model_labels)
        can_name = bool(models or self.parts.is_labelling)
        models = models or LocalModels(self.parts)
        self._mapper = Mapper(own, self.parts.labels, models.observe, self.parts.label_rule, known_map and start)
        navigator = Navigator(robot, self._mapper, own.shape.radius_m, own.max_search_s, cancelled)
        self.sight = Sight(self._mapper, models, self._with_origin, navigator.check, start)
        self.trip = Trip(navigator, own.max_steps, on_stop)
        rule, vlm = self.parts.label_rule if can_name else None, self.parts.vlm if own.vlm_model else None
        self.policies = Policies(navigator, self.sight, rule, vlm, by_distance=own.policy == "nearest")

    @property
    def asker(self) -> Asker:
        """It knows the names that the map had at the start."""
        return Asker(Grounding(self._start), 2 * self.settings.shape.radius_m)

    @property
    def known_ids(self) -> set[int]:
        """Of the objects that the map had at the start."""
        return {thing.id for thing in self._start.objects}

    @property
    def by_compass(self) -> bool:
        return self.settings.paper or self.settings.policy == "compass"

    def check(self, errands: Sequence[Errand]) -> None:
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
        return self.sight.scene().map if self._mapper.frames_used else None

    def _with_origin(self, built: SemanticMap) -> SemanticMap:
        visit = Visit(SOURCE, None, self._start.map_from_source, self._mapper.frames_used)
        return with_visit(built, self._start, visit, self.settings, self.parts)
