"""The main job: from a source to a semantic map."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from agent3d_ros.app.assembly.map_sources import MapSource, ScanSource, map_source_of
from agent3d_ros.app.assembly.opening import open_for_mapping
from agent3d_ros.app.assembly.parts import MAPPING_LANES, Parts
from agent3d_ros.app.assembly.provenance import with_visit
from agent3d_ros.app.assembly.second_look import look_again
from agent3d_ros.app.assembly.sent_pictures import attach_sent_pictures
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
from agent3d_ros.storage.saving import RevisionStep, check_destination
from agent3d_ros.storage.updates import NO_MAP
from agent3d_ros.viewpoints.budget import USUAL_VIEWS, share_out, views_needed
from agent3d_ros.viewpoints.close_views import CLOSE_SHARE, detail_in, small_spots
from agent3d_ros.viewpoints.grid_picture import draw_grid_picture
from agent3d_ros.viewpoints.planners import plan_views
from agent3d_ros.viewpoints.survey import Viewpoint

log = logging.getLogger(__name__)
MUCH_UNSEEN = 0.3  # the share of a storey that the views may miss without a warning


def build_map(source: str | Path, output: str | Path | None = None, settings: Settings | None = None) -> SemanticMap:
    """Map `source`, and store the map with its report in the folder `output` if one is given."""
    settings = settings or load_settings()
    if output is not None:
        check_destination(Path(output))
    built = mapped(lambda: open_for_mapping(source, settings), Path(source).resolve().name, settings)
    if output is None:
        return built
    stored = save_map(built, output, RevisionStep("map", built.provenance.source))
    return replace(built, revision=stored.revision)


def mapped(
    open_source: Callable[[], Scan | Recording], name: str, settings: Settings, parts: Parts | None = None
) -> SemanticMap:
    """Read the source, choose views and name their regions, fuse the labels into objects, and find the rooms."""
    parts = parts or Parts(settings, lanes=MAPPING_LANES)
    parts.require_models()
    is_planned_by_vlm = parts.plans_by_vlm

    with collect_warnings() as warnings:
        with parts.watch.stage("read"):
            opened = map_source_of(open_source(), parts)
        grid_pictures = look_at(opened, parts)
        with parts.watch.stage("fuse"):
            opened.mapper.fuse_labels()
        with parts.watch.stage("rooms"):
            opened.mapper.find_rooms(parts.room_embeddings)
            built = opened.mapper.snapshot()

    if parts.settings.store_photos:
        attach_sent_pictures(parts)
    visit = opened.visit(name, warnings, is_planned_by_vlm)
    return replace(with_visit(built, NO_MAP, visit, parts), grid_pictures=grid_pictures)


def look_at(opened: MapSource, parts: Parts, check: Callable[[Sequence[View]], None] | None = None) -> list[bytes]:
    """Choose the views and name what is new in them, unless `check` raises for them. Gives a picture of each storey."""
    with parts.watch.stage("plan"):
        viewpoints, grid_pictures = _plan(opened, parts)
    with parts.watch.stage("capture"):
        views = opened.capture(track(viewpoints, "Capturing", len(viewpoints)))
    if not (views and len(opened.mapper.geometry)):
        raise Agent3DError("No view saw any surface. Use --planner coverage, and check --up and --units.")
    if check:
        check(views)
    with parts.watch.stage("plan"):
        views = opened.mapper.focused(views)
    if not views:
        return grid_pictures
    observations = _observe(opened, views, "Looking", parts)
    asked = [each for each in observations if each.region_count or each.view.region_of_interest is None]
    if parts.labels_by_vlm_alone and asked and not any(each.probabilities.any() for each in asked):
        raise ReplyError(
            f"{parts.vlm.model.name} named no region in any view. Try a larger model, or --labeller embedding."
        )
    if parts.looks_for_things and not parts.planning.views:
        with parts.watch.stage("plan"):
            at_most = min(round(CLOSE_SHARE * len(observations)), MAX_VIEWS - len(observations))
            close_views = close_views_of(opened, observations, at_most)
        observations += _observe(opened, close_views, "Looking closer", parts)
    if parts.second_looks:
        look_again(opened.mapper, observations, parts)
    return grid_pictures


def _plan(opened: MapSource, parts: Parts) -> tuple[list[Viewpoint], list[bytes]]:
    """The viewpoints of every storey, and a picture of each."""
    surveys = opened.surveys()
    total = parts.planning.views or (USUAL_VIEWS if parts.is_paper else None)
    budgets = share_out(total, surveys) if total else list(map(views_needed, surveys))
    if cost := parts.expected_cost(budgets):
        note(cost.sentence)
    viewpoints = []
    for storey, (survey, budget) in enumerate(zip(surveys, budgets, strict=True)):
        if budget:
            viewpoints += plan_views(parts.planner(budget), survey, budget, parts.planning.views_per_round)
        unseen = survey.unseen_share()
        if unseen > MUCH_UNSEEN and (parts.is_labelling or isinstance(opened, ScanSource)):
            place = f"storey {storey}" if len(surveys) > 1 else "the place"
            log.warning("The views miss %.0f%% of %s. Raise --views, or leave it out.", 100 * unseen, place)
    pictures = [to_jpeg(draw_grid_picture(survey.bev, parts.planning.grid, survey.taken)) for survey in surveys]
    return viewpoints, pictures


def close_views_of(opened: MapSource, observations: list[Observation], at_most: int) -> list[View]:
    """Of the small things that the planned views showed too coarsely."""
    spots = small_spots(observations)
    if not len(spots):
        return []
    known_detail = np.sum([detail_in(each.view, spots) for each in observations], axis=0)
    return opened.close_views(spots, known_detail, at_most)


def _observe(opened: MapSource, views: list[View], doing: str, parts: Parts) -> list[Observation]:
    observations = parts.observe_all(track(views, doing, len(views)))
    for observation in observations:
        opened.mapper.take(observation)
    return observations
