import signal
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.msg import ParameterEvent
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import Image, PointCloud2
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from agent3d_ros import load_map
from agent3d_ros.app.revising import save_map
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.transforms import pose_of
from agent3d_ros.msg import Changes, MapObjects, MapUpdate, Scene
from agent3d_ros.nodes.common.topics import to_ros
from agent3d_ros.srv import EditMap, LoadMap, Locate, SaveMap
from agent3d_ros.storage.exports import messages
from support.bags import MOUNT, PERIOD_S, START_S, image, record, tf, without
from support.commands import run
from support.encodings import IMAGE
from support.footage import reposed, walk
from support.frames import office_frames, overlap, points_of, room_frames, shoot
from support.paths import needs_data
from support.ros import rows_of, xyz_of
from support.scenes import SOFA_AT
from support.server import name_every_mark, refusal
from support.two_rooms import BED, SOFA, first_day, frames_of, the


def shows(frames, moved=None):
    truth = points_of(frames) if moved is None else poses.apply(moved, points_of(frames))
    return lambda points: overlap(points, truth) > 0.97


@needs_data
def test_the_office_published_as_a_best_effort_camera_gives_the_office(probe):
    probe.start("mapper", labeller="none")
    probe.play(record(office_frames()), best_effort=True)
    probe.map_with(shows(office_frames()))


def test_compressed_topics_with_late_transforms_on_simulated_time(probe):
    probe.start("mapper", labeller="none", use_sim_time=True)
    probe.diagnosed("nothing comes on /clock")
    entries = record(room_frames(), "jpeg", "16UC1 rvl", start_s=5.0)
    entries += [
        (5 + i * PERIOD_S, "/clock", "rosgraph_msgs/msg/Clock", {"clock": messages.time(5 + i * PERIOD_S)})
        for i in range(16)
    ]
    # A second of the machine's time for each frame would be far too late, if that were the clock that counted.
    entries.sort(key=lambda entry: entry[0] + {"/tf": 0.3, "/clock": -0.01}.get(entry[1], 0))
    probe.play(entries[:20], period_s=1.0)
    probe.play(entries[20:])
    cloud = probe.map_with(shows(room_frames()))
    assert 5 <= cloud.header.stamp.sec <= 8
    assert "dropped" not in probe.log


def test_labels_services_and_latched_topics(probe, tmp_path):
    mapper = probe.start_true("mapper", map_path=tmp_path / "ma carte")
    probe.play(record(room_frames()))
    probe.until(lambda: probe.statuses[-1].labelled_until.sec >= START_S + 3, 300)
    found = probe.call("locate", Locate, phrase="a red couch")
    best = found.objects[0]
    assert found.success
    assert best.label == "sofa"
    assert (best.center.x, best.center.y) == pytest.approx(SOFA_AT, abs=0.3)

    kinds = {
        "objects": MapObjects,
        "markers": MarkerArray,
        "occupancy": OccupancyGrid,
        "labelled_image": Image,
        "semantic_map": PointCloud2,
    }
    late = {name: probe.listen(f"/agent3d/{name}", kind) for name, kind in kinds.items()}
    probe.until(lambda: all(late.values()))
    objects, rows = late["objects"][-1], rows_of(late["semantic_map"][-1])
    assert "sofa" in {objects.labels[i] for i in rows["label"]} & {
        marker.text for marker in late["markers"][-1].markers
    }
    assert set(late["occupancy"][-1].data) == {-1, 0, 100}
    assert late["labelled_image"][-1].encoding == "rgb8"

    (tmp_path / "notes.txt").write_text("mine")
    assert "left as it is" in probe.call("save_map", SaveMap, path=str(tmp_path)).message
    assert probe.call("save_map", SaveMap, path=str(tmp_path / "copy")).success
    assert probe.call("reset", Trigger).success
    assert probe.until(lambda: probe.clouds[-1].width == 0)
    assert not probe.call("load_map", LoadMap, path=str(tmp_path / "nowhere")).success
    assert probe.call("load_map", LoadMap, path=str(tmp_path / "copy")).success
    assert probe.map_with(shows(room_frames()))
    mapper.send_signal(signal.SIGTERM)
    assert mapper.wait(120) == 0
    assert "sofa" in {thing.label for thing in load_map(tmp_path / "ma carte").objects}


