from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros import InputError, load_settings
from agent3d_ros.app.assembly.opening import open_as_scan
from agent3d_ros.app.robot.simulators import simulated_robot
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.evaluation.truth.boxes import placed_boxes
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.placing import ModelPlacement, parse_placements, with_placed
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.sources.scans.scan import Scan
from support.bags import record, write_bag
from support.commands import run, run_json
from support.frames import room_frames
from support.paths import DATA, needs_data
from support.scenes import room_mesh

NUMBERS = st.floats(-1e6, 1e6)


@given(st.lists(st.tuples(st.sampled_from(["chair", "me@home/a, b"]), NUMBERS, NUMBERS, NUMBERS, NUMBERS)))
def test_placements_read_back(entries):
    text = "; ".join(f"{name}@{x},{y}, {f'{z},' if z else ''}{yaw}" for name, x, y, z, yaw in entries)
    assert parse_placements(text) == [ModelPlacement(Path(name), *pose) for name, *pose in entries]


@pytest.mark.parametrize("text", ["chair", "chair@1,2", "@1,2,0", "chair@1,2,3,4,5", "chair@1,nan,0", "chair@a,b,c"])
def test_a_malformed_placement_is_refused(text):
    with pytest.raises(InputError, match="MODEL@x,y,yaw"):
        parse_placements(text)


@pytest.mark.parametrize("part", ["", "best.glb", "gazebo"])
@pytest.mark.slow
def test_a_model_stands_on_the_floor_at_its_pose_and_is_shaded_in_a_scan(chair_folder, part, caplog):
    room = merge([room_mesh().moved(poses.from_euler((0, 0, -1.5)))])
    placed = with_placed(Scan(room, np.eye(4)), f"{chair_folder / part}@2,2.5,{np.pi / 2}").mesh
    chair = placed.vertices[len(room.vertices) :]
    assert np.allclose([chair.min(axis=0), chair.max(axis=0)], [[1.78, 2.28, -1.5], [2.22, 2.72, -0.6]], atol=0.01)
    assert chair[chair[:, 2] > -0.7, 0].max() < 1.83  # its back, on +y as made, has turned to -x
    assert len(np.unique(placed.colors[len(room.vertices) :].round(2), axis=0)) >= 5
    assert not caplog.text


@pytest.mark.slow
def test_a_bad_place_is_explained(chair_folder, room_ply, tmp_path, caplog):
    def attempt(source, *places):
        flags = [word for place in places for word in ("--place", place)]
        return run("map", source, "-o", tmp_path / "map", "--labeller", "none", *flags, expect=2).stderr

    assert "outside the scene" in attempt(room_ply, f"{chair_folder}@20,2,0", f"{chair_folder}@2,2,0")
    assert "not a model to place" in attempt(room_ply, f"{chair_folder}/best.stl@2,2,0")
    bag = write_bag(tmp_path / "bag", record(room_frames(3)))
    assert "is a recording" in attempt(bag, f"{chair_folder}@2,2,0")
    open_as_scan(room_ply, load_settings(place=f"{chair_folder}@2.5,0.5,0"))
    assert "overlaps something" in caplog.text


@pytest.mark.slow
def test_the_simulated_robot_sees_a_placed_model(chair_folder, room_ply, tmp_path):
    (config := tmp_path / "scene.yaml").write_text(f"place: {chair_folder}@2.5,2,0.5,1.57\nstart: 1,2,0")
    with simulated_robot(room_ply, load_settings(config)) as robot:
        points, _ = robot.sense().frame.points()
    near = points[(np.abs(points[:, :2] - (2.5, 2)) < 0.25).all(axis=1) & (points[:, 2] > 0.1)]
    assert [near[:, 2].min(), near[:, 2].max()] == pytest.approx([0.5, 1.4], abs=0.03)


@pytest.mark.models
def test_a_chair_placed_in_the_demo_flat_is_mapped_as_a_chair(chair_folder, tmp_path, monkeypatch):
    # With few views a planner may look elsewhere, and many are slow, so two cameras are aimed at the spot.
    cameras = [poses.look((3.2, 4.6, 1.6), 1.1, 0.4), poses.look((5.6, 5.2, 1.6), 2.5, 0.4)]
    monkeypatch.setattr(
        "agent3d_ros.app.map.plan_views",
        lambda planner, survey, *_: [replace(survey.candidates[0], map_from_camera=pose) for pose in cameras],
    )
    mapped = run_json("map", "demo", "-o", tmp_path / "map", "--views", 2, "--place", f"{chair_folder}@4.1,6.4,0")
    there = [thing for thing in mapped["objects"] if np.hypot(*np.subtract(thing["center"][:2], (4.1, 6.4))) < 0.3]
    assert [thing["label"] for thing in there if thing["size"][2] > 0.6] == ["chair"]


@needs_data
def test_a_scanned_thing_is_placed_by_its_folder_with_its_texture(room_ply):
    settings = load_settings(place=f"{DATA / 'ycb' / 'mustard_bottle'}@2.5,2,0.5,0")
    scan = open_as_scan(room_ply, settings)
    frame = Renderer(scan.mesh).render(poses.look([2.5, 2.5, 0.6], -np.pi / 2, 0), Intrinsics.from_fov(160, 120, 50))
    red, green, blue = np.median(frame.color[frame.depth_m < 0.6], axis=0)
    assert min(red, green) > 1.5 * blue
    (box,) = placed_boxes(str(room_ply), np.eye(4), settings)
    assert box.label == "bottle"
    assert box.bounds[:, 2] == pytest.approx([0.5, 0.69], abs=0.01)
