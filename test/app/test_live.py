import json
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pytest

from agent3d_ros import Agent3DError, Edit, InputError, edit_map, load_map, load_settings, map_history, undo_map
from agent3d_ros.app.assembly import parts
from agent3d_ros.app.live import autosave as kept_map
from agent3d_ros.app.live import live_mapper as live
from agent3d_ros.app.live.live_mapper import LiveMapper
from agent3d_ros.app.revising import save_map
from agent3d_ros.core.geometry import poses
from agent3d_ros.mapping import mapper as mapper_module
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.sources.recording import Capture
from agent3d_ros.vlm.client import Usage
from support.commands import contents, run
from support.frames import overlap, points_of, room_frames
from support.mappers import SAME, mapper_of, naming_red
from support.paths import ROOT
from support.scenes import SOFA_AT
from support.server import name_every_mark
from support.stored import FORMAT_1
from support.two_rooms import BED, SOFA, by_color, captures, first_day, frames_of, the, told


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

    mapper.stop()
    mapper.save(folder)
    assert not (folder / "journal").exists()
    assert [revision.kind for revision in map_history(folder)] == ["mapper"]
    assert holds(folder, room_frames())


def test_a_long_journal_is_folded_into_the_map(start, tmp_path, monkeypatch):
    monkeypatch.setattr(kept_map, "MAX_ENTRIES", 2)
    mapper = start(map_path=(folder := tmp_path / "map"), save_period_s=0.01)
    for count in range(1, 6):
        play(mapper, [room_frames()[2 * count]])
        until(lambda count=count: holds(folder, room_frames()[2 : 2 * count + 1 : 2]))
        assert len(list(folder.glob("journal/*"))) <= 2


def test_a_reset_during_a_save_does_not_empty_the_stored_map(labelling, tmp_path, monkeypatch):
    mapper = labelling()
    play(mapper, room_frames())
    until(lambda: mapper.settled_stamp_s == mapper.fused_stamp_s)
    mapper.stop()
    gate = Gate(monkeypatch, mapper_module.Mapper, "fuse_labels")
    (saving := threading.Thread(target=mapper.save, args=[tmp_path / "map"])).start()
    assert gate.entered.wait(60)
    mapper.reset()
    gate.opened.set()
    saving.join()
    assert holds(tmp_path / "map", room_frames())
    with pytest.raises(Agent3DError, match="empty"):
        mapper.save(tmp_path / "map")


def test_two_resets_lose_no_edit(in_two_rooms, tmp_path):
    mapper, folder = in_two_rooms(), tmp_path / "map"
    mapper.edit(Edit("name", the("bed", first_day()).id, "Nest"))
    for frames in (room_frames()[:1], room_frames()[8:9]):
        mapper.reset()
        play(mapper, frames)
        until(lambda frames=frames: holds(folder, frames))
    mapper.close()
    (pinned,) = (revision for revision in map_history(folder) if revision.is_pinned)
    assert the("bed", undo_map(folder, pinned.number)).name == "Nest"


def test_no_other_program_writes_a_map_that_a_mapper_keeps(in_two_rooms, tmp_path):
    mapper, folder = in_two_rooms(), tmp_path / "map"
    before, edit = contents(folder), Edit("name", 0, "Mine")
    for write in (partial(edit_map, folder, edit), partial(undo_map, folder), partial(save_map, first_day(), folder)):
        with pytest.raises(InputError, match="running mapper keeps"):
            write()
    with pytest.raises(InputError, match="running mapper keeps"):
        in_two_rooms()
    assert contents(folder) == before
    mapper.close()
    assert edit_map(folder, edit).objects[0].name == "Mine"


def test_a_save_does_not_overwrite_an_edit_made_since_the_folder_was_loaded(start, tmp_path):
    save_map(first_day(), tmp_path / "map")
    (mapper := start()).load(tmp_path / "map")
    edit_map(tmp_path / "map", Edit("name", 0, "Mine"))
    with pytest.raises(Agent3DError, match="meanwhile"):
        mapper.save(tmp_path / "map")
    assert load_map(tmp_path / "map").objects[0].name == "Mine"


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
    assert mapper.problems.keys() <= {"aligning"}  # the last load may have had no frames to fit
    assert "unexpected error" not in mapper.drops.counts
    for name in ("map", "copy"):
        assert len(load_map(tmp_path / name).points) > 1000


def test_a_save_that_fails_is_reported_and_tried_again(start, tmp_path, monkeypatch):
    def full(*_):
        raise Agent3DError("No space left on device")

    save = kept_map.Autosave.save
    monkeypatch.setattr(kept_map.Autosave, "save", full)
    mapper = start(map_path=tmp_path / "map", save_period_s=0.02)
    play(mapper, room_frames()[:1])
    assert "No space left" in until(lambda: mapper.problems.get("saving"))
    monkeypatch.setattr(kept_map.Autosave, "save", save)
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
    play(mapper, room_frames()[:1] + room_frames()[8:9])
    until(lambda: len(load_map(folder).points) > len(before.points))
    (sofa,), (same,) = before.objects, load_map(folder).objects
    assert (same.id, same.label, same.center) == (sofa.id, sofa.label, pytest.approx(sofa.center, abs=0.05))
    assert [visit["source"] for visit in load_map(folder).provenance.visits] == [before.provenance.source, "live map"]


