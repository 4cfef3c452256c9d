import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from agent3d_ros import InputError, build_map, load_map, load_settings
from agent3d_ros.core.geometry import poses
from support.frames import CAMERA, overlap, points_of, room_frames, shoot
from support.paths import DATA, needs_data
from support.server import cameras


def geometry(source, **options):
    return build_map(source, settings=load_settings(labeller="none", **{"views": 2, **options}))


def write_pictures(frame, color, depth, per_metre=1000, scale=1):
    for path, pixels in (
        (color, cv2.resize(frame.color[..., ::-1], None, fx=scale, fy=scale)),
        (depth, np.round(frame.depth_m * per_metre).astype(np.uint16)),
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), pixels)


def tum_row(time_s, pose):
    return " ".join(map(str, [time_s, *pose[:3, 3], *poses.quaternion_of(pose)]))


def tum(folder, frames):
    for i, frame in enumerate(frames):
        write_pictures(frame, folder / f"rgb/{i}.png", folder / f"depth/{i}.png", 5000)
    for name, lag_s in (("rgb", 0.01), ("depth", 0)):
        (folder / f"{name}.txt").write_text(
            "# timestamp filename\n" + "".join(f"{100 + i + lag_s} {name}/{i}.png\n" for i in range(len(frames)))
        )
    rows = [
        tum_row(100 + i + side, poses.from_euler([side, 0, 0]) @ f.map_from_camera)
        for i, f in enumerate(frames)
        for side in (-0.1, 0.1)
    ]
    (folder / "groundtruth.txt").write_text("\n".join(rows))
    return {"intrinsics": f"{CAMERA.fx},{CAMERA.fy},{CAMERA.cx},{CAMERA.cy}"}


def scannet(folder, frames):
    for name in ("pose", "intrinsic"):
        (folder / name).mkdir()
    for i, frame in enumerate(frames):
        write_pictures(frame, folder / f"color/{i}.jpg", folder / f"depth/{i}.png", scale=2)
        np.savetxt(folder / f"pose/{i}.txt", frame.map_from_camera)
    for name, camera in (("color", CAMERA.resized(640, 480)), ("depth", CAMERA)):
        np.savetxt(folder / f"intrinsic/intrinsic_{name}.txt", np.pad(camera.matrix, (0, 1)) + np.diag([0, 0, 0, 1]))


def replica(folder, frames):
    for i, frame in enumerate(frames):
        write_pictures(frame, folder / f"results/frame{i:06d}.jpg", folder / f"results/depth{i:06d}.png", 6553.5)
    np.savetxt(folder / "traj.txt", [frame.map_from_camera.ravel() for frame in frames])
    (folder.parent / "cam_params.json").write_text(json.dumps({"camera": {**vars(CAMERA), "scale": 6553.5}}))


def seven_scenes(folder, frames):
    for i, frame in enumerate(frames):
        stem = folder / f"seq-0{1 + i // 8}" / f"frame-{i % 8:06d}"
        write_pictures(frame, stem.with_suffix(".color.png"), stem.with_suffix(".depth.png"))
        np.savetxt(stem.with_suffix(".pose.txt"), frame.map_from_camera, delimiter="\t", newline="\t\r\n")
    np.savetxt(folder / "camera-intrinsics.txt", CAMERA.matrix)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "room").mkdir()
    return tmp_path / "room"


@pytest.mark.slow
@pytest.mark.parametrize("layout", [tum, scannet, replica, seven_scenes])
def test_each_layout_gives_the_room(folder, layout):
    built = geometry(folder, **(layout(folder, room_frames()) or {}))
    assert overlap(built.points, points_of(room_frames())) > 0.99
    assert built.provenance.frames == {
        "used": 16,
        "dropped": {},
    }


def test_lost_tracking_and_broken_pictures_are_counted(folder):
    scannet(folder, room_frames())
    np.savetxt(folder / "pose/3.txt", np.full((4, 4), -np.inf))
    (folder / "depth/5.png").write_bytes((folder / "depth/5.png").read_bytes()[:900])
    (folder / "color/7.jpg").unlink()
    about = geometry(folder).provenance
    assert about.frames == {"used": 13, "dropped": {"no pose": 1, "unreadable picture": 1, "no colour image": 1}}
    assert len(about.warnings) == 3


@pytest.mark.slow
@pytest.mark.parametrize("tilt", [(0.1, 0), (-np.pi / 2, 0), (2.0, 0.4), (np.pi, 0), (0, np.pi / 2)])
def test_up_is_found_in_a_tilted_world(folder, tilt):
    source_from_room = poses.from_euler([1, 2, 3], *tilt)
    replica(
        folder, [replace(frame, map_from_camera=source_from_room @ frame.map_from_camera) for frame in room_frames()]
    )
    assert (geometry(folder).map_from_source @ source_from_room)[2, 2] > np.cos(np.radians(0.5))


