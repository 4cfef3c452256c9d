"""Whether confidences mean what they say."""

from collections.abc import Sequence

import numpy as np

BINS = 5  # with the few hundred objects of a data set, finer bins measure mostly chance


def reliability(verdicts: Sequence[tuple[float, bool]]) -> list[dict[str, float]]:
    """From each object's confidence and whether it is right: a row for each band of confidence that has objects."""
    confidence, right = np.reshape(verdicts, (-1, 2)).T
    band = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return [
        {"objects": int(own.sum()), "confidence": float(confidence[own].mean()), "right": float(right[own].mean())}
        for own in (band == number for number in np.unique(band))
    ]


def calibration_error(verdicts: Sequence[tuple[float, bool]]) -> float:
    """The expected calibration error: how far, on average, a band's confidence is from its share of right objects."""
    rows = reliability(verdicts)
    return sum(row["objects"] * abs(row["confidence"] - row["right"]) for row in rows) / max(len(verdicts), 1)
