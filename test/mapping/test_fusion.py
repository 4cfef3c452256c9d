import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.core import poses
from agent3d_ros.core.camera import Intrinsics
from agent3d_ros.core.occupancy import FREE, OCCUPIED, UNKNOWN
from agent3d_ros.core.view import View
from agent3d_ros.core.voxel_map import VoxelMap
from agent3d_ros.mapping.label_fusion import fuse_semantics
from agent3d_ros.mapping.occupancy import build_occupancy, open_sightlines
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.perception.observation import Observation
from agent3d_ros.sources.renderer import Renderer
from support.scenes import room_mesh

CAMERA = Intrinsics.from_fov(320, 240, 90)
LABELS = load_labels("scannet20")


def facing_sofa(x=2.5, y=3.0, sofa=True):
    return Renderer(room_mesh(sofa)).render(poses.look([x, y, 1.5], -np.pi / 2, 0.35), CAMERA)


def naming_red(frame, name):
    red = frame.color[..., 0] > 3 * frame.color[..., 1].astype(int)
    scores = np.eye(20, dtype=np.float32)[[LABELS.index_of("wall"), LABELS.index_of(name)]]
    return Observation(View.of(frame), red.astype(np.int16), np.eye(2, dtype=np.float32), scores)


@pytest.mark.parametrize(("mode", "winner"), [("grounded", "sofa"), ("paper", "bed")])
def test_views_outvote_the_nearest_one_except_in_paper_mode(mode, winner):
    frames, geometry = [facing_sofa(y=2.6), facing_sofa(2.4), facing_sofa(2.6)], VoxelMap()
    for frame in frames:
        geometry = geometry.fused(frame)
    observations = [naming_red(frame, name) for frame, name in zip(frames, ("bed", "sofa", "sofa"), strict=True)]
    semantics = fuse_semantics(geometry, observations, LABELS, load_settings(labeller="vlm", mode=mode))
    thing = semantics.objects(geometry, LABELS)[0]
    assert thing.label == winner
    assert set(thing.views) == {0, 1, 2}
    assert semantics.embeddings[0].argmax() == 1
    assert thing.center[:2] == pytest.approx((2.5, 0.45), abs=0.1)
    assert thing.size[:2] == pytest.approx((2.16, 0.9), abs=0.25)


def test_fusing_keeps_keys_sorted_and_points_on_the_surface():
    geometry = VoxelMap().fused(facing_sofa()).fused(facing_sofa(1.5)).fused(facing_sofa())
    assert (np.diff(geometry.keys) > 0).all()
    assert Renderer(room_mesh()).clearance(geometry.points).max() < 0.025
    assert len(geometry.cleared(facing_sofa(2.0, 2.5), weight=99)) > 0.995 * len(geometry)


def test_occupancy_has_the_sofa_the_way_to_it_and_the_unseen():
    frame = facing_sofa()
    grid = build_occupancy(VoxelMap().fused(frame).points, 0.0, [open_sightlines(View.of(frame), 0.0)])
    assert grid.cells[grid.index(np.array([(2.3, 0.6), (2.5, 1.3), (2.5, 2.8), (2.5, 3.5)]))].tolist() == [
        OCCUPIED,
        FREE,
        FREE,
        UNKNOWN,
    ]
