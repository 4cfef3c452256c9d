from dataclasses import replace

import cv2
import numpy as np
import pytest

from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.accuracy.changes import ids_kept, judge_changes
from agent3d_ros.evaluation.truth.rearranging import TrueChange
from agent3d_ros.scene.history import Change, History
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.demo.things import DemoThing
from support.commands import run, run_json
from support.measures import SMALL_CAMERA, write_scannet_room
from support.scenes import as_trimesh, room_mesh
from support.two_rooms import FURNISHED, first_day, mesh_of


def chair_at(x):
    return DemoThing.of("chair", shapes.box((x - 0.25, x + 0.25), (0, 0.5), (0, 0.9), (1, 1, 1)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reports", "right"),
    [
        ([("moved", 0, 3)], 1),
        ([("moved", 0, 3)] * 2, 1),
        ([("moved", 0, 4)], 0),
        ([("gone", 0, None), ("new", None, 3)], 0),
    ],
)
def test_a_change_is_right_once_and_only_with_its_kind_and_places(reports, right):
    changes = [
        Change(kind, 50, "chair", 1, 0.0, *(None if x is None else (x, 0.25, 0.4) for x in xs)) for kind, *xs in reports
    ]
    counts = judge_changes(replace(first_day(), history=History(changes)), [TrueChange(chair_at(0), chair_at(3))])
    assert counts["furniture"] == {"true": 1, "reported": len(reports), "right": right, "named": right}


@pytest.mark.slow
def test_an_id_on_another_thing_is_not_kept():
    a, b, c = first_day().objects
    swapped = replace(first_day(), objects=[replace(a, id=b.id), replace(b, id=a.id), c])
    assert ids_kept(first_day(), swapped) == pytest.approx(1 / 3)


@pytest.mark.slow
def test_eval_rooms_reads_plans_and_scores_them(tmp_path):
    assert "no floor plan" in run("eval", "rooms", tmp_path, expect=2).stderr
    rooms = np.zeros((90, 150), np.uint8)
    rooms[10:80, 10:70] = rooms[10:50, 73:140] = 255
    walls, furnished = rooms.copy(), rooms.copy()
    walls[20:38, 70:73] = furnished[20:38, 70:73] = 255
    furnished[55:70, 20:55] = 0
    for kind, picture in (("walls", walls), ("furnished", furnished), ("rooms", rooms)):
        cv2.imwrite(str(tmp_path / f"two.{kind}.png"), picture)
    result = run_json("eval", "rooms", tmp_path, "--views", "12")
    assert result["places"]["two"]["rooms"] == result["places"]["two"]["true"] == 2
    assert min(result["summary"].values()) > 0.9


def test_the_rooms_of_a_flat_that_was_mapped_by_its_truth_are_found(mapped_flat):
    result = run_json("eval", "rooms", "demo", "--count", 1)
    assert (result["places"]["flat-0"]["true"], result["summary"]["all_found"]) == (5, 1)


@pytest.mark.slow
def test_a_second_drive_through_the_same_room_keeps_its_ids(true_demo, monkeypatch):
    flat = generate_flat(0)
    one_room = replace(flat, floors={"bedroom": flat.floors["bedroom"]})
    monkeypatch.setattr("agent3d_ros.evaluation.accuracy.changes.generate_flat", lambda seed: one_room)
    monkeypatch.setattr("agent3d_ros.evaluation.truth.flat_tours.CAMERA", SMALL_CAMERA)
    monkeypatch.setattr("agent3d_ros.evaluation.truth.flat_tours.EVERY", 5)
    result = run_json("eval", "changes", "--count", 1, "--no-faults", "--views", 6)
    unchanged = result["unchanged"]["flat-0"]
    assert unchanged["objects"] > 3
    assert (unchanged["ids_kept"], unchanged["changes"], unchanged["unexplained"]) == (1, 0, 0)
    assert all(row["right"] <= row["true"] > 0 for row in result["rearranged"].values())


@pytest.mark.slow
def test_a_rescan_in_another_frame_is_aligned_and_another_rooms_is_refused(tmp_path, small_renders):
    room = write_scannet_room(tmp_path / "scans")
    assert "no rescan" in run("eval", "rescans", room, tmp_path, expect=2).stderr
    as_trimesh(room_mesh().moved(poses.from_euler([1, -2, 0], yaw=0.7))).export(tmp_path / "scene0001_01.ply")
    as_trimesh(mesh_of(FURNISHED)).export(tmp_path / "scene0002_01.ply")
    row = run_json("eval", "rescans", room, tmp_path, "--views", 4, "--labeller", "none")["rooms"]["scene0001"]
    assert (row["aligned"], row["others"], row["others_refused"]) == (True, 1, 1)