def test_a_restarted_mapper_carries_on_from_its_saved_map(probe, tmp_path):
    for half in (room_frames()[:8], room_frames()[8:]):
        probe.statuses.clear()
        probe.start("mapper", labeller="none", map_path=tmp_path / "map")
        probe.until(lambda: probe.statuses and probe.statuses[-1].frames_fused == 0)
        probe.pause(2)
        probe.play(record(half))
        probe.until(lambda: probe.statuses[-1].frames_fused == 8)
        probe.processes.close()
    assert shows(room_frames())(load_map(tmp_path / "map").points)


def test_a_moved_sofa_is_cleared_and_a_slam_jump_moves_the_map(probe):
    probe.start("mapper", labeller="none")
    emptied = [shoot(frame.map_from_camera, sofa=False) for frame in room_frames()]
    probe.play(record(room_frames() + emptied * 2))
    probe.map_with(
        lambda points: (
            shows(emptied)(points) and np.sum((np.abs(points - (2.5, 0.5, 0.5)) < (1, 0.4, 0.35)).all(axis=1)) < 30
        )
    )
    jump = poses.from_euler([0.5, 0.2, 0], yaw=0.1)
    after = record(emptied[:3], start_s=START_S + 10)
    probe.play(
        [
            tf("/tf", "map", "odom", e[0], jump)
            if e[1] == "/tf" and e[3]["transforms"][0]["child_frame_id"] == "odom"
            else e
            for e in after
        ]
    )
    probe.map_with(shows(emptied, jump))


def test_each_silence_and_fault_is_explained_and_the_node_lives_on(probe):
    mapper, clock = probe.start("mapper", labeller="none"), iter(START_S + 10 * np.arange(20))

    def frames():
        return record(room_frames()[:2], start_s=float(next(clock)))

    def with_depth(change):
        return [
            change(t, topic, kind, fields) if "depth" in topic else (t, topic, kind, fields)
            for t, topic, kind, fields in frames()
        ]

    def restamped(frame_id, lag_s):
        return with_depth(
            lambda t, topic, kind, fields: image(
                topic, frame_id, t + lag_s, (kind, {k: v for k, v in fields.items() if k != "header"})
            )
        )

    probe.diagnosed("Nothing publishes /camera/depth/image_raw")
    broken_tf = tf("/tf_static", "a", "b", START_S, np.eye(4))
    broken_tf[3]["transforms"][0]["transform"]["rotation"]["w"] = float("nan")
    for entries, reason in (
        (without(without(frames(), "info"), "static"), "no camera info"),
        (without(frames(), "static"), "no transform from map to camera_optical_frame"),
        (restamped("camera_optical_frame", 3), "stamps far apart"),
        (restamped("depth_frame", 0), "depth not aligned"),
        (
            with_depth(lambda t, topic, kind, fields: (t, topic, IMAGE, fields | {"data": fields["data"][:99]})),
            "malformed depth image",
        ),
        ([broken_tf], "malformed transform"),
    ):
        probe.play(entries)
        assert f"dropped: {reason}" in {value.key for value in probe.diagnosed(reason).values}
        assert reason in probe.log
    probe.play(record(room_frames(), start_s=100.0))
    probe.map_with(shows(room_frames()))
    assert mapper.poll() is None
    assert "clock jumped back" in probe.log


