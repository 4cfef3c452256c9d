"""Whether the depth is that of a room. With no poses, or poses in the same wrong unit, only this tells."""

import numpy as np

from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.raw_frames import RawFrame
from agent3d_ros.tracking.validation.sampled_pictures import SampledPictures
from agent3d_ros.tracking.validation.verdict import Remark

ROOM_DEPTHS_M = (0.4, 6.0)  # the median depth of a view indoors
NEAREST_M = 0.2  # and that of a close look at a table
TUM_UNIT_M = 1 / 5000
NEAREST_IN_TUM_M = 0.7  # a camera's own millimetres in TUM's layout come out five times too near
USUAL_DEPTH_M = 2.0
USUAL_UNITS_M = (1.0, 0.01, 0.001, 0.00025, TUM_UNIT_M, 0.0001)


def odd_size(
    frames: list[RawFrame], pictures: SampledPictures, reading: PoseSettings, shares_unit: bool = False
) -> Remark | None:
    """With `shares_unit`, the poses fit the depth as it is, so their unit must change with it."""
    if reading.depth_unit_m:
        return None
    median_m = float(np.median([pictures.image(frame, reading).pyramid.median_depth_m for frame in frames]))
    pose_unit_m = (reading.pose_unit_m or 1.0) if shares_unit else 0.0
    return odd_depth(median_m, pictures.raw(frames[0]).depth_unit_m(reading), pose_unit_m)


def odd_depth(median_m: float, unit_m: float, pose_unit_m: float = 0.0) -> Remark | None:
    if (NEAREST_IN_TUM_M if unit_m == TUM_UNIT_M else NEAREST_M) <= median_m <= ROOM_DEPTHS_M[1]:
        return None
    text = f"The scene is {median_m:.3g} m away, which is odd for a room, if a unit of depth is {unit_m:g} m."
    depths_m = {each: median_m * each / unit_m for each in USUAL_UNITS_M if each / unit_m > 2 or each / unit_m < 0.5}
    likelier_m = [each for each, depth_m in depths_m.items() if is_indoors(depth_m)]
    likelier_m.sort(key=lambda each: abs(np.log(depths_m[each] / USUAL_DEPTH_M)))
    if not likelier_m:
        return Remark(f"{text} Set depth_unit_m to the metres in one unit.")
    cures: list[dict[str, object]] = [{"depth_unit_m": each} for each in (*likelier_m, unit_m)]
    if pose_unit_m:
        for cure, each in zip(cures, likelier_m, strict=False):
            cure["pose_unit_m"] = float(f"{pose_unit_m * each / unit_m:.6g}")
    choices = ", or ".join(f"{depths_m[each]:.2g} m away with {{{i}}}" for i, each in enumerate(likelier_m))
    return Remark(f"{text} It is {choices}. {{{len(likelier_m)}}} says that it is right as it is.", tuple(cures))


def is_indoors(depth_m: float) -> bool:
    return ROOM_DEPTHS_M[0] <= depth_m <= ROOM_DEPTHS_M[1]
