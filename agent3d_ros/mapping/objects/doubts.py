"""Which things are worth a second look, because their names are in doubt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.mapping.objects.candidates import Candidate
from agent3d_ros.mapping.semantics.beliefs import blur_of
from agent3d_ros.mapping.semantics.chunks import chunks_of
from agent3d_ros.mapping.semantics.label_fusion import Fusion, voted
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.perception.region_maps import region_sizes
from agent3d_ros.scene.chances import LIKELY

DOUBTFUL = (0.2, 0.75)  # the chances of a name between which a second look may change the map
MOST_BLUR = 0.1  # a crop of a blurred picture looks like a wall
REACH_M = 8.0  # of a camera
BEST_VIEWS = 5


@dataclass(frozen=True, eq=False)
class Doubt:
    """`regions` are those that lie on the thing, by the number of their view. `best_view` shows it largest."""

    named: float
    best_view: int
    regions: dict[int, Array]


def doubts_in(
    geometry: VoxelMap, floors: Sequence[Floor], observations: Sequence[Observation], labels: LabelSet
) -> list[Doubt]:
    """The most doubtful first. Small things are left out, since they are named from close-ups anyway."""
    doubts = list(_doubts(geometry, floors, observations, labels))
    return sorted(doubts, key=lambda doubt: abs(doubt.named - LIKELY))


def _doubts(
    geometry: VoxelMap, floors: Sequence[Floor], observations: Sequence[Observation], labels: LabelSet
) -> Iterator[Doubt]:
    eyes = np.reshape([each.view.map_from_camera[:3, 3] for each in observations], (-1, 3))
    for chunk in chunks_of(geometry, geometry.blocks, [floor.z for floor in floors]):
        if not len(chunk.part):
            continue
        points = chunk.part.points[::10]
        is_near = ((eyes > points.min(axis=0) - REACH_M) & (eyes < points.max(axis=0) + REACH_M)).all(axis=1)
        near = [number for number in np.flatnonzero(is_near).tolist() if _shows(observations[number], points)]
        if not near:
            continue
        fusion = Fusion(chunk.part, [observations[number] for number in near], labels, floors[chunk.storey], voted)
        if blur_of(fusion.proposed.patches, fusion.regions.probabilities, labels) > MOST_BLUR:
            continue
        view = np.array(near)[fusion.regions.view]
        in_core = chunk.in_core()
        for candidate in fusion.large_candidates():
            is_doubtful = DOUBTFUL[0] < candidate.named < DOUBTFUL[1]
            if is_doubtful and len(candidate.regions) and in_core[candidate.voxels].mean() > 0.5:
                yield _doubt_of(candidate, view, [near[each] for each in candidate.views], observations)


def _shows(observation: Observation, points: Array) -> bool:
    return bool(observation.region_count and len(observation.view.shows(points)[0]))


def _doubt_of(candidate: Candidate, view: Array, best_first: list[int], observations: Sequence[Observation]) -> Doubt:
    """`view` is that of each of the fusion's regions."""
    own = candidate.regions
    regions = {
        number: own[view[own] == number] - np.searchsorted(view, number) for number in np.unique(view[own]).tolist()
    }
    shown = [number for number in best_first if number in regions][:BEST_VIEWS] or list(regions)
    best = max(shown, key=lambda number: region_sizes(observations[number].regions)[regions[number]].sum())
    return Doubt(candidate.named, best, regions)
