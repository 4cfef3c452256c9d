"""The regions of several views as one table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.perception.observation import Observation


@dataclass(frozen=True, eq=False)
class Regions:
    """Each array has a row for each region. `view` indexes the observations."""

    view: Array
    probabilities: Array
    embeddings: Array
    descriptors: Array  # zeros for the views that have none
    wholes: sparse.csr_matrix  # regions × the masks that hold several

    @classmethod
    def of(cls, observations: Sequence[Observation]) -> "Regions":
        labelled = [observation for observation in observations if observation.region_count]
        descriptors = [observation.descriptors for observation in labelled]
        channels = max(each.shape[1] for each in descriptors)
        return cls(
            np.repeat(np.arange(len(observations)), [observation.region_count for observation in observations]),
            np.concatenate([observation.probabilities for observation in labelled]),
            np.concatenate([observation.embeddings for observation in labelled]),
            np.concatenate([np.pad(each, ((0, 0), (0, channels - each.shape[1]))) for each in descriptors]),
            sparse.block_diag([sparse.csr_matrix(each.wholes.T, dtype=np.float32) for each in labelled], "csr"),
        )
