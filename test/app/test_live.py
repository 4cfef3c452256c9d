import os
import random
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing
from functools import partial

import numpy as np
import pytest

from agent3d_ros import Agent3DError, Edit, load_map, load_settings
from agent3d_ros.app import live, parts
from agent3d_ros.app.live import LiveMapper
from agent3d_ros.core import poses
from agent3d_ros.mapping import mapper as mapper_module
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.sources.recording import Capture
from agent3d_ros.storage import autosave, journal
from agent3d_ros.storage.store import save_map
from support.commands import contents
from support.frames import overlap, points_of, room_frames
from support.mappers import SAME, naming_red
from support.paths import ROOT
from support.scenes import SOFA_AT
from support.server import name_every_mark
from support.stored import FORMAT_1
from support.two_rooms import BED, SOFA, by_color, first_day, frames_of, the, told


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result


def play(mapper, frames, moved=SAME):
    for frame in frames:
        stamp_s, pictures = mapper.fused_stamp_s + 1, (frame.color, frame.depth_m, frame.intrinsics)
        mapper.submit(Capture(stamp_s, moved @ frame.map_from_camera, partial(tuple, pictures), moved))
        until(lambda stamp_s=stamp_s: mapper.fused_stamp_s == stamp_s)


def holds(folder, frames):
    return (folder / "manifest.json").exists() and overlap(load_map(folder).points, points_of(frames)) > 0.97


class Gate:
    """Holds up the first call of a function until the test lets it go on."""

    def __init__(self, monkeypatch, owner, name):
        self.entered, self.opened, work = threading.Event(), threading.Event(), getattr(owner, name)

        def held(*arguments, **options):
            self.entered.set()
            assert self.opened.wait(60)
            return work(*arguments, **options)

        monkeypatch.setattr(owner, name, held)


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            closing(LiveMapper(load_settings(**{"labeller": "none"} | options)))
        )


@pytest.fixture
def labelling(start, monkeypatch):
    """With red things named as sofas in place of the models, since these tests are about the threads."""
    monkeypatch.setattr(parts.Parts, "observer", None)
    monkeypatch.setattr(parts.Parts, "observe", lambda _, view: naming_red(view))
    return partial(start, labeller="embedding", labels="scannet20")


def test_changes_go_to_the_journal_and_a_whole_save_empties_it(labelling, tmp_path):
    mapper = labelling(map_path=(folder := tmp_path / "map"), save_period_s=0.05)
    play(mapper, room_frames()[8:])
    until(lambda: holds(folder, room_frames()[8:]))
    whole = (folder / "map.ply").read_bytes()
    play(mapper, room_frames()[:8])
    until(lambda: mapper.settled_stamp_s == mapper.fused_stamp_s)
    until(lambda: holds(folder, room_frames()) and load_map(folder).objects == mapper.snapshot().objects)
    assert (folder / "map.ply").read_bytes() == whole
    assert load_map(folder).objects[0].center[:2] == pytest.approx(SOFA_AT, abs=0.1)

    mapper.close()
    mapper.save(folder)
    assert journal.entries(folder) == []
    assert holds(folder, room_frames())


def test_a_long_journal_is_folded_into_the_map(start, tmp_path, monkeypatch):
    monkeypatch.setattr(autosave, "MAX_ENTRIES", 2)
    mapper = start(map_path=(folder := tmp_path / "map"), save_period_s=0.01)
    for count in range(1, 6):
        play(mapper, [room_frames()[2 * count]])
        until(lambda count=count: holds(folder, room_frames()[2 : 2 * count + 1 : 2]))
        assert len(journal.entries(folder)) <= 2


def test_a_reset_during_a_save_does_not_empty_the_stored_map(labelling, tmp_path, monkeypatch):
    mapper = labelling()
    play(mapper, room_frames())
    until(lambda: mapper.settled_stamp_s == mapper.fused_stamp_s)
    mapper.close()
    gate = Gate(monkeypatch, mapper_module.Mapper, "fuse_labels")
    (saving := threading.Thread(target=mapper.save, args=[tmp_path / "map"])).start()
    assert gate.entered.wait(60)
    mapper.reset()
    gate.opened.set()
    saving.join()
    assert holds(tmp_path / "map", room_frames())
    with pytest.raises(Agent3DError, match="empty"):
        mapper.save(tmp_path / "map")


def test_a_map_made_after_a_reset_sets_the_stored_one_aside(start, tmp_path):
    mapper = start(map_path=(folder := tmp_path / "map"), save_period_s=0.02)
    play(mapper, room_frames())
    until(lambda: holds(folder, room_frames()))
    mapper.reset()
    time.sleep(0.2)
    assert holds(folder, room_frames())
    play(mapper, room_frames()[:1])
    until(lambda: holds(folder, room_frames()[:1]))
    assert holds(tmp_path / "map.previous", room_frames())


