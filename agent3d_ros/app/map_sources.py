"""A source made ready for mapping: the cameras to choose from, and the view from each."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.app.replay import replay
from agent3d_ros.core.camera import Array
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.surfaces import floor_and_walls
from agent3d_ros.core.view import View
from agent3d_ros.core.voxel_map import VoxelMap
from agent3d_ros.mapping.keyframes import quality
from agent3d_ros.mapping.occupancy import open_sightlines
from agent3d_ros.settings import LIVE_DEFAULTS, Settings
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.placing import with_placed
from agent3d_ros.sources.recording import Recording
from agent3d_ros.sources.renderer import Renderer
from agent3d_ros.sources.scans import Scan
from agent3d_ros.sources.surfels import surfel_mesh
from agent3d_ros.viewpoints.bev import Bev
from agent3d_ros.viewpoints.frame_survey import FrameSurvey
from agent3d_ros.viewpoints.scan_survey import CAMERA, ScanSurvey
from agent3d_ros.viewpoints.survey import Viewpoint


class ScanSite:
    """The map of a scan holds what its views saw."""

    start_s = None
    trajectory = np.zeros((0, 5))

    def __init__(self, scan: Scan, settings: Settings) -> None:
        self._renderer = Renderer(scan.mesh)
        self.survey = ScanSurvey(self._renderer, settings.views, square_to_walls=not settings.paper)
        self.map_from_source, self.floor_z = scan.map_from_source, self.survey.floor_z
        self.geometry = VoxelMap()
        self._views: list[View] = []

    def capture(self, viewpoint: Viewpoint) -> View:
        frame = self._renderer.render(viewpoint.map_from_camera, CAMERA)
        self._views.append(view := View.of(frame))
        self.geometry = self.geometry.fused(frame.strided(view.step))
        return view

    def frames(self) -> dict[str, Any]:
        return {"used": len(self._views), "dropped": {}}

    def sightlines(self) -> Iterator[Array]:
        return (open_sightlines(view, self.floor_z) for view in self._views)


class RecordingSite:
    """The map of a recording holds what all its frames saw; the views are the keyframes that get labelled."""

    def __init__(self, recording: Recording, settings: Settings) -> None:
        self._replay = replay(recording, settings)
        builder, self.map_from_source = self._replay.builder, self._replay.map_from_source
        self.geometry, self.start_s, self.trajectory = builder.geometry, builder.start_s, builder.trajectory
        self._keyframes = builder.keyframes.kept
        self.floor_z = floor_and_walls(self.geometry.points)[0]
        frames = [
            Viewpoint(k.view.map_from_camera, k.cells, k.worth * np.float32(sharp))
            for k, sharp in zip(self._keyframes, quality(self._keyframes), strict=True)
        ]
        self.survey = FrameSurvey(
            Bev.of_points(self.geometry.points, self.geometry.colors, self.floor_z), self.geometry.points, frames
        )

    def capture(self, viewpoint: Viewpoint) -> View:
        return self._keyframes[self.survey.candidates.index(viewpoint)].view

    def frames(self) -> dict[str, Any]:
        return {"used": self._replay.builder.frames_used, "dropped": dict(self._replay.drops.counts)}

    def sightlines(self) -> Iterator[Array]:
        return (keyframe.sightlines(self.floor_z) for keyframe in self._keyframes)


def open_site(source: str | Path, settings: Settings) -> ScanSite | RecordingSite:
    opened = open_source(source, settings)
    if isinstance(opened, Scan):
        return ScanSite(opened, settings)
    if settings.place:
        raise InputError(
            f"{source} is a recording, and its pictures cannot show a placed model. Leave out --place, or map the "
            "recording first and place the model in that map's map.ply."
        )
    return RecordingSite(opened, settings)


def open_as_scan(source: str | Path, settings: Settings) -> Scan:
    """Any source as a scene to render: a recording is fused first."""
    # A node's topics are its own, and not those of the bag that it draws the scene from.
    opened = open_source(source, settings.model_copy(update=dict.fromkeys(LIVE_DEFAULTS, "")))
    if isinstance(opened, Scan):
        return opened
    result = replay(opened, settings)
    geometry = result.builder.geometry
    mesh = surfel_mesh(geometry.points.astype(float), geometry.colors / np.float32(255))
    return with_placed(Scan(mesh, result.map_from_source), settings.place)
