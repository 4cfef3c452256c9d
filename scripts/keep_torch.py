"""Keep the user's torch, which may be the only build that drives their GPU: `ENV/bin/python keep_torch.py PYTHON`.

Looks in the environment that runs this, and then in PYTHON, whose torch it links into the environment.
Prints the pip constraints that keep it, and nothing if there is none to keep.
"""

import json
import os
import re
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

CHECKOUT = Path(__file__).resolve().parents[1]
LINK = Path(sysconfig.get_path("purelib"), "agent3d_torch.pth")
_ASK = """
import importlib.metadata as metadata, json, sys, torch
numpy = next((found.version for found in metadata.distributions(name="numpy")), None)
print(json.dumps([metadata.version("torch"), torch.__path__[0], sys.version_info[:2], numpy]))
"""


@dataclass(frozen=True)
class Torch:
    version: str
    folder: Path  # the site-packages that holds it
    python: tuple[int, ...]
    numpy: str | None


def main(users_python: str) -> None:
    torch = find_torch(sys.executable) or find_torch(users_python)
    if not torch or is_in_our_other_environment(torch):
        return
    if fault := why_unfit(torch):
        LINK.unlink(missing_ok=True)
        say(f"Cannot use torch {torch.version} in {torch.folder}: {fault}. Installing another into {sys.prefix}.")
        return
    if str(torch.folder) not in sys.path:
        LINK.write_text(f"{torch.folder}\n", encoding="utf-8")
    say(f"Keeping torch {torch.version} in {torch.folder}")
    print(f"torch=={torch.version}")
    is_beside_old_numpy = torch.numpy and Version(torch.numpy).major < 2
    if is_beside_old_numpy and not torch.folder.is_relative_to(sys.prefix) and not os.environ.get("ROS_NUMPY"):
        print("numpy<2")  # a torch that was compiled against NumPy 1, as Jetsons' are, takes no arrays from 2


def find_torch(python: str) -> Torch | None:
    """One that imports."""
    asked = subprocess.run([python, "-c", _ASK], capture_output=True, text=True)
    if asked.returncode:
        if "No module named 'torch'" not in (last_line := asked.stderr.strip().rpartition("\n")[2]):
            say(f"The torch of {python} does not import: {last_line}")
        return None
    version, package, python_version, numpy = json.loads(asked.stdout.splitlines()[-1])
    return Torch(version, Path(package).parent, tuple(python_version), numpy)


def is_in_our_other_environment(torch: Torch) -> bool:
    """That is made anew from time to time, so nothing may lean on it."""
    others = {CHECKOUT / ".venv", CHECKOUT / ".ros" / "venv"} - {Path(sys.prefix).resolve()}
    return any(torch.folder.resolve().is_relative_to(other) for other in others)


def why_unfit(torch: Torch) -> str | None:
    oldest = re.findall(r'"torch>=([\d.]+)"', (CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))[0]
    if Version(torch.version) < Version(oldest):
        return f"{oldest} or later is needed"
    if torch.python != sys.version_info[:2]:
        return "it is for another version of Python"
    return None


def say(text: str) -> None:
    print(text, file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1])
