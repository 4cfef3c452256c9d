import json
import re
import shutil
from dataclasses import asdict
from functools import cache

import numpy as np
import pytest

from agent3d_ros import Edit, InputError, edit_map, load_map, undo_map
from agent3d_ros.app.revising import save_map, store_at
from agent3d_ros.core.geometry import poses
from agent3d_ros.storage import replicas
from agent3d_ros.storage.exports import cloud_pace
from agent3d_ros.storage.exports.cloud_pace import CloudPace
from agent3d_ros.storage.replicas import Replica, RevisionServer
from agent3d_ros.storage.store import RevisionStep
from agent3d_ros.storage.updates import pack_update
from support.commands import contents
from support.frames import room_frames
from support.mappers import add, in_a_row, label_all, mapper_of, naming_red
from support.stored import FORMAT_1, FORMAT_2, FORMAT_2_VISITS

JUMP = poses.from_euler([0.4, -0.3, 0], yaw=0.12)


@cache
def history():
    """Four rooms; then one more frame; then a loop closure."""
    frames = in_a_row(room_frames(), 4)
    mapper = mapper_of(frames, naming_red)
    first = label_all(mapper)
    add(mapper, frames[-16])
    second = mapper.snapshot()
    add(mapper, frames[-16], JUMP, JUMP)
    return first, second, label_all(mapper)


def assert_same(copy, original):
    assert np.array_equal(copy.points, original.points)
    assert np.array_equal(copy.point_instances, original.point_instances)
    assert copy.objects == original.objects
    assert np.array_equal(copy.occupancy.cells, original.occupancy.cells)
    assert np.array_equal(copy.trajectory["position"], original.trajectory["position"])
    assert copy.embeddings.keys() == original.embeddings.keys()
    for ours, theirs in zip(copy.observations, original.observations, strict=True):
        assert ours.view.jpeg == theirs.view.jpeg
        assert np.array_equal(ours.view.map_from_camera, theirs.view.map_from_camera)
        assert np.array_equal(ours.regions, theirs.regions)


def caught_up(replica, server, current):
    updates = []
    while not (updates and updates[-1].complete):
        updates.append(server.update(replica.revision, current))
        replica.apply(updates[-1])
    return [len(update.archive) for update in updates]


def test_a_replica_follows_the_map_and_a_frame_costs_what_it_would_in_one_room():
    replica, server, sizes = Replica(), RevisionServer(), []
    for current in history():
        held = replica.map.geometry
        sizes.append(sum(caught_up(replica, server, current)))
        assert_same(replica.map, current)
        sizes.append(len(replica.map.geometry.changes_since(held)))
    _, all_blocks, change_bytes, changed_blocks = sizes[:4]
    one_room = mapper_of(room_frames(), naming_red)
    before = label_all(one_room)
    add(one_room, room_frames()[0])
    assert change_bytes < 1.3 * len(pack_update(before, one_room.snapshot()))
    assert changed_blocks < all_blocks / 8


def test_a_large_map_comes_in_parts_and_a_restarted_server_starts_again(monkeypatch):
    monkeypatch.setattr(replicas, "MAX_UPDATE_BYTES", 2_000_000)
    replica = Replica()
    assert len(caught_up(replica, RevisionServer(), history()[2])) > 5
    caught_up(replica, RevisionServer(), history()[0])
    assert_same(replica.map, history()[0])


@pytest.fixture
def journalled(tmp_path):
    first, second, third = history()
    with store_at(folder := tmp_path / "map") as store:
        stored = store.commit(first, RevisionStep("mapper"), None)
        for current in (second, third):
            stored = store.append(stored, current, RevisionStep("mapper", amends=True))
    return folder


def test_a_map_opens_with_its_journal(journalled):
    assert_same(load_map(journalled), history()[2])


def test_a_gap_in_the_journal_is_damage(journalled):
    (journalled / "journal" / "000000.npz").unlink()
    with pytest.raises(InputError, match="damaged"):
        load_map(journalled)


