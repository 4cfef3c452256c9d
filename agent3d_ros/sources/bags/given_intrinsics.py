"""--intrinsics, in place of a bag's own camera info."""

from contextlib import suppress

from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.sources.bags.cameras import Stream, camera_info
from agent3d_ros.sources.recording import Unusable
from agent3d_ros.sources.streams.calibration import Calibration
from agent3d_ros.sources.streams.images import decode_color

GIVEN = "--intrinsics"  # stands where a topic's name would


def given_info(pinhole: tuple[float, ...], color: Stream, recorded: Stream | None) -> Stream:
    """The numbers are for the picture as it was recorded. A `recorded` info that can be used keeps its distortion.

    Raises Unusable if the picture cannot be read.
    """
    height, width = decode_color(color.first).shape[:2]
    lens = Calibration(Intrinsics(width, height, *pinhole))
    intrinsics = lens.intrinsics
    with suppress(Unusable):
        lens = Calibration.from_message(recorded.first, "rect" in color.topic) if recorded else lens
    frame = color.frame or (recorded.frame if recorded else "")
    model = "equidistant" if lens.fisheye else "plumb_bob"
    return Stream(GIVEN, camera_info(frame, intrinsics, model, lens.distortion))
