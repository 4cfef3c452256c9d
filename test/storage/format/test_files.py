import json

import numpy as np
import pytest
import trimesh

from agent3d_ros.core.geometry import poses
from support.frames import room_frames


def test_the_files_are_as_documented(demo_folder):
    manifest, objects = (json.loads((demo_folder / name).read_text()) for name in ("manifest.json", "objects.json"))
    vertex = trimesh.load(demo_folder / "map.ply").metadata["_ply_raw"]["vertex"]["data"]
    assert vertex.dtype.names == ("x", "y", "z", "red", "green", "blue", "label", "instance", "confidence")
    assert manifest["format"] == 3
    assert manifest["frames"] == {"used": len(manifest["views"]), "dropped": {}}
    assert len(manifest["views"]) > 24  # with the close views
    assert manifest["map_from_source"] == np.eye(4).tolist()
    assert all(
        (demo_folder / view["image"]).is_file() and np.shape(view["pose"]) == (4, 4) for view in manifest["views"]
    )
    for thing in objects:
        own = vertex[vertex["instance"] == thing["id"]]
        assert thing["guess"] or {manifest["labels"][i] for i in own["label"]} == {thing["label"]}
        assert (thing["label"] == "unnamed") == (thing["guess"] in manifest["labels"])
        assert thing["crops"]
        assert {crop["view"] for crop in thing["crops"]} <= set(thing["views"])
        assert 0 < thing["confidence"] <= 1
        assert abs(np.median(own["x"]) - thing["center"][0]) <= thing["size"][0] / 2 + 0.001


@pytest.mark.slow
def test_a_recordings_trajectory_is_written_for_each_frame_used(recorded_folder):
    rows = np.loadtxt(recorded_folder / "trajectory.txt")
    manifest = json.loads((recorded_folder / "manifest.json").read_text())
    assert rows[:, 0] == pytest.approx(0.2 * np.arange(manifest["frames"]["used"]), abs=1e-4)
    cameras = [poses.from_quaternion(row[1:4], row[4:]) for row in rows]
    assert np.allclose(cameras, [frame.map_from_camera for frame in room_frames()], atol=1e-4)
    assert manifest["poses"] == "given"
    assert manifest["visits"][0].pop("read_with")["color_topic"] == "/camera/color/image_raw"
    assert manifest["visits"] == [{"source": "bag", "time": manifest["start_s"], "map_from_source": np.eye(4).tolist()}]
