import pytest

from support.commands import run
from support.server import Server
from support.studio import CHAIR, script


@pytest.fixture(scope="session")
def chair_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made") / "my chair"
    with Server() as server:
        script(server, [CHAIR], [9])
        run("model", "a wooden chair", "-o", folder, "--candidates", 1, "--no-perceive", *server.flags)
        server.shutdown()
    return folder


@pytest.fixture(autouse=True)
def unperceived(request, monkeypatch):
    """The mapping models would look at every attempt, for seconds. A test that wants that asks for `perceived`."""
    if "perceived" not in request.fixturenames:
        monkeypatch.setattr("agent3d_ros.app.model.Recogniser", lambda settings: None)


@pytest.fixture
def perceived():
    pass


@pytest.fixture
def small_pictures(monkeypatch):
    """For tests of the protocol, where drawing would take most of the time."""
    monkeypatch.setattr("agent3d_ros.modelling.views.SIDE", 64)


@pytest.fixture
def model(server, tmp_path):
    """Runs agent3d model into tmp_path/out, with one first candidate unless told otherwise."""

    def start(*flags, request="a box", expect=0):
        return run("model", request, "-o", tmp_path / "out", "--candidates", 1, *server.flags, *flags, expect=expect)

    return start
