import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED, UNKNOWN
from agent3d_ros.core.geometry.trajectory import WAYPOINT
from agent3d_ros.core.geometry.voxel_map import VoxelMap, joined, rows_at
from agent3d_ros.mapping.geometry.occupancy import build_occupancy
from agent3d_ros.mapping.geometry.storeys import current_storey, find_floors, known_floors_z
from support.made_up import block_of
from support.mappers import cells_at

NOWHERE = np.zeros((0, 3))
NO_PATH = np.zeros(0, WAYPOINT)
FLOOR = block_of((0, 0, 0), (2, 2, 0))


def grid_of(*parts, trail=NOWHERE, people=NOWHERE):
    geometry = VoxelMap.of(joined([FLOOR, *parts]))
    (floor,) = find_floors(geometry, NO_PATH, [0])
    return build_occupancy(geometry, floor, trail, NOWHERE, people, load_settings(), is_scan=False)


@pytest.mark.parametrize(("z", "expected"), [(0.04, FREE), (0.4, OCCUPIED), (2.4, FREE)])
def test_only_what_is_at_the_robots_height_is_in_its_way(z, expected):
    grid = grid_of(block_of((0.8, 0.8, z), (1.2, 1.2, z)))
    assert cells_at(grid, (1, 1), (0.3, 0.3), (3, 1)) == [expected, FREE, UNKNOWN]


@pytest.mark.parametrize(
    ("top_z", "weight", "on_floor"), [(0.1, 0.05, FREE), (0.6, 0.05, OCCUPIED), (0.1, 0.5, OCCUPIED)]
)
def test_a_noisy_speck_shuts_no_measured_floor_but_a_leg_or_a_sharp_point_does(top_z, weight, on_floor):
    points = rows_at(np.array([(x, 1.02, z) for x in (1.02, 2.52) for z in np.arange(0.1, top_z + 0.01, 0.04)]))
    points["weight"] = weight
    assert cells_at(grid_of(points), (1.02, 1.02), (2.52, 1.02)) == [on_floor, OCCUPIED]


def test_a_lower_surface_beside_the_floor_is_a_drop():
    assert cells_at(grid_of(block_of((2.1, 0, -0.4), (3, 2, -0.4))), (2.5, 1)) == [OCCUPIED]


def test_a_trail_is_free_except_across_a_gap_in_it():
    trail = np.array([(2.5, 1, 0), (3.3, 1, 0), (6, 1, 0)])
    assert cells_at(grid_of(trail=trail), (2.9, 1), (4.5, 1), (6, 1)) == [FREE, UNKNOWN, FREE]


def test_a_person_is_an_obstacle():
    assert cells_at(grid_of(people=np.array([(1.02, 1.02, 0.5)])), (1.02, 1.02)) == [OCCUPIED]


def test_a_scan_starts_on_its_lowest_large_storey():
    geometry = VoxelMap.of(joined([block_of((0, 0, -3), (0.8, 0.8, -3)), FLOOR, block_of((0, 0, 3), (2.4, 2, 3))]))
    floors = find_floors(geometry, NO_PATH, known_floors_z(None, [3, 0, -3]))
    assert [floor.z for floor in floors] == [-3, 0, 3]
    assert current_storey(floors, NO_PATH) == 1
