"""The check on a recording that has no poses: is there any motion under which its frames agree?"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.footage import Footage, TimeSpan
from agent3d_ros.sources.raw_frames import RawPictures
from agent3d_ros.sources.recording import Drops, Unusable
from agent3d_ros.tracking.direct_alignment import align
from agent3d_ros.tracking.features import match
from agent3d_ros.tracking.frame_motion import TrackedImage
from agent3d_ros.tracking.frame_pairs import TUNING
from agent3d_ros.tracking.verdict import Verdict

MOST_PAIRS, MOST_FRAMES = 8, 900
EVERY_S = 0.25
LEAST_SHIFT = 0.2  # of the picture's features between two frames, in radians
LEAST_INLIERS = 20
FOCAL_SCALES = np.geomspace(1 / 2.2, 2.2, 11)
GOOD_MISFIT, USABLE_MISFIT = 0.2, 0.6
PicturePair = tuple[RawPictures, RawPictures]


def check_pictures(footage: Footage) -> Verdict:
    """Without poses, only the focal length and the alignment of depth can be found wrong. No unit can."""
    given, pairs = footage.settings, list(islice(_pairs(footage), MOST_PAIRS))
    if len(pairs) < TUNING.least_pairs:
        return Verdict("unchecked", given, has_poses=False)
    if (misfit := _misfit(pairs, given)) <= GOOD_MISFIT:
        return Verdict("agree", given, pairs=len(pairs), has_poses=False)
    for readings in (_aligned(pairs, given), _focal_lengths(pairs, given)):
        for reading in readings:
            if (own := _misfit(pairs, reading)) <= GOOD_MISFIT and TUNING.plain_gain * own < misfit:
                return Verdict("corrected", reading, pairs=len(pairs), has_poses=False)
    remark = "But not well: check the intrinsics, and that depth is aligned to colour." * (misfit > USABLE_MISFIT)
    return Verdict("agree", given, pairs=len(pairs), remark=remark, has_poses=False)


def _pairs(footage: Footage) -> Iterator[PicturePair]:
    """From the start of the recording: frames whose features match after a good move."""
    span, last_s, anchor = TimeSpan(footage.settings), -np.inf, None
    frames = (frame for frame in footage.raw_frames(Drops()) if span.holds(frame.stamp_s))
    for frame in islice(frames, MOST_FRAMES):
        if footage.frame_count > MOST_FRAMES / 10 and abs(frame.stamp_s - last_s) < EVERY_S:
            continue
        with suppress(Unusable):
            pictures, last_s = frame.decode(), frame.stamp_s
            image = TrackedImage.of(*pictures.aligned(footage.settings))
            matched = anchor and match(image.features, anchor[1].features)
            if anchor and matched and matched.inliers >= LEAST_INLIERS:
                if matched.shift_rad < LEAST_SHIFT:
                    continue
                yield anchor[0], pictures
            anchor = pictures, image


def _misfit(pairs: list[PicturePair], reading: PoseSettings) -> float:
    """The median, from 0 where the frames agree fully after their best motion, to 1."""
    scores = []
    for pair in pairs:
        earlier, later = (TrackedImage.of(*pictures.aligned(reading)) for pictures in pair)
        matched = match(later.features, earlier.features)
        found = matched and align(later.pyramid, earlier.pyramid, matched.target_from_source).agreement
        scores.append(found.depth * found.color if found else 0.0)
    return 1 - float(np.median(scores))


def _aligned(pairs: list[PicturePair], given: PoseSettings) -> Iterator[PoseSettings]:
    if given.depth_aligned == "auto" and pairs[0][0].depth_camera:
        yield given.changed(depth_aligned="yes")


def _focal_lengths(pairs: list[PicturePair], given: PoseSettings) -> Iterator[PoseSettings]:
    def best_of(scales: np.ndarray) -> PoseSettings:
        readings = (given.changed(focal_scale=float(f"{scale:.3g}")) for scale in scales)
        return min(readings, key=lambda reading: _misfit(pairs[::2], reading))

    if given.focal_scale == 1:
        yield best_of(best_of(FOCAL_SCALES).focal_scale * np.geomspace(1 / 1.08, 1.08, 5))
