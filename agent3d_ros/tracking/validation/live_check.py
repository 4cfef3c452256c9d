"""The check on poses, for a camera that goes on."""

from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.raw_frames import RawFrame
from agent3d_ros.tracking.validation.frame_pairs import TUNING, PairSampler
from agent3d_ros.tracking.validation.pose_check import check_poses
from agent3d_ros.tracking.validation.verdict import PoseVerdict, changed_settings

FIRST_PAIRS = 6  # before the first verdict, and between two while the poses are in doubt
LATER_PAIRS = 24


class LiveCheck:
    """`reading` is how to read the next frames. It changes only until the poses have once agreed."""

    def __init__(self, given: PoseSettings) -> None:
        self._given = self.reading = given
        self.verdict, self.has_agreed = PoseVerdict("unchecked", given), False
        self._sampler, self._judged = PairSampler(given, is_live=True), 0

    @property
    def message(self) -> str:
        """Empty while there is nothing to say."""
        is_changed = self.verdict.result in ("agree", "unchecked") and changed_settings(self.reading, self._given)
        verdict = PoseVerdict("corrected", self.reading) if is_changed else self.verdict
        return verdict.sentence(self._given, is_live=True) if verdict.is_alarming else ""

    def add(self, frame: RawFrame) -> bool:
        """Whether the frames before it have turned out to be wrongly posed, all of them."""
        self._sampler.add(frame)
        if not self._is_due():
            return False
        self._judged = self._pairs()
        verdict = check_poses(self._sampler.sample(), self.reading, self._given)
        if verdict.result == "unchecked":
            return False
        if verdict.result == "corrected" and self.has_agreed:  # a reading does not go wrong on the way
            verdict = PoseVerdict("disagree", self.reading, pairs=verdict.pairs)
        was_refused, self.verdict = self.verdict.result == "disagree", verdict
        if verdict.result == "corrected":
            self.reading, self._sampler, self._judged = verdict.reading, PairSampler(verdict.reading, is_live=True), 0
        self.has_agreed |= verdict.result == "agree"
        return verdict.result == "corrected" or (verdict.result == "disagree" and not (self.has_agreed or was_refused))

    def _pairs(self) -> int:
        """Those of a camera that stands still count only until it has moved."""
        moved = self._sampler.moved.offered
        return moved if moved >= TUNING.least_pairs else self._sampler.still.offered

    def _is_due(self) -> bool:
        is_settled = self.verdict.result in ("agree", "rough")
        return abs(self._pairs() - self._judged) >= (LATER_PAIRS if is_settled else FIRST_PAIRS)
