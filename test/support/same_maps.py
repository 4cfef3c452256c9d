"""Comparing a map with its copy."""

import numpy as np


def assert_same(copy, original):
    assert np.array_equal(copy.points, original.points)
    assert np.array_equal(copy.point_instances, original.point_instances)
    assert copy.objects == original.objects
    assert np.array_equal(copy.occupancy.cells, original.occupancy.cells)
    assert np.array_equal(copy.trajectory["position"], original.trajectory["position"])
    assert copy.embeddings.keys() == original.embeddings.keys()
    np.testing.assert_equal(dict(copy.descriptors), dict(original.descriptors))
    for ours, theirs in zip(copy.observations, original.observations, strict=True):
        assert ours.view.jpeg == theirs.view.jpeg
        assert np.array_equal(ours.view.map_from_camera, theirs.view.map_from_camera)
        assert np.array_equal(ours.regions, theirs.regions)