def test_a_mapper_carries_on_from_a_map_made_before_the_label_set_grew(labelling, tmp_path):
    names = load_labels("scannet20").names
    (tmp_path / "more.txt").write_text("\n".join([*names, "kettle"]))
    (tmp_path / "other.txt").write_text("\n".join(["kettle", *names]))
    first = labelling()
    play(first, room_frames()[:2])
    until(lambda: first.settled_stamp_s == first.fused_stamp_s)
    save_map(before := first.snapshot(), tmp_path / "map")
    after = (second := labelling(labels=tmp_path / "more.txt", map_path=tmp_path / "map")).snapshot()
    second.close()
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
    save_map(first_day(), tmp_path / "map")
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
    assert [revision.kind for revision in map_history(tmp_path / "map")] == ["map", "mapper"]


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


def test_an_edit_is_on_disk_when_it_is_acknowledged_and_outlasts_forgotten_frames(in_two_rooms, tmp_path):
    mapper, bed = in_two_rooms(save_period_s=1000), the("bed", first_day())
    play(mapper, frames_of(turn=0.3)[:4])
    mapper.edit(Edit("name", bed.id, "Nest"))
    assert '"Nest"' in (tmp_path / "map" / "objects.json").read_text()
    mapper.forget_frames()
    assert the("bed", mapper.snapshot()).name == "Nest"
    mapper.save(tmp_path / "map")
    stored = load_map(tmp_path / "map")
    assert (the("bed", stored).name, len(stored.provenance.visits)) == ("Nest", 1)


def test_undo_takes_back_the_last_edit_and_then_the_run(in_two_rooms, tmp_path):
    mapper, bed, before = in_two_rooms(), the("bed", first_day()), (tmp_path / "map" / "map.ply").read_bytes()
    play(mapper, frames_of(turn=0.3)[:4])
    mapper.edit(Edit("name", bed.id, "Nest"))
    mapper.edit(Edit("remove", bed.id))
    assert the("bed", mapper.undo()).name == the("bed", mapper.snapshot()).name == "Nest"
    assert the("bed", mapper.undo()).name is None
    assert len(mapper.undo().provenance.visits) == 1
    mapper.save_at_end()
    assert (tmp_path / "map" / "map.ply").read_bytes() == before
    assert load_map(tmp_path / "map").revision == 1


def test_live_saves_keep_answers_the_transcript_and_the_totals(in_two_rooms, tmp_path):
    folder, request = tmp_path / "map", {"prompt": "earlier", "pictures": 0, "reply": "yes", "cached": False}
    about = replace(first_day().provenance, tokens=asdict(Usage(calls=7)), timings={"segment": 5.0})
    save_map(replace(first_day(), transcript=[request], provenance=about), folder)
    mapper = in_two_rooms()
    run("ask", folder, "Where is the bed?")
    for frames in (frames_of(turn=0.3)[:4], frames_of(turn=0.3)[4:8]):
        play(mapper, frames)
        mapper.save(folder)
        seconds = mapper.load(folder).provenance.timings["geometry"]
    stored = load_map(folder)
    assert (stored.transcript, stored.provenance.tokens["calls"]) == ([request], 7)
    assert (stored.provenance.timings["segment"], seconds) == (
        5,
        pytest.approx(mapper._parts.watch.seconds["geometry"]),
    )
    (answer,) = json.loads((folder / "answers.json").read_text())
    assert (answer["revision"], answer["outdated"]) == (2, True)
    assert "Where is the bed?" in (folder / "report.html").read_text()


@pytest.mark.parametrize("offset", [(1.1, 0, 0), (0, -1.1, 0), (0.25, 0.2, 0)])
def test_after_a_reboot_in_a_shifted_frame_nothing_is_gone_and_the_map_is_aligned(in_two_rooms, tmp_path, offset):
    mapper, before, warned = in_two_rooms(), contents(tmp_path / "map"), False
    mapper.stop()  # so that the search of the whole map comes only at the end
    for capture in captures(frames_of(turn=0.3), 2e9, poses.from_euler(offset)):
        mapper._run.trial._due_s = 0
        mapper._integrate(capture, mapper._run)
        warned |= "not found" in mapper.problems["aligning"]
    mapper._save_changes(mapper._run)
    assert warned
    assert contents(tmp_path / "map") == before
    mapper._run.trial.search()
    mapper._end_trial_if_passed(mapper._run, None)
    saved = mapper.save(tmp_path / "map")
    assert (saved.changes, len(saved.rooms)) == ([], 2)
    for old, new in zip(first_day().objects, saved.objects, strict=True):
        assert new.box.center == pytest.approx(np.add(old.center, offset), abs=0.1)


