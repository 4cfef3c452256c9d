from functools import cache

import pytest

from agent3d_ros import Edit, InputError, load_map
from agent3d_ros.app.revising import save_map
from agent3d_ros.mapping.objects.edits import edited
from support.two_rooms import BED, BOX, FURNISHED, SOFA, drive, first_day, frames_of, next_day, the, told

pytestmark = pytest.mark.slow


@cache
def with_a_box():
    return drive(frames_of((*FURNISHED, BOX)))


def of(label):
    return the(label, first_day()).id


def test_edits_outlive_saving_and_a_visit(tmp_path):
    bedroom = the("bed", first_day()).room
    edits = [
        Edit("name", of("sofa"), "  the Reception  Sofa "),
        Edit("label", of("dresser"), "tool chest"),
        Edit("remove", of("bed")),
        Edit("name-room", bedroom, "Zoë's room"),
    ]
    save_map(edited(first_day(), edits), tmp_path / "map")
    later = next_day(start=load_map(tmp_path / "map"))
    assert {(thing.id, thing.label, thing.name) for thing in later.objects} == {
        (of("sofa"), "sofa", "the Reception Sofa"),
        (of("dresser"), "tool chest", None),
    }
    assert later.layout.room(bedroom).name == "Zoë's room"
    assert set(later.point_labels[later.point_instances == of("dresser")]) == {later.labels.index("tool chest")}
    assert later.changes == []


def test_a_name_and_a_label_move_with_the_thing():
    named = edited(first_day(), [Edit("name", of("dresser"), "Old Blue"), Edit("label", of("dresser"), "cabinet")])
    later = next_day((SOFA, BED, ("dresser", 6.4, 3.6)), start=named)
    assert told(later) == [("moved", "cabinet")]
    assert the("cabinet", later).name == "Old Blue"


def test_a_successor_does_not_inherit_a_name():
    named = edited(first_day(), [Edit("name", of("dresser"), "Old Blue")])
    assert the("washing machine", next_day((SOFA, BED, ("washing machine", 1.0, 3.6)), start=named)).name is None


def test_merged_objects_stay_one():
    first = with_a_box()
    dresser = the("dresser", first).id
    box = the("box", first).id
    later = next_day((*FURNISHED, BOX), start=edited(first, [Edit("merge", dresser, other=box)]))
    assert sorted(thing.label for thing in later.objects) == ["bed", "dresser", "sofa"]
    assert the("dresser", later).size[2] == pytest.approx(1.25, abs=0.08)
    with pytest.raises(InputError, match=f"now part of object {dresser}"):
        edited(later, [Edit("name", box, "x")])


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        (lambda: [Edit("name", 99, "x")], "not in the map"),
        (lambda: [Edit("name-room", 99, "x")], "agent3d rooms"),
        (lambda: [Edit("rename", 0, "x")], "no edit"),
        (lambda: [Edit("name", 0, "?!")], "no name"),
        (lambda: [Edit("name", 0, "x" * 101)], "no name"),
        (lambda: [Edit("label", 0, "")], "no name"),
        (lambda: [Edit("label", 0, "wall")], "part of the building"),
        (lambda: [Edit("merge", 0, other=0)], "two objects"),
        (lambda: [Edit("merge", of("sofa"), other=of("bed"))], "apart"),
        (lambda: [Edit("remove", 0), Edit("remove", 0)], "was removed"),
        (lambda: [Edit("name", 0, "The Desk"), Edit("name-room", 0, "desk")], "already the name of object 0"),
    ],
)
def test_a_bad_edit_names_its_cause(edits, cause):
    with pytest.raises(InputError, match=cause):
        edited(first_day(), edits())
    assert not any(thing.name for thing in first_day().objects)
    assert first_day().history.removed == {}


def test_an_edit_leaves_far_objects_as_they_are_and_mends_what_stood_on_its_own():
    built = with_a_box()
    dresser, box, bed = (the(label, built) for label in ("dresser", "box", "bed"))
    changed = edited(built, [Edit("remove", dresser.id)])
    assert (box.on, the("box", changed).on) == (dresser.id, None)
    assert (the("bed", changed), changed.sightings(bed.id)) == (bed, built.sightings(bed.id))
    assert changed.sightings(bed.id)
