import math
from types import SimpleNamespace

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.core.geometry.transforms import TransformBuffer
from agent3d_ros.sources.recording import Drops
from agent3d_ros.sources.streams.assembler import FrameAssembler
from agent3d_ros.storage.exports.bag_writer import to_message
from support.bags import image, info
from support.encodings import COLORS, DEPTHS

TYPES = get_typestore(Stores.ROS2_HUMBLE)
FRAME = "camera_optical_frame"


def color(stamp_s, shade=0):
    return to_message(TYPES, *image("", FRAME, stamp_s, COLORS["rgb8"](np.full((6, 8, 3), shade, np.uint8)))[2:])


def depth(stamp_s):
    return to_message(TYPES, *image("", FRAME, stamp_s, DEPTHS["16UC1"](np.ones((6, 8))))[2:])


@pytest.fixture
def rig():
    """The camera moves along x at 1 m/s, from the time 10 to the time 10.2."""
    transforms = TransformBuffer()
    for stamp_s in (10, 10.2):
        transforms.add("map", FRAME, stamp_s, poses.look([stamp_s - 10, 0, 1], 0))
    drops = Drops()
    assembler = FrameAssembler(load_settings(fixed_frame="map", wait_s=1), transforms, drops)
    assembler.color_info = to_message(TYPES, *info("", FRAME, 10, Intrinsics.from_fov(8, 6, 60))[2:])
    return SimpleNamespace(assembler=assembler, transforms=transforms, drops=drops)


def test_depth_waits_for_the_nearest_colour_and_gets_the_pose_at_its_own_time(rig):
    rig.assembler.add_color(color(10.09, shade=1), 0)
    rig.assembler.add_depth(depth(10.1), 0)
    assert list(rig.assembler.ready(0)) == []
    rig.assembler.add_color(color(10.103, shade=2), 0)
    (frame,) = rig.assembler.ready(0)
    assert frame.decode().color.max() == 2
    assert frame.pose[:3, 3] == pytest.approx([0.1, 0, 1])


def test_a_frame_waits_for_its_pose_until_it_is_overdue(rig):
    for stamp_s in (10.3, 10.9):
        rig.assembler.add_color(color(stamp_s), 0)
        rig.assembler.add_depth(depth(stamp_s), 0)
    assert list(rig.assembler.ready(0.5)) == []
    rig.transforms.add("map", FRAME, 10.4, poses.look([0.4, 0, 1], 0))
    assert [frame.stamp_s for frame in rig.assembler.ready(0.6)] == [pytest.approx(10.3)]
    assert not rig.drops.counts
    assert list(rig.assembler.ready(1.1)) == []
    assert "Raise wait_s" in rig.drops.explain()[0]


def test_depth_with_no_colour_is_counted(rig):
    rig.assembler.add_depth(depth(10.1), 0)
    assert list(rig.assembler.ready(math.inf)) == []
    assert rig.drops.counts == {"no colour image": 1}
