import os
import random
import time

from agent3d_ros import load_map
from agent3d_ros.core.files.atomic import WORKSPACE
from agent3d_ros.srv import SaveMap
from support.bags import record
from support.frames import overlap, points_of, room_frames


def starts_saving(client, folder):
    """A request to a mapper that has only just started can be lost."""
    client.call_async(SaveMap.Request())
    deadline = time.monotonic() + 2
    while time.monotonic() < deadline:
        if (folder / WORKSPACE).exists():
            return True
        time.sleep(0.002)
    return False


def test_a_mapper_killed_while_it_saves_leaves_a_map_to_carry_on_from(probe, tmp_path):
    """AGENT3D_KILLS sets how often."""
    folder, frames, chance = tmp_path / "maps" / "map", room_frames()[:4], random.Random(0)
    mapper = probe.start("mapper", labeller="none", map_path=folder)
    probe.play(record(frames))
    probe.until(lambda: probe.statuses and probe.statuses[-1].frames_fused == 4)
    assert probe.call("save_map", SaveMap).success
    client = probe.node.create_client(SaveMap, "/agent3d/save_map")

    for kill in range(int(os.environ.get("AGENT3D_KILLS", 1))):
        assert any(starts_saving(client, folder) for _ in range(45))
        time.sleep(chance.uniform(0, 0.15))
        mapper.kill()
        mapper.wait()
        assert overlap(load_map(folder).points, points_of(frames)) > 0.97
        mapper = probe.start("mapper", labeller="none", map_path=folder)
        probe.until(lambda kills=kill + 1: probe.log.count("Carrying on from") == kills)
        assert list(folder.parent.iterdir()) == [folder]
