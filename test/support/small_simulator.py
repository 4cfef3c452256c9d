"""Runs the simulator node with a quarter of its pixels, which cost most of the time of a test across processes."""

import runpy

from agent3d_ros.simulators import mesh_robot

if __name__ == "__main__":
    mesh_robot.CAMERA = mesh_robot.CAMERA.resized(320, 240)
    runpy.run_module("agent3d_ros.nodes.simulator", run_name="__main__")
