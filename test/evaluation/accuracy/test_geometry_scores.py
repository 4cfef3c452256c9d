import numpy as np
import pytest

from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.accuracy.odometry import path_error_m
from support.bags import record, write_bag
from support.commands import run, run_json
from support.frames import shoot
from support.measures import SMALL_CAMERA, slow_turn


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    frames = [shoot(pose, camera=SMALL_CAMERA) for pose in slow_turn()]
    return write_bag(tmp_path_factory.mktemp("turn") / "bag", record(frames))


def test_the_path_error_forgives_a_rigid_motion_and_no_other():
    square = np.array([(1.0, 1, 0), (1, -1, 0), (-1, -1, 0), (-1, 1, 0)])
    assert path_error_m(poses.apply(poses.from_euler([3, 1, 0], yaw=1), square), square) == pytest.approx(0, abs=1e-9)
    assert path_error_m(1.1 * square, square) == pytest.approx(0.1 * 2**0.5)


@pytest.mark.slow
def test_eval_odometry_compares_the_estimated_path_with_the_recorded_one(bag, room_ply):
    result = run_json("eval", "odometry", bag)
    assert (result["tracked"], result["lost"]) == (12, 0)
    assert result["path_m"] == pytest.approx(0.22, abs=0.001)
    assert result["error_m"] < 0.02
    assert "no poses" in run("eval", "odometry", room_ply, expect=2).stderr


@pytest.mark.slow
def test_eval_geometry_scores_each_fault_on_a_short_drive(bag, monkeypatch):
    monkeypatch.setattr("agent3d_ros.evaluation.accuracy.geometry.VISITED", ("coffee table",))
    monkeypatch.setattr("agent3d_ros.evaluation.truth.drives.STEP_M", 0.5)
    monkeypatch.setattr("agent3d_ros.evaluation.truth.drives.STEP_RAD", 0.8)
    means = {name: row["mean"] for name, row in run_json("eval", "geometry", bag, "--count", 1).items()}
    assert len(means) == 16
    assert means["metres driven"] > 1
    assert means["noisy localiser: % of the map within 10 cm"] > 80
    assert means["sudden loop closure: % of the map within 10 cm"] > 95
    assert means["loop closure ignored: % of the map within 10 cm"] < 85
    assert means["depth noise: % of the map within 4 cm"] > 80
    assert means["fall of 1.5 m: last free cell, cm past the edge"] < 10
