"""Later visits to a stored map."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from agent3d_ros import Agent3DError, InputError, load_map, load_settings, update_map
from agent3d_ros.app.assembly.opening import open_for_mapping
from agent3d_ros.app.revising import save_map
from agent3d_ros.core.files.atomic import WORKSPACE
from agent3d_ros.core.geometry import poses
from agent3d_ros.mapping.alignment import fit_as_given
from agent3d_ros.mapping.relocalisation import register
from agent3d_ros.perception.observation import Observation
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.recording import Drops
from agent3d_ros.sources.scans.mesh import merge
from support.bags import START_S, record, write_bag
from support.commands import contents, run, run_json
from support.frames import room_frames, shoot
from support.mappers import mapper_of
from support.paths import DATA, needs_data
from support.scenes import as_trimesh
from support.two_rooms import BED, FURNISHED, SOFA, drive, first_day, mesh_of, the

pytestmark = pytest.mark.slow
ELSEWHERE = poses.from_euler([7, -3, 0.4], yaw=2.1)
QUICK = ("--labeller", "none", "--views", "8")


@pytest.fixture
def folder(tmp_path):
    save_map(first_day(), tmp_path / "ma carte")
    return tmp_path / "ma carte"


def scan_of(mesh, path):
    as_trimesh(mesh).export(path)
    return path


def test_a_scan_in_another_frame_is_refused_as_it_is_and_then_aligned(folder, tmp_path):
    before = contents(folder)
    scan = scan_of(mesh_of((SOFA, BED)).moved(ELSEWHERE), tmp_path / "next.ply")
    near = scan_of(mesh_of(FURNISHED).moved(poses.from_euler([1, 0.6, 0], yaw=0.3)), tmp_path / "near.ply")
    assert "add --align" in run("update", folder, near, *QUICK, expect=2).stderr
    assert contents(folder) == before

    result = run_json("update", folder, scan, "--align", *QUICK)
    assert np.array(result["map_from_source"]) @ ELSEWHERE == pytest.approx(np.eye(4), abs=0.03)
    (change,) = run_json("changes", folder)["changes"]
    gone = {"kind": "gone", "object": the("dresser", first_day()).id, "label": "dresser", "visit": 1}
    assert change.items() >= gone.items()
    assert run_json("changes", folder, "--visit", "0") == {"changes": []}
    assert "last visit is 1" in run("changes", folder, "--visit", "2", expect=2).stderr
    assert [visit["source"] for visit in json.loads((folder / "manifest.json").read_text())["visits"]] == [
        "test",
        "next.ply",
    ]


def test_a_different_room_is_refused(folder, room_ply):
    before = contents(folder)
    assert "does not fit the map" in run("update", folder, room_ply, "--align", *QUICK, expect=2).stderr
    assert contents(folder) == before


@pytest.mark.parametrize("frames", [2, 5, 6])
def test_a_part_of_a_room_of_the_same_width_with_a_like_sofa_is_refused(frames):
    with pytest.raises(Agent3DError, match="another place"):
        register(drive(room_frames()[::2][:frames], observer=Observation), first_day())


def test_a_bare_room_that_fits_two_ways_is_refused(tmp_path):
    sides = [((0, 4), (-0.1, 0)), ((0, 4), (3, 3.1)), ((-0.1, 0), (0, 3)), ((4, 4.1), (0, 3))]
    parts = [shapes.box(*side, (0, 2.4), (0.8, 0.8, 0.8)) for side in sides]
    bare = scan_of(merge([*parts, shapes.box((0, 4), (0, 3), (-0.1, 0), (0.5, 0.4, 0.3))]), tmp_path / "bare.ply")
    run("map", bare, "-o", tmp_path / "map", *QUICK)
    assert "more than one way" in run("update", tmp_path / "map", bare, "--align", *QUICK, expect=2).stderr


def test_a_bag_finds_the_sofa_gone_and_keeps_answers_and_users_files(recorded_folder, true_room, tmp_path):
    folder = shutil.copytree(recorded_folder, tmp_path / "map")
    sofa, plant = (the(label, load_map(folder)) for label in ("sofa", "plant"))
    (folder / "notes.txt").write_text("mine")
    run("edit", folder, "name", plant.id, "Fern")
    assert run_json("ask", folder, "Which room is Fern in?")["answers"][0]["objects"] == [plant.id]
    emptied = [shoot(frame.map_from_camera, sofa=False) for frame in room_frames()]
    bag = write_bag(tmp_path / "next", record(emptied, start_s=START_S + 86_400))
    result = run_json("update", folder, bag, "--views", "3", "--preset", "fast")
    assert [(change["kind"], change["object"]) for change in result["changes"]] == [("gone", sofa.id)]
    assert run_json("locate", folder, "fern")["objects"][0]["id"] == plant.id
    assert (folder / "notes.txt").read_text() == "mine"
    assert "Which room is Fern in?" in (folder / "report.html").read_text()


def test_a_visit_that_shares_nothing_with_the_map_needs_the_users_word(folder, tmp_path):
    before = contents(folder)
    far = scan_of(mesh_of((BED,)).moved(poses.from_euler([40, 0, 0])), tmp_path / "far.ply")
    assert "--trust-frame" in run("update", folder, far, *QUICK, expect=2).stderr
    assert contents(folder) == before
    result = run_json("update", folder, far, "--trust-frame", *QUICK)
    assert (result["visit"], result["changes"]) == (1, [])


@pytest.mark.parametrize("offset", [(1.1, 0), (-1.1, 0), (0, 1.1), (0.4, 0), (0, -0.3), (0.17, 0)])
def test_a_visit_that_lies_off_along_the_walls_is_aligned_or_refused(folder, tmp_path, offset, caplog):
    before = contents(folder)
    scan = scan_of(mesh_of(FURNISHED).moved(poses.from_euler([*offset, 0])), tmp_path / "off.ply")
    try:
        built = update_map(folder, scan, load_settings(labeller="none", views=8))
    except InputError as error:
        assert (np.hypot(*offset) > 0.2, "--align" in str(error), contents(folder)) == (True, True, before)
    else:
        assert np.array(built.provenance.visits[-1]["map_from_source"])[:2, 3] == pytest.approx(
            np.negative(offset), abs=0.04
        )
        assert (built.changes, "is aligned with it" in caplog.text) == ([], True)


@needs_data
def test_the_second_half_of_a_real_recording_fits_the_first_only_where_it_belongs():
    settings = load_settings(labeller="none", poses="given")
    frames = [capture.frame() for capture in open_for_mapping(DATA / "office-rgbd", settings).captures(Drops())]
    stored, later = (mapper_of(half, Observation) for half in (frames[:32], frames[32:]))
    stored = stored.snapshot()
    floors_z = [floor.z for floor in later.floors()]

    def is_accepted(off_m, yaw, count):
        shift = poses.from_euler([off_m * np.cos(yaw), off_m * np.sin(yaw), 0])
        views = [replace(each.view, map_from_camera=shift @ each.view.map_from_camera) for each in later.keyframes]
        fit = fit_as_given(views[:count], floors_z, stored)
        return fit.is_shown or (count is None and fit.is_undisputed)

    for yaw, count in product(np.arange(6) + 0.2, (1, 3, None)):
        assert [is_accepted(off_m, yaw, count) for off_m in (0.06, 0.3, 1.1)] == [True, False, False]


def test_provenance_adds_up_over_visits_and_names_no_folder(room_ply, tmp_path):
    (labels := tmp_path / "mine.txt").write_text("wall\nfloor\nsofa\n")
    run("map", room_ply, "-o", tmp_path / "map", "--labels", labels, *QUICK)
    first = load_map(tmp_path / "map").provenance
    run("update", tmp_path / "map", room_ply, "--labels", labels, *QUICK)
    second = load_map(tmp_path / "map").provenance
    assert second.frames["used"] == 2 * first.frames["used"]
    assert all(second.timings[stage] > seconds for stage, seconds in first.timings.items())
    assert [name for name, content in contents(tmp_path / "map").items() if bytes(tmp_path.parent) in content] == []


@pytest.mark.parametrize("job", ["edit", "update"])
def test_a_kill_leaves_the_earlier_map_or_the_new_one_whole(folder, tmp_path, job):
    """AGENT3D_KILLS sets how often."""
    scan = scan_of(mesh_of(FURNISHED), tmp_path / "next.ply")
    chance = random.Random(0)
    for kill in range(int(os.environ.get("AGENT3D_KILLS", 1))):
        words = ("name", "0", f"name {kill}") if job == "edit" else (scan, *QUICK)
        before = contents(folder)
        with subprocess.Popen([sys.executable, "-m", "agent3d_ros", job, folder, *words]) as process:
            while process.poll() is None and not (folder / WORKSPACE).exists():
                time.sleep(0.002)
            time.sleep(chance.uniform(0, 0.1) if kill else 0)
            process.kill()
        after = load_map(folder)
        is_done = after.objects[0].name == f"name {kill}" or after.provenance.visits[-1]["source"] == "next.ply"
        assert process.returncode in (0, -9)
        assert {
            name: each for name, each in contents(folder).items() if WORKSPACE not in name.parts
        } == before or is_done
    run("edit", folder, "name", 0, "the lock is free")
