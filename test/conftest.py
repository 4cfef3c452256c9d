import os
import shutil

import pytest
from hypothesis import settings

from agent3d_ros import build_map, load_settings
from agent3d_ros.core.files.locations import cache_folder
from agent3d_ros.perception.embedders.phrases import TextEmbedder
from agent3d_ros.perception.observer import Observer
from agent3d_ros.vlm.local import LocalModel
from support.bags import record, write_bag
from support.frames import room_frames
from support.paths import needs_data
from support.plugins import plugin  # noqa: F401
from support.scenes import as_trimesh, room_mesh, room_truth
from support.server import Server
from support.shared import built_once
from support.truth import demo_truth, true_models

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")

# No test may reach a developer's own endpoint.
for name in ("AGENT3D_VLM_MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY"):
    os.environ.pop(name, None)
PHRASES = cache_folder("phrases")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "demo_folder" in item.fixturenames:
            item.add_marker("models")
        if {"page", "true_demo_folder"} & set(item.fixturenames) or needs_data.mark in item.iter_markers():
            item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Only a test that is marked `models` may run one, so `make test-quick` needs none."""

    def refuse(*arguments, **options):
        pytest.fail("This test runs a real model. Give it support.truth's stand-ins, or mark it `models`.")

    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("models"):
            patch.setattr(Observer, "__init__", refuse)
            patch.setattr(TextEmbedder, "phrases", refuse)
            patch.setattr(LocalModel, "complete", refuse)
        return (yield)


@pytest.fixture(autouse=True)
def own_reply_cache(tmp_path_factory, monkeypatch):
    """Each test starts with no cached reply. Phrase embeddings are slow to make, and are shared."""
    cache = tmp_path_factory.mktemp("cache")
    PHRASES.mkdir(parents=True, exist_ok=True)
    (cache / "phrases").symlink_to(PHRASES)
    monkeypatch.setenv("AGENT3D_CACHE", str(cache))


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright  # which a sourced ROS environment lacks

    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=chromium).new_context(offline=True)
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
        yield page
        assert problems == []


@pytest.fixture
def saved(tmp_path):
    """Writes a file as a user might have saved it, with a space and an accent in its name."""

    def save(name, content):
        (path := tmp_path / f"mes réglages {name}").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return path

    return save


@pytest.fixture
def server():
    with Server() as running:
        yield running
        running.shutdown()


@pytest.fixture(scope="session")
def room_ply(tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "salle à manger.ply"
    as_trimesh(room_mesh()).export(path)
    return path


@pytest.fixture
def true_room():
    """Jobs see the small room by its truth."""
    with true_models(room_truth()):
        yield


@pytest.fixture
def true_demo():
    """Jobs see the demo flat by its truth."""
    with true_models(demo_truth()):
        yield


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    """The demo flat, mapped with the real models."""
    return built_once(tmp_path_factory, "demo", lambda folder: build_map("demo", folder, load_settings()))


@pytest.fixture(scope="session")
def true_demo_folder(tmp_path_factory):
    """The demo flat, mapped by its truth."""

    def build(folder):
        with true_models(demo_truth()):
            build_map("demo", folder, load_settings())

    return built_once(tmp_path_factory, "true-demo", build)


@pytest.fixture(scope="session")
def recorded_folder(tmp_path_factory):
    """A bag of the small room, mapped by its truth."""

    def build(folder):
        folder.mkdir()
        with true_models(room_truth()):
            build_map(write_bag(folder / "bag", record(room_frames())), folder / "map", load_settings(views=8))

    return built_once(tmp_path_factory, "recorded", build) / "map"
