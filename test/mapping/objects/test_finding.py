from collections import namedtuple
from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.mapping.instances.small_tracks import small_tracks
from agent3d_ros.mapping.objects.candidates import Candidate
from agent3d_ros.mapping.objects.confidence import LogisticModel
from agent3d_ros.mapping.objects.naming import SizePrior
from agent3d_ros.mapping.objects.selection import select_objects
from agent3d_ros.mapping.semantics.label_fusion import Labelling, fuse_labels, voted
from agent3d_ros.perception.observation import Observation, nothing_detected
from support.made_up import CABINET, CHAIR, CUP, LABELS, WALL, block_of, observed, square, wall_frame

Measures = namedtuple("Measures", "purity bulk pile")


def test_a_logistic_model_weighs_the_measures_by_their_names():
    assert LogisticModel(bias=-1, purity=3, bulk=2).chance(Measures(1, -1, 5)) == pytest.approx(0.5)
    assert LogisticModel(bias=np.log(3)).chance(Measures(1, -1, 5)) == pytest.approx(0.75)
    assert LogisticModel(0, bulk=1).chance(Measures(0, np.log([1, 3]), 0)) == pytest.approx([0.5, 0.75])


def test_a_doubtful_name_leaves_an_unnamed_object_and_a_doubtful_outline_leaves_none():
    assert replace(WHOLE, named=0.6, thing=0.3).score == (0.6, True)
    assert replace(WHOLE, named=0.4, thing=0.7).score == (0.7, False)
    assert replace(WHOLE, named=0.4, thing=0.3).score is None


@pytest.mark.parametrize(("boxes", "count"), [((), 1), ((0, 0), 1), ((0, 1), 2)], ids=["none", "one", "two"])
def test_two_regions_that_touch_are_one_chair_unless_the_detector_has_a_box_for_each(boxes, count):
    seen = observed(wall_frame(front_m=2), WALL, CHAIR, CHAIR)
    regions = seen.regions.copy()
    regions[12:36, 32:44] = 2
    detected = nothing_detected(3)
    for region, box in enumerate(boxes, 1):
        detected[region] = box, "chair", 0.9, False
    seen = Observation.of(seen.view, regions, seen.embeddings, seen.probabilities, detected)
    part = VoxelMap.of(square(eye_x_cm=-200))
    candidates = fuse_labels(part, [seen], LABELS, Floor.at(0, np.zeros((0, 3))), voted).candidates
    assert [each.label for each in candidates] == [CHAIR] * count
    assert sum(len(each.voxels) for each in candidates) == len(part)


def with_cups(*columns):
    """A view in which a detector has found a cup at each of these columns."""
    frame = wall_frame(wall_m=1)
    regions = np.zeros((48, 64), np.int16)
    detected = nothing_detected(1 + len(columns))
    for region, column in enumerate(columns, 1):
        regions[22:27, column - 2 : column + 3] = region
        detected[region] = region, "cup", 0.9, True
    seen = observed(frame, WALL, *[CUP] * len(columns))
    return Observation.of(seen.view, regions, seen.embeddings, seen.probabilities, detected)


@pytest.mark.parametrize(
    ("views", "expected"),
    [([(30,), (31,)], [(0, 1)]), ([(10,), (50,)], [(0,), (1,)]), ([(28, 34), (28, 34)], [(0, 1), (0, 1)])],
    ids=["one place", "far apart", "side by side in one view"],
)
def test_detections_of_small_things_are_joined_by_their_place(views, expected):
    tracks = small_tracks([with_cups(*columns) for columns in views], SizePrior(LABELS, floor_z=0))
    assert [track.views for track in tracks] == expected
    assert {track.label for track in tracks} == {CUP}


def test_a_view_of_the_same_place_that_finds_nothing_is_a_miss():
    views = [with_cups(30), with_cups(), observed(wall_frame(wall_m=0.5), WALL)]  # the last is blocked
    (track,) = small_tracks(views, SizePrior(LABELS, floor_z=0))
    assert track.misses(views) == pytest.approx(1)


def test_a_thing_that_is_too_large_for_a_cup_loses_odds_for_that_label_alone():
    odds = SizePrior(LABELS, floor_z=0).odds(VoxelMap.of(square()).points)
    assert odds[CUP] == pytest.approx(-4 * np.log(0.56 / 0.2))
    assert odds[CHAIR] == 0


PART = VoxelMap.of(block_of((2, -0.28, 0.72), (2.08, 0.28, 1.28)))
WHOLE = Candidate(CABINET, np.eye(6)[CABINET], 0.9, 0.9, np.arange(len(PART)), np.ones(4), np.ones(4), (0,), ((), ()))
MIDDLE = np.flatnonzero(np.abs(PART.points - (2, 0, 1)).max(axis=1) < 0.1)


def selected(*candidates):
    labelling = Labelling(np.full(len(PART), WALL), np.ones(len(PART)), list(candidates))
    return select_objects(labelling, PART, [observed(wall_frame(front_m=2), WALL, CABINET)], LABELS)


def test_a_candidate_inside_a_surer_one_of_its_size_class_is_part_of_that_one():
    selection = selected(replace(WHOLE, voxels=MIDDLE, named=0.6), WHOLE)
    assert len(selection.instances) == 1
    assert (set(selection.instance), set(selection.label)) == ({0}, {CABINET})


def test_a_small_thing_takes_its_voxels_from_furniture_and_is_there_once():
    cup = replace(WHOLE, label=CUP, voxels=MIDDLE, points=PART.points[MIDDLE])
    selection = selected(cup, WHOLE, replace(cup))
    assert [(each.label, each.is_small) for each in selection.instances] == [(CABINET, False), (CUP, True)]
    assert np.array_equal(np.flatnonzero(selection.label == CUP), MIDDLE)
