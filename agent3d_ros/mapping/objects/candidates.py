"""What may be an object, with its two chances: from an instance of patches, or from a track of a small thing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, VoxelMap
from agent3d_ros.mapping.arrays import euclidean_clusters, indices_of, sums, unit_vector
from agent3d_ros.mapping.instances.assembly import Proposals, assemble
from agent3d_ros.mapping.instances.groups import Groups
from agent3d_ros.mapping.instances.masks import Masks
from agent3d_ros.mapping.instances.objectness import objectness_of
from agent3d_ros.mapping.instances.proposals import mask_consensus, same_label_groups
from agent3d_ros.mapping.instances.small_tracks import SmallTrack
from agent3d_ros.mapping.objects import confidence
from agent3d_ros.mapping.objects.confidence import ObjectScore, log_odds
from agent3d_ros.mapping.objects.naming import GroupNames
from agent3d_ros.mapping.semantics.beliefs import is_structure
from agent3d_ros.mapping.semantics.patches import Patches
from agent3d_ros.mapping.semantics.regions import Regions
from agent3d_ros.perception.detectors.detector import labels_meant
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.chances import LIKELY
from agent3d_ros.scene.objects import ObjectNaming

LEAST_VIEW_SHARE = 0.1  # a view shows an object if it covers this much of what the best view does
HIGHEST_FOOT_M = 0.8  # a desk may show nothing but its top
STRAY_SHARE = 0.12  # a cluster that is smaller than this share of an object's largest is left out
OWN_REGION = 0.6  # of a region lies on a thing whose own it is
MOSTLY, PLAINLY = 0.5, 0.95
SUREST = 0.95  # an embedder that is surer of a name is not right more often
WALL_WEIGHT = 0.5  # against 1 for other labels: a window is a little like a wall all over


@dataclass(frozen=True, eq=False)
class Candidate:
    """`chances` are its looks' shares for each label. `named` and `thing` are the calibrated chances."""

    label: int
    chances: Array
    named: float
    thing: float
    voxels: Array  # indices of the part's rows
    embedding: Array
    descriptor: Array
    views: tuple[int, ...]  # indices of the observations, best first
    evidence: tuple[Any, Any]  # that `thing` and `named` came from
    points: Array | None = None  # a small thing's own
    floor_z: float | None = None  # for what stands on the floor
    regions: Array = field(
        default_factory=lambda: np.zeros(0, int)
    )  # that lie on a large one, among those of all views
    needs_name: bool = False  # with none, it is rather a part of the building or of furniture, or one book of a row
    untaught: ObjectNaming | None = None  # the models' own, if its label is from a person's example

    @property
    def is_small(self) -> bool:
        return self.points is not None

    @property
    def score(self) -> ObjectScore | None:
        """None for what is too doubtful to be in the map."""
        if self.named >= LIKELY:
            return ObjectScore(self.named, True)
        least = confidence.LEAST_UNNAMED_SMALL if self.is_small else confidence.LEAST_UNNAMED_LARGE
        return ObjectScore(self.thing, False) if self.thing >= least and not self.needs_name else None


class SmallObjectness(NamedTuple):
    detected: float  # how surely a detector found it, as whatever class
    missed: float  # log of all good looks at its place, over those that found it. Half a miss is added.
    pixels: float  # log of its size in its best view, against 30 pixels


class SmallNameEvidence(NamedTuple):
    belief: float  # log odds of its label in the views' vote, given its size
    detected: float  # how surely a detector found it as this very label: as a bottle, which it also calls a can
    missed: float
    pile: float


def propose(masks: Masks, patches: Patches, beliefs: Array, labels: LabelSet) -> Groups:
    """`beliefs` is patches × labels."""
    label = np.argmax(beliefs * np.where(is_structure(labels, "wall"), WALL_WEIGHT, 1), axis=1)
    label[~(beliefs.any(axis=1) & is_structure(labels, None)[label])] = -1
    return Groups(mask_consensus(masks, patches) + same_label_groups(patches, label), patches, masks)


def large_candidates(
    part: VoxelMap, proposed: Groups, regions: Regions, beliefs: Array, labels: LabelSet
) -> list[Candidate]:
    if not (proposed.members and is_structure(labels, None).any()):
        return []
    objectness = objectness_of(proposed, regions.descriptors)
    names = GroupNames.of(proposed, regions.probabilities, beliefs, labels)
    label = names.likeliest
    thing = confidence.PROPOSAL_IS_THING.chance(objectness)
    named = confidence.PROPOSAL_IS_NAMED.chance(names.evidence(label, thing, objectness))
    has_name = names.beliefs[np.arange(len(label)), label] > 0  # a VLM may have left it out

    def thing_of(groups: Groups) -> Array:
        measures = objectness_of(groups, regions.descriptors)
        unframed = measures._replace(framed=0 * measures.framed)  # each half of a flat thing frames the other
        return confidence.PROPOSAL_IS_THING.chance(unframed)

    instances = assemble(Proposals(proposed, label, thing * has_name, named * has_name, thing_of), beliefs, labels)
    if not instances:
        return []
    seeds = [seed for seed, _ in instances]
    groups = Groups([own for _, own in instances], proposed.patches, proposed.masks)
    names = GroupNames.of(groups, regions.probabilities, beliefs, labels)
    return _candidates_of(part, names, label[seeds], named[seeds], regions)


