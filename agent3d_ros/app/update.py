"""A later visit to a mapped place."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from agent3d_ros.app.assembly.detectors import DetectorChoice
from agent3d_ros.app.assembly.embedders import with_embedder_of
from agent3d_ros.app.assembly.fit import fit_of, new_views, suffices_at_end
from agent3d_ros.app.assembly.map_sources import MapSource, map_source_of
from agent3d_ros.app.assembly.opening import open_for_mapping
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.assembly.provenance import with_visit
from agent3d_ros.app.assembly.sent_pictures import attach_sent_pictures
from agent3d_ros.app.map import look_at
from agent3d_ros.app.revising import revise, with_grids
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.limits import MAX_VIEWS
from agent3d_ros.core.process.plugin_names import is_plugin_name
from agent3d_ros.core.process.progress import collect_warnings, track
from agent3d_ros.mapping.alignment import DoesNotFit
from agent3d_ros.mapping.relocalisation import register
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings, load_settings
from agent3d_ros.sources.recording import Recording
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.storage.saving import RevisionStep
from agent3d_ros.tracking.trusted_poses import has_estimated_poses

log = logging.getLogger(__name__)
_TRUST = "If you are sure that it is in the map's frame, add --trust-frame"


class _NearlyFits(Exception):
    """The visit is a little off, as when its localiser errs by 10 or 20 cm."""


def update_map(
    folder: str | Path,
    source: str | Path,
    settings: Settings | None = None,
    align: bool = False,
    trust_frame: bool = False,
) -> SemanticMap:
    """Add `source` to the map in `folder` as a new visit. With `align`, first find where it lies in the map.

    `trust_frame` is the user's word that it is in the map's frame, where too little of it lies in the map to show that.
    """
    chosen = settings or load_settings()
    name = Path(source).resolve().name
    if align and trust_frame:
        raise InputError("Give --align if the visit has a frame of its own, or --trust-frame if it has not. Not both.")

    def update(stored: SemanticMap) -> SemanticMap:
        with collect_warnings() as warnings:
            opened = open_for_mapping(source, chosen)
        return visited(stored, opened, name, chosen, align, trust_frame, warnings)

    return revise(folder, update, RevisionStep("update", name))


def visited(
    stored: SemanticMap,
    source: Scan | Recording,
    name: str,
    settings: Settings,
    align: bool,
    trust_frame: bool = False,
    earlier_warnings: Sequence[str] = (),
) -> SemanticMap:
    """The new views are named as the stored ones were: with their labels and their models."""
    if stored.is_labelled:
        settings = with_embedder_of(stored, _as_stored(settings, stored))
        stored = stored.with_more_labels(DetectorChoice(settings).extended(stored.model_labels))
        parts = Parts(settings, stored.model_labels)
    else:
        parts = Parts(settings)
        stored = replace(stored, label_set=parts.labels)
    parts.require_models()
    is_planned_by_vlm = parts.plans_by_vlm
    with collect_warnings() as warnings:
        detector = stored.provenance.models.get("detector", "")
        if is_plugin_name(detector) and parts.looks_for_things and not settings.detector:
            log.warning("The map was made with the detector %s, which runs only if --detector names it.", detector)
        try:
            if align or has_estimated_poses(source):  # estimated poses have a frame of their own
                opened = _aligned(source, stored, parts)
            else:
                opened = _as_given(source, name, stored, parts, trust_frame)
        except DoesNotFit as error:
            raise DoesNotFit(f"{name} does not fit the map, which is left as it is: {error}.") from None
        with parts.watch.stage("fuse"):
            opened.mapper.fuse_labels()
            opened.mapper.close_round()
        with parts.watch.stage("rooms"):
            opened.mapper.find_rooms(parts.room_embeddings)
            built = opened.mapper.snapshot()

    if parts.settings.store_photos:
        attach_sent_pictures(parts)
    visit = opened.visit(name, [*earlier_warnings, *warnings], is_planned_by_vlm)
    return with_grids(with_visit(built, stored, visit, parts), parts.planning.grid)


def _aligned(source: Scan | Recording, stored: SemanticMap, parts: Parts) -> MapSource:
    """Find where the source lies in the map, and look at it there."""
    with parts.watch.stage("align"):
        map_from_source = registered(source, stored, parts.settings)
    with parts.watch.stage("read"):
        opened = map_source_of(source, parts, stored, map_from_source)
    _look_for_changes(opened, parts)
    return opened


def _look_for_changes(
    opened: MapSource, parts: Parts, check: Callable[[Sequence[View]], None] = lambda views: None
) -> None:
    """Depth shows where small things have come before any model runs. The nearest view of each is labelled too."""

    def review(views: Sequence[View]) -> None:
        check(views)
        with parts.watch.stage("fuse"):
            opened.mapper.hold(views)
            opened.mapper.fuse_labels()

    look_at(opened, parts, review)
    views = opened.mapper.views_of_changes()
    views = views[: max(MAX_VIEWS - opened.mapper.keyframe_counts[1], 0)] if parts.looks_for_things else []
    for observation in parts.observe_all(track(views, "Looking at changes", len(views))):
        opened.mapper.take(observation)


def _as_given(source: Scan | Recording, name: str, stored: SemanticMap, parts: Parts, trust_frame: bool) -> MapSource:
    """Look at the source where it says that it lies, which is checked before any model names a view."""
    with parts.watch.stage("align"):
        map_from_source = _same_frame(source, stored)
    with parts.watch.stage("read"):
        opened = map_source_of(source, parts, stored, map_from_source)
    try:
        _look_for_changes(opened, parts, lambda views: _check(views, opened, stored, trust_frame))
    except _NearlyFits as doubt:
        try:
            opened = _aligned(source, stored, parts)
        except DoesNotFit as error:
            raise DoesNotFit(f"{doubt}. Nor can it be aligned: {error}. {_TRUST}") from None
        log.warning("%s was not quite in the map's frame, and is aligned with it: %s.", name, doubt)
    return opened


def _as_stored(settings: Settings, stored: SemanticMap) -> Settings:
    """With the map's labels, embedding model and descriptor model. Raises if the user has asked for others."""
    used = {"labels": stored.provenance.settings.get("labels")}
    if not settings.embedder:
        used["embedding_model"] = stored.provenance.models["embeddings"]
    if "descriptors" in stored.provenance.models:
        used["descriptor_model"] = stored.provenance.models["descriptors"]
    for name, value in used.items():
        asked = {getattr(settings, name), settings.public()[name]}
        if value not in asked and Settings.model_fields[name].default not in asked:
            fix = "use agent3d relabel for other labels" if name == "labels" else "map the place anew for another"
            raise InputError(f"The map was made with {name} {value}. Leave that setting out, or {fix}.")
    return settings.changed(**{name: value for name, value in used.items() if value})


