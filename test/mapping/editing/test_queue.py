from dataclasses import replace

import pytest

from agent3d_ros import Edit, review_queue
from agent3d_ros.mapping.editing.queue import ReviewQueue
from agent3d_ros.mapping.objects.edits import edited
from support.clicking import lacking_the_box, with_a_box
from support.two_rooms import LOUNGE_STOP, drive, frames_of, the

pytestmark = pytest.mark.slow


def test_a_missed_thing_comes_first_unless_a_person_removed_it():
    box = the("box", with_a_box())
    first, *others = review_queue(lacking_the_box())
    assert (first.kind, first.labels[0]) == ("missed", "box")
    assert first.center == pytest.approx(box.center, abs=0.15)
    assert first.crop.view in box.views
    assert {each.kind for each in others} == {"name"}
    assert {each.kind for each in review_queue(edited(with_a_box(), [Edit("remove", box.id)]))} == {"name"}


def test_doubt_and_size_order_the_names_and_a_confirmed_one_leaves():
    built = with_a_box()
    sofa, bed = (the(label, built) for label in ("sofa", "bed"))
    doubted = replace(sofa, confidence=0.5, chances=(("sofa", 0.5), ("bench", 0.3)))
    crumb = replace(doubted, id=98, label="cup", size=(0.1, 0.1, 0.1), box=None, center=(3, 3, 0), chances=())
    queue = review_queue(replace(built, objects=[crumb, bed, doubted]))
    assert (queue[0].objects, queue[0].labels) == ((sofa.id,), ("sofa", "bench"))
    assert (bed.id,) not in [each.objects for each in review_queue(edited(built, [Edit("confirm", bed.id)]))]


def test_a_double_is_offered_for_merging():
    sofa = the("sofa", with_a_box())
    queue = review_queue(replace(with_a_box(), objects=[*with_a_box().objects, replace(sofa, id=99)]))
    assert [set(each.objects) for each in queue if each.kind == "double"] == [{sofa.id, 99}]


def test_two_things_that_are_one_object_are_offered_for_splitting():
    built = drive(frames_of((("washing machine", 0.4, 0.5), ("washing machine", 0.4, 3.5)), (LOUNGE_STOP,)))
    first, second = built.objects
    rows = built.geometry.unsorted_rows()
    rows["instance"][rows["instance"] == second.id] = first.id
    whole = replace(
        first, center=(0.4, 2.0, 0.42), size=(0.6, 3.6, 0.85), box=replace(first.box, size=(1.4, 0.6, 0.85))
    )
    queue = review_queue(replace(built, objects=[whole], geometry=type(built.geometry).of(rows)))
    assert (queue[0].kind, queue[0].objects) == ("fused", (first.id,))


def test_a_kept_queue_is_that_of_the_changed_map():
    kept = ReviewQueue()
    bed = the("bed", with_a_box()).id
    for built in (
        with_a_box(),
        lacking_the_box(),
        edited(lacking_the_box(), [Edit("label", bed, "sofa")]),
        with_a_box(),
    ):
        assert kept.of(built) == review_queue(built)
