import numpy as np

from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.scans.renderer import Renderer
from support.commands import run_json


def test_the_printer_is_found_in_the_demo_flat_with_no_collision(tmp_path, true_demo):
    request = "Bring me the document from the printer in the south-east corner."
    result = run_json("find", "demo", request, "-o", tmp_path, "--simulator", "gazebo")
    flat, path = generate_flat(0), np.array(result["path"])
    printer = next(thing for thing in flat.things if thing.label == "printer").mesh.sample(0.01)[0]
    first_m, last_m = (np.linalg.norm(printer[:, :2] - point, axis=1).min() for point in path[[0, -1]])
    assert result["found"]
    assert first_m > 3
    assert last_m < 1

    # By Gazebo's contact sensor, and again by the path's distance from the true surfaces.
    body = np.array([(*point, z) for point in path for z in np.linspace(0.35, 1.0, 8)])
    assert result["collisions"] == 0
    assert Renderer(flat.mesh).clearance(body).min() > 0.17
