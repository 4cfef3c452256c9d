import numpy as np
import pytest

from agent3d_ros import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.truth.boxes import TrueBox, checked_alignment, read_boxes
from agent3d_ros.evaluation.truth.objects import kind_of, same_kind, scene_of, true_objects
from agent3d_ros.evaluation.truth.rearranging import LEAST_MOVE_M, one_room, rearranged, swapped, with_things
from agent3d_ros.evaluation.truth.scannet import NYU40_IDS, find_rooms
from agent3d_ros.sources.demo import small_things
from agent3d_ros.sources.demo.flat import generate_flat
from support.measures import write_scannet_room
from support.paths import DATA, needs_data

CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5


def test_an_alignment_is_applied_only_to_a_source_that_needs_it():
    boxes, shift, points = [TrueBox("desk", CORNERS[[0, -1]] + (5, 0, 0))], poses.from_euler([5, 0, 0]), CORNERS * 0.5
    assert np.array_equal(checked_alignment(boxes, shift, points), shift)
    assert np.array_equal(checked_alignment(boxes, shift, poses.apply(shift, points)), np.eye(4))
    with pytest.raises(InputError, match="No true box"):
        checked_alignment(boxes, shift, points - 20)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        '[{"label": null, "center": [0, 0, 0], "size": [1, 1, 1]}]',
        '[{"label": "cup"}]',
        '[{"label": "a", "center": [0, 0], "size": [1, 1]}]',
    ],
)
def test_a_bad_file_of_boxes_is_named(tmp_path, text):
    (tmp_path / "boxes.json").write_text(text)
    with pytest.raises(InputError, match=r"boxes\.json"):
        read_boxes(tmp_path / "boxes.json")


@pytest.mark.parametrize("seed", range(3))
def test_the_true_changes_are_all_that_differs_in_a_rearranged_flat(seed):
    flat = generate_flat(seed)
    changed, truth = rearranged(flat, np.random.default_rng(seed))
    assert set(flat.things) - set(changed.things) == {change.before for change in truth} - {None}
    assert set(changed.things) - set(flat.things) == {change.after for change in truth} - {None}
    assert {change.kind for change in truth} == {"new", "moved", "gone"}
    for change in (change for change in truth if change.kind == "moved"):
        assert np.linalg.norm(change.before.bounds.mean(axis=0) - change.after.bounds.mean(axis=0)) > LEAST_MOVE_M


def test_things_are_put_on_the_floor_and_on_a_table_and_then_take_each_others_places():
    rng = np.random.default_rng(0)
    flat, arrivals = with_things(one_room(generate_flat(0), "kitchen"), [small_things.mug(rng) for _ in range(2)], rng)
    things = [change.after for change in arrivals]
    assert [thing.bounds[0, 2] > 0.5 for thing in things] == [False, True]
    for move in swapped(flat, things, rng)[1]:
        other = things[1 - things.index(move.before)]
        assert move.after.bounds.mean(axis=0) == pytest.approx(other.bounds.mean(axis=0), abs=0.03)


def test_model_names_give_their_kind():
    names = ("KitchenTable_01_001", "TV_02_001", "TVCabinet_01", "NightStand_01", "DeskPortraitA_01", "couch")
    assert [kind_of(name) for name in names] == ["table", "tv", "tv stand", "nightstand", "picture", "sofa"]


@needs_data
def test_the_scanned_flat_has_its_annotated_objects():
    labels = [thing.label for thing in true_objects(str(DATA / "scannet" / "scene0000_00"), 0)]
    assert (labels.count("bed"), labels.count("stool"), labels.count("trash can")) == (1, 4, 3)


def test_a_narrower_name_is_of_the_same_kind():
    assert same_kind("coffee table", "table") and same_kind("chair", "armchair")
    assert not same_kind("table", "vegetable")


def test_a_scannet_room_gives_each_vertex_its_class_and_instance(tmp_path):
    folder = write_scannet_room(tmp_path)
    (room,) = find_rooms(tmp_path)
    assert (room.name, str(room.scan)) == ("scene0001_00", scene_of(str(folder)))
    _, label, instance = room.truth()
    assert set(label[instance == 6]) == {NYU40_IDS.index(6)}
    assert set(label[instance == 5]) == {-1}  # a plant is none of the 20 classes
    assert [thing.label for thing in true_objects(str(folder), 0)][-2:] == ["plant", "sofa"]
    next(folder.glob("*.aggregation.json")).write_text("{}")
    with pytest.raises(InputError, match="damaged"):
        room.truth()
