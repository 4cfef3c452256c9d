"""The regions of several views as one table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.perception.observation import Observation


@dataclass(frozen=True, eq=False)
class Regions:
    """Each array has a row for each region. `view` indexes the observations."""

    view: Array
    probabilities: Array
    embeddings: Array
    detected: Array

    @classmethod
    def of(cls, observations: Sequence[Observation]) -> "Regions":
        labelled = [observation for observation in observations if observation.region_count]
        return cls(
            np.repeat(np.arange(len(observations)), [observation.region_count for observation in observations]),
            np.concatenate([observation.probabilities for observation in labelled]),
            np.concatenate([observation.embeddings for observation in labelled]),
            np.concatenate([observation.detected for observation in labelled]),
        )
