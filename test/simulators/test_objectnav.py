import gzip
import json
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros import InputError, load_settings
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.truth.objectnav import open_storey, read_episodes
from agent3d_ros.sources.scans.mesh import merge
from support.commands import run_json
from support.scenes import as_trimesh, room_mesh, room_things
from support.small_simulator import shrink_camera
from support.truth import Truth, true_models

SCENE = "hm3d/val/00800-Abc/Abc.basis.glb"


def goal(x, height, z):
    view = {"agent_state": {"position": [x, height, z - 1], "rotation": [0, 0, 0, 1]}, "iou": 1.0}
    return {"position": [x, height + 0.4, z], "object_category": "tv_monitor", "view_points": [view]}


def episode(height, category="tv_monitor"):
    return {
        "episode_id": "0",
        "scene_id": f"data/scene_datasets/{SCENE}",
        "start_position": [2.5, height, -2.0],
        "start_rotation": [0, 1, 0, 0],
        "info": {"geodesic_distance": 3.5},
        "goals": [],
        "object_category": category,
    }


def document():
    """Upstairs and downstairs both have a tv. The only bed is downstairs."""
    goals = {"Abc.basis.glb_tv_monitor": [goal(1, 0, -1), goal(2.5, 2.8, -0.5)], "Abc.basis.glb_bed": [goal(1, 0, -1)]}
    return {"episodes": [episode(2.8), episode(2.8, "bed"), episode(0, "bed")], "goals_by_category": goals}


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    """Z up, as HM3D and MP3D store theirs. Only upstairs has the sofa."""
    (path := (folder := tmp_path_factory.mktemp("scenes")) / SCENE).parent.mkdir(parents=True)
    house = merge([room_mesh(sofa=False), room_mesh().moved(poses.from_euler([0, 0, 2.8]))])
    as_trimesh(house).export(path.with_name("Abc.glb"))
    path.touch()
    return folder


@pytest.mark.slow
def test_an_episode_starts_on_its_own_storey_facing_its_goal(scenes, tmp_path, caplog):
    (tmp_path / "content").mkdir()
    (tmp_path / "content/Abc.json.gz").write_bytes(gzip.compress(json.dumps(document()).encode()))
    (split := tmp_path / "val.json").write_text('{"episodes": []}')
    upstairs, downstairs = read_episodes(split, scenes)
    assert (upstairs.name, upstairs.target, upstairs.shortest_m, downstairs.name) == ("Abc-0", "tv", 3.5, "Abc-2")
    assert upstairs.start == pytest.approx((2.5, 2, 2.8, -math.pi / 2))
    assert "1 of 3 episodes" in caplog.text
    assert np.allclose(upstairs.goals, [(2.5, 0.5, 3.2)])
    assert np.allclose(upstairs.view_points, [(2.5, 1.5, 2.8)])

    for one, sees_sofa in ((upstairs, True), (downstairs, False)):
        x, y, z, yaw = one.start
        sensed = mesh_robot(open_storey(one, load_settings()), load_settings(start=f"{x},{y},{yaw}")).sense()
        red, green, _ = sensed.frame.color.astype(int).transpose(2, 0, 1)
        assert sensed.map_from_base[2, 3] == pytest.approx(z, abs=0.02)
        assert (np.mean(red > 3 * green) > 0.05) == sees_sofa


def test_goals_may_lie_in_the_episode_and_scenes_in_any_folder_along_their_path(scenes, tmp_path):
    old = episode(0) | {"goals": [goal(1, 0, -1)], "object_category": None, "info": None}
    (file := tmp_path / "old.json").write_text(json.dumps({"episodes": [old]}))
    (read,) = read_episodes(file, scenes / "hm3d/val")
    assert (read.target, read.shortest_m, read.scene.name, len(read.goals)) == ("tv", None, "Abc.glb", 1)
    with pytest.raises(InputError, match="is not in"):
        read_episodes(file, tmp_path)
    (tmp_path / "Abc.basis.glb").touch()
    with pytest.raises(InputError, match="Only Habitat can decode"):
        open_storey(read_episodes(file, tmp_path)[0], load_settings())


@given(st.sampled_from(sorted(episode(0))), st.sampled_from([None, "x", [], [1, 2], [math.nan] * 3, {"a": 1}, 7]))
def test_a_damaged_field_is_refused_or_changes_no_place(scenes, field, value):
    (file := scenes / "damaged.json").write_text(json.dumps(document() | {"episodes": [episode(0) | {field: value}]}))
    try:
        (read,) = read_episodes(file, scenes)
    except InputError:
        return
    assert read.start == pytest.approx((2.5, 2, 0, -math.pi / 2))
    assert np.allclose(read.goals, [(1, 1, 0.4)])


@pytest.mark.parametrize("length", [0, 5, -20])
def test_a_file_that_is_not_whole_is_named(scenes, tmp_path, length):
    (file := tmp_path / "val.json.gz").write_bytes(gzip.compress(json.dumps(document()).encode())[:length])
    with pytest.raises(InputError, match="gz cannot be read"):
        read_episodes(file, scenes)


@pytest.mark.slow
def test_eval_search_scores_an_episode_by_its_view_points(scenes, tmp_path, monkeypatch):
    shrink_camera(monkeypatch)
    upstairs = poses.from_euler([0, 0, 2.8])
    truth = Truth([replace(thing, mesh=thing.mesh.moved(upstairs)) for thing in room_things()])
    spots = [[x, 2.8, -y] for x in np.arange(1, 4, 0.1) for y in np.arange(1.1, 1.9, 0.1)]
    sofa = {"position": [2.5, 3.2, -0.45], "view_points": [{"agent_state": {"position": spot}} for spot in spots]}
    entry = episode(2.8, "sofa") | {"start_position": [2.5, 2.8, -3.5], "goals": [sofa], "info": None}
    (file := tmp_path / "sofa.json").write_text(json.dumps({"episodes": [entry]}))
    with true_models(truth):
        scores = run_json("eval", "search", scenes, "--objectnav", file, "-o", tmp_path, "--no-baseline")
    (run,) = scores["episodes"].values()
    assert run["success"]
    assert run["shortest_m"] == pytest.approx(1.5, abs=0.1)
    assert run["path"][0] == [2.5, 3.5]
