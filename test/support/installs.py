"""Shells and stand-in packages for the tests of the set-up."""

import os
import subprocess

# What the make or the ROS that runs the tests has set.
OUTER = ("PYTHON", "PYTEST_", "MAKE", "MFLAGS", "ROS_", "AMENT_", "COLCON_", "VIRTUAL_ENV", "AGENT3D_ROS_WHEELS")


def shell(command, folder, **variables):
    """What a command prints, which must succeed."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(OUTER)}
    environment |= {name: str(value) for name, value in variables.items()}
    done = subprocess.run(["bash", "-ec", command], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout.strip()


def stand_in(folder, name, version, source="", requires=(), entry_points=""):
    """A package that pip and Python take for installed."""
    module = name.replace("-", "_")
    (folder / module).mkdir(parents=True)
    (folder / module / "__init__.py").write_text(f"__version__ = {version!r}\n{source}")
    (about := folder / f"{module}-{version}.dist-info").mkdir()
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    (about / "METADATA").write_text("\n".join([*fields, *(f"Requires-Dist: {other}" for other in requires), ""]))
    (about / "entry_points.txt").write_text(entry_points)


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