@pytest.mark.slow
def test_a_camera_on_its_side_does_not_tilt_a_level_world(folder):
    replica(
        folder, [shoot(frame.map_from_camera @ poses.from_euler([0, 0, 0], yaw=np.pi / 2)) for frame in room_frames()]
    )
    assert np.array_equal(geometry(folder).map_from_source, np.eye(4))


@pytest.mark.slow
def test_blurred_frames_lose_to_sharp_ones(folder):
    frames = room_frames(48)
    replica(folder, [replace(f, color=cv2.blur(f.color, (13, 1))) if i % 2 == 0 else f for i, f in enumerate(frames)])
    chosen = [round(30 * observation.view.stamp_s) for observation in geometry(folder, views=6).observations]
    assert len(chosen) == 6
    assert all(i % 2 for i in chosen)


@pytest.mark.slow
def test_the_vlms_cameras_snap_to_real_frames(folder, server):
    replica(folder, room_frames())
    server.script = [cameras((1, 4, "right"), (4, 8, "back"))]
    chosen = [o.view.map_from_camera for o in geometry(folder, vlm_model="m", vlm_url=server.url).observations]
    assert [poses.heading(pose) for pose in chosen] == pytest.approx([0, -np.pi / 2], abs=0.45)
    assert all(any(np.allclose(pose, frame.map_from_camera) for frame in room_frames()) for pose in chosen)


def test_a_tum_folder_from_windows_with_spaces_and_accents(tmp_path):
    (folder := tmp_path / "séjour [1]").mkdir()
    options = tum(folder, room_frames()[:3])
    (folder / "rgb").rename(folder / "vue d'été")
    listing = (folder / "rgb.txt").read_text().replace(" rgb/", ";vue d'été\\").replace("\n", ";;\r\n")
    (folder / "rgb.txt").write_bytes(listing.encode("utf-8-sig"))
    build_map(folder, tmp_path / "ma carte", load_settings(labeller="none", views=1, **options))
    assert overlap(load_map(tmp_path / "ma carte").points, points_of(room_frames()[:3])) > 0.99
    (folder / "rgb.txt").write_text("100,01;rgb/0.png")
    with pytest.raises(InputError, match=r"rgb\.txt, line 1"):
        geometry(folder, **options)


@needs_data
def test_the_real_kitchen_is_levelled_and_the_real_office_left_as_it_is():
    assert geometry(DATA / "kitchen-rgbd").map_from_source[2, :3] @ (0.003, -0.896, -0.444) > np.cos(np.radians(2))
    office = geometry(DATA / "office-rgbd")
    assert np.array_equal(office.map_from_source, np.eye(4))
    assert (np.ptp(office.points, axis=0) < (6, 6, 3.5)).all()
    assert np.allclose(office.trajectory["position"][1], np.loadtxt(DATA / "office-rgbd" / "gt_pose.txt")[3, 1:4])


@pytest.mark.slow
def test_a_stray_scanner_capture_in_portrait_is_upright_and_leaves_out_guessed_depth(folder):
    frames = [frame.turned(1) for frame in room_frames()]
    y_up = poses.from_euler([0, 0, 0], roll=-np.pi / 2)
    video = cv2.VideoWriter(str(folder / "rgb.mp4"), cv2.VideoWriter_fourcc(*"mp4v"), 60, (240, 320))
    rows = ["timestamp, frame, x, y, z, qx, qy, qz, qw, fx"]
    (folder / "confidence").mkdir()
    for i, frame in enumerate(frames):
        video.write(frame.color[..., ::-1].copy())
        is_guess = np.indices(frame.depth_m.shape).sum(axis=0) < 60
        write_pictures(
            replace(frame, depth_m=np.where(is_guess, 0.3, frame.depth_m)),
            folder / "a.png",
            folder / f"depth/{i:06}.png",
        )
        cv2.imwrite(str(folder / f"confidence/{i:06}.png"), np.uint8(2 * ~is_guess))
        rows.append(tum_row(f"{9 + i} {i:06}", y_up @ frame.map_from_camera).replace(" ", ", ") + ", 1")
    video.release()
    (folder / "odometry.csv").write_text("\n".join(rows))
    np.savetxt(folder / "camera_matrix.csv", frames[0].intrinsics.matrix, delimiter=", ")
    built = geometry(folder)
    assert overlap(built.points, points_of(room_frames())) > 0.99
    assert built.provenance.warnings == []
    assert built.observations[0].view.intrinsics.width == 320
