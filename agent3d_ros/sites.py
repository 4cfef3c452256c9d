"""A source made ready for mapping: the cameras to choose from, and the view from each."""

from agent3d_ros.mapping.voxel_map import VoxelMap
from agent3d_ros.perception.observation import View
from agent3d_ros.settings import Settings
from agent3d_ros.sources.renderer import Renderer
from agent3d_ros.sources.scans import Scan
from agent3d_ros.viewpoints.scan_survey import CAMERA, ScanSurvey
from agent3d_ros.viewpoints.survey import Viewpoint


class ScanSite:
    """The map of a scan holds what its views saw."""

    def __init__(self, scan: Scan, settings: Settings) -> None:
        self._renderer = Renderer(scan.mesh)
        self.survey = ScanSurvey(self._renderer, settings.views, square_to_walls=not settings.paper)
        self.map_from_source = scan.map_from_source
        self.floor_z = self.survey.floor_z
        self.geometry = VoxelMap()

    def capture(self, viewpoint: Viewpoint) -> View:
        frame = self._renderer.render(viewpoint.map_from_camera, CAMERA)
        view = View.of(frame)
        self.geometry = self.geometry.fused(frame.strided(view.step))
        return view
