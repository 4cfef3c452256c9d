import pytest

from agent3d_ros import load_map
from agent3d_ros.sources.scans.renderer import Renderer


@pytest.fixture
def mapped_flat(true_demo_folder, true_demo, monkeypatch):
    """A measure that maps the first demo flat gets the shared map, which was made by its truth."""

    def shared_map(source, folder, settings):
        assert (source, settings.seed) == ("demo", 0)
        return load_map(true_demo_folder)

    for name in ("running.build_map", "running.map_once", "accuracy.rooms.build_map"):
        monkeypatch.setattr(f"agent3d_ros.evaluation.{name}", shared_map)
    return true_demo_folder


@pytest.fixture
def small_renders(monkeypatch):
    """Scans are rendered at a quarter of the width and height."""
    render = Renderer.render
    monkeypatch.setattr(Renderer, "render", lambda renderer, pose, camera: render(renderer, pose, camera.strided(4)))
