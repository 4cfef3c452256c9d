import pytest

from agent3d_ros import Reasoner, load_map, load_settings
from support.flats import with_true_labels


@pytest.fixture(scope="session")
def true_map(demo_folder):
    return with_true_labels(load_map(demo_folder))


@pytest.fixture
def large(true_map, server):
    return lambda **options: Reasoner(true_map, load_settings(vlm_model="scripted", vlm_url=server.url, **options))


@pytest.fixture
def ids(true_map):
    return {thing.label: thing.id for thing in true_map.objects}
