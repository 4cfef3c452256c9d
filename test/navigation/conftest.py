import pytest

from support.small_simulator import shrink_camera


@pytest.fixture(autouse=True)
def small_pictures(request, monkeypatch):
    """Only the real models need the whole picture."""
    if not request.node.get_closest_marker("models"):
        shrink_camera(monkeypatch)
