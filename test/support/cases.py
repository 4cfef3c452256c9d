"""The inputs of ../shared/cases/more.py."""

import subprocess
import sys

from support.paths import DATA

# more.py imports plyfile, which only its case two-storeys uses.
_WRITE = """import runpy, sys, types
sys.modules["plyfile"] = types.SimpleNamespace(PlyData=None)
runpy.run_path("more.py", run_name="__main__")"""


def write_cases(folder, names):
    subprocess.run([sys.executable, "-B", "-c", _WRITE, folder, *names], check=True, cwd=DATA.parent / "cases")
    return folder
