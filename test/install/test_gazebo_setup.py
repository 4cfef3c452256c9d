import os

import pytest

from support.installs import program, shell


@pytest.mark.parametrize(
    ("has_simulator", "has_bindings", "installs"),
    [(False, True, True), (True, False, True), (True, True, False)],
    ids=["the bridge's gz", "ros-gz's", "a whole one"],
)
def test_gazebo_is_installed_unless_the_one_on_path_is_whole(clone, tmp_path, has_simulator, has_bindings, installs):
    (tmp_path / "conda-meta").mkdir()
    program(tmp_path / "bin" / "gz", f"exit {0 if has_simulator else 255}")
    program(tmp_path / "bin" / "python3", f"exit {0 if has_bindings else 1}")
    program(tmp_path / "bin" / "micromamba", "mkdir .gazebo")
    shell("scripts/gazebo.sh download", clone, PATH=f"{tmp_path}/bin:{os.environ['PATH']}")
    assert (clone / ".gazebo" / "ready").exists() is installs
