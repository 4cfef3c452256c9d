"""The parts that the settings ask for. Every job builds them here, so this is where paper mode is told apart."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial

from agent3d_ros.core.errors import BudgetError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import Box
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.process.hub import require_model
from agent3d_ros.core.process.lanes import in_lanes
from agent3d_ros.core.process.progress import Stopwatch
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.semantics.label_fusion import LabelRule, concatenated, voted
from agent3d_ros.perception.detectors.detector import DetectorEvidence, NoDetector
from agent3d_ros.perception.embedders.phrases import TextEmbedder
from agent3d_ros.perception.labellers.embedding import EmbeddingLabeller
from agent3d_ros.perception.labellers.mark_namer import MarkNamer
from agent3d_ros.perception.labellers.mixed import MixedLabeller
from agent3d_ros.perception.labellers.vlm import EveryRegionLabeller, PaperLabeller, VlmLabeller
from agent3d_ros.perception.labels import LabelSet, load_labels
from agent3d_ros.perception.observation import Observation
from agent3d_ros.perception.observer import Observer, load_detector
from agent3d_ros.perception.people import with_people_blurred
from agent3d_ros.perception.runtimes.choosing import choose_runtime
from agent3d_ros.perception.runtimes.runtime import Runtime
from agent3d_ros.scene.queries.similarity import ANY_PHRASES
from agent3d_ros.scene.rooms.room_kinds import embed_kinds
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.viewpoints.planners import CoveragePlanner, Planner, RandomPlanner, VlmPlanner
from agent3d_ros.vlm.client import Vlm

MAPPING_LANES = 2  # a third costs memory, and is unmeasured


class Parts:
    """No model is loaded before the first view. With `outlives_budget`, local labels take over from a spent VLM.

    With several `lanes`, many views are done sooner, but each one alone takes longer.
    """

    def __init__(
        self,
        settings: Settings,
        labels: LabelSet | None = None,
        outlives_budget: bool = False,
        vlm: Vlm | None = None,
        lanes: int = 1,
    ) -> None:
        self._settings, self._outlives_budget, self._lanes = settings, outlives_budget, lanes
        self.labels = labels or load_labels(settings.labels)
        self.vlm, self.watch = vlm or Vlm.connect(settings), Stopwatch()
        self.has_spent_budget = False

    @property
    def is_labelling(self) -> bool:
        return self._settings.chosen_labeller != "none"

    @property
    def embedding_model(self) -> str:
        return self._settings.embedding_model

    @property
    def label_rule(self) -> LabelRule:
        return concatenated if self._settings.paper else voted

    @property
    def runtime(self) -> Runtime:
        return choose_runtime(self._settings.runtime, self._settings.device, self._lanes)

    @cached_property
    def observer(self) -> Observer:
        with self.watch.stage("load models"):
            return Observer(self._settings, self.runtime, self._labeller(), self._evidence(), self.watch)

    def observe(self, view: View) -> Observation:
        return self._begin(self.observer.observe(view) if self.is_labelling and view.has_photo else Observation(view))()

    @property
    def blurs_people(self) -> bool:
        return self._has_detector and self._settings.blur_people

    def screened(self, view: View) -> View:
        """With its people blurred, as `observe` leaves a view. Only the detector runs."""
        if self.blurs_people and view.has_photo and (evidence := self._evidence()):
            return with_people_blurred(view, evidence.boxes_and_people(view.color)[1])
        return view

    def observe_all(self, views: Iterable[View]) -> list[Observation]:
        """The VLM is asked about several views at once, while the local models go on to the next."""
        with ThreadPoolExecutor(self._settings.vlm_concurrency) as pool:
            asked: list[Future[Observation]] = []
            try:
                for local in self._observe_locally(views):
                    for each in filter(Future.done, asked):
                        each.result()  # a refused key ends the run now
                    asked.append(pool.submit(self._begin(local)))
                with self.watch.stage("name"):
                    return [each.result() for each in asked]
            finally:
                pool.shutdown(cancel_futures=True)

    def require_models(self) -> None:
        """Before any slow work, where there is no network to get them from."""
        for job, name in self.models(planned_by_vlm=False).items():
            if job != "vlm":
                require_model(name)

    def _observe_locally(self, views: Iterable[View]) -> Iterator[Observation]:
        if not self.is_labelling:
            return map(Observation, views)
        return in_lanes(self.observer.observe, views, self.runtime.lanes)

    def _begin(self, local: Observation) -> Callable[[], Observation]:
        if not self._settings.labels_by_vlm or self.has_spent_budget:
            return lambda: local
        return partial(self._within_budget, self._vlm_labeller.begin(local), local)

    def _within_budget(self, ask: Callable[[], Observation], local: Observation) -> Observation:
        try:
            return ask()
        except BudgetError:
            if not self._outlives_budget:
                raise
            self.has_spent_budget = True
            return local

    def mapper(
        self,
        start: SemanticMap | None = None,
        floors_z: Sequence[float] = (),
        screen: Callable[[View], View] | None = None,
    ) -> Mapper:
        labels = start.model_labels if start else self.labels
        return Mapper(self._settings, labels, self.observe, self.label_rule, start, floors_z, screen or self.screened)

    def visitor(self, start: SemanticMap | None, floors_z: Sequence[float] = ()) -> Mapper:
        """A mapper that leaves the stored views as they are, even if they have no labels."""
        mapper = self.mapper(start, floors_z)
        if start and not start.is_labelled:
            mapper.close_round()
        return mapper

    @cached_property
    def room_embeddings(self) -> Array | None:
        """Of the kinds of room, if the views get embeddings to compare them with."""
        return embed_kinds(TextEmbedder(self._settings.embedding_model)) if self.is_labelling else None

    def models(self, planned_by_vlm: bool) -> dict[str, str]:
        settings = self._settings
        local = {"regions": settings.sam_model, "embeddings": settings.embedding_model} if self.is_labelling else {}
        local |= {"detector": settings.detector_model} if self._has_detector else {}
        return local | ({"vlm": self.vlm.model.name} if planned_by_vlm or settings.labels_by_vlm else {})

    @property
    def looks_for_things(self) -> bool:
        return self.is_labelling and not self._settings.paper

    @property
    def _has_detector(self) -> bool:
        return self.looks_for_things and self._settings.detector_model != "none"

    def _evidence(self) -> DetectorEvidence | None:
        settings = self._settings
        if self._has_detector:
            return DetectorEvidence(load_detector(settings.detector_model, self.runtime, settings.preset), self.labels)
        return DetectorEvidence(NoDetector(), self.labels) if self.looks_for_things else None

    def _labeller(self) -> EmbeddingLabeller:
        text = TextEmbedder(
            self._settings.embedding_model, choose_runtime(self._settings.runtime, self._settings.device)
        )
        # These are needed later. They are kept on disk, so the text model is loaded only once.
        embed_kinds(text)
        text.phrases(ANY_PHRASES)
        return EmbeddingLabeller.of(self.labels, text)

    @cached_property
    def _vlm_labeller(self) -> VlmLabeller:
        namer = MarkNamer(self.labels, self.vlm)
        if self._settings.chosen_labeller == "mixed":
            return MixedLabeller(namer, self.labels)
        return PaperLabeller(namer) if self._settings.paper else EveryRegionLabeller(namer)


class LocalModels:
    """The models of some parts, for a robot's search."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def observe(self, view: View) -> Observation:
        return self._parts.observe(view)

    def glance(self, view: View) -> tuple[Array, Array]:
        return self._parts.observer.glance(view)

    def close_ups(self, view: View, boxes: Sequence[Box]) -> Array:
        return self._parts.observer.close_ups(view, boxes)

    def phrases(self, phrases: Sequence[str]) -> Array:
        return TextEmbedder(self._parts.embedding_model).phrases(phrases)


def make_planner(settings: Settings, vlm: Vlm) -> Planner:
    if settings.chosen_planner == "vlm":
        return VlmPlanner(vlm, settings, assisted=not settings.paper)
    return RandomPlanner(settings.seed) if settings.chosen_planner == "random" else CoveragePlanner()
