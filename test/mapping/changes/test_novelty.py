"""A later visit has models look only at what is new."""

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.perception.observation import Observation, nothing_detected
from agent3d_ros.perception.segmenters.proposals import SegmentedView, within
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.renderer import Renderer
from support.two_rooms import (
    CAMERA,
    DAY_S,
    FURNISHED,
    LABELS,
    LOUNGE_STOP,
    by_color,
    captures,
    drive,
    first_day,
    frames_of,
    mesh_of,
    next_day,
    told,
)

pytestmark = pytest.mark.slow
FRIDGE = ("refrigerator", 3.4, 3.5)


class Watching:
    """As a real observer, it gives regions only around the region of interest."""

    def __init__(self):
        self.views = []

    def __call__(self, view):
        self.views.append(view)
        seen = by_color(view)
        if view.region_of_interest is None:
            return seen
        regions = np.where(view.region_of_interest, seen.regions, -1).astype(np.int16)
        return Observation.of(view, regions, seen.embeddings, seen.probabilities)

    @property
    def points(self):
        wanted = [view.point_picture()[view.region_of_interest] for view in self.views]
        points = np.concatenate(wanted)
        return points[np.isfinite(points[:, 0])]


def test_an_unchanged_place_needs_no_model_and_keeps_its_objects_and_views():
    observer = Watching()
    built = next_day(observer=observer)
    assert observer.views == []
    assert [each.id for each in built.objects] == [each.id for each in first_day().objects]
    assert len(built.observations) == len(first_day().observations)
    assert all(built.sightings(each.id)[-1].visit == 1 for each in built.objects)


def test_models_look_only_around_a_new_thing_and_no_earlier_view_is_lost_to_those_looks():
    observer = Watching()
    built = next_day((*FURNISHED, FRIDGE), observer=observer)
    assert told(built) == [("new", "refrigerator")]
    assert 0 < len(observer.views) < len(first_day().observations) / 2
    assert np.percentile(np.linalg.norm(observer.points[:, :2] - FRIDGE[1:], axis=1), 95) < 1
    assert len(built.observations) == len(first_day().observations) + len(observer.views)


def test_a_thing_that_comes_back_is_new_although_an_old_view_shows_it():
    without = next_day(FURNISHED[1:], observer=Watching())
    back = next_day(start=without, observer=Watching())
    assert told(back) == [("gone", "sofa"), ("new", "sofa")]


def test_a_poster_is_new_by_its_look_alone():
    poster = shapes.box((0, 0.005), (1.6, 2.4), (0.8, 1.4), (0.8, 0.1, 0.8))
    renderer = Renderer(merge([mesh_of(FURNISHED), poster], needs_light=True))
    frames = [renderer.render(poses.look([*LOUNGE_STOP, 1.5], yaw, 0.5), CAMERA) for yaw in np.arange(6) + 0.1]
    drive(frames, first_day(), observer := Watching())
    assert np.median(observer.points, axis=0) == pytest.approx((0, 2, 1.1), abs=0.2)


def test_a_room_that_no_model_has_seen_is_named():
    lounge = drive(frames_of(stops=((1.5, 2.1),))[2:9])
    assert "bed" not in [each.label for each in lounge.objects]
    assert "bed" in [each.label for each in next_day(start=lounge, observer=Watching()).objects]


def test_other_models_name_everything_anew_but_only_once():
    mapper = Mapper(load_settings(), LABELS, by_color, start=first_day(), names_anew=True)
    counts = []
    for day in (1, 2):
        for capture in captures(frames_of(), 1e9 + day * DAY_S):
            mapper.integrate(capture.frame())
        counts.append(sum(bool(mapper.observe(view)) for view in iter(mapper.view_to_label, None)))
        mapper.fuse_labels()
        mapper.close_round()
    assert counts == [len(first_day().observations), 0]


def test_a_thing_in_the_region_of_interest_stays_whole_and_the_floor_is_cut_off():
    regions = np.zeros((60, 80), np.int16)
    regions[5:15, 5:30] = 1
    regions[40:50, 60:70] = 2
    wanted = np.zeros(regions.shape, bool)
    wanted[:20, :20] = True
    segmented = SegmentedView(regions, nothing_detected(3))
    kept = within(wanted, segmented).regions
    assert np.array_equal(kept == 1, regions == 1)
    assert np.array_equal(kept == 0, wanted & (regions == 0))
    assert kept.max() == 1
    assert (within(~np.ones_like(wanted), segmented).regions == -1).all()
