import numpy as np
import pytest

from agent3d_ros.sources.pose_outliers import without_pose_outliers
from agent3d_ros.sources.recording import Capture, Drops

WALK = [1 + i / 20 for i in range(12)]


def filtered(xs):
    captures = []
    for stamp_s, x in enumerate(xs):
        pose = np.eye(4)
        pose[0, 3] = x
        captures.append(Capture(stamp_s, pose, tuple))
    drops = Drops()
    return [capture.map_from_camera[0, 3] for capture in without_pose_outliers(iter(captures), drops)], drops.counts


@pytest.mark.parametrize("at", [0, 5, 12])
def test_a_pose_that_jumps_away_alone_is_dropped(at):
    assert filtered([*WALK[:at], 9, *WALK[at:]]) == (WALK, {"a wild pose": 1})


def test_a_path_that_stays_where_it_jumped_to_is_kept():
    corrected = [*WALK, *(x + 5 for x in WALK)]
    assert filtered(corrected) == (corrected, {})


def test_a_jump_to_the_origin_is_lost_tracking():
    assert filtered([*WALK[:9], 0, 0, *WALK[9:]]) == (WALK, {"tracking was lost": 2})
