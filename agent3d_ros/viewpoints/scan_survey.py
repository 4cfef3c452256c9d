"""The cameras that are possible in a scan: anywhere inside it that is clear of surfaces."""

import math
from collections.abc import Sequence

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses, surfaces, voxels
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.core.geometry.floors import storey_of
from agent3d_ros.core.geometry.view_quality import CELL_M, worth_at
from agent3d_ros.core.process.progress import track
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.viewpoints.bev import Bev
from agent3d_ros.viewpoints.survey import Rig, Survey, Viewpoint, spread

CAMERA = Intrinsics.from_fov(640, 480, 90)
EYE_HEIGHT_M = 1.7
CLEARANCE_M = 0.3
TILTS = (math.radians(20), math.radians(38))
HEADINGS = 12
FAN_DEG = (-30, -15, 0, 15, 30)
LEAST_AHEAD_M = 1.4  # a view that is nearer than this for most of its width is a blur
STANDS_PER_M2 = 1.4
OVERHEAD_M = 2.3  # surfaces above this are mostly ceiling, and not worth a view


def _directions(azimuths: int, elevations_deg: Array) -> Array:
    azimuth, elevation = np.meshgrid(np.linspace(0, math.tau, azimuths, endpoint=False), np.radians(elevations_deg))
    flat = np.cos(elevation)
    directions = np.stack([flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)], axis=-1)
    return directions.reshape(-1, 3).astype(np.float32)


_PANORAMA = _directions(192, np.linspace(-75, 24, 54))
_DOWNWARD = _directions(16, np.array([-65, -50, -35, -20]))


class ScanSurvey(Survey):
    """The camera flies freely, or is carried by a `rig` to the places that it can reach."""

    def __init__(
        self,
        renderer: Renderer,
        floors_z: Sequence[float],
        storey: int = 0,
        views: int | None = None,
        square_to_walls: bool = True,
        rig: Rig | None = None,
    ) -> None:
        self._renderer = renderer
        self._rig = rig
        self.floor_z = floors_z[storey]
        points, normals = renderer.mesh.even_sample()
        is_own = storey_of(points[:, 2], floors_z) == storey
        points, normals = points[is_own], normals[is_own]
        self._surface = points, normals
        bev = self._drawn(Bev.blank(points, surfaces.wall_angle(normals) if square_to_walls else 0.0))
        points = points[points[:, 2] < self.floor_z + OVERHEAD_M]
        self._keys, first = np.unique(voxels.keys_of(points, CELL_M), return_index=True)

        camera = rig.camera if rig else CAMERA
        yaws = [bev.yaw + i * math.tau / HEADINGS for i in range(HEADINGS)]
        turns = [poses.look([0, 0, 0], yaw, tilt) for yaw in yaws for tilt in ([rig.tilt] if rig else TILTS)]
        in_view = [_in_view(turn, camera) for turn in turns]
        stands = rig.stands if rig else self._stands(bev)
        area_m2 = len(voxels.thin(stands, 0.5)) * 0.5**2
        stands = spread(stands, at_most=max(120, 4 * views if views else round(STANDS_PER_M2 * area_m2)))
        candidates = []
        for stand in track(stands, "Surveying", len(stands)):
            candidates += self._viewpoints(stand, turns, in_view)
        super().__init__(bev, points[first], candidates, self.floor_z, 2 * camera.half_fov_rad)

    def place(self, position: Array, yaw: float, within_m: float, within_rad: float = 0.0) -> Viewpoint | None:
        """As asked for if that is usable, else moved to the nearest spot with an open view the same way."""
        if self._rig:
            return super().place(position, yaw, within_m)
        offsets = np.indices((15, 15)).reshape(2, -1).T / 7 - 1
        reach = np.linalg.norm(offsets, axis=1)
        nearest_first = np.argsort(reach, kind="stable")[: np.sum(reach <= 1)]
        spots = self._at_eye_height(position + within_m * offsets[nearest_first])
        rays = np.array([poses.look([0, 0, 0], yaw + aside, TILTS[0])[:3, 2] for aside in np.radians(FAN_DEG)])
        ahead_m = np.percentile(np.minimum(self._renderer.distances(spots[:, None], rays), 9), 40, axis=1)
        usable = (self._enclosure(spots) >= self._enough_enclosure) & (ahead_m > LEAST_AHEAD_M)
        for spot in spots[usable][:20]:
            viewpoint = self._free_camera(spot[:2], yaw)
            if len(viewpoint.cells) >= 60:
                return viewpoint
        return None

    def place_exactly(self, position: Array, yaw: float) -> Viewpoint | None:
        return super().place_exactly(position, yaw) if self._rig else self._free_camera(position, yaw)

    def _drawn(self, part: Bev) -> Bev:
        return part.rendered(self._renderer, self.floor_z).with_walls(*self._surface, self.floor_z)

    def _free_camera(self, position: Array, yaw: float) -> Viewpoint:
        turn = poses.look([0, 0, 0], yaw, TILTS[0])
        return self._viewpoints(self._at_eye_height(position[None])[0], [turn], [_in_view(turn, CAMERA)])[0]

    def _at_eye_height(self, positions: Array) -> Array:
        return np.column_stack([positions, np.full(len(positions), self.floor_z + EYE_HEIGHT_M)])

    def _enclosure(self, spots: Array) -> Array:
        """The share of downward rays that cross open space and then meet the scan: low outside it and in furniture."""
        distance = self._renderer.distances(spots[:, None], _DOWNWARD)
        is_open = np.percentile(np.minimum(distance, 9), 75, axis=1) > 0.8
        is_roomy = is_open & (self._renderer.clearance(spots) >= CLEARANCE_M)
        return np.where(is_roomy, np.isfinite(distance).mean(axis=1), 0)

    def _stands(self, bev: Bev) -> Array:
        counts = np.clip(bev.size_m / 0.15, 4, 300).astype(int)
        spots = self._at_eye_height(bev.to_map((np.indices(tuple(counts)).reshape(2, -1).T + 0.5) / counts))
        enclosure = self._enclosure(spots)
        if enclosure.max() < 0.1:
            raise InputError(
                "There is no room for a camera in this scan. "
                "If it lies on its side or is not in metres, pass --up or --units."
            )
        # Scans have holes, so inside is judged against the best that this scan offers.
        self._enough_enclosure = 0.8 * enclosure.max()
        return spots[enclosure >= self._enough_enclosure]

    def _viewpoints(self, stand: Array, turns: list[Array], in_view: list[Array]) -> list[Viewpoint]:
        """One panorama of rays serves every camera at a position."""
        distance = self._renderer.distances(stand, _PANORAMA)
        distance = np.where(np.isfinite(distance), np.maximum(distance, 1e-3), 1e3)
        cell = voxels.find(self._keys, voxels.keys_of(stand + _PANORAMA * distance[:, None], CELL_M)).astype(np.int32)
        worth = worth_at(distance)
        viewpoints = []
        for turn, rays in zip(turns, in_view, strict=True):
            rays = rays[cell[rays] >= 0]
            cells, first = np.unique(cell[rays], return_index=True)
            viewpoints.append(Viewpoint(poses.from_parts(turn[:3, :3], stand), cells, worth[rays[first]]))
        return viewpoints


def _in_view(turn: Array, camera: Intrinsics) -> Array:
    """The indices of the panorama's rays that fall in a camera's picture."""
    return camera.project(_PANORAMA @ turn[:3, :3])[0]
