import json
import shutil
import subprocess

import numpy as np
from scipy.spatial.transform import Rotation

from agent3d_ros.simulators.gazebo.server import find_gazebo, serving
from agent3d_ros.simulators.gazebo.world import World
from support.commands import run
from support.studio import CHAIR, script

TOP_HEAVY = "cube([100, 100, 800]); translate([0, 0, 700]) cube([600, 100, 100]);\n"
WORLD = """<sdf version="1.7"><world name="yard">
  <physics name="quick" type="ignored"><real_time_factor>4</real_time_factor></physics>
  <model name="ground"><static>true</static><link name="link"><collision name="plane">
    <geometry><plane><normal>0 0 1</normal><size>20 20</size></plane></geometry>
  </collision></link></model>
  <include><uri>model://chair</uri><pose>0 0 0.03 0.03 0 0</pose></include>
  <include><uri>model://crane</uri><pose>3 0 0.03 0 0 0</pose></include>
</world></sdf>"""


def poses_after(gazebo, seconds):
    """Each model's position and tilt, once that much simulated time has passed."""
    echo = [gazebo.command, "topic", "--echo", "--json-output", "--topic", "/world/yard/dynamic_pose/info"]
    with subprocess.Popen(["timeout", "90", *echo], env=gazebo.environment, stdout=subprocess.PIPE) as topic:
        try:
            messages = (json.loads(line) for line in topic.stdout if line.startswith(b"{"))
            last = next(message for message in messages if int(message["header"]["stamp"].get("sec", 0)) >= seconds)
        finally:
            topic.terminate()
    return {
        pose["name"]: (
            [pose["position"].get(axis, 0) for axis in "xyz"],
            Rotation.from_quat([pose["orientation"].get(axis, 0) for axis in "xyzw"]).magnitude(),
        )
        for pose in last["pose"]
    }


def test_an_exported_chair_lands_and_stays_standing_where_a_top_heavy_model_falls(server, tmp_path, monkeypatch):
    monkeypatch.setattr("agent3d_ros.app.model.Recogniser", lambda settings: None)
    for name, code in (("chair", CHAIR), ("crane", TOP_HEAVY)):
        script(server, [code], [9])
        run("model", name, "-o", tmp_path / "made" / name, "--candidates", 1, *server.flags)
        shutil.copytree(tmp_path / "made" / name / "gazebo", tmp_path / "models" / name)
    (world := tmp_path / "yard.sdf").write_text(WORLD)
    gazebo = find_gazebo()
    with serving(gazebo, World(world, "yard", [tmp_path / "models"]), paused=False):
        poses = poses_after(gazebo, 5)
    position, tilt = poses["chair"]
    assert np.abs(position[:2]).max() < 0.03
    assert abs(position[2]) < 0.005
    assert tilt < 0.02
    assert poses["crane"][1] > 0.3
