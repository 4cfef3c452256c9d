import math
from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.navigation.safety.frozen_sensors import FrozenCamera, FrozenLaser
from agent3d_ros.simulators.faults import with_depth_faults
from agent3d_ros.simulators.mesh_robot import GATE_CAMERA
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.renderer import Renderer
from support.robots import MOUNT, base_at, frame_at, sweep_of


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("step", [(0.05, 0), (0, 0.08)])
def test_a_frozen_picture_is_told_from_a_live_one_even_under_new_noise(noise, step):
    settings, rng = load_settings(depth_noise=noise, depth_holes=3 * noise), np.random.default_rng(0)
    live, frozen, first = FrozenCamera(), FrozenCamera(), frame_at(2, 2.6, -0.6)
    for i in range(9):
        frame = frame_at(2 + i * step[0], 2.6, -0.6 + i * step[1])
        for watcher, shown in ((live, frame), (frozen, first)):
            noisy = replace(shown, depth_m=with_depth_faults(shown.depth_m, settings, rng))
            watcher.is_new(noisy, frame.map_from_camera)
        assert not live.is_frozen
    assert frozen.is_frozen


def test_bare_floor_that_looks_the_same_all_round_is_no_frozen_picture():
    settings, rng, watcher = load_settings(depth_noise=0.003), np.random.default_rng(0), FrozenCamera()
    floor = Renderer(shapes.box((-20, 20), (-20, 20), (-0.1, 0), (1, 1, 1)))
    for yaw in np.arange(0, math.tau, 0.2):
        frame = floor.render(poses.from_euler([0, 0, 0], yaw=yaw) @ MOUNT, GATE_CAMERA)
        noisy = replace(frame, depth_m=with_depth_faults(frame.depth_m, settings, rng))
        assert watcher.is_new(noisy, frame.map_from_camera)


def test_a_scan_that_stays_the_same_while_the_base_moves_is_frozen_unless_it_has_no_shape():
    for ranges_m, is_frozen in ((np.linspace(1, 3, 360), True), (math.inf, False)):
        laser = FrozenLaser()
        is_new = [laser.is_new(sweep_of(ranges_m, base_at(x))) for x in (0, 0.01, 0.05, 0.2)]
        assert is_new == [True, True, not is_frozen, not is_frozen]
        assert laser.is_frozen == is_frozen
