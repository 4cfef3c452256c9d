"""A map of the demo flat with its true labels, to test reasoning apart from perception."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.mapping.objects.confidence import ObjectScore
from agent3d_ros.mapping.objects.describer import ObjectDescriber
from agent3d_ros.mapping.objects.selection import Instance
from agent3d_ros.sources.demo.flat import generate_flat


def with_true_labels(built):
    flat = generate_flat(0)
    labels = np.array([built.labels.index(thing.label) for thing in flat.things], np.int32)
    samples, _, triangle = flat.mesh.sample(0.02, at_most=2_000_000)
    owner = np.repeat(np.arange(len(labels)), [len(thing.mesh.triangles) for thing in flat.things])[triangle]
    thing = owner[cKDTree(samples).query(built.points)[1]]
    is_object = np.array([built.label_set.labels[label].structure is None for label in labels])
    point_tree = cKDTree(built.points)
    seen = np.array(
        [
            np.bincount(thing[point_tree.query(o.view.points(3)[0])[1]], minlength=len(labels))
            for o in built.observations
        ]
    )
    views = tuple(tuple(int(v) for v in np.argsort(-column)[:4] if column[v]) for column in seen.T)
    instance = np.where(is_object[thing], thing, -1).astype(np.int32)
    return relabelled(built, labels[thing], instance, views)


def relabelled(built, label, instance, views):
    """`views` are by object id."""
    rows = built.geometry.rows.copy()
    rows["label"], rows["instance"], rows["confidence"] = label, instance, 1
    instances = {
        int(number): Instance(
            int(label[instance == number][0]), ObjectScore(1.0, True), np.zeros(768), views[number], ()
        )
        for number in np.unique(instance[instance >= 0])
    }
    geometry = VoxelMap.of(rows)
    objects = ObjectDescriber().objects(geometry, instances, built.label_set, built.floors_z, timed=False)
    embeddings = {number: each.embedding for number, each in instances.items()}
    return replace(
        built, geometry=geometry, objects=built.layout.housing(objects), embeddings=embeddings, next_id=len(views)
    )
