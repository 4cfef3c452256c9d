"""A sourced ROS puts its libraries, and its plugins for pytest, on PYTHONPATH."""

import sys

import pytest

from support.installs import program, shell, stand_in


def with_plugin(clone, name):
    source, entry = "raise ImportError('written for an older pytest')", f"[pytest11]\n{name} = {name}\n"
    stand_in(ros := clone.parent / "ros", name, "1.0", source, entry_points=entry)
    stand_in(ros, "rclpy", "3.3")
    return ros


def write_test(folder, sees_ros):
    folder.mkdir(parents=True)
    check = f"bool(importlib.util.find_spec('rclpy')) is {sees_ros}"
    (folder / "test_one.py").write_text(f"import importlib.util\ndef test(): assert {check}")


@pytest.mark.parametrize(("part", "sees_ros"), [("core", False), ("ros", True)])
def test_make_loads_no_plugin_of_ros_and_shows_ros_only_to_its_own_tests(clone, part, sees_ros):
    program(clone / ".venv" / "bin" / "python", f'exec "{sys.executable}" "$@"')
    program(clone / ".ros" / "activate", f'PATH="{clone}/.venv/bin:$PATH"')
    write_test(clone / "test" / part, sees_ros)
    command = f"make --assume-old doctor --assume-old ros test-{part}"
    assert "1 passed" in shell(command, clone, PYTHONPATH=with_plugin(clone, "ament_lint"))


@pytest.mark.parametrize("plugin", ["launch_testing", "launch_ros"])
def test_pytest_run_by_hand_leaves_out_the_plugins_that_break_it(clone, plugin):
    write_test(clone / "test", sees_ros=True)
    assert "1 passed" in shell(f'"{sys.executable}" -m pytest', clone, PYTHONPATH=with_plugin(clone, plugin))
