from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.voxel_map import VoxelMap, joined
from agent3d_ros.mapping.objects.selection import Selection
from agent3d_ros.mapping.semantics import chunks
from agent3d_ros.mapping.semantics.label_fusion import fuse_labels, voted
from agent3d_ros.mapping.semantics.open_vocabulary import NO_NAME, with_own_names, with_table_labels
from agent3d_ros.mapping.semantics.patches import find_patches, region_cover
from agent3d_ros.perception.observation import UNKNOWN_SUM, Words
from support.made_up import (
    CABINET,
    CHAIR,
    FLOOR,
    LABELS,
    WALL,
    block_of,
    instance_of,
    observed,
    square,
    table_of,
    wall_frame,
)

FRAME = wall_frame(front_m=2)
GROUND = Floor.at(0, np.zeros((0, 3)))
# The square, a strip of the wall beside it, and a surface behind the camera.
PART = VoxelMap.of(
    joined(
        [
            square(eye_x_cm=-200),
            block_of((3, 0.8, 0.6), (3, 1.4, 1.4), eye_x_cm=-300),
            block_of((-2, 0, 1), (-2, 0.4, 1.4), eye_x_cm=200),
        ]
    )
)
IS_SQUARE, IS_WALL, IS_BEHIND = (np.isclose(PART.points[:, 0], x) for x in (2, 3, -2))


def labelling_of(*names):
    """One view for each name of the square."""
    return fuse_labels(PART, [observed(FRAME, WALL, name) for name in names], LABELS, GROUND, voted)


def test_a_region_covers_the_voxels_that_its_pixels_show_and_no_patch_spans_two():
    cover = region_cover(PART, [observed(FRAME, WALL, CHAIR)])
    region_sums = [cover[np.flatnonzero(mask)].sum(axis=0) for mask in (IS_WALL, IS_SQUARE, IS_BEHIND)]
    assert (np.vstack(region_sums) > 0).tolist() == [[True, False], [False, True], [False, False]]
    patches = find_patches(PART, cover, ~IS_BEHIND, GROUND)
    assert patches.sizes.sum() == len(PART)
    assert patches.flatness == pytest.approx(0, abs=1e-3)
    assert patches.normals[patches.of_voxel[IS_SQUARE], 0] == pytest.approx(-1)
    assert not set(patches.of_voxel[IS_SQUARE]) & set(patches.of_voxel[IS_WALL])


@pytest.mark.parametrize(("names", "winner"), [((CHAIR, CABINET, CHAIR), CHAIR), ((CHAIR, CABINET, CABINET), CABINET)])
def test_the_majority_of_the_views_names_a_surface(names, winner):
    labelling = labelling_of(*names)
    assert [set(labelling.label[mask]) for mask in (IS_SQUARE, IS_WALL, IS_BEHIND)] == [{winner}, {WALL}, {-1}]
    (candidate,) = labelling.candidates
    assert (candidate.label, candidate.views) == (winner, (0, 1, 2))
    assert candidate.chances[winner] == pytest.approx(2 / 3, abs=0.01)
    assert np.array_equal(candidate.voxels, np.flatnonzero(IS_SQUARE))


def test_what_is_high_above_the_floor_is_no_floor_however_many_views_say_so():
    assert set(labelling_of(FLOOR, FLOOR, FLOOR, CHAIR).label[IS_SQUARE]) == {CHAIR}


def test_with_no_views_nothing_is_labelled():
    labelling = labelling_of()
    assert (set(labelling.label), labelling.candidates) == ({-1}, [])


def test_chunks_hold_each_stale_voxel_in_one_core_and_leave_far_ones_out(monkeypatch):
    monkeypatch.setattr(chunks, "MAX_POINTS", 300)
    corridor = VoxelMap.of(block_of((0, 0, 0), (20, 0.04, 0)))
    stale = {key for key in corridor.blocks if key[0] < 6}
    parts = list(chunks.chunks_of(corridor, stale, [0]))
    assert len(parts) > 1
    assert all(len(chunk.part) <= 300 for chunk in parts)
    assert sum(chunk.in_core().sum() for chunk in parts) == len(corridor.part(stale))
    assert max(key[0] for chunk in parts for key in chunk.part.blocks) == 6
    assert list(chunks.chunks_of(corridor, set(), [0])) == []


def test_each_storey_is_a_chunk_of_its_own():
    house = VoxelMap.of(joined([block_of((0, 0, z), (0.4, 0.4, z)) for z in (0, 2.8)]))
    parts = chunks.chunks_of(house, house.blocks, [0, 2.8])
    assert [(chunk.storey, np.ptp(chunk.part.points[:, 2])) for chunk in parts] == [(0, 0), (1, 0)]


def test_a_models_own_name_joins_the_maps_labels_only_if_an_object_has_it():
    seen = observed(FRAME, WALL, CHAIR)
    seen = replace(seen.with_probabilities(seen.probabilities * UNKNOWN_SUM), words=(Words("mural"), Words("pouffe")))
    (extended,), labels = with_own_names([seen], LABELS)
    assert labels.names == [*LABELS.names, "mural", "pouffe", NO_NAME]
    assert extended.probabilities.argmax(axis=1).tolist() == [6, 7]

    table = table_of()
    pouffe = instance_of(7, chances=(("pouffe", 0.6), (NO_NAME, 0.2), ("mural", 0.1), ("chair", 0.1)))
    selection = Selection(np.array([6, 7, 8]), np.array([-1, 0, 1]), np.ones(3), [pouffe, instance_of(8)])
    selection = with_table_labels(selection, labels, len(LABELS.labels), table)
    assert selection.instances[0].chances == (("pouffe", 0.6), ("chair", 0.1))
    assert table.labels.names == [*LABELS.names, "pouffe"]
    assert (selection.label.tolist(), selection.instance.tolist()) == ([-1, 6, -1], [-1, 0, -1])
