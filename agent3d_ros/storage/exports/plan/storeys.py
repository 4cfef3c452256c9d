"""What a plan shows of each storey, in the map's metres."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import BELOW_FLOOR_M, storey_of
from agent3d_ros.core.geometry.surfaces import walls_of
from agent3d_ros.core.geometry.voxel_map import taken, vectors
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.rooms.floor_plan import FloorPlan, draw_plan
from agent3d_ros.scene.rooms.layout import Doorway, NamedPlace, Room, Zone
from agent3d_ros.scene.semantic_map import SemanticMap

MAX_POINTS = 150_000  # from which the walls' direction is taken
SHORTEST_WALL_CELLS = 5


@dataclass(frozen=True, eq=False)
class StoreyDrawing:
    """`walls` are outlines, and one inside another is a hole. `yaw` is the direction of most walls."""

    storey: int
    yaw: float
    walls: list[Array]
    rooms: list[Room]
    doorways: list[Doorway]
    things: list[MapObject]
    zones: list[Zone] = field(default_factory=list)
    places: list[NamedPlace] = field(default_factory=list)

    @property
    def corners(self) -> Array:
        """Of the building and its things. A zone may reach far beyond them, and is cut off."""
        shapes = [*self.walls, *(room.outline for room in self.rooms)]
        shapes += [(thing.center[:2], *thing.footprint) for thing in self.things]
        return np.concatenate([np.zeros((0, 2)), *shapes])


def storey_drawings(built: SemanticMap) -> Iterator[StoreyDrawing]:
    """Of the storeys that have anything to show."""
    rows = built.geometry.thinned(MAX_POINTS)[0]
    storeys = storey_of(rows["z"], built.floors_z)
    tops_z = [*(z - BELOW_FLOOR_M for z in built.floors_z[1:]), np.inf]
    for storey, grid in enumerate(built.storeys):
        drawing = StoreyDrawing(
            storey,
            walls_of(np.ascontiguousarray(vectors(taken(rows, storeys == storey))["position"])),
            _wall_outlines(draw_plan(built.geometry, grid, tops_z[storey])),
            [room for room in built.rooms if room.storey == storey],
            [doorway for doorway in built.doorways if doorway.storey == storey],
            sorted((thing for thing in built.objects if thing.storey == storey), key=lambda thing: thing.id),
            [zone for zone in built.zones if zone.storey == storey],
            [place for place in built.places if place.storey == storey],
        )
        if len(drawing.corners):
            yield drawing


def _wall_outlines(plan: FloorPlan) -> list[Array]:
    """Through the middles of the outer cells, and straightened, since a slanting wall is a staircase of cells."""
    contours = cv2.findContours(plan.wall.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    long_ones = (each for each in contours if max(cv2.boundingRect(each)[2:]) >= SHORTEST_WALL_CELLS)
    outlines = (cv2.approxPolyDP(each, 0.75, True)[:, 0] for each in long_ones)
    return [plan.grid.position(outline[:, 1], outline[:, 0]) for outline in outlines]
