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
from agent3d_ros.perception.labellers.vlm import is_markable, unless_failed, with_namings
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.perception.region_maps import only_regions, region_sizes

PICTURE_PX = 640
MOST_CELLS = 2_000_000  # that are remembered. A live mapper then begins to ask anew.
# Chosen on four ScanNet rooms.
SURE_PROBABILITY = 0.97  # from here on, the local models' name for a region is kept
FLOOR_BAND_M = 0.08
FLOOR_PROBABILITY = 0.05  # a region at the bottom of a view is floor if the local models give it this much
MOST_MARKS = 40  # in one request. The largest regions get them.
CELL_M = 0.08
SAME_SHARE = 0.8  # a region is a thing that was asked about if this share of its cells lies on that thing,
SAME_COSINE = 0.7  # and their embeddings are this alike

Answers = Future[dict[int, Naming]]


@dataclass(frozen=True, eq=False)
class _AskedThing:
    """A thing that has a mark in some view's request."""

    answers: Answers
    mark: int
    embedding: Array


class MixedLabeller:
    def __init__(self, namer: MarkNamer, labels: LabelSet) -> None:
        self._namer = namer
        self._is_floor = np.array([label.structure == "floor" for label in labels.labels])
        self._asked_at: dict[int, _AskedThing] = {}  # by cell

    def begin(self, local: Observation) -> Callable[[], Observation]:
        if not local.region_count:
            return lambda: local
        points, is_measured = local.view.points()
        regions = local.regions[is_measured]
        keys = voxels.keys_of(points, CELL_M)
        cells = [np.unique(keys[regions == region]).tolist() for region in range(local.region_count)]
        asked: dict[int, _AskedThing] = {}  # by region
        for region, embedding in enumerate(local.embeddings):
            if earlier := self._asked_before(cells[region], embedding):
                asked[region] = earlier

        is_doubtful = self._is_doubtful(local, points[:, 2], regions)
        new = [region for region in np.flatnonzero(is_doubtful & is_markable(local)).tolist() if region not in asked]
        new = sorted(new, key=lambda region: -len(cells[region]))[:MOST_MARKS]
        if len(self._asked_at) > MOST_CELLS:
            self._asked_at.clear()
        answers: Answers = Future()
        for mark, region in enumerate(new):
            asked[region] = _AskedThing(answers, mark, local.embeddings[region])
            self._asked_at |= dict.fromkeys(cells[region], asked[region])
        return partial(self._named, local, new, answers, asked, is_doubtful)

    def _asked_before(self, cells: list[int], embedding: Array) -> _AskedThing | None:
        """The thing that was asked about in this place, if this looks like it."""
        counts = Counter(self._asked_at[cell] for cell in cells if cell in self._asked_at)
        if not counts:
            return None
        thing, count = counts.most_common(1)[0]
        return thing if count >= SAME_SHARE * len(cells) and embedding @ thing.embedding >= SAME_COSINE else None

    def _is_doubtful(self, local: Observation, heights_m: Array, regions: Array) -> Array:
        """The floor is never in doubt: its height shows it, and label fusion checks that."""
        is_low = heights_m < np.percentile(heights_m, 2) + FLOOR_BAND_M
        sizes = region_sizes(regions, local.region_count)
        low_share = region_sizes(regions[is_low], local.region_count) / np.maximum(sizes, 1)
        is_floor = (low_share > 0.8) & (local.probabilities[:, self._is_floor].sum(axis=1) > FLOOR_PROBABILITY)
        return (local.probabilities.max(axis=1) < SURE_PROBABILITY) & ~is_floor

    def _named(
        self, local: Observation, new: list[int], answers: Answers, asked: dict[int, _AskedThing], is_doubtful: Array
    ) -> Observation:
        said: dict[int, Naming] = {}
        try:
            if new:
                marked = Marked(local.view, only_regions(local.regions, new))
                picture = draw_set_of_mark(local.view.color, marked.marks, PICTURE_PX).picture
                ask = partial(self._namer.name_by_thing, marked, picture)
                said = unless_failed(ask, "keeps the local models' names")
        finally:  # later views wait for this
            answers.set_result(said)
        namings = {}
        for region, thing in asked.items():
            if naming := thing.answers.result().get(thing.mark):
                namings[region] = naming
        has_failed = bool(new) and not said
        return with_namings(local, namings, ~is_doubtful | local.detected["is_small"] | has_failed)
