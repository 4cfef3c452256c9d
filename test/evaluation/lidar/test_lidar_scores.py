from dataclasses import replace

import pytest

from agent3d_ros.evaluation.lidar.accuracy import compared
from support.bags import record, write_bag
from support.box_room import box_lap
from support.commands import run_json
from support.measures import SMALL_CAMERA
from support.two_rooms import first_day

pytestmark = pytest.mark.slow


def test_a_room_through_a_lidar_is_the_depth_cameras_room(tmp_path):
    bag = write_bag(tmp_path / "bag", record(box_lap()[::4]))
    result = run_json("eval", "lidar", bag, "--labeller", "none", "--views", 2, "--lidar-columns", 512)
    assert result["% of the map within 10 cm of the depth camera's"] > 98
    assert result["% of the depth camera's within 10 cm of the map"] > 85
    assert (result["rings"], result["warnings"]) == (32, 0)


def test_furniture_is_found_again_only_by_its_name():
    reference = first_day()
    same = compared(reference, reference)
    assert same["named furniture found again"] == same["named furniture"] > 1
    renamed = replace(reference, objects=[replace(thing, label="piano") for thing in reference.objects])
    assert compared(renamed, reference)["named furniture found again"] == 0


def test_the_bench_fuses_every_sweep(monkeypatch):
    for module in ("benchmarks.camera_lap", "lidar.speed"):
        monkeypatch.setattr(f"agent3d_ros.evaluation.{module}.CAMERA", SMALL_CAMERA)
    monkeypatch.setattr("agent3d_ros.evaluation.lidar.speed.RINGS", 8)
    result = run_json("bench", "lidar", "--seconds", 1)
    assert (result["sweeps"], result["points_a_sweep"]) == (10, 8192)
