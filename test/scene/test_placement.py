import pytest

from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.scene.objects import shaped
from agent3d_ros.scene.placement import Placement
from support.flats import GRAY, made_up_map, surface_of


def test_a_thing_is_on_what_carries_it():
    assert {thing.id: thing.on for thing in made_up_map().objects if thing.on is not None} == {3: 0, 8: 6}


def test_what_has_its_holder_overhead_is_inside_it():
    shelf = ("bookshelf", (1, 2), (1, 1.4), (0, 1.8), GRAY)
    books = ("books", (1.2, 1.6), (1.08, 1.32), (0.8, 1.0), GRAY)
    assert [thing.inside for thing in made_up_map((shelf, books)).objects] == [None, 0]


def test_a_chair_under_a_table_is_not_on_it():
    table = ("table", (1, 2.4), (1, 2), (0, 0.76), GRAY)
    chair = ("chair", (1.4, 1.8), (1.2, 1.6), (0, 0.68), GRAY)
    assert [(thing.on, thing.inside) for thing in made_up_map((table, chair)).objects] == [(None, None)] * 2


@pytest.mark.parametrize(
    ("holder", "thing", "on", "inside"),
    [
        ("crate", "towel", 0, 0),
        ("sofa", "towel", 0, None),
        ("guitar", "towel", None, None),
        ("shower curtain", "towel", None, None),
        ("cabinet", "window", None, None),
    ],
)
def test_with_one_shape_the_kinds_say_what_can_be_on_or_in_what(holder, thing, on, inside):
    points = [surface_of((1, 2), (1, 1.4), (0, 1.8)), surface_of((1.2, 1.6), (1.08, 1.32), (0.8, 1.0))]
    things = [shaped(i, label, 0.9, (), points[i], 0.04) for i, label in enumerate((holder, thing))]
    labels = LabelSet((Label(name=holder), Label(name=thing)))
    _, placed = Placement().placed(things, labels, lambda each: points[each.id])
    assert (placed.on, placed.inside) == (on, inside)


def test_a_bin_whose_foot_was_not_seen_is_not_on_the_bed_beside_it():
    bed = ("bed", (1, 3), (1, 2.6), (0, 0.56), GRAY)
    trash_can = ("trash can", (2.84, 3.12), (1.2, 1.48), (0.12, 0.44), GRAY)
    assert [(thing.on, thing.inside) for thing in made_up_map((bed, trash_can)).objects] == [(None, None)] * 2
