"""The inputs of ../shared/cases, each with what its row expects."""

import subprocess
import sys

import numpy as np
import pytest

from agent3d_ros import build_map, load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.opening import open_source
from support.commands import run
from support.frames import office_frames, overlap
from support.paths import DATA, needs_data

pytestmark = needs_data


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    subprocess.run([sys.executable, "-B", DATA.parent / "cases" / "make.py", folder], check=True)
    return folder


def geometry(source):
    return build_map(source, settings=load_settings(labeller="none", views=8))


@pytest.fixture(scope="module")
def clean(cases):
    return geometry(cases / "clean")


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("inverted-poses", "--pose-direction=world-to-camera"),
        ("optical-in-name-only", "--camera-axes=body"),
        ("aligned-depth-wrong-info", "--depth-aligned=yes"),
        ("zero-stamps", "the bag's own times"),
        ("two-robots", None),
        ("odom-below-body", None),
        ("label-picture", None),
        ("untimed-poses", None),
        ("sideways-camera", None),
        ("stray-scanner", None),
    ],
)
def test_it_gives_the_office(cases, clean, name, warning):
    built = geometry(cases / name)
    assert overlap(built.points, clean.points) > 0.97
    assert built.provenance.frames == {"used": 16, "dropped": {}}
    assert [warning in each for each in built.provenance.warnings] == ([True] if warning else [])
    assert all(each.view.intrinsics.width == 640 for each in built.observations)
    assert np.allclose(built.colors.mean(axis=0), clean.colors.mean(axis=0), atol=6)


def test_a_bare_optical_pose_gives_the_office_level(cases, clean):
    built = geometry(cases / "bare-optical-pose")
    office_from_map = office_frames()[0].map_from_camera @ poses.invert(built.map_from_source)
    assert overlap(poses.apply(office_from_map, built.points), clean.points) > 0.97
    assert office_from_map[2, 2] > np.cos(np.radians(2))
    assert "--camera-mount" in built.provenance.warnings[0]


def test_frames_with_null_poses_are_dropped(cases):
    assert geometry(cases / "tracking-lost").provenance.frames == {"used": 14, "dropped": {"tracking was lost": 2}}


def test_the_topics_that_were_chosen_are_printed(cases, tmp_path):
    printed = run("map", cases / "label-picture", "-o", tmp_path / "map", "--labeller", "none").stdout
    assert "color_topic /camera/color/image_raw/compressed" in printed


@pytest.mark.parametrize(("name", "roll_deg"), [("pcl-cloud", 0), ("splat", 0), ("tilted-cloud", 20)])
def test_a_cloud_is_the_office_level_and_in_its_colours(cases, clean, caplog, name, roll_deg):
    scan = open_source(cases / f"{name}.ply", load_settings(), needs_color=True)
    assert (scan.map_from_source @ poses.from_euler([0, 0, 0], np.radians(roll_deg)))[2, 2] > np.cos(np.radians(1))
    assert np.allclose(255 * scan.mesh.colors.mean(axis=0), clean.colors.mean(axis=0), atol=15)
    assert ("tilted" in caplog.text) == bool(roll_deg)


@pytest.mark.parametrize(
    ("name", "crate", "warning"),
    [
        ("saved-world", (1.5, 1.5), ""),
        ("ampersand-world", None, "&"),
        ("stray-model", None, "crate"),
        ("fuel-world", None, ""),
    ],
)
def test_a_world_is_its_room(cases, caplog, name, crate, warning):
    vertices = open_source(cases / name, load_settings()).mesh.vertices
    inside = vertices[(np.abs(vertices[:, :2]) < 2.9).all(axis=1)]
    assert np.allclose(np.ptp(vertices, axis=0), (6.1, 6.1, 2.6))
    assert (tuple(inside[:, :2].mean(axis=0).round(2)) if len(inside) else None) == crate
    assert warning in caplog.text
    assert bool(caplog.text) == bool(warning)