def _candidates_of(part: VoxelMap, names: GroupNames, label: Array, prior: Array, regions: Regions) -> list[Candidate]:
    """What is plainly a part of the building is left out. So is one that no region covers: it has no view to show."""
    groups = names.groups
    patches = groups.patches
    objectness = objectness_of(groups, regions.descriptors)
    evidence = names.evidence(label, prior, objectness)
    thing = confidence.INSTANCE_IS_THING.chance(objectness)
    named = confidence.INSTANCE_IS_NAMED.chance(evidence)
    embeddings = groups.region_weights @ regions.embeddings
    descriptors = groups.region_weights @ regions.descriptors
    number_of_patch = groups.matrix.T @ np.arange(1, len(label) + 1) - 1
    group_voxels = indices_of(np.arange(len(label)), number_of_patch[patches.of_voxel])

    building = names.chances @ ~is_structure(names.labels, None)

    found = []
    for i in np.flatnonzero((sums(groups.on_regions, axis=1) > 0) & (building < PLAINLY)).tolist():
        voxels = group_voxels[i]
        lowest = groups.members[i][patches.heights[groups.members[i]].argmin()]
        is_standing = names.labels.labels[label[i]].stands and patches.heights[lowest] < HIGHEST_FOOT_M
        candidate = Candidate(
            label=int(label[i]),
            chances=names.chances[i],
            named=float(named[i]),
            thing=float(thing[i]),
            voxels=voxels[_is_body(part.points[voxels])],
            embedding=unit_vector(embeddings[i]),
            descriptor=unit_vector(descriptors[i]),
            views=_best_views(groups.view_weights[i]),
            evidence=(_entry(objectness, i), _entry(evidence, i)),
            floor_z=float(patches.centers[lowest, 2] - patches.heights[lowest]) if is_standing else None,
            regions=np.sort((groups.purity[i] > OWN_REGION).nonzero()[1]),
            needs_name=bool(building[i] > MOSTLY),
        )
        found.append(candidate)
    return found


def small_candidate(
    track: SmallTrack, voxel_tree: cKDTree, observations: Sequence[Observation], labels: LabelSet
) -> Candidate | None:
    """None if the map has no surface there, as when the thing has been taken away since."""
    label = track.label
    gaps_m, nearest = voxel_tree.query(track.points, distance_upper_bound=1.5 * VOXEL_M)
    if np.isfinite(gaps_m).mean() < 0.5 or not track.chances[label] or not track.prior.may_be_small[label]:
        return None
    voxels, hits = np.unique(nearest[np.isfinite(gaps_m)], return_counts=True)
    detections = track.detections
    objectness = SmallObjectness(
        detected=_sureness([each.score for each in detections if each.kind]),
        missed=np.log(1 + (track.misses(observations) + 0.5) / len(track.views)),
        pixels=np.log(min(max(each.across_px for each in detections), 60) / 30),
    )
    thing = float(confidence.SMALL_IS_THING.chance(objectness))
    evidence = SmallNameEvidence(
        belief=log_odds(min(track.chances[label], SUREST)),
        detected=_sureness([each.score for each in detections if labels_meant(each.kind, labels)[:1] == [label]]),
        missed=objectness.missed,
        pile=float(labels.labels[label].pile),
    )
    return Candidate(
        label=label,
        chances=track.chances,
        named=float(confidence.SMALL_IS_NAMED.chance(evidence)),
        thing=thing,
        voxels=voxels[hits >= 0.15 * hits.max()],
        embedding=track.embedding,
        descriptor=track.descriptor,
        views=track.views,
        evidence=(objectness, evidence),
        points=track.points,
        needs_name=labels.labels[label].pile or bool(track.chances @ ~track.prior.may_be_small > MOSTLY),
    )


def _entry(measures: Any, index: int) -> Any:
    """One group's, from a named tuple of arrays."""
    return measures._make(each[index] for each in measures)


def _sureness(scores: list[float]) -> float:
    """From 0, for no detection or one at even odds, to 1."""
    return log_odds(max([0.5, *scores])) / log_odds(1)


def _is_body(points: Array) -> Array:
    """A patch may reach from a thing to what is behind it."""
    cluster = euclidean_clusters(points, 1.8 * VOXEL_M)
    sizes = np.bincount(cluster)
    return sizes[cluster] >= STRAY_SHARE * sizes.max()


def _best_views(shares: Array) -> tuple[int, ...]:
    order = np.argsort(-shares, kind="stable")
    return tuple(order[shares[order] > LEAST_VIEW_SHARE * shares.max()].tolist())
