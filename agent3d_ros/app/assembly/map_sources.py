"""A source made ready for mapping: the cameras to choose from on each storey, and the view from each."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from agent3d_ros.app.assembly.parts import MAPPING_LANES, Parts
from agent3d_ros.app.assembly.posing import with_poses
from agent3d_ros.app.assembly.replay import Replay, replay
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.core.geometry.floors import storey_of_camera
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.process.lanes import in_lanes
from agent3d_ros.mapping.keyframes import quality
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import LIVE_DEFAULTS, Settings
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.recording import Drops, Recording
from agent3d_ros.sources.scans.placing import with_placed
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.sources.scans.surfels import surfel_mesh
from agent3d_ros.viewpoints.close_views import CLOSE_CAMERA, aimed_cameras, choose_close, detail_in
from agent3d_ros.viewpoints.frame_survey import FrameSurvey
from agent3d_ros.viewpoints.scan_survey import CAMERA, ScanSurvey
from agent3d_ros.viewpoints.survey import Survey, Viewpoint


class MapSource(Protocol):
    mapper: Mapper
    map_from_source: Array
    drops: Drops
    is_scan: bool
    poses: str
    read_with: dict[str, object]

    def surveys(self) -> list[Survey]:
        """One for each storey."""

    def capture(self, viewpoints: Iterable[Viewpoint]) -> list[View]:
        """The views, once their geometry is in the map."""

    def close_views(self, spots: Array, taken: Sequence[View], at_most: int) -> list[View]:
        """Further views that show the spots finely, once their geometry is in the map."""


class ScanSource:
    """The map of a scan holds what its views saw."""

    is_scan, poses = True, "given"

    def __init__(self, scan: Scan, settings: Settings, parts: Parts, start: SemanticMap | None = None) -> None:
        self._renderer, self._floors_z, self._settings = Renderer(scan.mesh), scan.floors_z, settings
        self.mapper, self.map_from_source = parts.visitor(start, scan.floors_z), scan.map_from_source
        self.drops, self.read_with = Drops(), dict[str, object]()

    def surveys(self) -> list[Survey]:
        views, square = self._settings.views, not self._settings.paper
        return [ScanSurvey(self._renderer, self._floors_z, i, views, square) for i in range(len(self._floors_z))]

    def capture(self, viewpoints: Iterable[Viewpoint]) -> list[View]:
        return self._rendered((viewpoint.map_from_camera for viewpoint in viewpoints), CAMERA)

    def close_views(self, spots: Array, taken: Sequence[View], at_most: int) -> list[View]:
        if self._renderer.mesh.is_coarse:
            return []
        cameras, details = aimed_cameras(self._renderer, spots)
        chosen = choose_close(details, np.sum([detail_in(view, spots) for view in taken], axis=0), at_most)
        return self._rendered((cameras[i] for i in chosen), CLOSE_CAMERA)

    def _rendered(self, cameras: Iterable[Array], intrinsics: Intrinsics) -> list[View]:
        frames = in_lanes(lambda camera: self._renderer.render(camera, intrinsics), cameras, MAPPING_LANES)
        return [self.mapper.integrate(frame).view for frame in frames]


class RecordingSource:
    """The map of a recording holds what all its frames saw; the views are the keyframes that get labelled."""

    is_scan = False

    def __init__(self, result: Replay) -> None:
        self.mapper, self.map_from_source, self.drops = result.mapper, result.map_from_source, result.drops
        self.poses, self.read_with = result.poses, result.read_with
        self._views: dict[Viewpoint, View] = {}

    def surveys(self) -> list[Survey]:
        keyframes, floors_z = self.mapper.keyframes, [floor.z for floor in self.mapper.floors()]
        surveys: list[Survey] = []
        for storey in range(len(floors_z)):
            own = [
                (keyframe, Viewpoint(keyframe.view.map_from_camera, keyframe.cells, keyframe.worth * np.float32(sharp)))
                for keyframe, sharp in zip(keyframes, quality(keyframes), strict=True)
                if storey_of_camera(keyframe.view.map_from_camera[2, 3], floors_z) == storey
            ]
            frames, fov_rad = [frame for _, frame in own], 2 * keyframes[0].view.intrinsics.half_fov_rad
            surveys.append(survey := FrameSurvey(self.mapper.geometry, floors_z, storey, frames, fov_rad))
            self._views |= zip(survey.candidates, (keyframe.view for keyframe, _ in own), strict=True)
        return surveys

    def capture(self, viewpoints: Iterable[Viewpoint]) -> list[View]:
        return [self._views[viewpoint] for viewpoint in viewpoints]

    def close_views(self, spots: Array, taken: Sequence[View], at_most: int) -> list[View]:
        keyframes = self.mapper.keyframes
        spare = [
            (each.view, sharp) for each, sharp in zip(keyframes, quality(keyframes), strict=True) if not each.claimed
        ]
        details = np.reshape([sharp * detail_in(view, spots) for view, sharp in spare], (len(spare), len(spots)))
        chosen = choose_close(details, np.sum([detail_in(view, spots) for view in taken], axis=0), at_most)
        return [spare[i][0] for i in chosen]


def open_for_mapping(source: str | Path, settings: Settings) -> Scan | Recording:
    opened = open_source(source, settings, needs_color=settings.chosen_labeller != "none")
    if settings.place and not isinstance(opened, Scan):
        raise InputError(
            f"{source} is a recording, and its pictures cannot show a placed model. Leave out --place, or map the "
            "recording first and place the model in that map's map.ply."
        )
    return opened if isinstance(opened, Scan) else with_poses(opened)


def map_source_of(
    source: Scan | Recording,
    settings: Settings,
    parts: Parts,
    start: SemanticMap | None = None,
    map_from_source: Array | None = None,
) -> MapSource:
    """`start` is the map that it is a later visit to. With no `map_from_source`, the source is only levelled."""
    if not isinstance(source, Scan):
        return RecordingSource(replay(source, settings, lambda: parts.visitor(start), map_from_source))
    if map_from_source is not None:
        source = Scan(source.mesh.moved(map_from_source @ np.linalg.inv(source.map_from_source)), map_from_source)
    return ScanSource(source, settings, parts, start)


def open_as_scan(source: str | Path, settings: Settings) -> Scan:
    """Any source as a scene to render: a recording is fused first."""
    # A node's topics are its own, and not those of the bag that it draws the scene from.
    reading = settings.changed(**dict.fromkeys(LIVE_DEFAULTS, ""))
    opened = open_source(source, reading, needs_color=settings.labeller != "none")
    if isinstance(opened, Scan):
        return opened
    result = replay(with_poses(opened), settings, lambda: Mapper(settings, LabelSet(())))
    geometry = result.mapper.geometry
    mesh = surfel_mesh(geometry.points.astype(float), geometry.colors / np.float32(255))
    return with_placed(Scan(mesh, result.map_from_source), settings.place)