def test_no_journal_is_added_to_a_map_that_another_program_put_there(start, tmp_path):
    mapper = start(map_path=(folder := tmp_path / "map"), save_period_s=0.02)
    play(mapper, room_frames()[:4])
    until(lambda: holds(folder, room_frames()[:4]))
    time.sleep(0.2)
    save_map(load_map(FORMAT_1), folder, "")
    play(mapper, room_frames()[4:8])
    until(lambda: holds(folder, room_frames()[:8]))
    assert len(load_map(tmp_path / "map.previous").objects) == 1


def test_a_view_that_is_labelled_across_a_reset_stays_out_of_the_new_map(labelling, monkeypatch):
    gate = Gate(monkeypatch, parts.Parts, "observe")
    mapper = labelling()
    play(mapper, room_frames()[:1])
    assert gate.entered.wait(60)
    mapper.reset()
    play(mapper, room_frames()[8:9])
    gate.opened.set()
    until(lambda: mapper.settled_stamp_s == mapper.fused_stamp_s)
    built = mapper.snapshot()
    assert built.objects == []
    assert [each.view.stamp_s for each in built.observations] == [2]


@pytest.mark.parametrize("held", [(parts.Parts, "observe"), (mapper_module, "fuse_labels")], ids=["naming", "fusing"])
def test_a_loop_closure_during_labelling_leaves_the_labels_on_their_objects(labelling, monkeypatch, held):
    gate, jump = Gate(monkeypatch, *held), poses.from_euler([0.6, 0.5, 0])
    mapper = labelling()
    play(mapper, room_frames()[:1])
    assert gate.entered.wait(60)
    play(mapper, room_frames())
    play(mapper, room_frames()[:1], jump)
    gate.opened.set()
    until(lambda: mapper.settled_stamp_s == mapper.fused_stamp_s)
    (sofa,) = mapper.snapshot().objects
    assert sofa.center[:2] == pytest.approx(jump[:2, 3] + SOFA_AT, abs=0.1)
    assert sofa.size[0] == pytest.approx(2.16, abs=0.1)


def test_frames_saves_loads_and_resets_at_once_leave_whole_maps(labelling, tmp_path):
    mapper, done, errors = labelling(map_path=tmp_path / "map", save_period_s=0.01), threading.Event(), []
    play(mapper, room_frames()[:2])
    mapper.save(tmp_path / "copy")

    def repeat(work, pause_s):
        while not done.wait(pause_s):
            try:
                work()
            except Exception as error:
                errors.extend([] if "is empty" in str(error) else [error])

    jobs = [(mapper.reset, 0.7), (mapper.snapshot, 0.05), (lambda: mapper.served_snapshot(True), 0.1)]
    jobs += [(lambda: mapper.save(tmp_path / "copy"), 0.3), (lambda: mapper.load(tmp_path / "copy"), 0.5)]
    threads = [threading.Thread(target=repeat, args=job) for job in jobs]
    for thread in threads:
        thread.start()
    for i, frame in enumerate(room_frames() * 4):
        mapper.submit(
            Capture(3.0 + i, frame.map_from_camera, partial(tuple, (frame.color, frame.depth_m, frame.intrinsics)))
        )
        time.sleep(0.06)
    done.set()
    for thread in threads:
        thread.join()
    assert errors == []
    assert mapper.problems == {}
    assert "unexpected error" not in mapper.drops.counts
    for name in ("map", "copy"):
        assert len(load_map(tmp_path / name).points) > 1000


def test_a_save_that_fails_is_reported_and_tried_again(start, tmp_path, monkeypatch):
    def full(*_):
        raise Agent3DError("No space left on device")

    monkeypatch.setattr(live, "save_map", full)
    mapper = start(map_path=tmp_path / "map", save_period_s=0.02)
    play(mapper, room_frames()[:1])
    assert "No space left" in until(lambda: mapper.problems.get("saving"))
    monkeypatch.setattr(live, "save_map", save_map)
    until(lambda: not mapper.problems and holds(tmp_path / "map", room_frames()[:1]))


def test_a_spent_token_budget_hands_labelling_to_the_local_models(start, server):
    server.script = [lambda request, _: name_every_mark(request, "wall")]
    mapper = start(labeller="vlm", vlm_model="m", vlm_url=server.url, vlm_budget_tokens=3000, vlm_cache=False)
    play(mapper, room_frames()[8:9])
    until(lambda: mapper.settled_stamp_s == mapper.fused_stamp_s)
    play(mapper, room_frames()[4::8] + room_frames()[:1])
    until(lambda: mapper.settled_stamp_s == mapper.fused_stamp_s)
    assert 1 <= len(server.requests) < len(mapper.snapshot().observations)
    assert "budget is spent" in mapper.problems["budget"]
    assert "sofa" in {thing.label for thing in mapper.snapshot().objects}


def test_a_mapper_carries_on_from_a_map_of_format_1(start, tmp_path):
    folder, before = shutil.copytree(FORMAT_1, tmp_path / "map"), load_map(FORMAT_1)
    mapper = start(map_path=folder, save_period_s=0.02)
    play(mapper, room_frames()[8:9])
    until(lambda: len(load_map(folder).points) > len(before.points))
    assert load_map(folder).objects == before.objects
    assert [visit["source"] for visit in load_map(folder).provenance.visits] == [before.provenance.source, "live map"]


