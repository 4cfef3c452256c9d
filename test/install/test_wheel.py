"""The package as pip installs it, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys

from support.paths import ROOT


def test_a_wheel_has_every_file_of_the_package_and_works_on_a_released_map(clone, tmp_path):
    target = tmp_path / "installed"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", target, clone], check=True)
    own = {file.relative_to(clone) for file in (clone / "agent3d_ros").rglob("*") if file.is_file()}
    assert [file for file in own if file.parts[1] != "config" and not (target / file).is_file()] == []
    shutil.rmtree(clone)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(target)}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    assert python("-c", "import agent3d_ros; print(agent3d_ros.__file__)").startswith(str(target))
    folder = shutil.copytree(ROOT / "test/mapping/format-1", tmp_path / "map")
    thing = json.loads((folder / "objects.json").read_bytes())[0]
    command = target / "bin" / "agent3d"
    python(command, "edit", folder, "name", str(thing["id"]), "my old friend")
    (answer,) = json.loads(python(command, "ask", folder, "Where is my old friend?", "--json"))["answers"]
    assert thing["id"] in answer["objects"]
    assert "my old friend" in (folder / "report.html").read_text()