def test_frames_of_another_place_are_kept_apart(in_two_rooms, tmp_path):
    mapper, before = in_two_rooms(), contents(tmp_path / "map")
    play(mapper, room_frames()[::2], far := poses.from_euler([40, 0, 0]))
    assert "too little that the map has" in mapper.problems["aligning"]
    assert mapper.snapshot().objects == first_day().objects
    mapper.stop()
    mapper.save_at_end()
    assert contents(tmp_path / "map") == before
    assert overlap(load_map(tmp_path / "map.apart").points, poses.apply(far, points_of(room_frames()[::2]))) > 0.9


def test_a_mark_that_is_added_while_labels_are_fused_is_not_cleared(monkeypatch):
    mapper = mapper_of(room_frames(), naming_red)
    mapper.observe(view := mapper.view_to_label())
    gate = Gate(monkeypatch, mapper_module, "fuse_labels")
    (fusing := threading.Thread(target=mapper.fuse_labels)).start()
    assert gate.entered.wait(60)
    mapper.observe(view)
    gate.opened.set()
    fusing.join()
    revision = mapper.revision
    mapper.fuse_labels(only_new_views=True)
    assert mapper.revision > revision


def test_one_thread_writes_the_objects(in_two_rooms, tmp_path, monkeypatch):
    threads, adopt = set(), mapper_module.Mapper._adopt

    def noted(*arguments):
        threads.add(threading.get_ident())
        adopt(*arguments)

    monkeypatch.setattr(mapper_module.Mapper, "_adopt", noted)
    mapper = in_two_rooms()
    for frame in frames_of((SOFA, BED), turn=0.3)[:10]:
        play(mapper, [frame])
        mapper.served_snapshot(with_new_labels=True)
    mapper.edit(Edit("name", the("bed", first_day()).id, "Mine"))
    mapper.save(tmp_path / "map")
    assert len(threads) == 1


def test_a_like_place_outside_the_map_does_not_move_the_map(in_two_rooms):
    mapper = in_two_rooms()
    play(mapper, frames_of(turn=0.3), poses.from_euler([40, 0, 0]))
    mapper._run.trial.search()
    assert mapper._run.trial.robot_from_map is None
    assert "align_map" in mapper.problems["aligning"]


def test_frames_that_were_let_in_at_the_end_of_the_path_are_taken_out_when_later_ones_disagree(in_two_rooms, tmp_path):
    mapper, frames = in_two_rooms(), frames_of(turn=0.3)
    mapper.stop()
    for number, capture in enumerate(captures(frames[12:] + frames[:10], 2e9, poses.from_euler([0.5, 0, 0]))):
        mapper._integrate(capture, mapper._run)
        assert number or not mapper.is_aligning
    mapper._save_changes(mapper._run)
    mapper.save_at_end()
    stored = load_map(tmp_path / "map")
    assert np.array_equal(stored.points, first_day().points)
    assert (stored.objects, stored.changes, mapper.is_aligning) == (first_day().objects, [], True)


def test_undo_goes_back_edit_by_edit_while_frames_come_and_takes_back_a_reset(in_two_rooms):
    mapper, bed = in_two_rooms(), the("bed", first_day())
    for name in ("A", "B", "C"):
        mapper.edit(Edit("name", bed.id, name))
    mapper.reset()
    for name in ("C", "B", "A", None):
        assert the("bed", mapper.undo()).name == name
        play(mapper, frames_of(turn=0.3)[:3])


def test_an_undo_to_a_map_that_the_mapper_cannot_carry_on_changes_nothing(in_two_rooms, tmp_path):
    other = replace(first_day().provenance, models={"embeddings": "another"})
    save_map(replace(first_day(), provenance=other), tmp_path / "map")
    save_map(first_day(), tmp_path / "map")
    mapper, before = in_two_rooms(), contents(tmp_path / "map")
    with pytest.raises(InputError, match="was made with"):
        mapper.undo()
    assert contents(tmp_path / "map") == before
    mapper.edit(Edit("name", 0, "It still saves"))


def test_photos_go_from_a_killed_mappers_journal_and_do_not_come_back_after_a_reset(in_two_rooms, tmp_path):
    for day in range(2):
        mapper = in_two_rooms()
        mapper.fused_stamp_s = 100 * day
        play(mapper, frames_of(turn=0.3 + day)[:3])
        until(lambda mapper=mapper: mapper.settled_stamp_s == mapper.fused_stamp_s)
        mapper.stop()
        mapper._save_changes(mapper._run)
        mapper.close()
    (mapper := in_two_rooms(labeller="none")).remove_photos()
    mapper.reset()
    play(mapper, room_frames()[:3])
    mapper.save(tmp_path / "map")
    assert [name for name, content in contents(tmp_path / "map").items() if b"JFIF" in content] == []


def test_an_edit_of_a_forgotten_object_stays_in_a_pinned_revision(labelling, tmp_path):
    mapper = labelling()
    play(mapper, room_frames()[:2])
    mapper.edit(Edit("name", until(lambda: mapper.snapshot().objects)[0].id, "Mine"))
    mapper.save(tmp_path / "map")
    mapper.forget_frames()
    play(mapper, room_frames()[8:9])
    mapper.save(tmp_path / "map")
    assert [revision.is_pinned for revision in map_history(tmp_path / "map")] == [True, False]
