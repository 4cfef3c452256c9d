"""Poses that jump and stay there while the pictures go on, as when odometry starts again."""

import math
from dataclasses import replace

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.pose_outliers import LONGEST_JUMP
from agent3d_ros.sources.raw_frames import frame_pose
from agent3d_ros.tracking.odometry.frame_motion import measure_motion
from agent3d_ros.tracking.validation.frame_pairs import FramePair, Sample, step_size
from agent3d_ros.tracking.validation.pose_evidence import Evidence
from agent3d_ros.tracking.validation.sampled_pictures import SampledPictures
from agent3d_ros.tracking.validation.verdict import PoseVerdict, Remark

LEAST_STEP = 0.1  # as step_size gives it: 20 cm, or 6°
GROSS_STEP = 0.25  # a smaller jump may be a loop closure, and only blurs the map
USUAL_ERRORS = 5.0
SURE_SCORE = 0.6  # of the agreement under the motion that the pictures show


def with_jumps(verdict: PoseVerdict, sample: Sample, pictures: SampledPictures) -> PoseVerdict:
    """Of poses that otherwise agree."""
    reading = verdict.reading
    evidence = Evidence([], sample.path, reading, pictures)
    evidence.add([pair for index, pair in sample.longest_steps if _is_lasting_leap(sample, index, reading)])
    unseen = ((pair, _unseen_motion(evidence, pair, verdict.error_rad)) for pair in evidence.pairs)
    jumps = [(pair, jump) for pair, jump in unseen if jump is not None]
    if not jumps:
        return verdict
    pair, jump = max(jumps, key=lambda each: step_size(np.eye(4), each[1]))
    metres, radians = poses.separation(np.eye(4), jump)
    text = (
        f"The poses jump by {metres:.1f} m and {math.degrees(radians):.0f}° after "
        f"{abs(pair[1].stamp_s - sample.first_s):.1f} s, and the pictures do not. Odometry may have started again, or a "
        "loop closure has left the earlier poses as they were. {0} finds poses from the pictures."
    )
    cures: tuple[dict[str, object], ...] = ({"poses": "estimate"}, {"poses": "given"})
    stamps_s = [stamp_s for stamp_s, _ in sample.path]
    if len(jumps) == 1 and stamps_s == sorted(stamps_s):
        between_s = round((pair[0].stamp_s + pair[1].stamp_s) / 2 - sample.first_s, 3)
        text += " {2} maps the part before it, and {3} the part after it."
        cures += ({"until_s": between_s}, {"from_s": between_s})
    if step_size(np.eye(4), jump) < GROSS_STEP:
        return replace(verdict, remark=Remark(f"But the map is doubled in places. {text}", cures))
    return replace(verdict, result="disagree", cause=Remark(f"{text} {{1}} uses the poses as they are.", cures))


def _is_lasting_leap(sample: Sample, index: int, reading: PoseSettings) -> bool:
    """The step to the pose at `index`. One that is soon undone is a wild pose, whose frames are dropped."""
    start = max(index - LONGEST_JUMP - 1, 0)
    around = [frame_pose(pose, reading) for _, pose in sample.path[start : index + LONGEST_JUMP + 1]]
    before, after = around[: index - start], around[index - start :]
    if min(len(before), len(after)) < 2:
        return False
    leap = step_size(before[-1], after[0])
    ways_back = [*(step_size(before[-1], pose) for pose in after), *(step_size(pose, after[0]) for pose in before)]
    is_undone = min(ways_back) < leap / 2 and sum(step > leap / 2 for step in map(step_size, around, around[1:])) == 2
    return leap > LEAST_STEP and not is_undone


def _unseen_motion(evidence: Evidence, pair: FramePair, usual_error_rad: float) -> Array | None:
    """What the poses have moved beyond the pictures, if these plainly show another step."""
    posed = evidence.posed_motion(pair, evidence.reading)
    if posed is None or (as_posed := evidence.agreement(pair, evidence.reading, posed)).is_good:
        return None
    earlier, later = evidence.images(pair)
    seen = measure_motion(later, earlier, None)
    if seen is None or seen.agreement.score < max(SURE_SCORE, 2 * as_posed.score):
        return None
    jump = posed @ poses.invert(seen.target_from_source)
    # Poses that are rough all along are off by as much at their longest steps.
    least = max(LEAST_STEP, USUAL_ERRORS * np.nan_to_num(usual_error_rad))
    return jump if step_size(np.eye(4), jump) > least else None
