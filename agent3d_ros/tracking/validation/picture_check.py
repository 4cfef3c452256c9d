"""The check on a recording that has no poses: is there any motion under which its frames agree?"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.footage import Footage, TimeSpan
from agent3d_ros.sources.raw_frames import RawPictures
from agent3d_ros.sources.recording import Drops, Unusable
from agent3d_ros.tracking.odometry.direct_alignment import Agreement, align
from agent3d_ros.tracking.odometry.features import match
from agent3d_ros.tracking.odometry.frame_motion import TrackedImage
from agent3d_ros.tracking.validation.frame_pairs import LEAST_PAIRS
from agent3d_ros.tracking.validation.pose_evidence import LEAST_GAIN
from agent3d_ros.tracking.validation.verdict import PoseVerdict

MOST_PAIRS = 8
MOST_FRAMES = 900
EVERY_S = 0.25
LEAST_SHIFT = 0.2  # of the picture's features between two frames, in radians
LEAST_INLIERS = 20
FOCAL_SCALES = np.geomspace(1 / 2.2, 2.2, 11)
GOOD_MISFIT = 0.02  # the share of points that lie off the other frame's surface, after the best motion
POOR_SCORE = 0.35
LEAST_FOCAL_ERROR = 1.15  # a smaller one cannot be told from a sensor's own distortion
PicturePair = tuple[RawPictures, RawPictures]
ImagePair = list[TrackedImage]


def check_pictures(footage: Footage) -> PoseVerdict:
    """Without poses, only the focal length and the alignment of depth can be found wrong. No unit can."""
    given = footage.settings
    pairs = list(islice(_pairs(footage), MOST_PAIRS))
    if len(pairs) < LEAST_PAIRS:
        return PoseVerdict("unchecked", given, has_poses=False)
    images = _images(pairs, given)
    agreements = _agreements(images)
    if (misfit := _misfit(agreements)) > GOOD_MISFIT:
        for reading, own in _other_readings(pairs, images, given):
            if LEAST_GAIN * _misfit(_agreements(own)) < misfit:
                return PoseVerdict("corrected", reading, pairs=len(pairs), has_poses=False)
    is_poor = np.median([each.depth * each.color for each in agreements]) < POOR_SCORE
    remark = "But not well: check the intrinsics, and that depth is aligned to colour." if is_poor else ""
    return PoseVerdict("agree", given, pairs=len(pairs), remark=remark, has_poses=False)


def _pairs(footage: Footage) -> Iterator[PicturePair]:
    """From the start of the recording: frames whose features have moved far, and still match."""
    span = TimeSpan(footage.settings)
    last_s = -np.inf
    start = None
    frames = (frame for frame in footage.raw_frames(Drops()) if span.holds(frame.stamp_s))
    for frame in islice(frames, MOST_FRAMES):
        if footage.frame_count > MOST_FRAMES / 10 and abs(frame.stamp_s - last_s) < EVERY_S:
            continue
        with suppress(Unusable):
            pictures = frame.decode()
            last_s = frame.stamp_s
            image = TrackedImage.of(*pictures.aligned(footage.settings))
            matched = start and match(image.features, start[1].features)
            if start and matched and matched.inliers >= LEAST_INLIERS:
                if matched.shift_rad < LEAST_SHIFT:
                    continue
                yield start[0], pictures
            start = pictures, image


def _images(pairs: list[PicturePair], reading: PoseSettings) -> list[ImagePair]:
    return [[TrackedImage.of(*pictures.aligned(reading)) for pictures in pair] for pair in pairs]


def _agreements(images: list[ImagePair]) -> list[Agreement]:
    matches = ((earlier, later, match(later.features, earlier.features)) for earlier, later in images)
    return [
        align(later.pyramid, earlier.pyramid, matched.target_from_source).agreement if matched else Agreement(0, 0, 0)
        for earlier, later, matched in matches
    ]


def _misfit(agreements: list[Agreement]) -> float:
    """Without the worst pair, in which something may have moved."""
    return 1 - float(np.mean(sorted(each.depth for each in agreements)[1:]))


def _other_readings(
    pairs: list[PicturePair], images: list[ImagePair], given: PoseSettings
) -> Iterator[tuple[PoseSettings, list[ImagePair]]]:
    def refocused(scale: float) -> list[ImagePair]:
        return [[image.refocused(scale) for image in pair] for pair in images]

    def best_of(scales: Array) -> float:
        return float(min(scales, key=lambda scale: _misfit(_agreements(refocused(scale)))))

    if given.depth_aligned == "auto" and pairs[0][0].depth_camera:
        aligned = given.changed(depth_aligned="yes")
        yield aligned, _images(pairs, aligned)
    if given.focal_scale == 1:
        scale = round(best_of(best_of(FOCAL_SCALES) * np.geomspace(1 / 1.08, 1.08, 5)), 2)
        if max(scale, 1 / scale) > LEAST_FOCAL_ERROR:
            yield given.changed(focal_scale=scale), refocused(scale)
