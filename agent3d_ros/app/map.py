"""The main job: from a source to a semantic map."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from agent3d_ros.app.assembly.costs import expected_cost
from agent3d_ros.app.assembly.map_sources import MapSource, map_source_of, open_for_mapping
from agent3d_ros.app.assembly.parts import MAPPING_LANES, Parts, make_planner
from agent3d_ros.app.assembly.provenance import Visit, with_visit
from agent3d_ros.app.revising import save_map
from agent3d_ros.core.errors import Agent3DError, ReplyError
from agent3d_ros.core.geometry.pictures import to_jpeg
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.limits import MAX_VIEWS
from agent3d_ros.core.process.progress import collect_warnings, note, track
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings, load_settings
from agent3d_ros.sources.recording import Recording
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.storage.store import RevisionStep, check_destination
from agent3d_ros.storage.updates import NO_MAP
from agent3d_ros.viewpoints.budget import USUAL_VIEWS, share_out, views_needed
from agent3d_ros.viewpoints.close_views import CLOSE_SHARE, small_spots
from agent3d_ros.viewpoints.grid_picture import draw_grid_picture
from agent3d_ros.viewpoints.planners import plan_views
from agent3d_ros.viewpoints.survey import Viewpoint

log = logging.getLogger(__name__)
MUCH_UNSEEN = 0.3


def build_map(source: str | Path, output: str | Path | None = None, settings: Settings | None = None) -> SemanticMap:
    """Map `source`, and store the map with its report in the folder `output` if one is given."""
    settings = settings or load_settings()
    if output is not None:
        check_destination(Path(output))
    built = mapped(lambda: open_for_mapping(source, settings), Path(source).resolve().name, settings)
    if output is not None:
        built = replace(built, revision=save_map(built, output, RevisionStep("map", built.provenance.source)).revision)
    return built


def mapped(
    open_source: Callable[[], Scan | Recording], name: str, settings: Settings, parts: Parts | None = None
) -> SemanticMap:
    parts = parts or Parts(settings, lanes=MAPPING_LANES)
    parts.require_models()
    is_planned_by_vlm = settings.chosen_planner == "vlm"

    with collect_warnings() as warnings:
        with parts.watch.stage("read"):
            opened = map_source_of(open_source(), settings, parts)
        grid_pictures = look_at(opened, settings, parts)
        with parts.watch.stage("fuse"):
            opened.mapper.fuse_labels()
        with parts.watch.stage("rooms"):
            opened.mapper.find_rooms(parts.room_embeddings)
            built = opened.mapper.snapshot()

    visit = visit_of(opened, name, warnings, is_planned_by_vlm)
    return replace(with_visit(built, NO_MAP, visit, settings, parts), grid_pictures=grid_pictures)


def visit_of(opened: MapSource, name: str, warnings: Sequence[str], is_planned_by_vlm: bool) -> Visit:
    return Visit(
        source=name,
        stamp_s=opened.mapper.first_stamp_s,
        map_from_source=opened.map_from_source,
        frames_used=opened.mapper.frames_used,
        dropped=opened.drops.counts,
        poses=opened.poses,
        read_with=opened.read_with,
        warnings=warnings,
        is_planned_by_vlm=is_planned_by_vlm,
    )


def look_at(
    opened: MapSource, settings: Settings, parts: Parts, check: Callable[[Sequence[View]], None] = lambda views: None
) -> list[bytes]:
    """Choose the views and name their regions, unless `check` refuses them. Gives a picture of each storey."""
    with parts.watch.stage("plan"):
        viewpoints, grid_pictures = _plan(opened, settings, parts)
    with parts.watch.stage("capture"):
        views = opened.capture(track(viewpoints, "Capturing", len(viewpoints)))
    if not (views and len(opened.mapper.geometry)):
        raise Agent3DError("No view saw any surface. Use --planner coverage, and check --up and --units.")
    check(views)
    observations = _observe(opened, views, "Looking", parts)
    if settings.chosen_labeller == "vlm" and not any(each.probabilities.any() for each in observations):
        raise ReplyError(
            f"{parts.vlm.model.name} named no region in any view. Try a larger model, or --labeller embedding."
        )
    if parts.looks_for_things and not settings.views:
        _look_closer(opened, observations, parts)
    return grid_pictures


def _plan(opened: MapSource, settings: Settings, parts: Parts) -> tuple[list[Viewpoint], list[bytes]]:
    """The views of every storey, and a picture of each."""
    surveys, viewpoints = opened.surveys(), []
    total = settings.views or (USUAL_VIEWS if settings.paper else None)
    budgets = share_out(total, surveys) if total else list(map(views_needed, surveys))
    if expected := expected_cost(budgets, settings, parts.labels):
        note(expected.sentence)
    for storey, (survey, budget) in enumerate(zip(surveys, budgets, strict=True)):
        if budget:
            own = settings.changed(views=budget)
            viewpoints += plan_views(make_planner(own, parts.vlm), survey, budget, settings.views_per_round)
        if (unseen := survey.unseen_share()) > MUCH_UNSEEN and (parts.is_labelling or opened.is_scan):
            place = f"storey {storey}" if len(surveys) > 1 else "the place"
            log.warning("The views miss %.0f%% of %s. Raise --views, or leave it out.", 100 * unseen, place)
    pictures = [to_jpeg(draw_grid_picture(survey.bev, settings.grid, survey.taken)) for survey in surveys]
    return viewpoints, pictures


def _look_closer(opened: MapSource, observations: list[Observation], parts: Parts) -> None:
    """At the small things that the planned views showed too coarsely."""
    with parts.watch.stage("plan"):
        spots, taken = small_spots(observations), [observation.view for observation in observations]
        at_most = min(round(CLOSE_SHARE * len(taken)), MAX_VIEWS - len(taken))
        views = opened.close_views(spots, taken, at_most) if len(spots) else []
    _observe(opened, views, "Looking closer", parts)


def _observe(opened: MapSource, views: list[View], doing: str, parts: Parts) -> list[Observation]:
    for observation in (observations := parts.observe_all(track(views, doing, len(views)))):
        opened.mapper.take(observation)
    return observations
