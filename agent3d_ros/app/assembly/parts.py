"""The stages that the settings ask for. Every job builds them here, and each gets only its own group of settings."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial

from agent3d_ros.app.assembly.costs import Cost, expected_cost
from agent3d_ros.app.assembly.detectors import DetectorChoice
from agent3d_ros.app.assembly.things import examples_of
from agent3d_ros.core.errors import BudgetError, InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import Box
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.process.hub import require_model
from agent3d_ros.core.process.lanes import in_lanes
from agent3d_ros.core.process.plugin_names import is_plugin_name
from agent3d_ros.core.process.stopwatch import Stopwatch
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.semantics.label_fusion import LabelRule, concatenated, voted
from agent3d_ros.perception.click_models import ClickModels
from agent3d_ros.perception.detectors.detector import DetectorEvidence
from agent3d_ros.perception.embedders.phrases import text_embedder
from agent3d_ros.perception.embedders.plugin import allow_embedder, plugin_embedder
from agent3d_ros.perception.labellers.embedding import EmbeddingLabeller
from agent3d_ros.perception.labellers.mark_namer import MarkNamer
from agent3d_ros.perception.labellers.mixed import MixedLabeller
from agent3d_ros.perception.labellers.vlm import EveryRegionLabeller, PaperLabeller, VlmLabeller
from agent3d_ros.perception.labels import LabelSet, load_labels
from agent3d_ros.perception.observation import Observation
from agent3d_ros.perception.observer import PRESETS, Observer, load_describer, load_models
from agent3d_ros.perception.people import with_people_blurred
from agent3d_ros.perception.runtimes.choosing import runtime_of
from agent3d_ros.perception.runtimes.runtime import Runtime
from agent3d_ros.perception.teaching.folder import ThingPhoto, photos_in
from agent3d_ros.perception.teaching.photo_models import PhotoModels
from agent3d_ros.scene.examples import Example
from agent3d_ros.scene.queries.similarity import ANY_PHRASES
from agent3d_ros.scene.rooms.room_kinds import embed_kinds
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import (
    EndpointSettings,
    FusionSettings,
    LabellingSettings,
    PlanningSettings,
    ReadingSettings,
    Settings,
)
from agent3d_ros.viewpoints.planners import CoveragePlanner, Planner, RandomPlanner, VlmPlanner
from agent3d_ros.vlm.client import Vlm

MAPPING_LANES = 2  # a third costs memory, and is unmeasured


class Parts:
    """Only a plug-in loads before the first view. With `outlives_budget`, local labels take over from a spent VLM.

    With several `lanes`, many views are done sooner, but each one alone takes longer. It also serves a search as its
    `Models`.
    """

    def __init__(
        self,
        settings: Settings,
        labels: LabelSet | None = None,
        outlives_budget: bool = False,
        vlm: Vlm | None = None,
        lanes: int = 1,
    ) -> None:
        self.settings = settings
        self.reading = settings.only(ReadingSettings)
        self.planning = settings.only(PlanningSettings)
        self.fusion = settings.only(FusionSettings)
        self.is_paper = settings.paper
        allow_embedder(settings.embedder)
        self.detectors = DetectorChoice(settings)
        self.labels = labels or self.detectors.extended(load_labels(settings.labels))
        self.vlm = vlm or Vlm.connect(settings.only(EndpointSettings))
        self.watch = Stopwatch()
        self.has_spent_budget = False
        self._outlives_budget = outlives_budget
        self._lanes = lanes

    @property
    def plans_by_vlm(self) -> bool:
        return self.settings.chosen_planner == "vlm"

    @property
    def is_labelling(self) -> bool:
        return self.settings.chosen_labeller != "none"

    @property
    def labels_by_vlm_alone(self) -> bool:
        return self.settings.chosen_labeller == "vlm"

    @property
    def looks_for_things(self) -> bool:
        return self.is_labelling and not self.is_paper

    @property
    def second_looks(self) -> float:
        """For each view. The embedder is not asked again about what a VLM has named."""
        is_by_embedder = self.looks_for_things and not self.settings.labels_by_vlm
        return PRESETS[self.settings.preset].second_looks if is_by_embedder else 0

    @property
    def blurs_people(self) -> bool:
        return bool(self.detectors.for_people)

    @property
    def label_rule(self) -> LabelRule:
        return concatenated if self.is_paper else voted

    @property
    def runtime(self) -> Runtime:
        return runtime_of(self.settings, self._lanes)

    @cached_property
    def observer(self) -> Observer:
        with self.watch.stage("load models"):
            labelling = self.settings.only(LabellingSettings)
            return Observer(labelling, self.runtime, self._labeller(), self._evidence, self.watch)

    @cached_property
    def click_models(self) -> ClickModels:
        return ClickModels(self.settings.only(LabellingSettings), self.runtime)

    @cached_property
    def photo_models(self) -> PhotoModels:
        settings = self.settings
        models = load_models(settings.sam_model, settings.chosen_embedder, self.runtime, settings.preset)
        return PhotoModels(*models, load_describer(settings.descriptor_model, self.runtime))

    @cached_property
    def examples(self) -> list[Example]:
        """From the photos in the folder `things`."""
        if not self._photos:
            return []
        with self.watch.stage("learn things"):
            return examples_of(self._photos, self.settings, lambda: self.photo_models)

    @cached_property
    def room_embeddings(self) -> Array | None:
        """Of the kinds of room, if the views get embeddings to compare them with."""
        return embed_kinds(self) if self.is_labelling else None

    def planner(self, views: int) -> Planner:
        return make_planner(self.settings.changed(views=views), self.vlm)

    def mapper(
        self,
        start: SemanticMap | None = None,
        floors_z: Sequence[float] = (),
        screen: Callable[[View], View] | None = None,
    ) -> Mapper:
        labels = start.model_labels if start else self.labels
        screen = screen or self.screened
        names_anew = start is not None and not self._names_as(start)
        mapper = Mapper(self.fusion, labels, self.observe, self.label_rule, start, floors_z, screen, names_anew)
        if self.examples:
            mapper.teach(self.examples)
        return mapper

    def visit_mapper(self, start: SemanticMap | None, floors_z: Sequence[float] = ()) -> Mapper:
        """A mapper that leaves the stored views as they are, even if they have no labels."""
        mapper = self.mapper(start, floors_z)
        if start and not start.is_labelled:
            mapper.close_round()
        return mapper

    def models(self, planned_by_vlm: bool) -> dict[str, str]:
        """The name of each model that is used, by its job."""
        names = {}
        if self.is_labelling:
            names = {"regions": self.settings.sam_model, "embeddings": self.settings.chosen_embedder}
        if self.is_labelling and self.settings.descriptor_model != "none":
            names["descriptors"] = self.settings.descriptor_model
        if self.detectors.for_things:
            names["detector"] = self.detectors.for_things
        if self.detectors.for_people not in ("", self.detectors.for_things):
            names["people"] = self.detectors.for_people
        if planned_by_vlm or self.settings.labels_by_vlm:
            names["vlm"] = self.vlm.model.name
        return names

    def require_models(self) -> None:
        """Fail before any slow work if a plug-in is broken, or a model is missing and there is no network."""
        self.check_things()
        for job, name in self.models(planned_by_vlm=False).items():
            if job == "embeddings" and is_plugin_name(name):
                plugin_embedder(name)
            elif job != "vlm" and name != self.settings.detector:  # which is loaded by now, for its classes
                require_model(name)

    def check_things(self) -> None:
        """Fail if the folder `things` is not as it should be, or could not be used. No model runs."""
        if self.settings.things and not self._photos:
            raise InputError(
                "Things are recognised by the local models. With --things, leave out --labeller none, "
                "--descriptor-model none and --mode paper."
            )

    def expected_cost(self, views_by_storey: Sequence[int]) -> Cost | None:
        return expected_cost(views_by_storey, self.settings, self.labels)

    def observe(self, view: View) -> Observation:
        local = self.observer.observe(view) if self.is_labelling and view.has_photo else Observation(view)
        ask_vlm = self._vlm_request(local)
        return ask_vlm()

    def observe_all(self, views: Iterable[View]) -> list[Observation]:
        """The VLM is asked about several views at once, while the local models go on to the next."""
        if self.is_labelling:
            seen = in_lanes(self.observer.observe, views, self.runtime.lanes)
        else:
            seen = map(Observation, views)
        with ThreadPoolExecutor(self.settings.vlm_concurrency) as pool:
            asked: list[Future[Observation]] = []
            try:
                for local in seen:
                    for each in filter(Future.done, asked):
                        each.result()  # a refused key ends the run now
                    asked.append(pool.submit(self._vlm_request(local)))
                with self.watch.stage("name"):
                    return [each.result() for each in asked]
            finally:
                pool.shutdown(cancel_futures=True)

    def screened(self, view: View) -> View:
        """With its people blurred, as `observe` leaves a view. Only the detector runs."""
        evidence = self._evidence if self.blurs_people and view.has_photo else None
        return with_people_blurred(view, evidence.people(view.color)) if evidence else view

    def glance(self, view: View) -> tuple[Array, Array]:
        return self.observer.glance(view)

    def close_ups(self, view: View, boxes: Sequence[Box]) -> Array:
        return self.observer.close_ups(view, boxes)

    def phrases(self, phrases: Sequence[str]) -> Array:
        return text_embedder(self.settings.chosen_embedder).phrases(phrases)

    def _names_as(self, stored: SemanticMap) -> bool:
        """Whether a second look at an unchanged place would tell nothing new. Whoever asks for views gets them."""
        used = stored.provenance
        given = self.settings.public()
        are_settings_same = all(used.settings.get(name) == given[name] for name in ("preset", "mode", "labeller"))
        are_models_same = self.models(planned_by_vlm=False).items() <= used.models.items()
        return are_settings_same and are_models_same and not (self.planning.views or self.examples or self.is_paper)

    @cached_property
    def _photos(self) -> list[ThingPhoto]:
        can_learn = self.looks_for_things and self.settings.descriptor_model != "none"
        return photos_in(self.settings.things) if self.settings.things and can_learn else []

    @cached_property
    def _evidence(self) -> DetectorEvidence | None:
        return self.detectors.evidence(self.labels, self.runtime) if self.looks_for_things else None

    def _labeller(self) -> EmbeddingLabeller:
        text = text_embedder(self.settings.chosen_embedder, runtime_of(self.settings))
        # These are needed later. They are kept on disk, so the text model is loaded only once.
        embed_kinds(text)
        text.phrases(ANY_PHRASES)
        return EmbeddingLabeller.of(self.labels, text)

    @cached_property
    def _vlm_labeller(self) -> VlmLabeller:
        namer = MarkNamer(self.labels, self.vlm)
        if self.settings.chosen_labeller == "mixed":
            return MixedLabeller(namer, self.labels)
        return PaperLabeller(namer) if self.is_paper else EveryRegionLabeller(namer)

    def _vlm_request(self, local: Observation) -> Callable[[], Observation]:
        """It is prepared now, in the order of the views, and any thread may make it."""
        if not self.settings.labels_by_vlm or self.has_spent_budget:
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


def make_planner(settings: Settings, vlm: Vlm) -> Planner:
    if settings.chosen_planner == "vlm":
        return VlmPlanner(vlm, settings.only(PlanningSettings), assisted=not settings.paper)
    return RandomPlanner(settings.seed) if settings.chosen_planner == "random" else CoveragePlanner()
