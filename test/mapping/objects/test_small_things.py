from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from agent3d_ros import Reasoner, build_map, load_map, load_settings, locate
from agent3d_ros.app.revising import save_map
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.pictures import crop
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.perception.observation import Observation
from agent3d_ros.report.map_report import render_report
from agent3d_ros.storage.exports import messages
from support.mappers import add, is_red
from support.paths import DATA, needs_data
from support.table_top import LABELS, MUG_M, TABLE_AT, TOP_M, detecting_red, table_frames

pytestmark = pytest.mark.slow
DOUBTFUL = [(name, 0.16 if name == "cup" else 0.12) for name in "cup can vase bottle pot toy bowl box".split()]


def look_at(mapper, frames, errors=()):
    for frame, error in zip(frames, errors or [np.eye(4)] * len(frames), strict=True):
        mapper.observe(add(mapper, frame, error).view)
    mapper.fuse_labels()
    return mapper.snapshot()


def new_mapper(observer=detecting_red, start=None):
    return Mapper(load_settings(), LABELS, observer, start=start)


@pytest.mark.parametrize("x", [0.0, 0.02, 0.1])
def test_a_mug_has_its_own_size_and_place_wherever_the_voxels_fall(x):
    (mug,) = look_at(new_mapper(), table_frames((x, x))).objects
    assert mug.label == "cup"
    assert mug.center == pytest.approx((*TABLE_AT + x, TOP_M + 0.05), abs=0.01)
    assert mug.box.size == pytest.approx(MUG_M, abs=0.015)


def test_two_like_mugs_a_hand_apart_stay_two_under_pose_errors():
    errors = [poses.from_euler(shift) for shift in np.random.default_rng(0).normal(0, 0.012, (5, 3))]
    built = look_at(new_mapper(), table_frames((-0.08, 0), (0.08, 0)), errors=errors)
    assert sorted(mug.center[0] for mug in built.objects) == pytest.approx([2.42, 2.58], abs=0.03)
    assert [len(mug.views) for mug in built.objects] == [5, 5]


def test_a_things_crops_show_it():
    built = look_at(new_mapper(), table_frames((0.3, 0.1)))
    pictures = [crop(built.observations[each.view].view.color, each.box, 1, 0) for each in built.objects[0].crops]
    assert [is_red(picture).mean() > 0.5 for picture in pictures] == [True] * 3


def confidences_if_found_in(count):
    """Of eight views that all show the mug."""
    finds = iter(range(8))

    def observer(view):
        seen = detecting_red(view)
        blind = Observation.of(view, seen.regions.clip(-1, 0), seen.embeddings[:1], seen.probabilities[:1])
        return seen if next(finds) < count else blind

    return [mug.confidence for mug in look_at(new_mapper(observer), table_frames((0, 0), count=8)).objects]


def test_views_that_find_nothing_there_lower_the_confidence():
    (always,) = confidences_if_found_in(8)
    (sometimes,) = confidences_if_found_in(5)
    assert always > 0.8
    assert sometimes < always - 0.1
    assert confidences_if_found_in(1) == []


def test_a_mug_that_is_taken_away_is_no_object():
    mapper = new_mapper()
    assert look_at(mapper, table_frames((0, 0), count=3)).objects
    assert look_at(mapper, table_frames()).objects == []


def test_a_mapper_that_carries_on_keeps_a_stored_mug_as_it_was(tmp_path):
    built = look_at(new_mapper(), table_frames((0, 0)))
    save_map(built, tmp_path / "map")
    stored = load_map(tmp_path / "map")
    mapper = new_mapper(start=stored)
    assert mapper.snapshot().objects == stored.objects == built.objects
    add(mapper, table_frames((0, 0))[2])
    (before,) = stored.objects
    (after,) = mapper.snapshot().objects
    assert (after.id, after.crops, after.confidence) == (before.id, before.crops, before.confidence)
    assert after.box.size == pytest.approx(before.box.size, abs=0.005)


def test_a_thing_with_no_sure_name_is_unnamed_and_no_answer_denies_it(true_room):
    built = look_at(new_mapper(partial(detecting_red, chances=DOUBTFUL, kind="")), table_frames((0, 0), count=3))
    built = replace(built, provenance=replace(built.provenance, models={"embeddings": load_settings().embedding_model}))
    (thing,) = built.objects
    reasoner = Reasoner(built)
    assert (thing.label, thing.guess) == ("unnamed", "cup")
    assert reasoner.ask(["Is there a cup?"])[0].answer == "can't tell: a thing with no sure name may count as the cup"
    assert reasoner.ask(["Is there a cup?"])[0].objects == (thing.id,)
    assert [(match.object, match.named) for match in locate(built, "a red mug")] == [(thing, False)]
    assert "unnamed" not in reasoner.describe().answer
    assert "unnamed (cup?)" in render_report(built)
    assert messages.markers({}, built.objects, built.labels)["markers"][-1]["text"] == "unnamed"


@needs_data
@pytest.mark.models
def test_both_of_the_kitchens_mugs_are_objects():
    built = build_map(DATA / "kitchen-rgbd", settings=load_settings(views=8))
    mugs = [thing for thing in built.objects if thing.label == "cup"]
    assert len(mugs) == 2
    assert [0.06 < max(mug.box.size) < 0.2 for mug in mugs] == [True, True]
    assert Reasoner(built).ask(["Is there a cup?"])[0].answer == "yes"
