from functools import cache

import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree

from agent3d_ros import build_map, load_settings
from agent3d_ros.app.assembly.parts import make_planner
from agent3d_ros.core.errors import ReplyError
from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.viewpoints.budget import views_needed
from agent3d_ros.viewpoints.grid_picture import MARGIN_PX, draw_grid_picture
from agent3d_ros.viewpoints.planners import plan_views
from agent3d_ros.viewpoints.scan_survey import ScanSurvey
from agent3d_ros.vlm.client import Vlm
from support.bags import record, write_bag
from support.frames import room_frames
from support.mappers import in_a_row
from support.paths import needs_data, scannet
from support.scenes import SOFA_AT, room_mesh
from support.server import cameras, completion, parts, prompt_of


@cache
def _surveyed(square_to_walls):
    return ScanSurvey(room_renderer(), [0.0], square_to_walls=square_to_walls)


@cache
def room_renderer():
    return Renderer(room_mesh())


def room_survey(square_to_walls=True):
    return _surveyed(square_to_walls).fresh_copy()


def plan(server, mesh=None, views=24, **options):
    settings = load_settings(vlm_model="scripted", vlm_url=server.url, views=views, **options)
    survey = ScanSurvey(Renderer(mesh), [0.0]) if mesh else room_survey(square_to_walls=not settings.paper)
    chosen = plan_views(make_planner(settings, Vlm.connect(settings)), survey, views, settings.views_per_round)
    return np.array([viewpoint.map_from_camera for viewpoint in chosen])


@pytest.mark.slow
@pytest.mark.parametrize("yaw", [0, 0.5])
def test_grid_cameras_land_where_the_picture_shows_them(server, yaw):
    turn = poses.from_euler([7, -3, 0], yaw=yaw)
    server.script = [cameras((4, 4, "right"), (2, 6, "back"), (6, 3, "front"), (6, 6, "LEFT"))]
    chosen = poses.invert(turn) @ plan(server, room_mesh().moved(turn), views=5)[:4]
    assert np.allclose(chosen[:, :2, 3], [(2.5, 2), (1.2, 3.05), (3.8, 1.48), (3.8, 3.05)], atol=0.05)
    assert np.allclose([np.exp(1j * poses.heading(pose)) for pose in chosen], [1, -1j, 1j, -1], atol=0.02)


def test_half_steps_and_diagonals_are_taken_and_coverage_spends_the_last_quarter(server):
    server.script = [cameras((2.5, 3.5, "front-right"), (5.5, 5.5, "Left Back"), (4, 4, "back-right"))]
    chosen = plan(server, views=4)
    assert np.allclose(chosen[0, :2, 3], (1.53, 1.74), atol=0.05)
    assert np.allclose(np.degrees(list(map(poses.heading, chosen[:3]))), [45, -135, -45], atol=1)
    assert (len(chosen), len(server.requests)) == (4, 1)
    assert all(told in prompt_of(server.requests[0]) for told in ("5.2 m along x", "1.7 m above", "90°", "next 3 "))


@pytest.mark.slow
def test_the_unseen_side_of_a_thing_shows_though_its_top_is_seen():
    survey = ScanSurvey(Renderer(merge([room_mesh(), shapes.box((2, 3), (1.5, 2.5), (0, 0.8), (0, 0, 1))])), [0.0])
    survey.take(survey.place_exactly(np.array([0.4, 2]), 0))
    near, far = (tuple(survey.bev.to_pixels(np.array([x, 2])).astype(int)[::-1]) for x in (2.3, 3))
    assert (survey.unseen()[near], survey.unseen()[far]) == (False, True)


