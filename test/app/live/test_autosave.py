"""The folder that a live mapper keeps."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pytest

from agent3d_ros import Agent3DError, Edit, InputError, edit_map, load_map, map_history, undo_map
from agent3d_ros.app.live import autosave
from agent3d_ros.app.revising import save_map
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.vlm.client import Usage
from support.commands import contents, run
from support.frames import room_frames
from support.live import holds, play, settle, until
from support.paths import ROOT
from support.scenes import SOFA_AT
from support.stored import FORMAT_1
from support.two_rooms import BED, SOFA, first_day, frames_of, the, told

pytestmark = pytest.mark.slow


def test_changes_go_to_the_journal_and_a_whole_save_empties_it(labelling, tmp_path):
    mapper = labelling(map_path=(folder := tmp_path / "map"), save_period_s=0.05)
    play(mapper, room_frames()[8:])
    until(lambda: holds(folder, room_frames()[8:]))
    whole = (folder / "map.ply").read_bytes()
    play(mapper, room_frames()[:8])
    settle(mapper)
    until(lambda: holds(folder, room_frames()) and load_map(folder).objects == mapper.snapshot().objects)
    assert (folder / "map.ply").read_bytes() == whole
    assert load_map(folder).objects[0].center[:2] == pytest.approx(SOFA_AT, abs=0.1)

    mapper.stop()
    mapper.save(folder)
    assert not (folder / "journal").exists()
    assert [revision.kind for revision in map_history(folder)] == ["mapper"]
    assert holds(folder, room_frames())


def test_a_long_journal_is_folded_into_the_map(start, tmp_path, monkeypatch):
    monkeypatch.setattr(autosave, "MAX_ENTRIES", 2)
    mapper = start(map_path=(folder := tmp_path / "map"), save_period_s=0.01)
    for count in range(1, 6):
        play(mapper, [room_frames()[2 * count]])
        until(lambda count=count: holds(folder, room_frames()[2 : 2 * count + 1 : 2]))
        assert len(list(folder.glob("journal/*"))) <= 2


def test_two_resets_lose_no_edit(in_two_rooms, tmp_path):
    mapper = in_two_rooms()
    folder = tmp_path / "map"
    mapper.edit(Edit("name", the("bed", first_day()).id, "Nest"))
    for frames in (room_frames()[:1], room_frames()[8:9]):
        mapper.reset()
        play(mapper, frames)
        until(lambda frames=frames: holds(folder, frames))
    mapper.close()
    (pinned,) = (revision for revision in map_history(folder) if revision.is_pinned)
    assert the("bed", undo_map(folder, pinned.number)).name == "Nest"


def test_no_other_program_writes_a_map_that_a_mapper_keeps(in_two_rooms, tmp_path):
    mapper = in_two_rooms()
    folder = tmp_path / "map"
    before = contents(folder)
    edit = Edit("name", 0, "Mine")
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


def test_a_save_that_fails_is_reported_and_tried_again(start, tmp_path, monkeypatch):
    def full(*_):
        raise Agent3DError("No space left on device")

    save = autosave.Autosave.save
    monkeypatch.setattr(autosave.Autosave, "save", full)
    mapper = start(map_path=tmp_path / "map", save_period_s=0.02)
    play(mapper, room_frames()[:1])
    assert "No space left" in until(lambda: mapper.problems.get("saving"))
    monkeypatch.setattr(autosave.Autosave, "save", save)
    until(lambda: not mapper.problems and holds(tmp_path / "map", room_frames()[:1]))


def test_a_mapper_carries_on_from_a_map_of_format_1(start, tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "map")
    before = load_map(FORMAT_1)
    mapper = start(map_path=folder, save_period_s=0.02)
    play(mapper, room_frames()[:1] + room_frames()[8:9])
    until(lambda: len(load_map(folder).points) > len(before.points))
    (sofa,) = before.objects
    (same,) = load_map(folder).objects
    assert (same.id, same.label, same.center) == (sofa.id, sofa.label, pytest.approx(sofa.center, abs=0.05))
    assert [visit["source"] for visit in load_map(folder).provenance.visits] == [before.provenance.source, "live map"]


def test_a_mapper_carries_on_from_a_map_made_before_the_label_set_grew(labelling, tmp_path):
    names = load_labels("scannet20").names
    (tmp_path / "more.txt").write_text("\n".join([*names, "kettle"]))
    (tmp_path / "other.txt").write_text("\n".join(["kettle", *names]))
    first = labelling()
    play(first, room_frames()[:2])
    settle(first)
    save_map(before := first.snapshot(), tmp_path / "map")
    after = (second := labelling(labels=tmp_path / "more.txt", map_path=tmp_path / "map")).snapshot()
    second.close()
    assert after.objects == before.objects
    assert {each.probabilities.shape[1] for each in after.observations} == {len(after.labels)} == {21}
    with pytest.raises(Agent3DError, match="was made with labels"):
        labelling(labels=tmp_path / "other.txt", map_path=tmp_path / "map")


def test_each_kill_loses_only_the_last_moments(tmp_path):
    """Time runs ten times as fast here: a save period of 1 s stands for the usual 10, so 3 s stand for 30."""
    folder = tmp_path / "map"
    chance = random.Random(0)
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


def test_changes_edits_and_rooms_reach_the_saved_map(in_two_rooms, tmp_path):
    mapper = in_two_rooms()
    bed = the("bed", first_day())
    mapper.edit(Edit("name-room", bed.room, "den"))
    mapper.edit(Edit("label", bed.id, "futon"))
    play(mapper, frames_of((SOFA, BED), turn=0.3))
    until(lambda: told(load_map(tmp_path / "map")) == [("gone", "dresser")])
    stored = load_map(tmp_path / "map")
    assert the("futon", stored).id == bed.id
    assert stored.layout.room(bed.room).name == "den"


def test_live_saves_keep_answers_the_transcript_and_the_totals(in_two_rooms, tmp_path):
    folder = tmp_path / "map"
    request = {"prompt": "earlier", "pictures": 0, "reply": "yes", "cached": False}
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


def test_photos_go_from_a_killed_mappers_journal_and_do_not_come_back_after_a_reset(in_two_rooms, tmp_path):
    for day in range(2):
        mapper = in_two_rooms()
        mapper.fused_stamp_s = 100 * day
        play(mapper, frames_of(turn=0.3 + day)[:3])
        settle(mapper)
        mapper.stop()
        mapper._save_changes(mapper._run)
        mapper.close()
    (mapper := in_two_rooms(labeller="none")).remove_photos()
    mapper.reset()
    play(mapper, room_frames()[:3])
    mapper.save(tmp_path / "map")
    assert [name for name, content in contents(tmp_path / "map").items() if b"JFIF" in content] == []
