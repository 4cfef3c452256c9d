"""What a recording's pictures say of themselves, whatever its poses are.

The limits were chosen on ScanNet's office, the 7-Scenes kitchen and the demo flat, as they are and with each mistake.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import combinations

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.raw_frames import MIRRORED_AXIS, frame_pose
from agent3d_ros.sources.recording import Unusable
from agent3d_ros.tracking.validation.false_depth import own_body, stand_in_depth_m
from agent3d_ros.tracking.validation.frame_pairs import FramePair, recorded_pose
from agent3d_ros.tracking.validation.lens_fit import lens_settings, simplest_change, squaring_changes
from agent3d_ros.tracking.validation.sampled_pictures import SampledPictures
from agent3d_ros.tracking.validation.tie_points import TieFinder
from agent3d_ros.tracking.validation.verdict import unless_pinned

FINE_MISFIT_RAD = 0.005  # below this, no other way to read the depth is tried
CLEAN_MISFIT_RAD = 0.011  # real recordings have 0.004 to 0.007
CHOICE_GAIN = 1.5  # how many times another way to read the pictures must cut the misfit
LENS_GAIN = 1.3  # and a fitted lens
SQUARE_GAIN = 1.1  # and square pixels
POSED_GAIN = 1.03  # and a lens that the poses ask for
LENS_PAIRS = 5  # with fewer, a fit follows their noise
LEAST_FRAMES = 6  # to tell what stays in view
LEAST_TURN_RAD = 0.4
SMALL_SIDE_PX = 80


class PictureMistakes:
    """`reading` is the one that the frames came by. Of `pinned`, the user's own settings, none is changed."""

    def __init__(
        self, pairs: list[FramePair], pictures: SampledPictures, reading: PoseSettings, pinned: PoseSettings
    ) -> None:
        self._pairs = pairs
        self._pictures = pictures
        self._reading = reading
        self._pinned = pinned
        self._finder = TieFinder(pairs, pictures, reading)
        self._ties = self._finder.under(reading)

    @property
    def misfit_rad(self) -> float:
        """How ill depth fits colour. NaN if the pictures are too blank to tell."""
        return self._ties.misfit_rad if self._ties else np.nan

    @property
    def is_mismatched(self) -> bool:
        """In most pairs, since one may have false ties, or something that moved."""
        if not self._ties:
            return False
        misfits_rad = np.sort(self._ties.misfits_rad)
        return bool(misfits_rad[(len(misfits_rad) - 1) // 3] > CLEAN_MISFIT_RAD)

    def without_false_depth(self) -> PoseSettings | None:
        depths_m = self._small_depths_m()
        if len(depths_m) < LEAST_FRAMES or not depths_m.any():
            return None
        reading = self._reading
        has_turned = self._turn_rad() > LEAST_TURN_RAD
        if not reading.no_depth_m and (depth_m := stand_in_depth_m(depths_m, reading.max_depth_m, has_turned)):
            return reading.changed(no_depth_m=depth_m)
        # On a straight way, a bench or a kerb beside it keeps its place too.
        if not reading.own_body and (has_turned or self._pairs[0][0].pose is None) and (body := own_body(depths_m)):
            return reading.changed(own_body=body)
        return None

    def other_choices(self) -> list[PoseSettings]:
        """The way to read the pictures that fits plainly better, and any that they cannot tell from it."""
        if not self.misfit_rad > FINE_MISFIT_RAD:
            return []
        misfits = [(ties.misfit_rad, each) for each in self._choices() if (ties := self._finder.under(each))]
        misfit_rad, best = min(misfits, key=lambda pair: pair[0], default=(np.inf, self._reading))
        if misfit_rad > min(CLEAN_MISFIT_RAD, self.misfit_rad / CHOICE_GAIN):
            return []
        if best.mirror_depth == self._reading.mirror_depth and best.mirror_color == self._reading.mirror_color:
            return [best]
        mirroring = best.mirror_depth if best.mirror_depth != self._reading.mirror_depth else best.mirror_color
        return [*self._changed(mirror_depth=mirroring), *self._changed(mirror_color=mirroring)]

    @cached_property
    def other_lens(self) -> PoseSettings | None:
        if not self._ties:
            return None
        change = simplest_change(self._ties)
        if change is None:
            return None
        is_square = any(np.array_equal(change, each) for each in squaring_changes(self._ties))
        least_gain = SQUARE_GAIN if is_square else LENS_GAIN
        return self._with_lens(change, least_gain if len(self._ties.pairs) >= LENS_PAIRS else least_gain**2)

    def posed_lens(self, motions: dict[FramePair, Array | None]) -> PoseSettings | None:
        """The lens under which the pictures follow these motions, if they also fit each other better with it."""
        posed = self._ties and self._ties.with_poses(motions)
        change = simplest_change(posed) if posed else None
        return None if change is None else self._with_lens(change, POSED_GAIN)

    def square_lens(self) -> PoseSettings | None:
        """Where the pixels are said not to be square, and nothing bears that out. A level camera on wheels hides fy."""
        changes = squaring_changes(self._ties) if self._ties else []
        return self._with_lens(changes[0], 1 / POSED_GAIN) if changes else None

    def _with_lens(self, change: Array, least_gain: float) -> PoseSettings | None:
        assert self._ties
        if self._ties.with_change(change).misfit_rad > min(CLEAN_MISFIT_RAD, self.misfit_rad / least_gain):
            return None
        return next(self._changed(**lens_settings(change, self._reading)), None)

    def _choices(self) -> Iterator[PoseSettings]:
        raw = self._pictures.raw(self._pairs[0][0])
        yield from self._changed(depth_along="ray")
        for mirroring in MIRRORED_AXIS:
            yield from [*self._changed(mirror_depth=mirroring), *self._changed(mirror_color=mirroring)][:1]
        if raw.depth_camera:
            yield from self._changed(depth_aligned="yes")
        if raw.color_camera.distortion:
            yield from self._changed(distortion="none")

    def _changed(self, **changes: object) -> Iterator[PoseSettings]:
        return unless_pinned(self._reading, self._pinned, **changes)

    def _small_depths_m(self) -> Array:
        found = []
        for frame in dict.fromkeys(frame for pair in self._pairs for frame in pair):
            with suppress(Unusable):
                found.append(self._pictures.depth(frame, self._reading, SMALL_SIDE_PX).depth_m)
        return np.array([each for each in found if each.shape == found[0].shape])

    def _turn_rad(self) -> float:
        """The widest angle between two of the camera's axes, by the poses. 0 if there are none."""
        frames = [frame for pair in self._pairs for frame in pair if frame.pose is not None]
        reading = self._reading
        axes = [(frame_pose(recorded_pose(frame), reading) @ frame.mount(reading))[:3, 2] for frame in frames]
        return float(np.arccos(np.clip(min((a @ b for a, b in combinations(axes, 2)), default=1), -1, 1)))
