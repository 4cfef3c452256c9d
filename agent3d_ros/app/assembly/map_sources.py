"""A source made ready for mapping: the cameras to choose from on each storey, and the view from each."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from agent3d_ros.app.assembly.parts import MAPPING_LANES, Parts
from agent3d_ros.app.assembly.provenance import Visit
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.core.geometry.floors import storey_of_camera
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.process.lanes import in_lanes
from agent3d_ros.mapping.keyframes import Keyframe, quality
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.replay import Replay, replay
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.sources.recording import Recording
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.viewpoints.close_views import CLOSE_CAMERA, aimed_cameras, choose_close, detail_in
from agent3d_ros.viewpoints.frame_survey import FrameSurvey
from agent3d_ros.viewpoints.scan_survey import CAMERA, ScanSurvey
from agent3d_ros.viewpoints.survey import Survey, Viewpoint


class MapSource(ABC):
    """`origin` is what reading the source has told about the visit."""

    mapper: Mapper
    origin: Visit

    @abstractmethod
    def surveys(self) -> list[Survey]:
        """One for each storey."""

    @abstractmethod
    def capture(self, viewpoints: Iterable[Viewpoint]) -> list[View]:
        """The views, once their geometry is in the map."""

    @abstractmethod
    def close_views(self, spots: Array, known_detail: Array, at_most: int) -> list[View]:
        """Further views that show the spots in more detail, once their geometry is in the map."""

    def visit(self, name: str, warnings: Sequence[str], is_planned_by_vlm: bool) -> Visit:
        return replace(
            self.origin,
            source=name,
            stamp_s=self.mapper.first_stamp_s,
            frames_used=self.mapper.frames_used,
            warnings=warnings,
            is_planned_by_vlm=is_planned_by_vlm,
        )


class ScanSource(MapSource):
    """The map of a scan holds what its views saw. `square_to_walls` turns the picture from above."""

    def __init__(self, scan: Scan, mapper: Mapper, views: int | None, square_to_walls: bool) -> None:
        self.mapper = mapper
        self.origin = Visit(map_from_source=scan.map_from_source)
        self._renderer = Renderer(scan.mesh)
        self._floors_z = scan.floors_z
        self._views = views
        self._square_to_walls = square_to_walls

    def surveys(self) -> list[Survey]:
        storeys = range(len(self._floors_z))
        return [
            ScanSurvey(self._renderer, self._floors_z, storey, self._views, self._square_to_walls) for storey in storeys
        ]

    def capture(self, viewpoints: Iterable[Viewpoint]) -> list[View]:
        return self.rendered((viewpoint.map_from_camera for viewpoint in viewpoints), CAMERA)

    def close_views(self, spots: Array, known_detail: Array, at_most: int) -> list[View]:
        if self._renderer.mesh.is_coarse:
            return []
        cameras, details = aimed_cameras(self._renderer, spots)
        return self.rendered((cameras[i] for i in choose_close(details, known_detail, at_most)), CLOSE_CAMERA)

    def rendered(self, cameras: Iterable[Array], intrinsics: Intrinsics) -> list[View]:
        frames = in_lanes(lambda camera: self._renderer.render(camera, intrinsics), cameras, MAPPING_LANES)
        return [self.mapper.integrate(frame).view for frame in frames]


class RecordingSource(MapSource):
    """The map of a recording holds what all its frames saw; the views are the keyframes that get labelled."""

    def __init__(self, fused: Replay) -> None:
        self.mapper = fused.mapper
        self.origin = Visit(
            map_from_source=fused.map_from_source,
            dropped=fused.drops.counts,
            poses=fused.poses,
            read_with=fused.read_with,
        )
        self._views: dict[Viewpoint, View] = {}

    def surveys(self) -> list[Survey]:
        keyframes = self._with_sharpness()
        floors_z = [floor.z for floor in self.mapper.floors()]
        fov_rad = 2 * keyframes[0][0].view.intrinsics.half_fov_rad
        surveys: list[Survey] = []
        for storey in range(len(floors_z)):
            views = []
            viewpoints = []
            for keyframe, sharpness in keyframes:
                camera = keyframe.view.map_from_camera
                if storey_of_camera(camera[2, 3], floors_z) == storey:
                    views.append(keyframe.view)
                    viewpoints.append(Viewpoint(camera, keyframe.cells, keyframe.worth * np.float32(sharpness)))
            survey = FrameSurvey(self.mapper.geometry, floors_z, storey, viewpoints, fov_rad)
            self._views.update(zip(survey.candidates, views, strict=True))
            surveys.append(survey)
        return surveys

    def capture(self, viewpoints: Iterable[Viewpoint]) -> list[View]:
        return [self._views[viewpoint] for viewpoint in viewpoints]

    def close_views(self, spots: Array, known_detail: Array, at_most: int) -> list[View]:
        spare = [(keyframe.view, sharpness) for keyframe, sharpness in self._with_sharpness() if not keyframe.claimed]
        details = [sharpness * detail_in(view, spots) for view, sharpness in spare]
        chosen = choose_close(np.reshape(details, (len(spare), len(spots))), known_detail, at_most)
        return [spare[i][0] for i in chosen]

    def _with_sharpness(self) -> list[tuple[Keyframe, float]]:
        keyframes = self.mapper.keyframes
        return list(zip(keyframes, quality(keyframes), strict=True))


def map_source_of(
    source: Scan | Recording, parts: Parts, start: SemanticMap | None = None, map_from_source: Array | None = None
) -> MapSource:
    """`start` is the map that it is a later visit to. With no `map_from_source`, the source is only levelled."""
    if not isinstance(source, Scan):
        return RecordingSource(replay(source, parts.reading, lambda: parts.visit_mapper(start), map_from_source))
    if map_from_source is not None:
        source = Scan(source.mesh.moved(map_from_source @ np.linalg.inv(source.map_from_source)), map_from_source)
    mapper = parts.visit_mapper(start, source.floors_z)
    return ScanSource(source, mapper, parts.planning.views, square_to_walls=not parts.is_paper)
