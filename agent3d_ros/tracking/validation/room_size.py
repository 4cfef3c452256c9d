"""Whether the depth is that of a room. If poses and depth share a wrong unit, or there are no poses, only this tells."""

import numpy as np

from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.raw_frames import RawFrame
from agent3d_ros.tracking.validation.sampled_pictures import SampledPictures
from agent3d_ros.tracking.validation.verdict import Remark

ROOM_DEPTHS_M = (0.4, 6.0)  # the median depth of a view indoors
NEAREST_M = 0.2  # and that of a close look at a table
TUM_UNIT_M = 1 / 5000
NEAREST_IN_TUM_M = 0.7  # a camera's own millimetres in TUM's layout come out five times too near
USUAL_UNITS_M = (0.001, 1.0, 0.0001, TUM_UNIT_M, 0.01)  # the likeliest first


def odd_size(frames: list[RawFrame], pictures: SampledPictures, reading: PoseSettings) -> Remark | None:
    if reading.depth_unit_m:
        return None
    median_m = float(np.median([pictures.image(frame, reading).pyramid.median_depth_m for frame in frames]))
    return odd_depth(median_m, pictures.raw(frames[0]).depth_unit_m(reading))


def odd_depth(median_m: float, unit_m: float) -> Remark | None:
    if (NEAREST_IN_TUM_M if unit_m == TUM_UNIT_M else NEAREST_M) <= median_m <= ROOM_DEPTHS_M[1]:
        return None
    text = f"The scene is {median_m:.3g} m away, which is odd for a room, if a unit of depth is {unit_m:g} m."
    likelier_m = next((each for each in USUAL_UNITS_M if is_indoors(median_m * each / unit_m) and each != unit_m), None)
    if likelier_m is None:
        return Remark(f"{text} Set depth_unit_m to the metres in one unit.")
    return Remark(
        f"{text} With {{0}} it is {median_m * likelier_m / unit_m:.2g} m away, and {{1}} says that it is right as it is.",
        ({"depth_unit_m": likelier_m}, {"depth_unit_m": unit_m}),
    )


def is_indoors(depth_m: float) -> bool:
    return ROOM_DEPTHS_M[0] <= depth_m <= ROOM_DEPTHS_M[1]
