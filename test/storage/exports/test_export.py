import cv2
import numpy as np
import pytest
import yaml
from rosbags.highlevel import AnyReader

from agent3d_ros import load_map
from support.bags import PERIOD_S, START_S, record, write_bag
from support.commands import run
from support.frames import room_frames


@pytest.mark.slow
def test_objects_of_a_recording_have_their_first_and_last_sighting(recorded_folder):
    plant = next(thing for thing in load_map(recorded_folder).objects if thing.label == "plant")
    pixels = [np.sum(frame.color[..., 1] > 1.5 * frame.color[..., 0]) for frame in room_frames()]
    in_view = PERIOD_S * np.flatnonzero(np.array(pixels) > 100)
    assert (plant.first_seen_s, plant.last_seen_s) == pytest.approx((in_view[0], in_view[-1]), abs=1.1 * PERIOD_S)


@pytest.mark.slow
def test_the_mcap_decodes_by_its_own_definitions_and_the_map_grows_in_it(recorded_folder, tmp_path):
    for _ in ("new", "again"):
        run("export", recorded_folder, "--mcap", tmp_path / "map.mcap")
    found = {}
    with AnyReader([tmp_path / "map.mcap"]) as reader:
        for connection, _, data in reader.messages():
            found.setdefault(connection.topic, []).append(reader.deserialize(data, connection.msgtype))
        assert reader.start_time * 1e-9 == pytest.approx(START_S, abs=0.01)
    stored = load_map(recorded_folder)
    clouds = found["/agent3d/semantic_map"]
    assert clouds[0].width < clouds[-1].width / 2
    assert np.array_equal(clouds[-1].data.view(np.float32).reshape(-1, 7)[:, :3], stored.points)
    assert {marker.text for marker in found["/agent3d/markers"][-1].markers} == {
        "",
        *(thing.label for thing in stored.objects),
    }
    assert len(found["/agent3d/trajectory"][-1].poses) == 16
    assert len(found["/view/image"]) == len(stored.observations)


@pytest.mark.slow
def test_an_export_never_replaces_a_recording(recorded_folder, tmp_path):
    (bag,) = write_bag(tmp_path / "drive", record(room_frames()[:2])).glob("*.mcap")
    assert "left as it is" in run("export", recorded_folder, "--mcap", bag, expect=2).stderr


@pytest.mark.slow
def test_the_nav2_map_reads_back_by_map_servers_rules(recorded_folder, tmp_path):
    run("export", recorded_folder, "--nav2", tmp_path / "room.yaml")
    meta = yaml.safe_load((tmp_path / "room.yaml").read_text())
    occupied = 1 - cv2.imread(str(tmp_path / meta["image"]), cv2.IMREAD_UNCHANGED) / 255

    def state(x, y):
        column, row = (
            int((value - low) / meta["resolution"]) for value, low in zip((x, y), meta["origin"], strict=False)
        )
        value = occupied[len(occupied) - 1 - row, column]
        return "occupied" if value > meta["occupied_thresh"] else "free" if value < meta["free_thresh"] else "unknown"

    assert [state(2.3, 0.6), state(2.3, 3.4), state(-0.6, 2)] == ["occupied", "free", "unknown"]
