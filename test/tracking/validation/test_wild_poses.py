import numpy as np
import pytest

from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.pose_outliers import without_pose_outliers
from agent3d_ros.sources.recording import Capture, Drops
from support.footage import walk_poses


def kept_of(path, drops):
    """The numbers of the poses that pass, at five a second. No picture is needed for that."""
    captures = [Capture(100 + i / 5, pose, pytest.fail) for i, pose in enumerate(path)]
    return [round(5 * (capture.stamp_s - 100)) for capture in without_pose_outliers(iter(captures), drops)]


@pytest.mark.parametrize("wild", [[0], [1], [20], [20, 21, 22], [47]])
def test_wild_poses_are_dropped_wherever_they_come(wild):
    path = np.array(walk_poses())
    path[wild, 0, 3] += 30
    drops = Drops()
    assert kept_of(path, drops) == [i for i in range(48) if i not in wild]
    assert drops.counts == {"a wild pose": len(wild)}


def test_a_path_that_stays_where_it_leapt_is_kept():
    path = np.array(walk_poses())
    path[21:, 0, 3] += 3
    assert len(kept_of(path, Drops())) == 48


def test_unrelated_photos_that_stand_in_rows_are_all_kept():
    places = [poses.from_euler([16 * (i % 10), 16 * (i // 10), 0]) for i in range(41)]
    assert len(kept_of(places, Drops())) == 41