def test_a_dead_endpoint_is_reported_and_labelling_resumes_when_it_is_back(probe, server):
    server.script = [refusal(503, "model is down")]
    probe.start_true("mapper", labeller="vlm", vlm_model="scripted", vlm_url=server.url, vlm_retries=0)
    probe.play(record(room_frames()[:2]))
    probe.diagnosed("model is down")
    probe.map_with(shows(room_frames()[:2]))
    server.script = [lambda request, _: name_every_mark(request, "piano")]
    probe.until(
        lambda: probe.diagnostics[-1].status[0].message == "Mapping" and (rows_of(probe.clouds[-1])["label"] >= 0).any()
    )


def test_a_bad_parameter_stops_the_node_with_its_name(probe):
    assert probe.start("mapper", labeller="psychic").wait(60) == 2
    assert "labeller cannot be 'psychic'" in probe.log
    assert probe.start("mapper", labeler="none").wait(60) == 2
    assert "Did you mean 'labeller'" in probe.log


def test_upstream_libraries_read_our_clouds_and_images(probe, recorded_folder):
    point_cloud2, cv_bridge = pytest.importorskip("sensor_msgs_py.point_cloud2"), pytest.importorskip("cv_bridge")
    stored = load_map(recorded_folder)
    probe.start("mapper", labeller="none")
    assert probe.call("load_map", LoadMap, path=str(recorded_folder)).success
    rows = point_cloud2.read_points(cloud := probe.map_with(len))
    assert rows.dtype.names == ("x", "y", "z", "rgb", "label", "instance", "confidence")
    assert np.array_equal(xyz_of(cloud), stored.points)
    assert np.array_equal(rows["label"], stored.point_labels)
    assert np.array_equal(rows["rgb"].copy().view(np.uint32) >> 16, stored.colors[:, 0])
    view = stored.observations[0].view
    for pixels, encoding in ((view.color, "rgb8"), (view.depth_mm, "16UC1")):
        message = to_ros(Image, messages.image(messages.header("camera", time.time()), pixels, encoding))
        assert np.array_equal(cv_bridge.CvBridge().imgmsg_to_cv2(message), pixels)


def test_updates_add_up_to_the_map_and_a_killed_mapper_has_saved_it(probe, tmp_path):
    updates = probe.listen("/agent3d/map_updates", MapUpdate, 100)
    mapper = probe.start("mapper", labeller="none", map_path=tmp_path / "map", save_period_s=1.0)
    probe.play(record(room_frames()))
    cloud = probe.map_with(shows(room_frames()))

    def points_held():
        blocks = {}
        for update in updates:
            parts = np.split(xyz_of(update.points), np.cumsum(update.block_sizes)[:-1])
            for key, points in zip(np.reshape(update.blocks, (-1, 3)), parts, strict=True):
                offsets = points - (update.corner_m + update.block_m * key)
                assert ((offsets > -0.01) & (offsets < update.block_m + 0.01)).all()
                blocks[tuple(key)] = points
        return sum(map(len, blocks.values()))

    probe.until(lambda: points_held() == probe.clouds[-1].width)
    assert [update.revision for update in updates] == list(range(1, len(updates) + 1))
    assert updates[-1].points.width < cloud.width
    probe.until(lambda: (tmp_path / "map/manifest.json").exists() and shows(room_frames())(stored_points(tmp_path)))
    mapper.kill()
    mapper.wait()
    assert shows(room_frames())(stored_points(tmp_path))


def stored_points(folder):
    return load_map(folder / "map").points


