from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.mapping.instances.assembly import Proposals, assemble
from agent3d_ros.mapping.instances.groups import Groups
from agent3d_ros.mapping.instances.objectness import USUAL_CONTRAST, objectness_of
from agent3d_ros.mapping.instances.proposals import mask_consensus
from agent3d_ros.mapping.semantics.beliefs import with_wholes
from agent3d_ros.mapping.semantics.label_fusion import Fusion, voted
from agent3d_ros.mapping.semantics.regions import Regions
from agent3d_ros.perception.observation import Observation
from support.made_up import CABINET, CHAIR, CUP, LABELS, WALL, square, wall_frame

PART = VoxelMap.of(square(eye_x_cm=-200))
IS_LEFT = PART.points[:, 1] > 0.01


def seen(*labels, split=32, wholes=None, descriptors=None, hidden=None):
    """Region 0 is the wall. The square is regions 1 and 2, which meet at the column `split`, or only region 1."""
    frame = wall_frame(front_m=2)
    regions = (frame.depth_m < 3).astype(np.int16)
    regions[12:36, split:44] = len(labels)
    if hidden:
        frame.depth_m[:, hidden] = 0
    probabilities = np.eye(len(LABELS.labels), dtype=np.float32)[[WALL, *labels]]
    embeddings = np.eye(len(probabilities), 4, dtype=np.float32)
    return Observation.of(View.of(frame), regions, embeddings, probabilities, None, descriptors, wholes)


def fusion_of(*observations):
    return Fusion(PART, observations, LABELS, Floor.at(0, np.zeros((0, 3))), voted)


def shares_proposed(*observations):
    groups = fusion_of(*observations).proposed
    found = mask_consensus(groups.masks, groups.patches)
    return sorted(groups.patches.sizes[group].sum() / len(PART) for group in found)


def test_a_whole_mask_is_proposed_beside_its_parts_whatever_they_are_called():
    assert shares_proposed(seen(CHAIR, CABINET)) == pytest.approx([0.5, 0.5], abs=0.05)
    whole = np.array([[False, True, True]])
    assert shares_proposed(seen(CHAIR, CABINET, wholes=whole)) == pytest.approx([0.5, 0.5, 1], abs=0.05)


def test_two_views_that_each_show_a_part_of_a_thing_propose_all_of_it_once():
    views = seen(CHAIR, hidden=np.s_[:27]), seen(CABINET, hidden=np.s_[37:])
    assert shares_proposed(*views) == pytest.approx([1], abs=0.02)


def test_objectness_is_the_same_under_any_labels():
    def objectness(*labels):
        groups = fusion_of(seen(*labels), seen(*labels, split=28)).proposed
        own = replace(groups, members=mask_consensus(groups.masks, groups.patches))
        return np.array(objectness_of(own, np.zeros((6, 0))))

    assert np.array_equal(objectness(CHAIR, CHAIR), objectness(WALL, CUP))


def halves_and_whole(*observations):
    fusion = fusion_of(*observations)
    patches = fusion.proposed.patches
    is_left = np.bincount(patches.of_voxel, IS_LEFT) > patches.sizes / 2
    members = [np.flatnonzero(is_left), np.flatnonzero(~is_left), np.arange(len(is_left))]
    return Groups(members, patches, fusion.proposed.masks), fusion


def test_a_group_that_other_views_cut_out_too_has_more_agreement_and_purity():
    groups, fusion = halves_and_whole(seen(CHAIR, CHAIR), seen(CHAIR), seen(CHAIR))
    objectness = objectness_of(groups, fusion.regions.descriptors)
    assert objectness.agreement[2] > objectness.agreement[0] + 0.1
    assert objectness.purity[2] > objectness.purity[0] + 0.2
    assert objectness.contrast == pytest.approx(USUAL_CONTRAST)


@pytest.mark.parametrize(("right", "least", "most"), [((1, 0), 0, 0.01), ((0, 1), 0.7, 1)])
def test_contrast_is_with_what_a_group_touches(right, least, most):
    groups, fusion = halves_and_whole(seen(CHAIR, CHAIR, descriptors=np.array([(1, 0), (1, 0), right], np.float32)))
    assert least - 1e-6 <= objectness_of(groups, fusion.regions.descriptors).contrast[0] <= most


@pytest.mark.parametrize(
    ("labels", "thing", "named", "seeds"),
    [
        ((CABINET,) * 3, (0.2, 0.2, 0.2), (0.3, 0.3, 0.6), [2]),
        ((CABINET,) * 3, (0.2, 0.2, 0.2), (0.6, 0.3, 0.1), [0]),
        ((CABINET,) * 3, (0.7, 0.7, 0.2), (0.6, 0.5, 0.1), [0, 1]),
        ((CABINET,) * 3, (0.43, 0.44, 0.2), (0.6, 0.3, 0.35), [0, 1]),
        ((CABINET, CHAIR, CABINET), (0.2, 0.7, 0.1), (0.6, 0.01, 0.01), [0, 1]),
    ],
    ids=["the whole wins", "a part grows", "two plain things of one label", "a poor sum", "a thing that no label fits"],
)
def test_assembly_gives_each_patch_to_one_instance(labels, thing, named, seeds):
    groups, fusion = halves_and_whole(seen(CABINET, CABINET))
    proposals = Proposals(groups, *map(np.array, (labels, thing, named)), thing_of=lambda halves_and_whole: thing)
    instances = assemble(proposals, fusion.beliefs, LABELS)
    assert [seed for seed, _ in instances] == seeds
    assert sorted(np.concatenate([own for _, own in instances])) == list(range(len(groups.patches.sizes)))


def test_only_a_region_in_doubt_takes_on_the_name_of_its_whole():
    sure = seen(CHAIR, CABINET, wholes=np.array([[False, True, True]]))
    probabilities = sure.probabilities.copy()
    probabilities[2, [CABINET, CUP]] = 0.5
    mixed = with_wholes(Regions.of([sure.with_probabilities(probabilities)]), np.ones(3))
    assert np.array_equal(mixed[:2], probabilities[:2])
    assert mixed[2, CHAIR] > 0.1
    assert mixed.sum(axis=1) == pytest.approx(1)
