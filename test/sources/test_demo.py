import numpy as np
import pytest

from agent3d_ros.perception.labels import load_labels
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.renderer import Renderer


def test_a_seed_gives_one_flat_and_another_seed_another():
    assert np.array_equal(generate_flat(1).mesh.vertices, generate_flat(1).mesh.vertices)
    assert not np.array_equal(generate_flat(1).mesh.vertices.max(axis=0), generate_flat(2).mesh.vertices.max(axis=0))


@pytest.mark.parametrize("seed", range(4))
def test_every_flat_has_known_labels_and_one_printer_in_the_south_east(seed):
    flat = generate_flat(seed)
    assert (
        {"bed", "sofa", "toilet", "refrigerator", "desk"}
        <= {t.label for t in flat.things}
        <= set(load_labels("indoor").names)
    )
    (printer,) = [thing.mesh.vertices.mean(axis=0) for thing in flat.things if thing.label == "printer"]
    assert printer[0] > flat.mesh.vertices[:, 0].max() - 1
    assert printer[1] < 1


@pytest.mark.parametrize("seed", range(4))
def test_small_things_rest_on_furniture(seed):
    flat = generate_flat(seed)
    small = [thing for thing in flat.things if thing.label in ("cup", "bottle", "bowl", "remote control", "vase")]
    feet = np.array([(*thing.bounds.mean(axis=0)[:2], thing.bounds[0, 2] + 0.005) for thing in small])
    others = Renderer(merge([thing.mesh for thing in flat.things if thing not in small]))
    assert len(small) >= 6
    assert others.distances(feet, np.array([0, 0, -1.0])) == pytest.approx(0.005, abs=0.003)
