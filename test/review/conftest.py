from contextlib import ExitStack

import pytest

from agent3d_ros import load_settings
from agent3d_ros.app.revising import save_map
from agent3d_ros.review.access import StoredMap
from agent3d_ros.review.server import serving
from agent3d_ros.review.session import ReviewSession
from support.clicking import ByColor


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "ma carte"


@pytest.fixture
def serve(folder):
    """Serves the folder, with the map `built` if one is given, and gives the address."""

    def start(built=None):
        if built:
            save_map(built, folder)
        settings = load_settings()
        session = stack.enter_context(ReviewSession(folder, StoredMap(folder, settings), settings, ByColor()))
        return stack.enter_context(serving(session))

    with ExitStack() as stack:
        yield start
