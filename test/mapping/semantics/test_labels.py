import numpy as np
import pytest
from scipy import sparse

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.semantics import chunks
from agent3d_ros.mapping.semantics.beliefs import spans_m
from agent3d_ros.mapping.semantics.label_fusion import concatenated, voted
from support.frames import room_frames, shoot
from support.mappers import LABELS, add, in_a_row, label_all, mapper_of, naming_red, small_room_frames

CAMERA = Intrinsics.from_fov(320, 240, 90)


@pytest.mark.parametrize(("rule", "winner"), [(voted, "sofa"), (concatenated, "bed")])
def test_views_outvote_the_nearest_one_except_by_the_papers_rule(rule, winner):
    names = iter(("bed", "sofa", "sofa"))
    mapper = Mapper(load_settings(), LABELS, lambda view: naming_red(view, next(names)), rule)
    for x, y in ((2.5, 2.6), (2.4, 3), (2.6, 3)):
        mapper.observe(mapper.integrate(shoot(poses.look([x, y, 1.5], -np.pi / 2, 0.35), camera=CAMERA)).view)
    mapper.fuse_labels()
    built = mapper.snapshot()
    thing = built.objects[0]
    assert thing.label == winner
    assert set(thing.views) == {0, 1, 2}
    assert built.embeddings[thing.id].argmax() == 1
    assert thing.center[:2] == pytest.approx((2.5, 0.45), abs=0.1)
    assert thing.size[:2] == pytest.approx((2.16, 0.9), abs=0.25)


def test_what_no_labelled_view_saw_stays_unlabelled():
    mapper = mapper_of(room_frames(), naming_red)
    view = mapper.keyframes[0].view
    mapper.observe(view)
    mapper.fuse_labels()
    built = mapper.snapshot()
    is_shown = np.isin(np.arange(len(built.points)), view.shows(built.points)[0])
    assert np.mean(built.point_labels[is_shown] >= 0) > 0.99
    assert np.mean(built.point_labels[~is_shown] >= 0) < 0.02
    assert built.unlabelled_share == pytest.approx(1 - is_shown.mean(), abs=0.02)


@pytest.mark.slow
def test_a_building_labelled_in_chunks_has_each_sofa_once_and_whole(monkeypatch):
    monkeypatch.setattr(chunks, "MAX_POINTS", 25_000)
    built = label_all(mapper_of(in_a_row(small_room_frames(), 3), naming_red))
    assert sorted(round(thing.center[0], 1) for thing in built.objects) == pytest.approx([2.5, 8.5, 14.5], abs=0.1)
    assert [thing.size[0] for thing in built.objects] == pytest.approx([2.16] * 3, abs=0.1)
    assert all(built.observations[thing.views[0]].view.box_around(built.points_of(thing)) for thing in built.objects)


@pytest.mark.slow
def test_a_new_room_changes_neither_the_blocks_nor_the_ids_of_the_far_ones(monkeypatch):
    monkeypatch.setattr(chunks, "MAX_POINTS", 60_000)
    frames = in_a_row(small_room_frames(), 4)
    mapper = mapper_of(frames[:-16], naming_red)
    before = label_all(mapper)
    for frame in frames[-16:]:
        add(mapper, frame)
    after = label_all(mapper)
    assert after.objects[:3] == before.objects
    assert min(key[0] for key in after.geometry.changes_since(before.geometry)) > 9


def test_a_sofa_that_is_taken_away_is_no_object_until_it_is_back_under_its_id():
    mapper = mapper_of(room_frames()[:1], naming_red)
    (first,) = label_all(mapper).objects
    for _ in range(4):
        add(mapper, shoot(room_frames()[0].map_from_camera, sofa=False))
    assert label_all(mapper).objects == []
    for _ in range(6):
        view = add(mapper, room_frames()[0]).view
    mapper.observe(view)
    assert [thing.id for thing in label_all(mapper).objects] == [first.id]


def test_the_wall_that_shows_through_a_thing_adds_nothing_to_its_span():
    centers = np.vstack([np.column_stack([np.linspace(0, 0.5, 50), np.zeros(50)]), [(0.2, 3), (0.3, 3)]])
    shares = np.array([[1 / 52] * 52, [1 / 50] * 50 + [0, 0], [0] * 52])
    assert spans_m(sparse.csr_matrix(shares), centers, 2.5) == pytest.approx([0.5, 0.5, 0], abs=0.02)
