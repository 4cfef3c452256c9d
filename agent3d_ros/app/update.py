"""A later visit to a mapped place."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from agent3d_ros.app.map import look_at, origin_of_poses, visit
from agent3d_ros.app.map_sources import MapSource, map_source_of, open_for_mapping
from agent3d_ros.app.parts import Parts
from agent3d_ros.app.revising import revise
from agent3d_ros.core.camera import Array
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.pictures import to_jpeg
from agent3d_ros.core.progress import collect_warnings
from agent3d_ros.core.view import View
from agent3d_ros.mapping.alignment import TUNING, DoesNotFit, SeenSurface, register, surface_of
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings, load_settings
from agent3d_ros.sources.recording import Recording
from agent3d_ros.sources.scans import Scan
from agent3d_ros.tracking.estimation import TrackedFootage
from agent3d_ros.viewpoints.grid_picture import draw_storeys

log = logging.getLogger(__name__)


def update_map(
    folder: str | Path, source: str | Path, settings: Settings | None = None, align: bool = False
) -> SemanticMap:
    """Add `source` to the map in `folder` as a new visit. With `align`, first find where it lies in the map."""
    chosen = settings or load_settings()

    def update(stored: SemanticMap) -> SemanticMap:
        with collect_warnings() as warnings:
            opened = open_for_mapping(source, chosen)
        built = visited(stored, opened, Path(source).resolve().name, chosen, align)
        warnings = list(dict.fromkeys([*warnings, *built.provenance.warnings]))
        return replace(built, provenance=replace(built.provenance, warnings=warnings))

    return revise(folder, update)


def visited(stored: SemanticMap, source: Scan | Recording, name: str, settings: Settings, align: bool) -> SemanticMap:
    """The new views are named as the stored ones were: with their labels and their embedding model."""
    align = align or (isinstance(source, TrackedFootage) and not source.is_refined)  # its frame is its own
    if stored.is_labelled:
        settings = _as_stored(settings, stored)
    parts = Parts(settings, stored.model_labels if stored.is_labelled else None)
    stored = stored if stored.is_labelled else replace(stored, label_set=parts.labels)
    models = parts.models(planned_by_vlm=settings.chosen_planner == "vlm")
    with collect_warnings() as warnings:
        try:
            with parts.watch.stage("align"):
                map_from_source = registered(source, stored, settings) if align else _same_frame(source, stored)
            with parts.watch.stage("read"):
                opened = map_source_of(source, settings, parts, stored, map_from_source)
            look_at(opened, settings, parts, _fit_check(stored, opened, align))
        except DoesNotFit as error:
            raise DoesNotFit(f"{name} does not fit the map, which is left as it is: {error}.") from None
        with parts.watch.stage("fuse"):
            opened.mapper.fuse_labels()
            opened.mapper.close_round()
        with parts.watch.stage("rooms"):
            opened.mapper.find_rooms(parts.room_embeddings)
            built = opened.mapper.snapshot()

    earlier = stored.provenance
    provenance = replace(
        earlier,
        settings=settings.public(),
        models=earlier.models | models,
        timings=dict(parts.watch.seconds),
        tokens=asdict(parts.vlm.usage),
        frames={"used": earlier.frames["used"] + opened.mapper.frames_used, "dropped": dict(opened.drops.counts)},
        warnings=warnings,
        start_s=built.provenance.start_s,
        poses=origin_of_poses(earlier.poses, opened.poses, built.provenance.poses),
        visits=[
            *earlier.visits,
            visit(name, opened.mapper.first_stamp_s, opened.map_from_source.tolist(), opened.read_with),
        ],
    )
    return replace(
        built,
        map_from_source=stored.map_from_source,
        provenance=provenance,
        grid_pictures=list(map(to_jpeg, draw_storeys(built, settings.grid))),
        transcript=[*stored.transcript, *parts.vlm.transcript],
    )


def _as_stored(settings: Settings, stored: SemanticMap) -> Settings:
    used = {
        "labels": stored.provenance.settings.get("labels"),
        "embedding_model": stored.provenance.models["embeddings"],
    }
    for name, value in used.items():
        if getattr(settings, name) not in (value, Settings.model_fields[name].default):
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
    quick = settings.changed(labeller="none", planner="coverage", mode="grounded")
    opened = map_source_of(source, quick, parts := Parts(quick))
    look_at(opened, quick, parts)
    return register(opened.mapper.snapshot(), stored) @ opened.map_from_source


def _fit_check(stored: SemanticMap, opened: MapSource, is_registered: bool) -> Callable[[Sequence[View]], None]:
    def check(views: Sequence[View]) -> None:
        own = SeenSurface(views, [floor.z for floor in opened.mapper.floors()])
        fit = surface_of(stored).fit(own, np.eye(4))
        if fit.compared_m2 < TUNING.least_compared_m2:
            log.warning("The visit shows nothing that the map has. If its frame is not the map's, it needs --align.")
        elif fit.agreement < TUNING.least_given_agreement:
            raise DoesNotFit(
                f"only {fit.agreement:.0%} of its surfaces agree with the map's. "
                "If it has a frame of its own, add --align"
            )

    return (lambda views: None) if is_registered else check
