import os
import shutil

import pytest
from hypothesis import settings

from agent3d_ros import build_map, load_settings
from agent3d_ros.core.files import cache_folder
from support.bags import record, write_bag
from support.frames import room_frames
from support.scenes import as_trimesh, room_mesh
from support.server import Server

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")

# No test may reach a developer's own endpoint.
for name in ("AGENT3D_VLM_MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY"):
    os.environ.pop(name, None)
PHRASES = cache_folder("phrases")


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
def server():
    with Server() as running:
        yield running
        running.shutdown()


@pytest.fixture(scope="session")
def room_ply(tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "salle à manger.ply"
    as_trimesh(room_mesh()).export(path)
    return path


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    """The demo flat, mapped with the real models. Tests that write to it take a copy."""
    folder = tmp_path_factory.mktemp("demo") / "map"
    build_map("demo", folder, load_settings())
    return folder


@pytest.fixture(scope="session")
def recorded_folder(tmp_path_factory):
    """A bag of the small room, mapped with the real models."""
    folder = tmp_path_factory.mktemp("recorded")
    build_map(write_bag(folder / "bag", record(room_frames())), folder / "map", load_settings(views=8, preset="fast"))
    return folder / "map"
