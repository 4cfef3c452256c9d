"""The check on a recording that has no poses: is there any motion under which its frames agree?"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.footage import Footage, TimeSpan
from agent3d_ros.sources.recording import Drops, Unusable
from agent3d_ros.tracking.odometry.frame_motion import TrackedImage
from agent3d_ros.tracking.validation.frame_pairs import LEAST_PAIRS, FramePair
from agent3d_ros.tracking.validation.picture_mistakes import CHOICE_GAIN, CLEAN_MISFIT_RAD, PictureMistakes
from agent3d_ros.tracking.validation.room_size import odd_size
from agent3d_ros.tracking.validation.sampled_pictures import SampledPictures
from agent3d_ros.tracking.validation.tie_points import tied_spots
from agent3d_ros.tracking.validation.verdict import MISMATCH, PoseVerdict, Remark, oblong_pixels, one_is_mirrored

MOST_PAIRS = 8
MOST_FRAMES = 900
EVERY_S = 0.25
LEAST_SHIFT = 0.17  # of the ties between two frames, as a share of the picture
COLOR_LAGS = (-1, 1, -2, 2, -3, 3)


def check_pictures(footage: Footage, pinned: PoseSettings) -> PoseVerdict:
    """Without poses, no unit can be measured, and a mirror image of both pictures looks like any other room."""
    reading = footage.settings
    pairs = _pairs(footage)
    if not pairs:
        return PoseVerdict("unchecked", reading, has_poses=False)
    pictures = SampledPictures()
    size = odd_size([frame for frame, _ in pairs], pictures, reading)
    if len(pairs) < LEAST_PAIRS:
        return PoseVerdict("unchecked", reading, remark=size, has_poses=False)
    verdict = PoseVerdict("agree", reading, pairs=len(pairs), has_poses=False)
    mistakes = PictureMistakes(pairs, pictures, reading, pinned)
    choices = [sound] if (sound := mistakes.without_false_depth()) else mistakes.other_choices()
    if len(choices) > 1:
        return replace(verdict, result="disagree", cause=one_is_mirrored(choices, reading))
    if better := next(iter(choices), None) or mistakes.other_lens:
        return replace(verdict, result="corrected", reading=better, is_sure=True)
    if mistakes.is_mismatched:
        return replace(verdict, result="rough", cause=Remark(MISMATCH), is_mismatched=True)
    return replace(verdict, remark=size or oblong_pixels(mistakes.square_lens(), reading))


def color_lag(footage: Footage) -> int:
    """The pairing of colour with depth that fits as well as clean pictures do, or else the footage's own."""

    def misfit_rad(lag: int) -> float:
        paired = replace(footage, settings=footage.settings.changed(color_lag=lag))
        found = PictureMistakes(_pairs(paired), SampledPictures(), paired.settings, paired.settings).misfit_rad
        return np.inf if np.isnan(found) else found

    own = footage.settings.color_lag
    least_rad, best = min((misfit_rad(lag), lag) for lag in COLOR_LAGS)
    return best if least_rad < min(CLEAN_MISFIT_RAD, misfit_rad(own) / CHOICE_GAIN) else own


def _pairs(footage: Footage) -> list[FramePair]:
    return list(islice(_moved_pairs(footage), MOST_PAIRS))


def _moved_pairs(footage: Footage) -> Iterator[FramePair]:
    """From the start of the recording: frames whose colour has moved far, or as far as it still matches."""
    span = TimeSpan(footage.settings)
    last_s = -np.inf
    start = end = None  # each a frame and its image
    frames = (frame for frame in footage.raw_frames(Drops()) if span.holds(frame.stamp_s))
    for frame in islice(frames, MOST_FRAMES):
        if footage.frame_count > MOST_FRAMES / 10 and abs(frame.stamp_s - last_s) < EVERY_S:
            continue
        with suppress(Unusable):
            now = frame, TrackedImage.of(*frame.decode().aligned(footage.settings))
            last_s = frame.stamp_s
            shift = _shift(start[1], now[1]) if start else np.nan
            if start and end and np.isnan(shift):
                yield start[0], end[0]
                start = end
                shift = _shift(start[1], now[1])
            if start and shift >= LEAST_SHIFT:
                yield start[0], frame
            end = now if LEAST_SHIFT / 3 < shift < LEAST_SHIFT else None
            start = start if shift < LEAST_SHIFT else now
    if start and end:
        yield start[0], end[0]


def _shift(earlier: TrackedImage, later: TrackedImage) -> float:
    spots = tied_spots(earlier, later)
    return np.nan if spots is None else float(np.median(np.linalg.norm(spots[:, 0] - spots[:, 1], axis=1)))
