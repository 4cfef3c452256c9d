"""The simulated robot with fewer pixels, which cost most of a test's time. As a program, it runs the simulator node."""

import runpy

import pytest

from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.navigation.search import panorama
from agent3d_ros.simulators import mesh_robot


def shrink_camera(monkeypatch, width=240):
    """With fewer pixels, the far floor is mapped with gaps."""
    monkeypatch.setattr(panorama, "WIDTH_PX", width)
    monkeypatch.setattr(mesh_robot, "CAMERA", Intrinsics.from_fov(width, width * 3 // 4, 90))


if __name__ == "__main__":
    shrink_camera(pytest.MonkeyPatch(), width=320)
    runpy.run_module("agent3d_ros.nodes.simulator", run_name="__main__")