def test_the_scene_its_changes_and_edits(probe, tmp_path):
    save_map(first_day(), tmp_path / "map")
    probe.start("mapper", labeller="none", map_path=tmp_path / "map")
    kinds = {"scene": Scene, "changes": Changes, "scene_markers": MarkerArray}
    scenes, changes, markers = (probe.listen(f"/agent3d/{name}", kind) for name, kind in kinds.items())
    probe.until(lambda: scenes and changes)
    assert sorted(room.label for room in scenes[-1].rooms) == ["bedroom", "living room"]
    assert scenes[-1].doorways[0].width_m == pytest.approx(0.9, abs=0.1)

    bed = the("bed", first_day())
    assert probe.call("edit_map", EditMap, action="name-room", target=bed.room, text="Zoë's").success
    assert "not in the map" in probe.call("edit_map", EditMap, action="remove", target=99).message
    probe.until(lambda: markers and "Zoë's" in {marker.text for marker in markers[-1].markers})

    probe.play(record(frames_of((SOFA, BED))[:10]))
    (change,) = probe.until(lambda: changes[-1].changes)
    assert (change.kind, change.object, change.visit) == ("gone", the("dresser", first_day()).id, 1)
    probe.until(lambda: {(o.label, o.room) for o in scenes[-1].objects} == {("bed", bed.room), ("sofa", 1 - bed.room)})

    assert "running mapper keeps" in run("edit", tmp_path / "map", "name", bed.id, "Nest", expect=2).stderr
    assert probe.call("edit_map", EditMap, action="name", target=bed.id, text="Nest").success
    assert the("bed", load_map(tmp_path / "map")).name == "Nest"
    assert probe.call("undo", Trigger).success
    assert probe.call("remove_photos", Trigger).success
    stored = load_map(tmp_path / "map")
    assert (the("bed", stored).name, stored.layout.room(bed.room).name, len(stored.changes)) == (None, "Zoë's", 1)
    assert not list((tmp_path / "map").rglob("*.jpg"))

    assert probe.call("align_map", LoadMap).success
    probe.diagnosed("not found in")


def test_a_camera_with_no_poses_is_tracked_and_its_transform_is_published(probe):
    sent = probe.listen("/tf", TFMessage, 200)
    probe.start("mapper", labeller="none", poses="estimate")
    entries = [entry for entry in record(walk()[:20]) if entry[1] != "/tf"]
    probe.play(entries[:4], period_s=0)
    probe.until(lambda: sent)
    for start in range(4, len(entries), 3):  # each frame once the last is tracked, however slow the machine
        count = len(sent)
        probe.play(entries[start : start + 3], period_s=0)
        probe.until(lambda count=count: len(sent) > count)
    assert [(t.header.frame_id, t.child_frame_id) for t in sent[-1].transforms] == [
        ("map", "odom"),
        ("odom", "base_link"),
    ]
    base = np.linalg.multi_dot([pose_of(t.transform.translation, t.transform.rotation) for t in sent[-1].transforms])
    map_from_world = base @ MOUNT @ poses.BODY_FROM_OPTICAL @ poses.invert(walk()[19].map_from_camera)
    assert map_from_world[2, 2] > np.cos(np.radians(3))
    probe.map_with(lambda points: overlap(points, poses.apply(map_from_world, points_of(walk()[:20]))) > 0.9)


def test_poses_that_contradict_the_pictures_are_an_error_on_diagnostics(probe):
    rng = np.random.default_rng(0)
    probe.start("mapper", labeller="none")
    probe.play(record(reposed(walk()[:14], lambda pose: pose @ poses.from_twist(0.3 * rng.normal(size=6)))))
    assert probe.diagnosed("The poses contradict the pictures").level == DiagnosticStatus.ERROR
    probe.until(lambda: probe.statuses[-1].points == 0)


def test_no_node_can_read_the_secrets_of_vlm_url_and_a_retired_parameter_is_refused(probe, server):
    events = probe.listen("/parameter_events", ParameterEvent, 1000)
    url = server.url.replace("//", "//me:hunter2@") + "?key=hunter3"
    probe.start("mapper", labeller="none", vlm_model="m", vlm_url=url)
    (value,) = probe.call("/mapper/get_parameters", GetParameters, names=["vlm_url"]).values
    assert value.string_value == server.url
    assert "hunter" not in str(events) + probe.log
    planner = probe.start("planner", robot_radius_m=0.4)
    probe.until(lambda: planner.poll() is not None)
    assert (planner.returncode, "Give robot_shape" in probe.log) == (2, True)
