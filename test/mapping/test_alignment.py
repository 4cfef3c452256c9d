from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.alignment import GivenFit, SeenSurface, SurfaceFit, fit_as_given
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.reframing import reframed
from support.made_up import BLUE, CABINET, LABELS, WALL, observed, wall_frame


def surface_of(frame):
    return SeenSurface([View.of(frame)], floors_z=[0])


def map_of(frame):
    mapper = Mapper(load_settings(), LABELS, floors_z=[0])
    mapper.take(replace(observed(frame, WALL, CABINET), view=mapper.integrate(frame).view))
    mapper.fuse_labels()
    return mapper.snapshot()


@pytest.mark.parametrize(
    ("other", "agreement"),
    [(wall_frame(), 1), (replace(wall_frame(), color=np.full((48, 64, 3), BLUE, np.uint8)), 0.4), (wall_frame(2), 0)],
    ids=["the same", "repainted", "elsewhere"],
)
def test_surfaces_agree_by_place_and_colour(other, agreement):
    fit = surface_of(wall_frame()).fit(surface_of(other), np.eye(4))
    assert fit.compared_m2 > 0.5
    assert fit.agreement == pytest.approx(agreement)


@pytest.mark.parametrize(
    ("compared_m2", "agreeing_m2", "is_pinned", "shown_undisputed_contradicted"),
    [
        (10, 9.8, True, (True, True, False)),
        (10, 9.8, False, (False, True, False)),
        (10, 8, True, (True, False, False)),
        (10, 6, True, (False, False, True)),
        (1, 0, True, (False, False, False)),
    ],
)
def test_a_given_frame_is_judged_by_overlap_agreement_and_pinning(
    compared_m2, agreeing_m2, is_pinned, shown_undisputed_contradicted
):
    given = GivenFit(SurfaceFit(compared_m2, agreeing_m2, 0), least_m2=3, is_pinned=is_pinned)
    assert (given.is_shown, given.is_undisputed, given.is_contradicted) == shown_undisputed_contradicted


def test_a_bare_wall_agrees_but_does_not_show_where_along_it_a_visit_lies():
    given = fit_as_given([View.of(wall_frame(y=0.2))], [0], map_of(wall_frame()))
    assert given.is_undisputed
    assert not given.is_shown
    assert "in another place too" in given.doubt


def test_a_reframed_map_moves_all_its_parts_alike_and_stays_level():
    before = map_of(wall_frame(2.6, front_m=2))
    move = poses.from_euler([1, 2, 0.5], yaw=np.pi / 2)
    after = reframed(before, move @ poses.from_euler([0, 0, 0], pitch=0.001), load_settings())
    assert after.objects[0].center[:2] == pytest.approx((1, 4), abs=0.03)
    assert after.observations[0].view.map_from_camera == pytest.approx(move @ wall_frame().map_from_camera, abs=0.01)
    assert after.trajectory["position"][0] == pytest.approx((1, 2, 1.5), abs=0.01)
    assert after.floors_z[-1] == pytest.approx(0.5, abs=0.01)
    assert after.map_from_source[2, :3].tolist() == [0, 0, 1]
