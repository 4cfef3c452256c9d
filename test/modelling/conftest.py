import pytest

from agent3d_ros.modelling.sandbox import Sandbox
from support.commands import run
from support.server import Server
from support.shared import built_once
from support.studio import CHAIR, script


@pytest.fixture(scope="session")
def chair_folder(tmp_path_factory):
    def build(folder):
        with Server() as server, pytest.MonkeyPatch.context() as patch:
            patch.setattr("agent3d_ros.modelling.views.SIDE", 64)
            script(server, [CHAIR], [9])
            run("model", "a wooden chair", "-o", folder / "my chair", "--candidates", 1, "--no-perceive", *server.flags)
            server.shutdown()

    return built_once(tmp_path_factory, "chair", build) / "my chair"


@pytest.fixture(scope="session")
def openscad_results():
    return {}


@pytest.fixture
def each_program_once(openscad_results, monkeypatch):
    """The real OpenSCAD, whose result for a program is used again by later tests."""
    run_for_real = Sandbox.run

    def run_once(sandbox, arguments, files):
        key = (*arguments, *files.items())
        result = openscad_results.get(key) or run_for_real(sandbox, arguments, files)
        if not result.exceeded_limit:
            openscad_results[key] = result
        return result

    monkeypatch.setattr(Sandbox, "run", run_once)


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
def model(server, tmp_path, each_program_once):
    """Runs agent3d model into tmp_path/out, with one first candidate unless told otherwise."""

    def start(*flags, request="a box", expect=0):
        return run("model", request, "-o", tmp_path / "out", "--candidates", 1, *server.flags, *flags, expect=expect)

    return start