def test_a_mapper_carries_on_from_a_map_made_before_the_label_set_grew(labelling, tmp_path):
    names = load_labels("scannet20").names
    (tmp_path / "more.txt").write_text("\n".join([*names, "kettle"]))
    (tmp_path / "other.txt").write_text("\n".join(["kettle", *names]))
    first = labelling()
    play(first, room_frames()[:2])
    until(lambda: first.settled_stamp_s == first.fused_stamp_s)
    save_map(before := first.snapshot(), tmp_path / "map", "")
    after = labelling(labels=tmp_path / "more.txt", map_path=tmp_path / "map").snapshot()
    assert after.objects == before.objects
    assert {each.probabilities.shape[1] for each in after.observations} == {len(after.labels)} == {21}
    with pytest.raises(Agent3DError, match="was made with labels"):
        labelling(labels=tmp_path / "other.txt", map_path=tmp_path / "map")


def test_each_kill_loses_only_the_last_moments(tmp_path):
    """Time runs ten times as fast here: a save period of 1 s stands for the usual 10, so 3 s stand for 30."""
    folder, chance = tmp_path / "map", random.Random(0)
    search = os.pathsep.join([str(ROOT / "test"), *filter(None, [os.environ.get("PYTHONPATH")])])
    first = 0
    for _ in range(int(os.environ.get("AGENT3D_KILLS", 3))):
        command = [sys.executable, "-m", "support.live_camera", folder, str(first)]
        with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": search}, stdout=subprocess.PIPE) as process:
            fused = [int(process.stdout.readline()) for _ in range(chance.randrange(14, 22))]
            time.sleep(chance.uniform(0, 0.25))
            process.kill()
        stored = load_map(folder)
        assert stored.trajectory["time_s"].max() >= fused[-1] - 30
        assert np.ptp(stored.points[:, 1]) > 0.4 * (fused[-1] - 30) / 2.5
        first = round(stored.trajectory["time_s"].max() / 2.5) + 1


def test_a_new_mapper_reports_no_correction(start, caplog):
    start()
    assert not caplog.records


@pytest.fixture
def in_two_rooms(start, monkeypatch, tmp_path):
    monkeypatch.setattr(live, "SURVEY_S", 0.1)
    monkeypatch.setattr(parts.Parts, "observer", None)
    monkeypatch.setattr(parts.Parts, "observe", lambda _, view: by_color(view))
    save_map(first_day(), tmp_path / "map", "")
    return partial(start, labeller="embedding", map_path=tmp_path / "map", save_period_s=0.1)


def test_changes_edits_and_rooms_reach_the_saved_map(in_two_rooms, tmp_path):
    mapper, bed = in_two_rooms(), the("bed", first_day())
    mapper.edit(Edit("name-room", bed.room, "den"))
    mapper.edit(Edit("label", bed.id, "futon"))
    play(mapper, frames_of((SOFA, BED), turn=0.3))
    until(lambda: told(load_map(tmp_path / "map")) == [("gone", "dresser")])
    stored = load_map(tmp_path / "map")
    assert the("futon", stored).id == bed.id
    assert stored.layout.room(bed.room).name == "den"


def test_with_align_the_map_is_untouched_until_the_robot_is_found_and_is_then_in_its_frame(in_two_rooms, tmp_path):
    before, robot_from_map = contents(tmp_path / "map"), poses.from_euler([3, -8, 0], yaw=1.0)
    mapper = in_two_rooms(align=True)
    play(mapper, room_frames()[::2])
    until(lambda: "seems to show another place" in mapper.problems["aligning"])
    with pytest.raises(Agent3DError, match="not found"):
        mapper.save(tmp_path / "map")
    assert contents(tmp_path / "map") == before

    mapper.load(tmp_path / "map", align=True)
    play(mapper, frames_of(turn=0.3), robot_from_map)
    until(lambda: not mapper.is_aligning and mapper.settled_stamp_s == mapper.fused_stamp_s)
    saved = mapper.save(tmp_path / "map")
    assert {thing.id for thing in saved.objects} == {thing.id for thing in first_day().objects}
    assert saved.changes == []
    for old, new in zip(first_day().objects, saved.objects, strict=True):
        assert new.box.center == pytest.approx(poses.apply(robot_from_map, np.array([old.center]))[0], abs=0.1)
        assert new.room == old.room
    assert not (tmp_path / "map.previous").exists()


def test_a_long_run_goes_in_rounds_and_keeps_its_ids(in_two_rooms, monkeypatch):
    monkeypatch.setattr(live, "ROUND_S", 15)
    mapper = in_two_rooms()
    for _ in range(2):
        play(mapper, frames_of(turn=0.3))
        until(lambda: mapper.settled_stamp_s == mapper.fused_stamp_s and mapper.mapper.round_length_s <= 15)
    built = mapper.snapshot()
    assert [thing.id for thing in built.objects] == [thing.id for thing in first_day().objects]
    assert len(built.observations) <= 2 * len(first_day().observations)
    assert built.changes == []
