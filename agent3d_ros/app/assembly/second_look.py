"""Spending more effort on the things whose names are in doubt, once all views are in."""

from collections.abc import Sequence

import numpy as np

from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process.lanes import in_lanes
from agent3d_ros.core.process.progress import track
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.objects.doubts import Doubt, doubts_in
from agent3d_ros.perception.observation import Observation


def look_again(mapper: Mapper, observations: Sequence[Observation], parts: Parts) -> None:
    """Each such thing is embedded from a crop. That goes into all its regions, so that it outlasts a relabelling."""
    with parts.watch.stage("fuse"):
        doubts = doubts_in(mapper.geometry, mapper.floors(), observations, mapper.labels)
    doubts = doubts[: round(parts.second_looks * len(observations))]

    def embedding_of(doubt: Doubt) -> Array:
        return parts.observer.second_look(observations[doubt.best_view], doubt.regions[doubt.best_view])

    looks: dict[int, Array] = {}
    embeddings = in_lanes(embedding_of, track(doubts, "Looking again", len(doubts)), parts.runtime.lanes)
    for doubt, embedding in zip(doubts, embeddings, strict=True):
        for view, regions in doubt.regions.items():
            looks.setdefault(view, np.zeros_like(observations[view].embeddings))[regions] = embedding
    for view, own in looks.items():
        mapper.take(parts.observer.with_second_looks(observations[view], own))
