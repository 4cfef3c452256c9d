import numpy as np
import pytest

from agent3d_ros.core.geometry.voxel_map import VoxelMap, joined
from agent3d_ros.mapping.changes.traces import Shape
from agent3d_ros.mapping.changes.visibility import VisibilityCheck
from agent3d_ros.mapping.clock import Moment
from agent3d_ros.mapping.objects.assignment import Assignment
from agent3d_ros.mapping.objects.describer import ObjectDescriber
from agent3d_ros.mapping.objects.matching import match
from agent3d_ros.mapping.objects.selection import Selection
from agent3d_ros.mapping.objects.table import rebased
from agent3d_ros.mapping.semantics.chunks import chunks_of
from agent3d_ros.scene.history import Sighting
from agent3d_ros.scene.identity import Cues
from support.made_up import (
    CABINET,
    CHAIR,
    LABELS,
    PERSON,
    changes_in,
    instance_of,
    keyframe_of,
    square,
    table_of,
    wall_frame,
)

NOW = Moment(visit=1, stamp_s=100.0, time_s=20.0, round_s=10.0)


def cues(label, descriptor=()):
    return Cues(np.array(descriptor), LABELS.names[label], is_named=True)


def shape_at(y):
    return Shape(square(y), is_small=False)


@pytest.mark.parametrize(
    ("y", "label", "is_matched"), [(0, CABINET, True), (0.44, CHAIR, True), (0.44, CABINET, False), (1, CHAIR, False)]
)
def test_objects_match_by_the_space_they_share_and_a_like_label_helps(y, label, is_matched):
    assert bool(match([(shape_at(y), cues(label))], {7: (shape_at(0), cues(CHAIR))})) == is_matched


@pytest.mark.parametrize(("descriptor", "is_matched"), [((1, 0), True), ((0, 1), False)])
def test_a_like_descriptor_outweighs_another_label(descriptor, is_matched):
    assert (
        bool(match([(shape_at(0.44), cues(CABINET, descriptor))], {7: (shape_at(0), cues(CHAIR, (1, 0)))}))
        == is_matched
    )


def test_a_thing_that_was_first_seen_at_the_very_start_keeps_that_time():
    table = table_of((CHAIR, square(first_s=9)))
    table.instances[0] = instance_of(CHAIR, first_seen_s=0.0)
    assert table.appearance_of(0).first_seen_s == 0


def test_a_known_object_goes_to_its_best_match_alone():
    matches = match([(shape_at(y), cues(CHAIR)) for y in (0.2, 0)], {7: (shape_at(0), cues(CHAIR))})
    assert {index: overlap.known for index, overlap in matches.items()} == {1: 7}


def assign(table, instance, earlier_frames=(), overrules=False):
    """Fusion has found that all of the table's voxels are this one object."""
    (chunk,) = chunks_of(table.geometry, table.geometry.blocks, [0])
    count = len(chunk.part)
    selection = Selection(np.full(count, instance.label), np.zeros(count, int), np.ones(count), [instance])
    visibility = VisibilityCheck([keyframe_of(frame) for frame in earlier_frames], VoxelMap())
    Assignment(table, chunk, {}, visibility, NOW).write(selection, overrules)


@pytest.mark.parametrize(
    ("confidence", "overrules", "expected"), [(0.9, False, CHAIR), (0.99, False, CABINET), (0.6, True, CABINET)]
)
def test_an_established_object_keeps_its_id_and_takes_only_a_much_surer_label(confidence, overrules, expected):
    table = table_of((CHAIR, square()))
    assign(table, instance_of(CABINET, confidence), overrules=overrules)
    assert {number: each.label for number, each in table.instances.items()} == {0: expected}
    assert set(table.geometry.rows[["instance", "label"]].tolist()) == {(0, expected)}
    assert changes_in(table) == []


@pytest.mark.parametrize(("earlier", "changes"), [([], []), ([wall_frame()], [("new", 0)]), ([wall_frame(1)], [])])
def test_an_object_is_new_only_where_an_earlier_view_saw_empty_space(earlier, changes):
    table = table_of(others=[square(first_s=15)])
    assign(table, instance_of(CHAIR), earlier)
    assert set(table.geometry.rows["instance"]) == {0}
    assert changes_in(table) == changes


def test_a_fork_leaves_its_table_as_it_is():
    table = table_of((CHAIR, square()))
    fork = table.fork(table.geometry)
    fork.mark_gone(0, NOW)
    assert (len(fork.geometry), fork.instances, changes_in(fork)) == (0, {}, [("gone", 0)])
    assert (len(table.geometry), list(table.instances), changes_in(table)) == (len(square()), [0], [])


def test_a_person_who_leaves_is_no_change():
    table = table_of((PERSON, square()))
    table.mark_gone(0, NOW)
    assert changes_in(table) == []


def test_an_absorbed_object_hands_over_its_voxels_and_sightings():
    table = table_of((CHAIR, square()), (CHAIR, square(y=1)))
    table.history.add_sighting(1, Sighting(0, 5, 5, (2, 1, 1)))
    table.absorb(1, into=0)
    assert set(table.geometry.rows["instance"]) == set(table.instances) == set(table.history.sightings) == {0}


def test_labels_from_a_draft_reach_blocks_that_have_grown_meanwhile():
    old = square()
    current = VoxelMap.of(joined([old, square(y=0.6)]))
    result = rebased(current, before=VoxelMap.of(old), after=VoxelMap.of(square(label=CHAIR)[10:]))
    assert len(result) == len(current) - 10
    assert np.array_equal(result.points[result.rows["label"] == CHAIR], VoxelMap.of(old[10:]).points)


def test_an_object_is_described_by_its_voxels_and_a_speck_is_none():
    table = table_of((CHAIR, square(first_s=3, last_s=8)), (CHAIR, square(y=2)[:2]))
    table.instances[0] = instance_of(CHAIR, is_named=False)
    (thing,) = ObjectDescriber().objects(table.geometry, table.instances, LABELS, [0], timed=True)
    assert (thing.id, thing.label, thing.guess, thing.first_seen_s, thing.last_seen_s) == (0, "unnamed", "chair", 3, 8)
    assert thing.center == pytest.approx((2, 0, 1), abs=0.02)
