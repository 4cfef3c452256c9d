"""Poses that jump while the pictures go on: once, as when odometry starts again, or to and fro between two sources."""

import math
from dataclasses import replace

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.pose_outliers import LONGEST_JUMP
from agent3d_ros.sources.raw_frames import RawFrame, frame_pose
from agent3d_ros.tracking.odometry.frame_motion import measure_motion
from agent3d_ros.tracking.validation.frame_pairs import FramePair, Sample, is_in_order, recorded_pose, step_size
from agent3d_ros.tracking.validation.pose_evidence import Evidence
from agent3d_ros.tracking.validation.sampled_pictures import SampledPictures
from agent3d_ros.tracking.validation.verdict import PoseVerdict, Remark

LEAST_STEP = 0.1  # as step_size gives it: 20 cm, or 6°
GROSS_STEP = 0.25  # a smaller jump may be a loop closure, and only blurs the map
USUAL_ERRORS = 5.0
SURE_SCORE = 0.6  # of the agreement under the motion that the pictures show
LEAST_SWITCHES = 3  # between two sources
EXPLAINED_SHARE = 0.75  # of the pairs that contradict their poses
LEFT_OVER = 0.35  # of a pair's error, once the switch is taken off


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
    is_restart = pair[1].stamp_s < pair[0].stamp_s
    when = "where the clock starts again" if is_restart else f"after {abs(pair[1].stamp_s - sample.first_s):.1f} s"
    text = (
        f"The poses jump by {metres:.1f} m and {math.degrees(radians):.0f}° {when}, and the pictures do not. "
        "Odometry may have started again, or a loop closure has left the earlier poses as they were. "
        "{0} finds poses from the pictures."
    )
    cures: tuple[dict[str, object], ...] = ({"poses": "estimate"}, {"poses": "given"})
    if len(jumps) == 1 and is_in_order(sample.path):
        between_s = round((pair[0].stamp_s + pair[1].stamp_s) / 2 - sample.first_s, 3)
        text += " {2} maps the part before it, and {3} the part after it."
        cures += ({"until_s": between_s}, {"from_s": between_s})
    if step_size(np.eye(4), jump) < GROSS_STEP:
        return replace(verdict, remark=Remark(f"But the map is doubled in places. {text}", cures))
    cause = Remark(f"{text} {{1}} uses the poses as they are.", cures)
    return replace(verdict, result="disagree", cause=cause, is_clean=verdict.is_clean and verdict.result == "agree")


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


def two_sources(evidence: Evidence) -> Remark | None:
    """If most wrong pairs are off by one and the same move of the world, some of them there and some back.

    Wheels that misjudge each turn give that too, as the base turns left and right, but by less than LEAST_STEP.
    """
    wrong = _misplaced(evidence)
    for posed, seen in wrong:
        switch = posed @ poses.invert(seen)
        there, back = (sum(_is_off_by(each, *pair) for pair in wrong) for each in (switch, poses.invert(switch)))
        if there and back and there + back >= max(LEAST_SWITCHES, EXPLAINED_SHARE * len(wrong)):
            metres, radians = poses.separation(posed, seen)
            text = (
                f"The poses go to and fro by {metres:.2f} m and {math.degrees(radians):.0f}°, and the pictures do not. "
                "So two sources give them, such as the wheels' odometry and a filter. Keep one of the two, or find "
                "poses from the pictures with {0}."
            )
            return Remark(text, ({"poses": "estimate"},))
    return None


def _misplaced(evidence: Evidence) -> list[tuple[Array, Array]]:
    """The later camera of each pair that is off: by its own pose, and by the earlier pose and the pictures."""
    reading = evidence.reading

    def camera(frame: RawFrame) -> Array:
        return np.asarray(frame_pose(recorded_pose(frame), reading) @ frame.mount(reading))

    motions = ((pair, evidence.seen_motion(pair, reading)) for pair in evidence.pairs)
    both = ((camera(later), camera(earlier) @ seen) for (earlier, later), seen in motions if seen is not None)
    return [(posed, seen) for posed, seen in both if step_size(posed, seen) > LEAST_STEP]


def _is_off_by(switch: Array, posed: Array, seen: Array) -> bool:
    return step_size(posed, switch @ seen) < LEFT_OVER * step_size(posed, seen)
