from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import InputError, Queries
from agent3d_ros.scene.queries.colors import has_color
from agent3d_ros.scene.queries.kinds import plural
from agent3d_ros.scene.queries.sizes import differ
from support.flats import GRAY, LAYOUT, RED, made_up_map


@pytest.fixture(scope="module")
def queries():
    return Queries(made_up_map())


def ids(things):
    return sorted(thing.id for thing in things)


@pytest.mark.parametrize(
    ("room", "options", "chairs"),
    [
        ("kitchen", {}, [1, 2]),
        ("kitchen", {"negated": True}, [7]),
        ("", {"color": "blue"}, [2, 7]),
        ("room 0", {"color": "red"}, [1]),
        ("", {"placed": "on wall"}, []),
    ],
)
def test_filters(queries, room, options, chairs):
    found = queries.filter(queries.find("chairs"), queries.rooms(room), **options)
    assert (ids(found.sure), found.maybe) == (chairs, ())


@pytest.mark.parametrize(
    ("relation", "anchor", "things"),
    [("on", "table", [3]), ("next to", "desk", [7]), ("under", "printer", [6]), ("above", "desk", [8])],
)
def test_relations(queries, relation, anchor, things):
    assert ids(queries.relate(queries.find(), relation, queries.find(anchor)).sure) == things


def test_places_in_the_room(queries):
    places = [queries.relations.place_in_room(queries.by_id[number]) for number in (0, 4, 5, 6)]
    assert places == ["in middle of room", "in corner", "on wall", "against wall"]


def test_a_wall_lies_between_the_rooms_except_at_the_door(queries):
    assert queries.relations.walls.lie_between((3.5, 0.7), (4.6, 0.7, 1))
    assert not queries.relations.walls.lie_between((3.5, 2.0), (4.6, 2.0, 1))


def test_a_neighbour_is_the_furniture_and_not_what_lies_in_it():
    shelf = ("bookshelf", (1, 2), (1, 1.4), (0, 1.8), GRAY)
    books = ("books", (1.2, 1.6), (1.08, 1.32), (0.4, 0.8), GRAY)
    rug = ("rug", (0.6, 2.4), (0.6, 1.8), (0, 0), GRAY)
    queries = Queries(made_up_map((shelf, books, rug)))
    assert queries.relations.holds(queries.by_id[1], "above", queries.by_id[2])
    assert [thing.label for thing in queries.relations.related("above", queries.by_id[2])] == ["bookshelf"]


def test_a_deep_thing_at_table_height_is_not_on_the_wall_though_its_stand_is_not_mapped():
    queries = Queries(made_up_map((("printer", (2, 2.56), (0.04, 0.52), (0.76, 1.16), GRAY),)))
    assert queries.relations.place_of(queries.by_id[0]) == ("against wall", None)
    assert queries.relations.is_placed(queries.by_id[0], "on wall") is None


@pytest.mark.parametrize(
    ("upper", "top_m", "place"), [("desk", 0.6, "under"), ("desk", 1, "next to"), ("bed", 0.6, "next to")]
)
def test_a_thing_is_under_only_what_is_over_it_and_has_room_for_it(upper, top_m, place):
    top = (upper, (1, 2.6), (1, 2), (0.72, 0.76), GRAY)
    queries = Queries(made_up_map((top, ("stool", (1.4, 1.8), (1.2, 1.6), (0, top_m), GRAY))))
    assert queries.relations.place_of(queries.by_id[1])[0] == f"{place} {upper}"


def test_none_is_sure_only_where_the_room_was_seen_and_the_thing_is_large(queries):
    assert queries.count(queries.find("piano")).doubt == ""
    assert "easily missed" in queries.count(queries.find("bottle")).doubt
    half_seen = replace(LAYOUT, rooms=(LAYOUT.rooms[0], replace(LAYOUT.rooms[1], enclosed=0.5)))
    queries = Queries(made_up_map().with_layout(half_seen))
    assert queries.count(queries.find("piano")).doubt == "a part of the study was not seen"
    assert queries.count(queries.filter(queries.find("piano"), queries.rooms("kitchen"))).doubt == ""


def test_sizes_and_distances(queries):
    table, fridge, desk = (queries.by_id[number] for number in (0, 4, 6))
    assert [queries.measure(table, side) for side in ("length", "depth", "height")] == [1.2, 0.8, 0.76]
    assert queries.measure(queries.room(1), "width") == pytest.approx(3)
    assert queries.distance(table, desk) == pytest.approx(4.7)
    assert [thing.id for thing, _ in queries.compare([desk, fridge], "distance", table)] == [4, 6]
    assert differ(1.0, 1.1, "height")
    assert not differ(1.0, 1.05, "height")


def test_a_bad_argument_is_refused_with_the_choices(queries):
    with pytest.raises(InputError, match="Use one of: black"):
        queries.filter(queries.find(), color="mauve")
    with pytest.raises(InputError, match="List the rooms"):
        queries.rooms("garage")
    with pytest.raises(InputError, match="area, length or width"):
        queries.measure(queries.room(0), "height")


def test_a_colour_is_sure_possible_or_ruled_out():
    reddish = (200, 90, 50)
    assert [has_color(np.array([color]), "red") for color in (RED, reddish, GRAY)] == [True, None, False]


def test_plurals():
    assert [plural(word) for word in ("shelf", "box", "books", "toy")] == ["shelves", "boxes", "books", "toys"]
