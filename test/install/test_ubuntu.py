"""The set-up on the imitation of Ubuntu 22.04 that scripts/ubuntu.sh makes."""

import os
import shutil
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement

import agent3d_ros
from support.installs import shell, stand_in
from support.paths import ROOT

UBUNTU = ROOT / ".ubuntu"
WHOLE = bool(os.environ.get("AGENT3D_WHOLE_INSTALL"))
pytestmark = pytest.mark.skipif(
    not any(map(shutil.which, ("micromamba", "mamba", "conda"))), reason="the imitation's Python is conda-forge's"
)


@pytest.fixture(scope="module")
def python():
    shell(f"scripts/ubuntu.sh {'ros' if WHOLE else ''}", ROOT)
    return UBUNTU / "usr" / "bin" / "python3"


def stand_in_for_large_libraries(folder):
    """All but those that have failed on 22.04, since the real ones take minutes to install."""
    needed = [Requirement(line) for line in requires("agent3d_ros")]
    for library in (one for one in needed if not one.marker or one.marker.evaluate({"extra": ""})):
        if library.name not in ("anyio", "numba", "numpy", "torch", "trimesh"):
            oldest = next(bound.version for bound in library.specifier if bound.operator in (">=", "=="))
            stand_in(folder, library.name, oldest)
    stand_in(folder, "torch", "2.8.0+jetson", requires=["setuptools>=77.0.3"])


def test_the_environment_for_humble_works_and_keeps_numpy_and_torch(python, clone, tmp_path):
    stand_in_for_large_libraries(libraries := tmp_path / "libraries")
    shell("scripts/ros.sh environment", clone, PYTHON=python, PYTHONPATH=libraries, ROS_DISTRO="humble")

    def run(arguments, folder=tmp_path):
        return shell(f"{clone}/.ros/venv/bin/python {arguments}", folder)

    def version(name):
        return run(f"-c \"from importlib.metadata import version; print(version('{name}'))\"")

    assert version("agent3d_ros") == agent3d_ros.__version__
    assert version("numpy") == "1.21.5"
    assert list(clone.glob(".ros/venv/lib/*/site-packages/torch*")) == []
    assert run("-c 'import trimesh; print(trimesh.creation.box().volume)'") == "1.0"
    assert run("-c 'import numba; print(numba.float32)'") == "float32"
    assert "agent3d_ros" in run("-m colcon list", clone)

    # As ament_cmake_python does for each package of messages.
    (package := tmp_path / "messages").mkdir()
    (package / "setup.py").write_text("from setuptools import setup; setup(name='messages', version='1.0.0')")
    run("setup.py egg_info", package)
    assert (package / "messages.egg-info" / "PKG-INFO").exists()

    (package / "test_plugins.py").write_text(
        "def test(pytestconfig): assert pytestconfig.pluginmanager.hasplugin('anyio')"
    )
    assert "1 passed" in run("-m pytest", package)
    assert version("pytest").startswith(("7.", "8.0.")), "Humble's launch_testing breaks on later ones"


def test_ubuntus_own_pip_says_what_to_do_and_does_not_install_an_empty_package(python, clone):
    shell(f"{python} -m venv --system-site-packages own", clone)
    assert "pip install --upgrade pip" in shell("! own/bin/pip install --no-deps . 2>&1", clone)


def test_the_package_asks_nothing_of_python_or_numpy_that_ubuntu_lacks(python, tmp_path):
    check = f"{python} -I {ROOT}/test/support/old_numpy.py"
    (tmp_path / "new.py").write_text("np.percentile(x, 20, method='nearest')\nnp.trapezoid(x)\nnp.median(x, axis=0)")
    assert len(shell(f"{check} .", tmp_path).splitlines()) == 2
    assert shell(f"{check} agent3d_ros", ROOT) == ""


@pytest.mark.skipif(not WHOLE, reason="takes minutes and gigabytes: make test-ubuntu")
def test_the_documented_install_builds_and_its_nodes_map_and_answer(python, clone):
    shutil.copytree(ROOT / "test", clone / "test", ignore=shutil.ignore_patterns("__pycache__"))
    sourced = f". {UBUNTU}/ros/setup.bash"
    shell(f"{sourced}; make ros", clone)

    active = f"{sourced}; . .ros/activate"
    torch = shell(f"{active}; python -c 'import torch; print(torch.__file__)'", clone)
    assert torch.startswith(str(UBUNTU))
    assert "ok      ROS 2" in shell(f"{active}; agent3d doctor", clone)
    assert " passed" in shell(f"{active}; scripts/isolated.sh python -m pytest test/ros/test_reasoner.py", clone)
