import shutil

import pytest

from support.paths import ROOT


@pytest.fixture
def clone(tmp_path):
    """The checkout, with nothing set up in it."""
    (folder := tmp_path / "clone").mkdir()
    for name in ("Makefile", "pyproject.toml", "setup.py", "README.md", "CMakeLists.txt", "package.xml"):
        shutil.copy(ROOT / name, folder)
    for name in ("agent3d_ros", "action", "cmake", "config", "launch", "msg", "srv"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "scripts").symlink_to(ROOT / "scripts")  # which is also the lock that set-ups share for apt
    return folder
