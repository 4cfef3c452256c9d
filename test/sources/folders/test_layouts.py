"""Folders as each program writes them, read back frame for frame."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent3d_ros import InputError, load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.folders.camera_files import read_cameras
from agent3d_ros.sources.folders.layouts import LAYOUTS
from agent3d_ros.sources.opening import open_source
from support.frames import CAMERA, read_frames, room_frames
from support.paths import ROOT

OPENGL = np.diag([1.0, -1, -1, 1])
MOUNT = poses.from_euler([0.1, 0, 0.4], pitch=0.35) @ poses.BODY_FROM_OPTICAL
PINHOLE = {name: getattr(CAMERA, name) for name in ("fx", "fy", "cx", "cy", "width", "height")}
OPEN3D_CAMERA = {"width": 320, "height": 240, "intrinsic_matrix": CAMERA.matrix.T.ravel().tolist()}
START_S = 1_700_000_000


def frames():
    return room_frames()[:6]


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str | dict):
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    elif path.suffix == ".npy":
        np.save(path, content)
    elif path.suffix == ".txt":
        np.savetxt(path, content)
    else:
        cv2.imwrite(str(path), content[..., ::-1] if content.ndim == 3 else content)


def millimetres(frame):
    return np.round(frame.depth_m * 1000).astype(np.uint16)


def pictures(folder, names=range(6), color="rgb/{}.png", depth="depth/{}.png", depth_names=None, values=millimetres):
    for frame, name, depth_name in zip(frames(), names, depth_names or names, strict=True):
        save(folder / color.format(name), frame.color)
        save(folder / depth.format(depth_name), values(frame))


def seven(pose):
    return [*pose[:3, 3], *poses.quaternion_of(pose)]


def plain(folder, *names, **patterns):
    pictures(folder, *names, **patterns)
    save(folder / "intrinsic.txt", CAMERA.matrix)
    save(folder / "poses.txt", [seven(frame.map_from_camera) for frame in frames()])


def assert_reads(folder, kept=range(6), **options):
    read, _ = read_frames(folder, **options)
    for got, true in zip(read, [frames()[i] for i in kept], strict=True):
        assert np.allclose(got.map_from_camera, true.map_from_camera, atol=1e-4)
        assert np.allclose(got.intrinsics.matrix, CAMERA.matrix)
        assert np.array_equal(got.color, true.color)
        assert np.allclose(got.depth_m, true.depth_m, atol=1e-3)
    return read


def nerfstudio(folder, per_frame=False):
    lens = {"fl_x": CAMERA.fx, "fl_y": CAMERA.fy, "cx": CAMERA.cx, "cy": CAMERA.cy, "w": 320, "h": 240}
    pictures(folder, color="images/frame_{:05}.png", depth="any/{}.png", depth_names="fedcba")
    listed = [
        {"file_path": f"./images/frame_{i:05}.png", "depth_file_path": f"any/{'fedcba'[i]}.png"}
        | {"transform_matrix": (frame.map_from_camera @ OPENGL).tolist()}
        | (lens if per_frame else {})
        for i, frame in enumerate(frames())
    ]
    top = {} if per_frame else lens
    save(folder / "transforms.json", top | {"camera_model": "OPENCV", "frames": listed[::-1]})


def nerfstudio_with_a_lens_for_each_frame(folder):
    nerfstudio(folder, per_frame=True)


def polycam(folder, prefix="", drift_m=0.0):
    names = [81_000_000_000 + 7_000_000 * i for i in range(6)]
    pictures(folder / "keyframes", names, color=prefix + "images/{}.png")
    for name, frame in zip(names, frames(), strict=True):
        pose = poses.from_euler([drift_m, 0, 0]) @ frame.map_from_camera @ OPENGL
        rows = {f"t_{row}{column}": pose[row, column] for row in range(3) for column in range(4)}
        save(folder / f"keyframes/{prefix}cameras/{name}.json", PINHOLE | rows)


def polycam_corrected(folder):
    polycam(folder, drift_m=1.0)
    polycam(folder, "corrected_")


def rtabmap_calibration(path):
    """The pictures are rectified, so P describes them, and not K and D."""
    path.parent.mkdir(exist_ok=True)
    matrices = {
        "camera_matrix": CAMERA.refocused(1.1).matrix,
        "distortion_coefficients": np.array([[0.2, 0, 0, 0, 0]]),
        "projection_matrix": np.pad(CAMERA.matrix, ((0, 0), (0, 1))),
        "local_transform": MOUNT[:3],
    }
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for name, value in ({"image_width": 320, "image_height": 240} | matrices).items():
        storage.write(name, value)
    storage.release()


def rtabmap(folder, names, prefix, pose_file, base_from_camera):
    pictures(folder, names, color=prefix + "rgb/{}.png", depth=prefix + "depth/{}.png")
    for name in names:
        rtabmap_calibration(folder / f"{prefix}calib/{name}.yaml")
    bases = [frame.map_from_camera @ poses.invert(base_from_camera) for frame in frames()]
    rows = [[START_S + 1.5 * i, *seven(base), 1 + 3 * i] for i, base in enumerate(bases)]
    landmark = [START_S, *seven(np.eye(4)), -7]
    unsaved_node = [START_S + 0.7, *seven(np.eye(4)), 2]
    save(folder / pose_file, [landmark, rows[0], unsaved_node, *rows[1:]])


def rtabmap_by_id_with_the_cameras_poses(folder):
    rtabmap(folder, range(1, 19, 3), "", "poses.txt", np.eye(4))


def rtabmap_by_stamp_with_the_robots_poses(folder):
    rtabmap(folder, [f"{START_S + 1.5 * i:f}" for i in range(6)], "room_", "room_poses.txt", MOUNT)
    save(folder / "room_scan_poses.txt", [[START_S, *seven(np.eye(4)), 1]])


def log_of_poses():
    lines = (
        [f"{i} {i} {i + 1}", *(" ".join(map(str, row)) for row in f.map_from_camera)] for i, f in enumerate(frames())
    )
    return "\n".join(line for entry in lines for line in entry)


def open3d(folder):
    pictures(folder, color="image/{:06}.png", depth="depth/{:06}.png", values=lambda frame: 4 * millimetres(frame))
    save(folder / "intrinsic.json", OPEN3D_CAMERA | {"depth_scale": 4000.0})
    save(folder / "scene/trajectory.log", log_of_poses())


def open3d_with_two_counters_and_a_json_trajectory(folder):
    names = [f"{10 + 20 * i:07}-{1_228_920 + 2_800_000 * i:012}" for i in range(6)]
    pictures(folder, names, depth_names=[f"{38 + 80 * i:07}-{1_234_662 + 2_800_000 * i:012}" for i in range(6)])
    save(folder / "camera_primesense.json", OPEN3D_CAMERA)
    cameras = [{"extrinsic": poses.invert(frame.map_from_camera).T.ravel().tolist()} for frame in frames()]
    save(folder / "trajectory.json", {"parameters": cameras})


def side_by_side(folder):
    plain(folder, color="{:06}-color.png", depth="{:06}-depth.png")


@pytest.mark.parametrize(
    ("write", "layout"),
    [
        (nerfstudio, "nerfstudio"),
        (nerfstudio_with_a_lens_for_each_frame, "nerfstudio"),
        (polycam, "Polycam"),
        (polycam_corrected, "Polycam"),
        (rtabmap_by_id_with_the_cameras_poses, "RTAB-Map"),
        (rtabmap_by_stamp_with_the_robots_poses, "RTAB-Map"),
        (open3d, "Open3D"),
        (open3d_with_two_counters_and_a_json_trajectory, "Open3D"),
        (side_by_side, "pictures side by side"),
    ],
)
def test_a_programs_folder_gives_its_frames_with_no_alarm(tmp_path, caplog, write, layout):
    write(tmp_path)
    assert_reads(tmp_path)
    assert open_source(tmp_path, load_settings()).source.layout == layout
    assert caplog.text == ""


def test_the_manual_has_a_row_for_each_layout():
    manual = (ROOT / "docs/recordings.md").read_text()
    assert [layout.name for layout in LAYOUTS if f"\n| {layout.name} " not in manual] == []


def test_polycams_guessed_depth_is_left_out(tmp_path):
    polycam(tmp_path)
    for path in (tmp_path / "keyframes/depth").iterdir():
        save(tmp_path / "keyframes/confidence" / path.name, np.uint8([[0, 127]]).repeat(160, 1).repeat(240, 0))
    depth_m = read_frames(tmp_path)[0][0].depth_m
    assert not depth_m[:, :160].any()
    assert np.allclose(depth_m[:, 160:], frames()[0].depth_m[:, 160:])


@pytest.mark.parametrize(
    "name",
    [
        lambda ms: f"{START_S + ms / 1000:.6f}",
        lambda ms: f"frame_{START_S * 1000 + ms}",
        lambda ms: f"{START_S * 10**9 + ms * 10**6}",
        lambda ms: f"cam0_{START_S + ms // 1000}_{ms % 1000 * 10**6:09}",
        lambda ms: f"2023-11-14_22-13-{20 + ms // 1000}-{ms % 1000:03}",
        lambda ms: f"20231114T2213{20 + ms // 1000}.{ms % 1000:03}",
    ],
    ids=["s", "ms", "ns", "s_ns", "date", "short date"],
)
def test_frames_named_by_their_time_take_the_nearest_colour_and_a_blended_pose(tmp_path, name):
    times_ms = range(500, 3500, 500)
    plain(tmp_path, [name(ms - 12) for ms in times_ms], depth_names=list(map(name, times_ms)))
    rows = [
        [START_S + ms / 1000 + side, *seven(poses.from_euler([side, 0, 0]) @ frame.map_from_camera)]
        for ms, frame in zip(times_ms, frames(), strict=True)
        for side in (-0.1, 0.1)
    ]
    save(tmp_path / "poses.txt", rows)
    assert [frame.stamp_s - START_S for frame in assert_reads(tmp_path)] == pytest.approx(np.divide(times_ms, 1000))


def test_a_timed_frame_that_lost_its_colour_does_not_take_its_neighbours(tmp_path):
    plain(tmp_path, [f"{12 + i / 30:.4f}" for i in range(6)])
    (tmp_path / "rgb/12.1000.png").unlink()
    assert_reads(tmp_path, [0, 1, 2, 4, 5])


def test_poses_by_another_clock_are_paired_in_order_or_refused(tmp_path, caplog):
    plain(tmp_path, [f"{START_S + i}.5" for i in range(6)])
    rows = [[i, *seven(frame.map_from_camera)] for i, frame in enumerate(frames())]
    save(tmp_path / "poses.txt", rows)
    assert_reads(tmp_path)
    assert "clocks differ" in caplog.text
    save(tmp_path / "poses.txt", rows[1:])
    with pytest.raises(InputError, match="one clock"):
        read_frames(tmp_path)
    assert open_source(tmp_path, load_settings(poses="estimate")).frame_count == 6


@pytest.mark.parametrize(
    ("depth", "values"),
    [
        ("depth/{}.pgm", millimetres),
        ("depth_maps/{}.png", millimetres),
        ("Depth/{}.TIFF", lambda frame: frame.depth_m),
        ("depth/{}.npy", lambda frame: frame.depth_m[..., None]),
        ("depths/{}.npy", lambda frame: 1000.0 * frame.depth_m),
    ],
)
def test_depth_may_come_in_any_usual_file(tmp_path, depth, values):
    plain(tmp_path, depth=depth, values=values)
    assert_reads(tmp_path)


@pytest.mark.parametrize("content", [np.array([{"a": 1}]), np.zeros((2, 3, 4)), np.zeros((0, 0))])
def test_an_array_that_is_no_picture_is_unreadable(tmp_path, content):
    plain(tmp_path, depth="depth/{}.npy")
    save(tmp_path / "depth/2.npy", content)
    with pytest.raises(ValueError, match=r"unreadable picture.*2\.npy"):
        read_frames(tmp_path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("K.txt", CAMERA.matrix),
        ("intrinsics.json", {"color": PINHOLE, "depth_scale": 0.001}),
        ("camera_intrinsic.json", OPEN3D_CAMERA),
        ("camera_info.yaml", f"image_width: 320\nimage_height: 240\ncamera_matrix: {{data: {CAMERA.matrix.tolist()}}}"),
    ],
)
def test_the_calibration_may_come_in_any_usual_file(tmp_path, name, content):
    plain(tmp_path)
    (tmp_path / "intrinsic.txt").unlink()
    save(tmp_path / name, content)
    assert_reads(tmp_path)


@pytest.mark.parametrize(
    ("fields", "terms", "is_fisheye"),
    [
        (
            {"camera_model": "OPENCV", "k1": 0.1, "k2": 0.2, "p1": 0.3, "p2": 0.4},
            (0.1, 0.2, 0.3, 0.4, 0, 0, 0, 0),
            False,
        ),
        ({"distortion_params": [0.1, 0.2, 0.5, 0, 0.3, 0.4]}, (0.1, 0.2, 0.3, 0.4, 0.5, 0, 0, 0), False),
        ({"camera_model": "OPENCV_FISHEYE", "k1": 0.1, "k2": 0.2, "k3": 0.3, "k4": 0.4}, (0.1, 0.2, 0.3, 0.4), True),
    ],
)
def test_a_stated_distortion_is_put_in_opencvs_order(tmp_path, fields, terms, is_fisheye):
    save(tmp_path / "a.json", PINHOLE | fields)
    calibration = read_cameras(tmp_path / "a.json").calibration()
    assert (calibration.distortion, calibration.fisheye) == (terms, is_fisheye)


def test_a_broken_calibration_is_named_and_the_advised_flag_cures_it(tmp_path):
    open3d(tmp_path)
    pictures(tmp_path, color="image/{:06}.png", depth="depth/{:06}.png")
    save(tmp_path / "intrinsic.json", {"fx": 300})
    with pytest.raises(InputError, match=r"intrinsic\.json .* no 'fy'.*--intrinsics"):
        read_frames(tmp_path)
    assert_reads(tmp_path, intrinsics=",".join(map(str, CAMERA.pinhole)))


def test_a_negative_fy_has_left_handed_poses(tmp_path, caplog):
    plain(tmp_path)
    save(tmp_path / "intrinsic.txt", CAMERA.matrix * [1, -1, 1])
    mirrored = [np.diag([-1, 1, 1, 1]) @ frame.map_from_camera @ np.diag([1, -1, 1, 1]) for frame in frames()]
    save(tmp_path / "poses.txt", list(map(seven, mirrored)))
    assert_reads(tmp_path)
    assert "left-handed" in caplog.text


@pytest.mark.parametrize("shift", [2, 500])
def test_pictures_with_counters_of_their_own_are_paired_in_order(tmp_path, caplog, shift):
    plain(tmp_path, depth_names=range(shift, 6 + shift))
    assert_reads(tmp_path)
    assert "paired in order" in caplog.text


def test_counters_that_cannot_be_paired_are_refused(tmp_path):
    plain(tmp_path, depth_names=range(500, 506))
    (tmp_path / "rgb/3.png").unlink()
    with pytest.raises(InputError, match=r"0 to 5, .* 500 to 505.*cannot be paired"):
        read_frames(tmp_path)


@pytest.mark.parametrize("first", [0, 1])
def test_a_missing_frame_does_not_shift_the_rows(tmp_path, caplog, first):
    plain(tmp_path, range(first, first + 6))
    for path in list(tmp_path.glob("*/3.png")):
        path.unlink()
    assert_reads(tmp_path, [i for i in range(6) if i + first != 3])
    assert caplog.text == ""


def test_rows_that_may_be_off_by_one_are_pointed_out_or_refused(tmp_path, caplog):
    plain(tmp_path, range(1, 7))
    save(tmp_path / "poses.txt", [seven(np.eye(4))] * 8)
    read_frames(tmp_path)
    assert "8 entries" in caplog.text
    save(tmp_path / "poses.txt", [seven(np.eye(4))] * 5)
    with pytest.raises(InputError, match=r"5 entries.* 6 frames"):
        read_frames(tmp_path)


def test_the_advised_frame_numbers_pair_the_rows(tmp_path):
    plain(tmp_path, range(10, 70, 10))
    save(tmp_path / "poses.txt", [[10 + 10 * i, *seven(frames()[i].map_from_camera)] for i in (0, 2, 3, 5)])
    assert_reads(tmp_path, [0, 2, 3, 5])


def test_each_frame_keeps_its_own_focal_length(tmp_path):
    polycam(tmp_path)
    last = max((tmp_path / "keyframes/cameras").iterdir())
    save(last, json.loads(last.read_text()) | {"fx": 250})
    assert [frame.intrinsics for frame in read_frames(tmp_path)[0][-2:]] == [CAMERA, replace(CAMERA, fx=250)]


def test_files_for_other_programs_do_not_disturb(tmp_path):
    plain(tmp_path, depth="depth/{}.npy")
    pictures(tmp_path, values=lambda frame: frame.color)
    save(tmp_path / "transforms.json", {"base_from_camera": MOUNT.tolist()})
    assert_reads(tmp_path)


def test_nerfstudio_without_depth_is_refused_for_that(tmp_path):
    save(tmp_path / "transforms.json", {"frames": [{"file_path": "images/a.png"}]})
    with pytest.raises(InputError, match="no depth"):
        read_frames(tmp_path)


@pytest.fixture(scope="module")
def nerfstudio_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nerfstudio")
    nerfstudio(folder)
    return folder, (folder / "transforms.json").read_text()


@settings(max_examples=80, deadline=None)
@given(
    st.sampled_from(["frames", "file_path", "depth_file_path", "transform_matrix", "fl_x", "w", "k1", "depth_scale"]),
    st.sampled_from([None, "", "x", "a\0", "n" * 300, -1, 1e308, 10**400, float("nan"), [], [[1]], [1, [2]], {"a": 1}]),
    st.booleans(),
)
def test_a_damaged_listing_is_read_or_named(nerfstudio_folder, name, value, in_a_frame):
    folder, text = nerfstudio_folder
    document = json.loads(text)
    (document["frames"][2] if in_a_frame else document)[name] = value
    save(folder / "transforms.json", document)
    try:
        assert open_source(folder, load_settings()).frame_count in (5, 6)
    except InputError as error:
        assert "transforms.json" in str(error)
