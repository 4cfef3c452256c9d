import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh

from agent3d_ros import Agent3DError, InputError, load_map
from agent3d_ros.mapping import folders
from agent3d_ros.mapping.store import save_map
from support.commands import contents


@pytest.fixture
def folder(demo_folder, tmp_path):
    return Path(shutil.copytree(demo_folder, tmp_path / "map"))


def test_the_files_are_as_documented(demo_folder):
    manifest, objects = (json.loads((demo_folder / name).read_text()) for name in ("manifest.json", "objects.json"))
    vertex = trimesh.load(demo_folder / "map.ply").metadata["_ply_raw"]["vertex"]["data"]
    assert vertex.dtype.names == ("x", "y", "z", "red", "green", "blue", "label", "instance", "confidence")
    assert (
        manifest["format"] == 1
        and manifest["frames"] == {"used": 24, "dropped": {}}
        and manifest["map_from_source"] == np.eye(4).tolist()
    )
    assert all(
        (demo_folder / view["image"]).is_file() and np.shape(view["pose"]) == (4, 4) for view in manifest["views"]
    )
    for thing in objects:
        own = vertex[vertex["instance"] == thing["id"]]
        assert (
            {manifest["labels"][i] for i in own["label"]} == {thing["label"]}
            and thing["views"]
            and 0 < thing["confidence"] <= 1
        )
        assert abs(np.median(own["x"]) - thing["center"][0]) <= thing["size"][0] / 2 + 0.001


@pytest.mark.parametrize("can_exchange", [True, False])
def test_saving_again_changes_nothing_and_keeps_the_users_files(folder, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(folders, "_exchange", lambda a, b: False)
    (folder / "notes").mkdir()
    (folder / "notes" / "map.ply").write_text("mine")
    before = contents(folder)
    save_map(load_map(folder), folder, before[Path("report.html")].decode())
    changed = {path.name for path, content in contents(folder).items() if content != before[path]}
    assert (
        contents(folder).keys() == before.keys()
        and changed <= {"grid.jpg"}
        and list(folder.parent.iterdir()) == [folder]
    )


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failed_save_leaves_the_earlier_map_whole(folder, monkeypatch, failure):
    before, loaded = contents(folder), load_map(folder)

    def fail(*arguments, **options):
        raise failure

    monkeypatch.setattr(Path, "write_text", fail)
    with pytest.raises((KeyboardInterrupt, Agent3DError)):
        save_map(loaded, folder, "")
    assert contents(folder) == before and list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("name", ["map.ply", "arrays.npz", "objects.json", "views/003.npz", "views/003.jpg"])
def test_a_cut_off_file_is_noticed(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-27])
    with pytest.raises(InputError, match="damaged"):
        load_map(folder)


def test_a_newer_format_is_neither_read_nor_replaced(folder):
    loaded = load_map(folder)
    (folder / "manifest.json").write_text('{"format": 7}')
    for attempt in (lambda: load_map(folder), lambda: save_map(loaded, folder, "")):
        with pytest.raises(InputError, match="format 7"):
            attempt()
