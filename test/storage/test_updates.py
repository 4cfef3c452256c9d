"""A growing map as updates: to a replica, to the journal, and as a cloud."""

from functools import cache

import pytest

from agent3d_ros import InputError, load_map
from agent3d_ros.app.revising import store_at
from agent3d_ros.core.geometry import poses
from agent3d_ros.storage import replicas
from agent3d_ros.storage.exports import cloud_pace
from agent3d_ros.storage.exports.cloud_pace import CloudPace
from agent3d_ros.storage.replicas import Replica, RevisionServer
from agent3d_ros.storage.saving import RevisionStep
from agent3d_ros.storage.updates import pack_update
from support.frames import room_frames
from support.mappers import add, in_a_row, label_all, mapper_of, naming_red
from support.same_maps import assert_same

pytestmark = pytest.mark.slow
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


def caught_up(replica, server, current):
    updates = []
    while not (updates and updates[-1].complete):
        updates.append(server.update(replica.revision, current))
        replica.apply(updates[-1])
    return [len(update.archive) for update in updates]


def test_a_replica_follows_the_map_and_a_frame_costs_what_it_would_in_one_room():
    replica = Replica()
    server = RevisionServer()
    sizes = []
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
