from functools import cache

import numpy as np
import pytest

from agent3d_ros.perception.labels import load_labels
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.renderer import Renderer

flat_of = cache(generate_flat)
SEEDS = [0, 1, 2, pytest.param(3, marks=pytest.mark.slow)]


def test_a_seed_gives_one_flat_and_another_seed_another():
    assert np.array_equal(flat_of(1).mesh.vertices, generate_flat(1).mesh.vertices)
    assert not np.array_equal(flat_of(1).mesh.bounds[1], flat_of(2).mesh.bounds[1])


@pytest.mark.parametrize(("seed", "count", "total"), [(0, 73, 565409.576), (1, 72, 560549.361), (2, 72, 564134.25)])
def test_a_seed_keeps_the_flat_that_it_was_released_with(seed, count, total):
    flat = flat_of(seed)
    assert len(flat.things) == count
    assert flat.mesh.vertices.sum() + flat.mesh.colors.sum(dtype=float) == pytest.approx(total, abs=0.01)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_flat_has_known_labels_and_one_printer_in_the_south_east(seed):
    flat = flat_of(seed)
    assert (
        {"bed", "sofa", "toilet", "refrigerator", "desk"}
        <= {t.label for t in flat.things}
        <= set(load_labels("indoor").names)
    )
    (printer,) = [thing.mesh.vertices.mean(axis=0) for thing in flat.things if thing.label == "printer"]
    assert printer[0] > flat.mesh.vertices[:, 0].max() - 1
    assert printer[1] < 1


@pytest.mark.parametrize("seed", SEEDS)
def test_small_things_rest_on_furniture(seed):
    flat = flat_of(seed)
    small = [thing for thing in flat.things if thing.label in ("cup", "bottle", "bowl", "remote control", "vase")]
    feet = np.array([(*thing.bounds.mean(axis=0)[:2], thing.bounds[0, 2] + 0.005) for thing in small])
    others = Renderer(merge([thing.mesh for thing in flat.things if thing not in small]))
    assert len(small) >= 6
    assert others.distances(feet, np.array([0, 0, -1.0])) == pytest.approx(0.005, abs=0.003)
