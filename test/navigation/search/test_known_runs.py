"""Going to one particular object of a stored map, when another of the same shape and colour may have its place."""

import math
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.app.do import do_with
from agent3d_ros.app.find import search_with
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.sources.scans.scan import Scan
from support.scenes import room_mesh, room_things
from support.truth import INDOOR, TrueObserver, Truth, true_models
from support.two_rooms import CAMERA, drive

pytestmark = pytest.mark.slow
WEST, EAST = (0.7, 3.4), (4.3, 3.4)


def room_with(*spots):
    """A dresser at each spot. Only a model can tell the first from the second."""
    meshes = [shapes.box((x - 0.4, x + 0.4), (y - 0.25, y + 0.25), (0, 0.9), (0.2, 0.3, 0.7)) for x, y in spots]
    truth = Truth([*room_things(), *(SimpleNamespace(label="dresser", mesh=mesh) for mesh in meshes)])
    truth.descriptors[-len(spots) :] = np.eye(truth.descriptors.shape[1])[: len(spots)]
    return Scan(merge([room_mesh(), *meshes], needs_light=True), np.eye(4)), truth


@cache
def stored():
    """The map, and the id of the western dresser."""
    scan, truth = room_with(WEST, EAST)
    renderer = Renderer(scan.mesh)
    frames = [renderer.render(poses.look([2.5, 2.3, 1.4], yaw, 0.45), CAMERA) for yaw in np.arange(10) * np.pi / 5]
    known = drive(frames, observer=TrueObserver(truth, INDOOR).observe)
    return known, min(known.objects, key=lambda thing: math.dist(thing.center[:2], WEST)).id


def run_in(scan, known, **options):
    settings = load_settings(start="2.5,2,2.4", **options)
    return RobotRun(mesh_robot(scan, settings), settings, known)


@pytest.mark.parametrize("spots", [(WEST, EAST), (EAST, WEST)])
def test_its_look_decides_which_one_it_is(spots):
    known, number = stored()
    scan, truth = room_with(*spots)
    with true_models(truth):
        result = search_with(run_in(scan, known), f"object {number}")
    assert (result.found, result.is_probable) == (True, False)
    assert math.dist(result.position[:2], spots[0]) < 0.4


def test_with_no_model_it_is_only_probably_the_one_and_none_is_loaded():
    known, number = stored()
    run = run_in(room_with(EAST, WEST)[0], known, labeller="none")
    result = do_with(run, f"Go to object {number}", {})
    assert result.message == "Done. Step 1 probably found the right thing (75% sure)."
    assert result.summary()["steps"][0]["chance"] == 0.75
    assert [room.label for room in run.seen_map().rooms] == [room.label for room in known.rooms]


def test_a_map_with_no_descriptors_gives_a_probable_find():
    known, number = stored()
    scan, truth = room_with(WEST, EAST)
    with true_models(truth):
        result = search_with(run_in(scan, replace(known, descriptors={})), f"object {number}")
    assert result.message.startswith(f"Found. This is probably the object {number}.")
    assert result.summary()["chance"] == 0.75
