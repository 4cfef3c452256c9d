import errno
import io
import os
import random
import shutil
import subprocess
import sys
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from agent3d_ros import Agent3DError, InputError, build_map, load_map, load_settings
from agent3d_ros.app.revising import save_map
from agent3d_ros.core import limits
from agent3d_ros.core.files import atomic as folders
from agent3d_ros.core.files.spill import SpillFile
from agent3d_ros.storage.format.reader import MapReader
from agent3d_ros.storage.revisions.commit import Commit
from agent3d_ros.storage.saving import check_destination
from agent3d_ros.storage.updates import NO_MAP, apply_update
from support.commands import contents
from support.paths import ROOT
from support.stored import FORMAT_1


@pytest.fixture
def folder(tmp_path):
    save_map(load_map(FORMAT_1), tmp_path / "map")
    return tmp_path / "map"


def test_saving_again_changes_nothing_but_the_log(true_demo_folder, tmp_path):
    folder = Path(shutil.copytree(true_demo_folder, tmp_path / "map"))
    (folder / "answers.json").unlink(missing_ok=True)
    save_map(load_map(folder), folder)
    before = contents(folder)
    save_map(load_map(folder), folder)
    assert contents(folder).keys() == before.keys()
    assert {path.name for path, content in contents(folder).items() if content != before[path]} == {"log.json"}
    assert all(
        before[name] == (true_demo_folder / name).read_bytes() for name in map(Path, ("map.ply", "manifest.json"))
    )
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failed_save_leaves_the_earlier_map_whole(folder, monkeypatch, failure):
    before = contents(folder)
    loaded = load_map(folder)

    def fail(*arguments, **options):
        raise failure

    monkeypatch.setattr(Commit, "finish", fail)
    with pytest.raises((KeyboardInterrupt, Agent3DError)):
        save_map(loaded, folder)
    assert contents(folder) == before
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("name", ["map.ply", "arrays.npz", "objects.json", "views/001.npz", "views/001.jpg"])
def test_a_cut_off_file_is_noticed(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-27])
    with pytest.raises(InputError, match="damaged"):
        load_map(folder)


def test_a_newer_format_is_neither_read_nor_replaced(folder):
    loaded = load_map(folder)
    (folder / "manifest.json").write_text('{"format": 7}')
    for attempt in (lambda: load_map(folder), lambda: save_map(loaded, folder)):
        with pytest.raises(InputError, match="format 7"):
            attempt()


def bad_day(day, place, before=()):
    search = os.pathsep.join([str(ROOT / "test"), *filter(None, [os.environ.get("PYTHONPATH")])])
    command = [*before, sys.executable, "-m", "support.bad_days", day, FORMAT_1, place]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": search}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_a_save_killed_at_any_moment_leaves_one_whole_map(tmp_path):
    bad_day("kill", tmp_path)


@pytest.mark.slow
def test_a_full_disk_leaves_the_earlier_map_whole(tmp_path):
    mount = 'mount -t tmpfs -o size=3m tmpfs "$0" && exec "$@"'
    small_disk = ["unshare", "--mount", "--map-root-user", "sh", "-c", mount, tmp_path]
    if not shutil.which("unshare") or subprocess.run([*small_disk, "true"], capture_output=True).returncode:
        pytest.skip("no small disk can be mounted here")
    bad_day("fill", tmp_path, small_disk)


@pytest.mark.slow
def test_the_map_command_killed_while_it_saves(folder, room_ply):
    """AGENT3D_KILLS sets how often."""
    command = [sys.executable, "-m", "agent3d_ros", "map", room_ply, "-o", folder, "--labeller", "none"]
    chance = random.Random(0)
    for kill in range(int(os.environ.get("AGENT3D_KILLS", 1))):
        views = 3 + kill % 2
        earlier = len(load_map(folder).observations)
        with subprocess.Popen([*command, "--planner", "random", "--views", str(views)]) as process:
            while process.poll() is None and not (folder / folders.WORKSPACE).exists():
                time.sleep(0.002)
            time.sleep(chance.uniform(0, 0.15))
            process.kill()
        assert process.returncode in (0, -9)
        assert len(load_map(folder).observations) in (earlier, views)


def test_a_save_in_progress_is_not_cleared_away(folder):
    with folders.drafting(folder) as draft:
        draft.write("notes.txt", b"new")
        load_map(folder)
    assert (folder / "notes.txt").read_text() == "new"


def test_a_map_that_is_replaced_while_it_loads_is_not_a_mixture(folder, monkeypatch):
    first = load_map(folder)
    read_view = MapReader._observation

    def save_in_between(*arguments):
        monkeypatch.undo()
        save_map(replace(first, observations=first.observations[::-1]), folder)
        return read_view(*arguments)

    monkeypatch.setattr(MapReader, "_observation", save_in_between)
    loaded = load_map(folder)
    view = loaded.observations[0].view
    expected = first.observations[loaded.revision - 1].view
    assert view.jpeg == expected.jpeg
    assert np.array_equal(view.map_from_camera, expected.map_from_camera)


def test_a_place_that_cannot_take_a_map_is_refused_before_the_work(folder):
    for place, message in (
        (folder / "views", "left as it is"),
        (folder / "map.ply", "left as it is"),
        (folder / "map.ply/a", "Cannot write"),
    ):
        with pytest.raises(InputError, match=message):
            check_destination(place)


def test_archives_that_unpack_without_end_are_refused(folder, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHUNK_BYTES", 1_000_000)
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("keys.npy", bytes(2_000_000))
    folder = Path(shutil.copytree(FORMAT_1, folder.with_name("old")))  # it has no checksums to notice the change
    (folder / "arrays.npz").write_bytes(content.getvalue())
    with pytest.raises(InputError, match="1000 times its size"):
        load_map(folder)
    with pytest.raises(ValueError, match="1000 times its size"):
        apply_update(NO_MAP, content.getvalue(), SpillFile(1))


@pytest.mark.slow
def test_a_source_whose_name_is_not_utf_8_is_saved(room_ply, tmp_path):
    source = shutil.copy(room_ply, tmp_path / os.fsdecode(b"caf\xe9.ply"))
    build_map(source, tmp_path / "map", load_settings(labeller="none", views=1, planner="random"))
    assert "<h1>caf?.ply</h1>" in (tmp_path / "map" / "report.html").read_text()
