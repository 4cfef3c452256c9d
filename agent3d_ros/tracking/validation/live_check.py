"""The check on poses, repeated while a live camera moves."""

from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.raw_frames import RawFrame
from agent3d_ros.tracking.validation.frame_pairs import LEAST_PAIRS, PairSampler
from agent3d_ros.tracking.validation.pose_check import check_poses
from agent3d_ros.tracking.validation.verdict import PoseVerdict, changed_settings

FIRST_PAIRS = 6  # before the first verdict, and between two while the poses are in doubt
LATER_PAIRS = 24


class LiveCheck:
    """`reading` is how to read the next frames. It changes only until the poses have once agreed."""

    def __init__(self, given: PoseSettings) -> None:
        self._given = self.reading = given
        self.verdict = PoseVerdict("unchecked", given)
        self.has_agreed = False
        self._sampler = PairSampler(given, is_live=True)
        self._pairs_at_check = 0

    @property
    def message(self) -> str:
        """Empty while there is nothing to say."""
        is_changed = self.verdict.result in ("agree", "unchecked") and changed_settings(self.reading, self._given)
        verdict = PoseVerdict("corrected", self.reading) if is_changed else self.verdict
        return verdict.sentence(self._given, is_live=True) if verdict.is_alarming else ""

    def add(self, frame: RawFrame) -> bool:
        """True if all the frames before it turn out to have wrong poses."""
        self._sampler.add(frame)
        if not self._is_due():
            return False
        self._pairs_at_check = self._pairs()
        verdict = check_poses(self._sampler.sample(), self.reading, self._given, self.has_agreed)
        if verdict.result == "unchecked":
            return False
        if verdict.result == "corrected" and self.has_agreed:  # a reading that was right stays right
            verdict = PoseVerdict("disagree", self.reading, pairs=verdict.pairs)
        was_refused = self.verdict.result == "disagree"
        self.verdict = verdict
        if verdict.result == "corrected":
            self.reading = verdict.reading
            self._sampler = PairSampler(verdict.reading, is_live=True)
            self._pairs_at_check = 0
        self.has_agreed |= verdict.result == "agree"
        return verdict.result == "corrected" or (verdict.result == "disagree" and not (self.has_agreed or was_refused))

    def _pairs(self) -> int:
        """How many pairs there have been. Those of a camera that stands still count only until it has moved."""
        moved = self._sampler.moved.offered
        return moved if moved >= LEAST_PAIRS else self._sampler.still.offered

    def _is_due(self) -> bool:
        is_settled = self.verdict.result in ("agree", "rough")
        return abs(self._pairs() - self._pairs_at_check) >= (LATER_PAIRS if is_settled else FIRST_PAIRS)
