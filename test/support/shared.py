"""Folders that are built once in a run, however many workers need them."""

import os
import shutil

from filelock import FileLock


def built_once(tmp_path_factory, name, build):
    """The folder that `build(folder)` makes. Tests that write to it take a copy."""
    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent
    folder = root / f"shared-{name}"
    done = root / f"shared-{name}.done"
    with FileLock(root / f"shared-{name}.lock"):
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            done.touch()
    return folder
