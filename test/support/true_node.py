"""Runs the node that AGENT3D_TRUE_NODE names. It sees the small room, and a copy 20 m to the east, by their truth."""

import os
import runpy

from support.scenes import room_things
from support.truth import Truth, true_models

if __name__ == "__main__":
    things = room_things()
    with true_models(Truth([*things, *(thing.at(x=20) for thing in things)])):
        runpy.run_module(f"agent3d_ros.nodes.{os.environ['AGENT3D_TRUE_NODE']}", run_name="__main__")
