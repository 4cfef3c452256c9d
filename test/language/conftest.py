import pytest

from agent3d_ros import Reasoner, load_map, load_settings
from support.truth import true_models


@pytest.fixture(autouse=True)
def true_words(request):
    """Phrases get the truth's embeddings, unless the test is one of the real models."""
    if request.node.get_closest_marker("models"):
        yield
    else:
        with true_models(truth=None):
            yield


@pytest.fixture(scope="session")
def true_map(true_demo_folder):
    return load_map(true_demo_folder)


@pytest.fixture
def large(true_map, server):
    return lambda **options: Reasoner(true_map, load_settings(vlm_model="scripted", vlm_url=server.url, **options))


@pytest.fixture
def ids(true_map):
    return {thing.label: thing.id for thing in true_map.objects}
