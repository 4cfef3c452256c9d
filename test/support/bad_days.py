"""Saving a map while being killed, and on a full disk. A program, because pytest's process cannot fork safely."""

import hashlib
import os
import random
import signal
import sys
import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from agent3d_ros import Agent3DError, load_map, undo_map
from agent3d_ros.app.revising import save_map
from agent3d_ros.core.files.atomic import WORKSPACE


def digest(folder):
    load_map(folder)
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    files = [path for path in files if not {WORKSPACE, "revisions"} & set(path.parts)]
    return hashlib.sha256(repr([(path.relative_to(folder), path.read_bytes()) for path in files]).encode()).digest()


def two_versions(source, folder):
    """Two maps that differ in most files, and what the folder holds after each is saved."""
    first = load_map(source)
    second = replace(first, observations=first.observations[::-1], provenance=replace(first.provenance, source="b"))
    save_map(first, folder)
    (folder / "notes.txt").write_text("mine")
    versions = [second, first]
    digests = []
    for version in versions:
        save_map(version, folder)
        digests.append(digest(folder))
    return versions, digests


def no_link(*arguments):
    raise PermissionError


def slowly_replace(*arguments, replace=os.replace):
    time.sleep(0.004)
    replace(*arguments)


def kill(source, folder, can_link):
    """The last step of a save, in which its files are moved in, is made long enough to be hit."""
    os.replace = slowly_replace
    os.link = os.link if can_link else no_link
    started = time.monotonic()
    versions, digests = two_versions(source, folder)
    span_s = (time.monotonic() - started) / 2
    chance = random.Random(0)
    interrupted = while_moving = 0
    # Where a kill lands depends on the machine's load, so they go on until enough have hit each step.
    for _ in range(1000):
        if interrupted > 20 and while_moving > 4:
            break
        if not (child := os.fork()):
            try:
                for version in cycle(versions):
                    save_map(version, folder)
            finally:
                os._exit(1)
        time.sleep(chance.uniform(0, span_s))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        interrupted += (folder / WORKSPACE).exists()
        while_moving += (folder / WORKSPACE / "ready.json").exists()
        assert digest(folder) in digests
    save_map(versions[0], folder)
    assert interrupted > 20
    assert while_moving > 4
    assert not (folder / WORKSPACE).exists()
    undo_map(folder)
    assert digest(folder) in digests
    assert list(folder.parent.iterdir()) == [folder]


def fill(source, folder):
    """Room is given back a little at a time, so that the disk fills in one file after another."""
    versions, digests = two_versions(source, folder)
    disk = os.statvfs(folder)
    failures = 0
    (filler := folder.parent / "filler").write_bytes(bytes(disk.f_bavail * disk.f_frsize))
    while True:
        try:
            save_map(versions[0], folder)
            break
        except Agent3DError as error:
            assert "No space left" in str(error), error
            assert digest(folder) == digests[1], error
            assert set(folder.parent.iterdir()) == {folder, filler}
            assert not (folder / WORKSPACE).exists()
        failures += 1
        os.truncate(filler, filler.stat().st_size - 8192)
    assert failures > 10
    assert digest(folder) == digests[0]


if __name__ == "__main__":
    source, place = map(Path, sys.argv[2:])
    if sys.argv[1] == "fill":
        fill(source, place / "map")
    else:
        for can_link in (True, False):
            kill(source, place / str(can_link) / "map", can_link)
