"""The shapes of zones, and what routes and queries make of them."""

import math
from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import Edit, InputError
from agent3d_ros.core.geometry.occupancy import FREE
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.scene.paths import every_cm
from agent3d_ros.scene.queries.queries import Queries
from agent3d_ros.scene.rooms.places import checked_corners, keep_out_mask, place_from, zone_cells, zone_from
from agent3d_ros.scene.routes import Position, open_spot, planner_from
from support.places import DOORWAY, rectangle, with_keep_out
from support.robots import CELLS, OPEN
from support.two_rooms import BEDROOM_STOP, LOUNGE_STOP, first_day, the


def star(rng):
    """A polygon that does not cross itself, is seldom convex, and may reach past the grid."""
    angles = np.arange(7) * math.tau / 7 + rng.uniform(0, 0.8, 7)
    offsets = rng.uniform(0.3, 2.0, (7, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    return (rng.uniform((0, 0), (6, 5)) + offsets)[:: rng.choice([1, -1])]


@pytest.mark.parametrize("seed", range(8))
def test_a_zone_covers_the_cells_that_opencv_finds_in_or_near_it(seed):
    zone = zone_from(0, "any", checked_corners(star(np.random.default_rng(seed)).ravel()))
    depths_m = np.array([zone.depth_m(cell) for cell in CELLS.reshape(-1, 2)]).reshape(OPEN.cells.shape)
    is_clear_cut = np.abs(depths_m + 0.3) > 1e-4
    assert (zone_cells([zone], OPEN, 0.3) == (depths_m > -0.3))[is_clear_cut].all()
    assert zone.depth_m(zone.center) > 0.1


@pytest.mark.parametrize("seed", range(8))
def test_no_path_crosses_a_keep_out_that_is_thinner_than_a_cell(seed):
    """Not even the way out of its margin, where the start lies."""
    x = 3 + np.random.default_rng(seed).uniform(0, 0.05)
    tape = zone_from(0, "tape", [(x - 0.4, -1), (x - 0.39, -1), (x + 0.41, 6), (x + 0.4, 6)], keep_out=True)
    assert keep_out_mask([tape], OPEN).any(axis=1).all()
    goals = planner_from(np.array([x - 0.1, 2.5]), OPEN, 0.18, [tape]).goals()
    assert len(goals) and goals[:, 0].max() < x


def test_only_keep_outs_of_the_grids_storey_are_in_its_mask():
    zone = zone_from(0, "any", rectangle(1, 1, 2, 2), keep_out=True)
    assert keep_out_mask([zone], OPEN).any()
    assert not keep_out_mask([replace(zone, keep_out=False), replace(zone, floor_z=2.8)], OPEN).any()


@pytest.mark.parametrize(
    ("numbers", "words"),
    [
        ((0, 0, 1, 0, 1), "each corner"),
        ((0, 0, 1, 0, math.nan, 1), "each corner"),
        ((0, 0, 1, 0, 1, 0, 0, 0), "different corners"),
        ((), "different corners"),
        ((0, 0, 1, 1, 2, 2), "no area"),
        ((0, 0, 2, 1, 2, 0, 0, 2), "crosses itself"),
    ],
)
def test_corners_that_make_no_zone_are_refused(numbers, words):
    with pytest.raises(InputError, match=words):
        checked_corners(numbers)


def test_a_ring_may_end_with_its_first_corner_and_a_yaw_in_degrees_is_refused():
    assert len(checked_corners((0, 0, 1, 0, 1, 1, 0, 0))) == 3
    with pytest.raises(InputError, match=r"90° is 1\.571"):
        place_from("dock", (1, 1, 90))


def test_a_route_goes_round_a_keep_out_or_names_the_one_that_shuts_it():
    ends = Position((0.8, 2.0), 0), Position(BEDROOM_STOP, 0)
    built = with_keep_out(first_day(), rectangle(2, 1.8, 2.6, 2.4))
    way = Queries(built).route(*ends, 0.4)
    assert max(map(built.zones[0].depth_m, every_cm(np.array(way.path)))) < -0.25
    assert way.length_m > Queries(first_day()).route(*ends, 0.4).length_m + 0.1
    shut = Queries(with_keep_out(first_day(), DOORWAY)).route(*ends, 0.4)
    assert (len(shut.path), shut.note) == (0, "No known way keeps out of the keep-out 'wet floor'.")


def test_a_start_that_is_not_known_is_taken_outside_the_keep_outs():
    grid = first_day().occupancy
    x, y = open_spot(grid, 0.18, [])
    zone = zone_from(9, "any", rectangle(x - 0.5, y - 0.5, x + 0.5, y + 0.5), keep_out=True)
    spot = open_spot(grid, 0.18, [zone])
    assert zone.depth_m(spot) < -0.3 and grid.cells[grid.index(spot)] == FREE


def test_a_zone_holds_things_as_a_room_does_and_is_unsure_of_one_on_its_edge():
    sofa, dresser = (the(label, first_day()) for label in ("sofa", "dresser"))
    nook = Edit("zone", text="Nook", points=rectangle(0, 0, 3, 1.5))
    edge = Edit("zone", text="edge", points=rectangle(sofa.center[0] + 0.3, 0, 4, LOUNGE_STOP[1]))
    queries = Queries(edited(first_day(), [nook, edge]))
    assert [queries.rooms("nook")[0].holds(thing) for thing in (sofa, dresser)] == [True, False]
    assert queries.rooms("edge")[0].holds(sofa) is None