@pytest.mark.slow
def test_a_large_place_is_planned_room_by_room(server):
    room = room_mesh()
    row = merge([room.moved(poses.from_euler([5.1 * i, 0, 0])) for i in range(4)])
    server.script = [cameras(*[(4, 4, way) for way in ("left", "right", "front", "back")])]
    chosen = plan(server, row, views=16)
    assert all("a part of" in prompt_of(request) for request in server.requests)
    assert len(set(chosen[:12, 0, 3] // 5.1)) == 3
    assert np.allclose(chosen[:12, 0, 3] % 5.1, 2.5, atol=0.9)


def test_the_grid_picture_shows_things_at_their_coordinates():
    survey = room_survey()
    column, row = (survey.bev.to_pixels(np.array(SOFA_AT) + 0.15) + MARGIN_PX).astype(int)
    picture = draw_grid_picture(survey.bev, 8)
    assert picture[row, column, 0] > 3 * int(picture[row, column, 1])
    assert row > 0.7 * len(picture)


def test_the_unseen_area_is_what_lies_behind_the_camera():
    survey = room_survey()
    survey.take(survey.place_exactly(np.array([1.5, 2]), 0))
    behind, ahead = (tuple(survey.bev.to_pixels(np.array([x, 2])).astype(int)[::-1]) for x in (0.7, 4.2))
    assert survey.unseen()[behind]
    assert not survey.unseen()[ahead]


def test_rounds_carry_the_history_the_room_and_the_grid(server):
    server.script = [cameras((2, 2, "right"), (1, 2, "front")), cameras((3, 3, "left"), (3, 2, "back"))]
    assert len(plan(server, views=3, views_per_round=2, grid=4, room="lounge")) == 3
    first, second = server.requests
    assert "lounge" in prompt_of(first)
    assert "to 4 at the right" in prompt_of(first)
    assert "x=2" not in prompt_of(first)
    assert "x=2, y=2, right" in prompt_of(second)
    assert "next 1 " in prompt_of(second)
    assert "tinted red" in prompt_of(second)
    assert parts(first, "image_url") != parts(second, "image_url")


def test_a_camera_in_a_wall_is_moved_and_a_useless_one_asked_for_again(server):
    server.script = [cameras((0, 4, "right"), (0, 0, "left"), (9, 9, "left")), cameras((4, 4, "left"), (4, 4, "back"))]
    chosen = plan(server, views=3)
    assert len(chosen) == 3
    assert room_renderer().clearance(chosen[:, :3, 3]).min() >= 0.3
    assert "x=0, y=0, left: no camera can stand" in prompt_of(server.requests[1])
    assert "off the picture" in prompt_of(server.requests[1])


def test_paper_mode_keeps_cameras_as_given_and_the_picture_unchanged(server):
    server.script = [cameras((0, 4, "right")), cameras((4, 4, "left"))]
    chosen = plan(server, views=2, views_per_round=1, mode="paper")
    first, second = server.requests
    assert chosen[0, 0, 3] == pytest.approx(-0.1, abs=0.02)
    assert parts(first, "image_url") == parts(second, "image_url")
    assert "x=0, y=4" in prompt_of(second)
    assert "tinted" not in prompt_of(second)


def test_a_model_that_cannot_plan_hands_over_to_coverage_except_in_paper_mode(server, caplog):
    server.script = [completion("What a nice room.")]
    assert len(plan(server, views=9)) == 9
    assert len(server.requests) == 2
    assert "coverage planner" in caplog.text
    with pytest.raises(ReplyError, match="--planner coverage"):
        plan(server, mode="paper")


@needs_data
@pytest.mark.parametrize(("room", "least"), [("scene0000_00", 0.8), ("scene0470_00", 0.9)])
def test_six_planned_views_see_as_much_as_twelve_random_ones(room, least):
    vertices = trimesh.load(scannet(room), process=False).vertices

    def seen(**options):
        points = build_map(scannet(room), settings=load_settings(labeller="none", **options)).points
        return np.mean(cKDTree(points).query(vertices)[0] < 0.1)

    planned = seen(views=6)
    random = [seen(views=12, planner="random", seed=seed) for seed in range(3)]
    assert planned >= max(least, np.mean(random))


@pytest.mark.slow
def test_the_number_of_views_follows_the_size_of_the_place(tmp_path, caplog):
    def views(rooms, **options):
        bag = write_bag(tmp_path / f"{rooms}-{len(options)}", record(in_a_row(room_frames(), rooms)))
        settings = load_settings(labeller="none", poses="given", **options)  # the camera leaps from copy to copy
        return len(build_map(bag, settings=settings).observations)

    assert views(2) == 24
    assert 48 <= views(10) <= 100
    room = room_mesh()
    row = merge([room.moved(poses.from_euler([5.1 * (i % 4), 4.1 * (i // 4), 0])) for i in range(12)])
    survey = ScanSurvey(Renderer(row), [0.0])
    assert 36 <= views_needed(survey) <= 120
    assert not survey.taken


@pytest.mark.slow
def test_too_few_views_for_a_scan_are_said_to_be(room_ply):
    (warning,) = build_map(room_ply, settings=load_settings(labeller="none", views=1)).provenance.warnings
    assert "Raise --views" in warning
