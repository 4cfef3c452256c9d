"""Edits and undos in a live mapper."""

from dataclasses import replace

import pytest

from agent3d_ros import Edit, InputError, load_map, map_history
from agent3d_ros.app.revising import save_map
from support.commands import contents
from support.frames import room_frames
from support.live import play, until
from support.two_rooms import first_day, frames_of, the

pytestmark = pytest.mark.slow


def test_an_edit_is_on_disk_when_it_is_acknowledged_and_outlasts_forgotten_frames(in_two_rooms, tmp_path):
    mapper = in_two_rooms(save_period_s=1000)
    bed = the("bed", first_day())
    play(mapper, frames_of(turn=0.3)[:4])
    mapper.edit(Edit("name", bed.id, "Nest"))
    assert '"Nest"' in (tmp_path / "map" / "objects.json").read_text()
    mapper.forget_frames()
    assert the("bed", mapper.snapshot()).name == "Nest"
    mapper.save(tmp_path / "map")
    stored = load_map(tmp_path / "map")
    assert (the("bed", stored).name, len(stored.provenance.visits)) == ("Nest", 1)


def test_undo_takes_back_the_last_edit_and_then_the_run(in_two_rooms, tmp_path):
    mapper = in_two_rooms()
    bed = the("bed", first_day())
    before = (tmp_path / "map" / "map.ply").read_bytes()
    play(mapper, frames_of(turn=0.3)[:4])
    mapper.edit(Edit("name", bed.id, "Nest"))
    mapper.edit(Edit("remove", bed.id))
    assert the("bed", mapper.undo()).name == the("bed", mapper.snapshot()).name == "Nest"
    assert the("bed", mapper.undo()).name is None
    assert len(mapper.undo().provenance.visits) == 1
    mapper.save_at_end()
    assert (tmp_path / "map" / "map.ply").read_bytes() == before
    assert load_map(tmp_path / "map").revision == 1


def test_undo_goes_back_edit_by_edit_while_frames_come_and_takes_back_a_reset(in_two_rooms):
    mapper = in_two_rooms()
    bed = the("bed", first_day())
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
    mapper = in_two_rooms()
    before = contents(tmp_path / "map")
    with pytest.raises(InputError, match="was made with"):
        mapper.undo()
    assert contents(tmp_path / "map") == before
    mapper.edit(Edit("name", 0, "It still saves"))


def test_an_edit_of_a_forgotten_object_stays_in_a_pinned_revision(labelling, tmp_path):
    mapper = labelling()
    play(mapper, room_frames()[:2])
    mapper.edit(Edit("name", until(lambda: mapper.snapshot().objects)[0].id, "Mine"))
    mapper.save(tmp_path / "map")
    mapper.forget_frames()
    play(mapper, room_frames()[8:9])
    mapper.save(tmp_path / "map")
    assert [revision.is_pinned for revision in map_history(tmp_path / "map")] == [True, False]
