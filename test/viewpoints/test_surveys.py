"""Surveys, budgets and close views, on a few made-up cells."""

import numpy as np
import pytest
from hypothesis import given

from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED, UNKNOWN, Occupancy
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.view_quality import CELL_M
from agent3d_ros.core.geometry.voxel_map import VoxelMap, rows_at
from agent3d_ros.viewpoints.bev import Bev
from agent3d_ros.viewpoints.budget import USUAL_VIEWS, share_out, views_for_floor, views_needed
from agent3d_ros.viewpoints.close_views import choose_close, detail_in
from agent3d_ros.viewpoints.floor_survey import FloorSurvey
from agent3d_ros.viewpoints.frame_survey import FrameSurvey
from agent3d_ros.viewpoints.planners import CoveragePlanner, RandomPlanner, plan_views
from agent3d_ros.viewpoints.survey import Rig, Survey, Viewpoint
from support.box_room import AT_A_WALL, CAMERA, box_frame
from support.strategies import angles

CORNERS = np.array([(0, 0, 0), (5, 0, 0), (5, 5, 0), (0, 5, 0)], float)
BEV = Bev.blank(CORNERS, 0.0)


def survey_of(*seen):
    """Camera i stands at x = i, looks along x, and sees the cells `seen[i]`."""
    cameras = [
        Viewpoint(poses.look([i, 0, 1], 0), np.array(cells), np.ones(len(cells), np.float32))
        for i, cells in enumerate(seen)
    ]
    return Survey(BEV, np.zeros((1 + max(map(max, seen)), 3)), cameras, 0.0, 1.0)


def numbers_of(viewpoints):
    return [int(viewpoint.map_from_camera[0, 3]) for viewpoint in viewpoints]


def test_a_cell_that_was_seen_is_worth_less_and_a_used_camera_nothing():
    survey = survey_of([0, 1], [1, 2], [4])
    survey.take(survey.candidates[0])
    assert survey.gains() == pytest.approx([0, 1.3, 1])
    assert survey.unseen_share() == 0.5  # no camera sees cell 3


def test_coverage_takes_what_adds_most_and_stops_when_no_camera_is_left():
    survey = survey_of([0, 1, 2], [0, 1, 2, 3], [4, 5])
    assert numbers_of(plan_views(CoveragePlanner(), survey, views=9, per_round=2)) == [1, 2, 0]


def test_random_views_never_repeat():
    assert sorted(numbers_of(plan_views(RandomPlanner(0), survey_of(*[[0]] * 5), 9, 2))) == [0, 1, 2, 3, 4]


def test_a_camera_is_placed_only_near_the_place_and_heading_asked_for():
    survey = survey_of([0], [1], [2])
    assert survey.place(np.array([1.2, 0]), 0, within_m=0.5) is survey.candidates[1]
    assert survey.place(np.array([1.2, 2]), 0, within_m=0.5) is None
    assert survey.place(np.array([1.2, 0]), 2, within_m=0.5) is None


@pytest.mark.parametrize(("cells", "views"), [(5, USUAL_VIEWS), (29, USUAL_VIEWS), (55, 50)])
def test_a_place_that_the_usual_views_miss_much_of_gets_enough_for_nine_tenths(cells, views):
    survey = survey_of(*([cell] for cell in range(cells)))
    assert views_needed(survey) == views
    assert not survey.times_seen.any()


def test_views_are_shared_out_by_size_and_every_storey_gets_one():
    storeys = [survey_of(range(cells)) for cells in (199, 99, 1)]
    assert share_out(7, storeys) == [4, 2, 1]
    assert [views_for_floor(free_m2) for free_m2 in (10, 100, 1e6)] == [USUAL_VIEWS, 40, 2000]


@given(angles)
def test_map_points_and_pixels_correspond_at_any_yaw(yaw):
    bev = Bev.blank(CORNERS, yaw)
    height, width = bev.picture.shape[:2]
    pixels = bev.to_pixels(bev.to_map(np.array([(0, 0), (1, 0.5)])))
    assert np.allclose(pixels, [(0, height), (width, height / 2)])


def test_the_picture_from_above_shows_the_highest_point_under_the_lintels():
    rows = rows_at(np.vstack([CORNERS, [(2, 2, 0), (2, 2, 1), (2, 2, 2.4)]]))
    rows["red"][-3:] = 10, 20, 30
    bev = Bev.of_storey(VoxelMap.of(rows), [0.0], 0, yaw=0.0)
    column, row = bev.to_pixels(np.array([2, 2])).astype(int)
    assert bev.picture[row, column, 0] == 20


def test_a_robot_looks_for_unknown_floor_and_not_through_a_wall():
    cells = np.full((100, 100), UNKNOWN)
    cells[:, 30:70] = FREE
    cells[:, 30] = OCCUPIED
    robot = np.array([2.5, 2.5, 1])
    survey = FloorSurvey(BEV, Occupancy(cells, np.zeros(2), 0.0), Rig(robot[None], 0.2, CAMERA), robot, [])
    (best,) = CoveragePlanner().choose(survey, 1)
    assert abs(poses.heading(best.map_from_camera)) < 1
    assert survey.cells[survey.seeable, 0].min() > 3.4


def test_a_keyframe_gains_nothing_by_cells_that_the_map_has_since_cleared():
    keys = voxels.keys_of(np.vstack([CORNERS[:2], (2, 2, 1)]), CELL_M)
    keyframe = Viewpoint(AT_A_WALL, keys, np.ones(3, np.float32))
    assert FrameSurvey(VoxelMap.of(rows_at(CORNERS)), [0.0], 0, [keyframe], 1.0).gains() == [2]


def test_a_spot_has_detail_only_if_it_is_shown_and_not_at_the_edge():
    spots = poses.apply(AT_A_WALL, np.array([(0, 0, 1), (0, 0, 2), (0.8, 0, 1)]))
    assert detail_in(View.of(box_frame(AT_A_WALL)), spots) == pytest.approx([(CAMERA.fx / 400) ** 2, 0, 0])


def test_close_views_go_to_the_spots_that_were_seen_least():
    details = np.array([(1, 0, 0), (0, 0.8, 0), (0, 0, 0.2)])
    assert choose_close(details, np.array([1.0, 0, 0]), at_most=5) == [1, 0]
