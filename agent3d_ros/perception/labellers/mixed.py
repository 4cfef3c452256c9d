"""The local models name what they are sure of. A VLM is asked about the rest, once for each thing."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

import numpy as np

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.perception.labellers.mark_namer import Marked, MarkNamer, Naming
from agent3d_ros.perception.labellers.set_of_mark import draw_set_of_mark
from agent3d_ros.perception.labellers.vlm import is_markable, marks_of, unless_failed, with_namings
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.perception.tuning import Doubting

TUNING = Doubting()
PICTURE_PX = 640
MOST_CELLS = 2_000_000  # that are remembered. A live mapper then begins to ask anew.
Answers = Future[dict[int, Naming]]


@dataclass(frozen=True, eq=False)
class _Asked:
    """A thing that some view's request has a mark on."""

    answers: Answers
    mark: int
    embedding: Array


class MixedLabeller:
    def __init__(self, namer: MarkNamer, labels: LabelSet) -> None:
        self._namer, self._is_floor = namer, np.array([label.structure == "floor" for label in labels.labels])
        self._asked_at: dict[int, _Asked] = {}  # by cell

    def begin(self, local: Observation) -> Callable[[], Observation]:
        if not local.region_count:
            return lambda: local
        points, is_measured = local.view.points()
        regions, keys = local.regions[is_measured], voxels.keys_of(points, TUNING.cell_m)
        cells = [np.unique(keys[regions == region]).tolist() for region in range(local.region_count)]
        known = {
            region: asked for region, own in enumerate(cells) if (asked := self._earlier(own, local.embeddings[region]))
        }
        is_doubtful = self._is_doubtful(local, points, regions)
        new = [region for region in np.flatnonzero(is_doubtful & is_markable(local)).tolist() if region not in known]
        new = sorted(new, key=lambda region: -len(cells[region]))[: TUNING.most_marks]
        if len(self._asked_at) > MOST_CELLS:
            self._asked_at.clear()
        answers: Answers = Future()
        for mark, region in enumerate(new):
            known[region] = _Asked(answers, mark, local.embeddings[region])
            self._asked_at |= dict.fromkeys(cells[region], known[region])
        return partial(self._named, local, new, answers, known, is_doubtful)

    def _earlier(self, cells: list[int], embedding: Array) -> _Asked | None:
        """The thing that was asked about in this place, if this looks like it."""
        asked, count = next(iter(Counter(filter(None, map(self._asked_at.get, cells))).most_common(1)), (None, 0))
        is_same = asked and count >= TUNING.same_share * len(cells) and embedding @ asked.embedding >= TUNING.same_look
        return asked if is_same else None

    def _is_doubtful(self, local: Observation, points: Array, regions: Array) -> Array:
        """The floor is plain from its height, which fusion checks."""
        is_low = points[:, 2] < np.percentile(points[:, 2], 2) + TUNING.floor_band_m
        counts = np.bincount(regions + 1, minlength=local.region_count + 1)[1:]
        low_share = np.bincount(regions + 1, is_low, local.region_count + 1)[1:] / np.maximum(counts, 1)
        is_floor = (low_share > 0.8) & (local.probabilities[:, self._is_floor].sum(axis=1) > TUNING.floor_chance)
        return (local.probabilities.max(axis=1) < TUNING.sure_chance) & ~is_floor

    def _named(
        self, local: Observation, new: list[int], answers: Answers, known: dict[int, _Asked], is_doubtful: Array
    ) -> Observation:
        said: dict[int, Naming] = {}
        try:
            if new:
                marked = Marked(local.view, marks_of(local, new))
                picture = draw_set_of_mark(local.view.color, marked.marks, PICTURE_PX).picture
                said = unless_failed(
                    lambda: self._namer.name_by_thing(marked, picture), "keeps the local models' names"
                )
        finally:  # later views wait for this
            answers.set_result(said)
        namings = {
            region: naming for region, asked in known.items() if (naming := asked.answers.result().get(asked.mark))
        }
        has_failed = bool(new) and not said
        return with_namings(local, namings, ~is_doubtful | local.detected["is_small"] | has_failed)