def _same_frame(source: Scan | Recording, stored: SemanticMap) -> Array | None:
    """A recording is in the frame of the one that the map was made from, or else in the map's. A scan says its own."""
    if isinstance(source, Scan):
        return None
    first = stored.provenance.visits[0] if stored.provenance.visits else {}
    is_of_a_recording = stored.provenance.start_s is not None and first.get("time") == stored.provenance.start_s
    return stored.map_from_source if is_of_a_recording else np.eye(4)


def registered(source: Scan | Recording, stored: SemanticMap, settings: Settings) -> Array:
    """`map_from_source`. The source is mapped once with no models, to have something to compare."""
    parts = Parts(settings.changed(labeller="none", planner="coverage", mode="grounded"), stored.model_labels)
    opened = map_source_of(source, parts)
    look_at(opened, parts)
    return register(opened.mapper.snapshot(), stored) @ opened.origin.map_from_source


def _check(views: Sequence[View], opened: MapSource, stored: SemanticMap, trust_frame: bool) -> None:
    """All keyframes count, and not only the views that are to be labelled."""
    fit = fit_of(new_views(opened.mapper, stored) or views, opened.mapper, stored)
    if fit.is_contradicted:
        raise DoesNotFit(f"{fit.doubt}. If it has a frame of its own, add --align")
    if suffices_at_end(fit) or trust_frame:
        return
    if fit.has_overlap:
        raise _NearlyFits(fit.doubt)
    raise DoesNotFit(f"{fit.doubt}. If it has a frame of its own, add --align. {_TRUST}")
