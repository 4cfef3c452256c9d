"""Frontiers, a VLM's rating of them, and the panorama, on made-up views."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED, UNKNOWN
from agent3d_ros.navigation.search.frontier_rater import FrontierRater, Rating, Ratings
from agent3d_ros.navigation.search.frontiers import FrontierFinder, Frontiers
from agent3d_ros.navigation.search.panorama import Panorama
from agent3d_ros.navigation.search.unreachable_floor import UnreachableFloor
from support.robots import CELLS, OPEN, flat_view, navigator_at, wall


def view_from(x, y, yaw):
    return flat_view(poses.look([x, y, 1.2], yaw))


def test_the_frontier_is_the_door_to_the_unknown():
    cells = np.where(CELLS[..., 0] > 3, UNKNOWN, FREE)
    cells[wall(3, 0, 3.5) | wall(3, 4.5, 5)] = OCCUPIED
    views = [view_from(2.5, 0.5, yaw) for yaw in np.arange(6) * math.tau / 6] + [view_from(2.5, 4.9, -2.3)]
    finder = FrontierFinder(replace(OPEN, cells=cells), views)
    found = finder.frontiers(np.array([(2.5, 1.0), (2.7, 4.0)]), least_m2=1.5)
    assert found.stands.tolist() == [[2.7, 4.0]]
    assert found.centers[0, 0] > 3.5
    assert abs(poses.wrap(finder.best_turn(view_from(2.7, 4, 3))[0])) < 0.5


def test_each_place_is_rated_once():
    asked = []

    def structured(prompt, pictures, kind, choices):
        asked.append(len(pictures))
        return Ratings(ways=[Rating(way=1, reason="a desk", chance=10), Rating(way=2, reason="a bath", chance=0)])

    vlm = SimpleNamespace(prompt=lambda name, **values: name, structured=structured)
    rater = FrontierRater(vlm, SimpleNamespace(request="the printer"))
    centers = np.array([(0.0, 5), (5, 0), (5, 0.5)])
    for _ in range(2):
        odds, reasons = rater.rate(Frontiers(centers, np.ones(3), centers), np.array([0, 2, 1]), [view_from(0, 0, 0)])
        assert odds.tolist() == [-2, 2, 2]
        assert reasons[1] == "The VLM gives it 10 of 10: a desk"
    assert asked == [2]


def test_a_pixel_of_a_panorama_has_its_place_in_the_map():
    panorama = Panorama.of([view_from(0, 0, yaw) for yaw in (0, math.pi / 2)], math.pi / 2)
    assert panorama.point_at(0.5, 0.5, floor_z=0.0) == pytest.approx((0, 2, 1.2), abs=0.06)
    assert panorama.point_at(0.5, 0.5, floor_z=1.3) is None
    assert panorama.point_at(0.0, 0.5, floor_z=0.0) is None


def test_floor_behind_a_wall_is_unreachable_and_floor_behind_a_door_is_not():
    assert UnreachableFloor(navigator_at(1, 2, walls=wall(3, 0, 4))).area_m2 == 0
    shut = UnreachableFloor(navigator_at(1, 2, walls=wall(3, 0, 5)))
    assert shut.area_m2 == pytest.approx(2.35 * 4.3, rel=0.1)


@pytest.mark.parametrize(("towards_x", "gap_x"), [(0.5, 1.5), (5.5, 4.5)])
def test_the_gap_that_is_looked_at_first_lies_on_the_way(towards_x, gap_x):
    navigator = navigator_at(3, 2.5, walls=wall(1.5, 0, 5) | wall(4.5, 0, 5))
    gap = UnreachableFloor(navigator, np.array([towards_x, 2.5]))._gap()
    assert gap[:2] == pytest.approx((gap_x, 2.5), abs=0.15)


def test_a_gap_that_a_far_look_has_not_opened_is_looked_at_from_nearer():
    navigator = navigator_at(1, 2.5, walls=wall(4, 0, 5))
    navigator.in_sight = lambda spots, points: np.ones(len(spots), bool)  # what shuts the way is low
    decision = UnreachableFloor(navigator, np.array([5, 2.5])).look_again()
    assert len(navigator.views) == 3 and math.dist(decision.goal, (4, 2.5)) < 2.3
