"""Finding Gazebo and running its server."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from agent3d_ros.core.errors import InputError
from agent3d_ros.simulators.gazebo.world import World

# Ends the server's process group when our end of its input closes, so that even a kill of ours leaves none behind.
_WATCHED = 'exec 3<&0; (read -r _ <&3; kill -s KILL 0) & exec "$@"'


@dataclass(frozen=True)
class Gazebo:
    command: Path
    python: Path  # the one that has its bindings
    environment: dict[str, str]


def find_gazebo(bindings: bool = True) -> Gazebo:
    """The one on PATH, or else the one that `make gazebo` put in the checkout.

    ROS's has no Python `bindings`, and the one that comes with its bridge alone has no simulator.
    """
    # The nodes run an installed copy of this file, on the checkout's environment.
    checkout = Path(sys.prefix).parents[1] if Path(sys.prefix).match(".ros/venv") else Path(__file__).parents[3]
    commands = shutil.which("gz"), shutil.which("gz", path=checkout / ".gazebo" / "bin")
    for gazebo in map(_installed_at, filter(None, commands)):
        if _succeeds(gazebo, gazebo.command, "sim", "--versions") and (not bindings or _has_bindings(gazebo)):
            return gazebo
    if bindings:
        raise InputError("Gazebo is not installed, or has no simulator or no Python bindings. Run make gazebo.")
    raise InputError("Gazebo is not installed, or has no simulator. See docs/install.md for ROS's own.")


def _has_bindings(gazebo: Gazebo) -> bool:
    modules = "transport", "transport14", "transport13"
    return any(_succeeds(gazebo, gazebo.python, "-c", f"import gz.{module}") for module in modules)


def _succeeds(gazebo: Gazebo, *command: Path | str) -> bool:
    try:
        return subprocess.run(command, env=gazebo.environment, capture_output=True).returncode == 0
    except OSError:
        return False


def _installed_at(found: str) -> Gazebo:
    prefix = Path(found).resolve().parents[1]
    if not (prefix / "conda-meta").is_dir():
        return Gazebo(Path(found), Path("/usr/bin/python3"), dict(os.environ))
    # As conda would activate it, and without the libraries of ROS or of our own environment.
    foreign = "PYTHONPATH", "LD_LIBRARY_PATH", "GZ_CONFIG_PATH"
    inherited = {name: value for name, value in os.environ.items() if name not in foreign}
    own = {
        "PATH": os.pathsep.join([str(prefix / "bin"), *os.get_exec_path()]),
        "OGRE2_RESOURCE_PATH": str(prefix / "lib" / "OGRE-Next"),
    }
    return Gazebo(Path(found), prefix / "bin" / "python3", inherited | own)


@contextmanager
def serving(
    gazebo: Gazebo, world: World, paused: bool, output: IO[bytes] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """A headless server, until the block ends."""
    folders = [*map(str, world.resources), *filter(None, [gazebo.environment.get("GZ_SIM_RESOURCE_PATH")])]
    options = ["-s", "--headless-rendering"]
    if not paused:
        options.append("-r")
    with subprocess.Popen(
        ["sh", "-c", _WATCHED, "sh", str(gazebo.command), "sim", *options, str(world.file)],
        env=gazebo.environment | {"GZ_SIM_RESOURCE_PATH": os.pathsep.join(folders)},
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        start_new_session=True,
    ) as process:
        yield process
