"""Where SAM is prompted."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent3d_ros import load_settings
from agent3d_ros.app.parts import Parts
from agent3d_ros.core import poses
from agent3d_ros.core.camera import Frame, Intrinsics
from agent3d_ros.core.view import View
from agent3d_ros.perception.prompts import on_surfaces
from agent3d_ros.perception.sam import Segmenter

CAMERA = Intrinsics.from_fov(320, 240, 70)


def view_of(depth_m, position=(0, 0, 1)):
    grey = np.full((*depth_m.shape, 3), 128, np.uint8)
    return View.of(Frame(grey, depth_m.astype(np.float32), CAMERA, poses.look(position, 0, 0)))


def under(prompts, picture):
    columns, rows = (prompts * picture.shape[::-1]).astype(int).T
    return picture[rows, columns].tolist()


@settings(max_examples=20)
@given(st.integers(0, 10_000), st.sampled_from([0, 5e5]))
def test_each_board_before_a_wall_gets_one_prompt_and_a_hole_gets_none(seed, far_m):
    rng, things = np.random.default_rng(seed), np.zeros((240, 320), int)
    for number, left in enumerate((30, 130, 230), 1):
        top, height, width = rng.integers(30, 120), rng.integers(30, 90), rng.integers(35, 60)
        things[top : top + height, left : left + width] = number
    depth_m = np.array([3, rng.uniform(1, 2.5), rng.uniform(1, 2.5), 0])[things]
    prompted = under(on_surfaces(view_of(depth_m, (far_m, far_m, 1))), things)
    assert prompted[0] == 0
    assert sorted(prompted) == [0, 1, 2]


def test_two_walls_that_meet_get_one_each():
    sideways = CAMERA.rays()[..., 0]
    assert sorted(under(on_surfaces(view_of(2 / (1 + np.abs(sideways)))), sideways > 0)) == [False, True]


@pytest.mark.parametrize(
    ("options", "noise_m", "count"),
    [({}, 0, 1), ({}, 0.5, 16**2), ({"labeller": "mixed"}, 0, 16**2), ({"mode": "paper"}, 0, 16**2)],
)
def test_the_grid_is_for_a_vlm_and_for_depth_that_shows_no_surface(options, noise_m, count, monkeypatch):
    given_counts = []

    def regions(self, color, wanted, prompts, corners):
        given_counts.append(len(prompts))
        return np.zeros(wanted.shape, np.int16), np.zeros((0, *wanted.shape), bool)

    monkeypatch.setattr(Segmenter, "regions", regions)
    chosen = load_settings(**{"labeller": "embedding", "planner": "coverage", "detector_model": "none"} | options)
    Parts(chosen).observer.observe(view_of(2 + np.random.default_rng(0).uniform(-noise_m, noise_m, (240, 320))))
    assert given_counts == [count]
