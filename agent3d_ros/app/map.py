"""The main job: from a source to a semantic map."""

from dataclasses import asdict
from pathlib import Path

from agent3d_ros.app.map_sources import open_site
from agent3d_ros.core.errors import Agent3DError, ReplyError
from agent3d_ros.core.progress import Stopwatch, collect_warnings, track
from agent3d_ros.mapping.label_fusion import fuse_semantics
from agent3d_ros.mapping.occupancy import build_occupancy
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.perception.observer import Observer, models_used
from agent3d_ros.report.map_report import render_report
from agent3d_ros.scene.semantic_map import Provenance, SemanticMap
from agent3d_ros.settings import Settings, load_settings
from agent3d_ros.storage.store import check_destination, save_map
from agent3d_ros.viewpoints.grid_picture import draw_grid_picture
from agent3d_ros.viewpoints.planners import make_planner, plan_views
from agent3d_ros.vlm.client import Vlm


def build_map(source: str | Path, output: str | Path | None = None, settings: Settings | None = None) -> SemanticMap:
    """Map `source`, and store the map with its report in the folder `output` if one is given."""
    settings = settings or load_settings()
    if output is not None:
        check_destination(Path(output))
    labels, vlm, watch = load_labels(settings.labels), Vlm.connect(settings), Stopwatch()
    planner, models = make_planner(settings, vlm), models_used(settings, vlm)

    with collect_warnings() as warnings:
        with watch.stage("read"):
            site = open_site(source, settings)
        with watch.stage("plan"):
            viewpoints = plan_views(planner, site.survey, settings)
        with watch.stage("load models"):
            observer = Observer(settings, labels, vlm)

        observations = []
        for viewpoint in track(viewpoints, "Looking", len(viewpoints)):
            with watch.stage("capture"):
                view = site.capture(viewpoint)
            observations.append(observer.observe(view, watch))
        if not len(site.geometry):
            raise Agent3DError("No view saw any surface. Use --planner coverage, and check --up and --units.")
        if settings.chosen_labeller == "vlm" and not any(observation.scores.any() for observation in observations):
            raise ReplyError(
                f"{vlm.model.name} named no region in any view. Try a larger model, or --labeller embedding."
            )

        with watch.stage("fuse"):
            semantics = fuse_semantics(site.geometry, observations, labels, settings)
            occupancy = build_occupancy(site.geometry.points, site.floor_z, site.sightlines())

    provenance = Provenance(
        Path(source).resolve().name,
        settings.public(),
        models,
        dict(watch.seconds),
        asdict(vlm.usage),
        site.frames(),
        warnings,
        site.start_s,
    )
    grid_picture = draw_grid_picture(site.survey.bev, settings.grid, site.survey.taken)
    semantic_map = SemanticMap(
        site.geometry,
        semantics,
        labels,
        observations,
        occupancy,
        site.map_from_source,
        provenance,
        grid_picture,
        vlm.transcript,
        site.trajectory,
    )
    if output is not None:
        save_map(semantic_map, Path(output), render_report(semantic_map))
    return semantic_map
