import pytest

from agent3d_ros import Edit, InputError, Reasoner
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.scene.rooms.layout_finder import find_layout
from support.two_rooms import first_day, next_day, the

pytestmark = pytest.mark.slow
ACROSS_THE_LOUNGE = (1.0, 2.8, 2.0, 2.8)


def room_of(label, built):
    return built.layout.room(the(label, built).room)


def test_a_split_room_stays_split():
    lounge = room_of("sofa", first_day())
    new = first_day().layout.next_id
    edits = [Edit("split-room", lounge.id, points=ACROSS_THE_LOUNGE), Edit("name-room", new, "the nook")]
    built = edited(first_day(), edits)
    later = next_day(start=built)
    for each in (built, later, later.with_layout(find_layout(later))):
        assert (room_of("sofa", each).id, room_of("dresser", each).name) == (lounge.id, "the nook")
        assert room_of("dresser", each).area_m2 == pytest.approx(4 * 1.2, abs=0.5)
        assert room_of("dresser", each).neighbours == (lounge.id,)
        assert sorted(door.width_m for door in each.doorways) == pytest.approx([0.9, 4], abs=0.25)


def test_joined_rooms_stay_one():
    lounge, bedroom = (room_of(label, first_day()) for label in ("sofa", "bed"))
    built = edited(
        first_day(), [Edit("name-room", bedroom.id, "studio"), Edit("join-rooms", lounge.id, other=bedroom.id)]
    )
    for each in (built, next_day(start=built)):
        (room,) = each.rooms
        assert (room.id, room.name, room.neighbours, each.doorways) == (lounge.id, "studio", (), [])
        assert room.area_m2 == pytest.approx(7.1 * 4, abs=1)
        assert {thing.room for thing in each.objects} == {lounge.id}


@pytest.mark.parametrize("line", [(), (1, 1, 1, 1), (20, 0, 20, 4), (0, 0.02, 4, 0.02), (float("nan"), 0, 1, 1)])
def test_a_line_that_cuts_nothing_off_is_refused(line):
    with pytest.raises(InputError, match="line"):
        edited(first_day(), [Edit("split-room", room_of("sofa", first_day()).id, points=line)])


def test_a_corner_that_was_given_to_the_next_room_stays_there():
    lounge, bedroom = (room_of(label, first_day()) for label in ("sofa", "bed"))
    strip = first_day().layout.next_id
    edits = [Edit("split-room", lounge.id, points=(3, 1, 3, 2)), Edit("join-rooms", bedroom.id, other=strip)]
    built = edited(first_day(), edits)
    areas_m2 = [room.area_m2 for room in built.rooms]
    assert built.layout.room(bedroom.id).area_m2 > bedroom.area_m2 + 3
    assert [room.area_m2 for room in find_layout(built).rooms] == pytest.approx(areas_m2, abs=0.7)


def test_a_persons_own_word_for_a_bed_keeps_the_bedroom():
    built = edited(first_day(), [Edit("label", the("bed", first_day()).id, "double bed")])
    assert [room.label for room in find_layout(built).rooms] == [room.label for room in first_day().rooms]
    assert Reasoner(built).plan("go to the bed")[0].object == the("double bed", built).id