def files_of(folder):
    names = (path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*.*")))
    return [
        (folder, name)
        for name in names
        if name not in ("report.html", "answers.json") and not re.match(r"views/0(0[2-9]|1)", name)
    ]


@pytest.mark.parametrize(
    ("fixture", "name"), files_of(FORMAT_1) + files_of(FORMAT_2_VISITS), ids=lambda each: str(each)[-17:]
)
def test_any_file_with_a_third_zeroed_is_refused(tmp_path, fixture, name):
    file = shutil.copytree(fixture, tmp_path / "map") / name
    content, third = bytearray(file.read_bytes()), max(1, file.stat().st_size // 3)
    content[third : 2 * third] = bytes(third)
    file.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        load_map(tmp_path / "map")


def test_format_1_keeps_its_objects_and_points_through_a_save(tmp_path):
    save_map(old := load_map(FORMAT_1), tmp_path / "map")
    assert_same(load_map(tmp_path / "map"), old)
    (written,) = json.loads((FORMAT_1 / "objects.json").read_text())
    opened = json.loads(json.dumps(asdict(old.objects[0])))
    in_the_scene = {"room": 0, "on": None, "inside": None, "name": None, "corrected": False, "description": None}
    assert opened == written | {"storey": 0, "crops": [], "guess": None, "box": opened["box"]} | in_the_scene
    bodies = [(folder / "map.ply").read_bytes() for folder in (FORMAT_1, tmp_path / "map")]
    assert bodies[0] == bodies[1]


def test_a_users_file_in_a_format_1_map_is_not_overwritten_by_a_new_name(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "map")
    (folder / "trajectory.txt").write_text("mine")
    with pytest.raises(InputError, match="Rename it"):
        save_map(load_map(folder), folder)
    assert (folder / "trajectory.txt").read_text() == "mine"


def assert_is_the_released_map(stored):
    things = [(thing.id, thing.label, thing.name, thing.room, thing.corrected) for thing in stored.objects]
    assert things == [(0, "sofa", "Big Red", 0, False), (2, "futon", None, 1, True), (4, "dresser", None, 0, True)]
    assert [(room.id, room.name) for room in stored.rooms] == [(0, None), (1, "den")]
    assert [(change.kind, change.object, change.visit) for change in stored.changes] == [("gone", 3, 1)]
    assert [visit["source"] for visit in stored.provenance.visits] == ["test", "test", "live map"]
    assert (stored.history.merged, list(stored.history.removed)) == ({5: 4}, [1])
    assert (len(stored.points), len(stored.observations)) == (44202, 19)
    assert stored.points.sum(dtype=float) == pytest.approx(273066.1456, abs=1e-3)


def test_a_released_map_of_format_2_opens_whole_takes_an_edit_and_goes_back(tmp_path):
    folder = shutil.copytree(FORMAT_2_VISITS, tmp_path / "map")
    assert_is_the_released_map(load_map(folder))
    assert contents(folder) == contents(FORMAT_2_VISITS)
    edit_map(folder, Edit("name", 0, "Big Red"))
    assert_is_the_released_map(load_map(folder))
    assert_same(load_map(folder), load_map(FORMAT_2_VISITS))
    (answer,) = json.loads((folder / "answers.json").read_text())
    assert (answer["question"], answer["outdated"], len(answer["views"])) == ("Where is Big Red?", True, 1)
    undo_map(folder)
    released = contents(FORMAT_2_VISITS).items()
    assert [name.name for name, content in released if (folder / name).read_bytes() != content] == ["answers.json"]


def test_a_journal_that_no_release_wrote_is_refused(tmp_path):
    with pytest.raises(InputError, match="damaged"):
        load_map(FORMAT_2)
    stored = load_map(shutil.copytree(FORMAT_2, tmp_path / "map", ignore=shutil.ignore_patterns("journal")))
    assert [(thing.id, thing.label, thing.storey) for thing in stored.objects] == [(0, "sofa", 0)]


def test_a_recordings_trajectory_is_written_for_each_frame_used(recorded_folder):
    rows, manifest = (
        np.loadtxt(recorded_folder / "trajectory.txt"),
        json.loads((recorded_folder / "manifest.json").read_text()),
    )
    assert rows[:, 0] == pytest.approx(0.2 * np.arange(manifest["frames"]["used"]), abs=1e-4)
    cameras = [poses.from_quaternion(row[1:4], row[4:]) for row in rows]
    assert np.allclose(cameras, [frame.map_from_camera for frame in room_frames()], atol=1e-4)
    assert manifest["poses"] == "given"
    assert manifest["visits"][0].pop("read_with")["color_topic"] == "/camera/color/image_raw"
    assert manifest["visits"] == [{"source": "bag", "time": manifest["start_s"], "map_from_source": np.eye(4).tolist()}]


def test_a_large_cloud_is_sent_again_only_to_listeners_and_not_at_once(monkeypatch):
    monkeypatch.setattr(cloud_pace, "SMALL_POINTS", 1000)
    first, second, moved = (built.geometry for built in history())
    pace = CloudPace()
    assert pace.is_due(first, 0, 0.0)
    assert not pace.is_due(second, 0, 100.0)
    assert pace.is_due(second, 1, 100.0)
    assert not pace.is_due(first, 1, 100.1)
    assert pace.is_due(first, 1, 200.0)
    assert pace.is_due(moved, 0, 300.0)
