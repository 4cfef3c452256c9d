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

from agent3d_ros import Agent3DError, load_map
from agent3d_ros.core import folders
from agent3d_ros.storage.store import save_map


def digest(folder):
    load_map(folder)
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return hashlib.sha256(repr([(path.relative_to(folder), path.read_bytes()) for path in files]).encode()).digest()


def two_versions(source, folder):
    """Two maps that differ in most files, and what the folder holds after each is saved."""
    first = load_map(source)
    second = replace(first, observations=first.observations[::-1], provenance=replace(first.provenance, source="b"))
    save_map(first, folder, "")
    (folder / "notes.txt").write_text("mine")
    versions, digests = [(second, "second" * 9000), (first, "first" * 9000)], []
    for version in versions:
        save_map(version[0], folder, version[1])
        digests.append(digest(folder))
    return versions, digests


def kill(source, folder, can_exchange):
    if not can_exchange:
        folders._exchange = lambda a, b: False
    started = time.monotonic()
    versions, digests = two_versions(source, folder)
    span_s, chance, interrupted = time.monotonic() - started, random.Random(0), 0
    for _ in range(50):
        if not (child := os.fork()):
            try:
                for semantic_map, report in cycle(versions):
                    save_map(semantic_map, folder, report)
            finally:
                os._exit(1)
        time.sleep(chance.uniform(0, span_s))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        interrupted += len(list(folder.parent.iterdir())) > 1
        assert digest(folder) in digests
    save_map(versions[0][0], folder, "")
    assert interrupted > 10
    assert list(folder.parent.iterdir()) == [folder]


def fill(source, folder):
    """Room is given back a little at a time, so that the disk fills in one file after another."""
    versions, digests = two_versions(source, folder)
    disk, failures = os.statvfs(folder), 0
    (filler := folder.parent / "filler").write_bytes(bytes(disk.f_bavail * disk.f_frsize))
    while True:
        try:
            save_map(versions[0][0], folder, versions[0][1])
            break
        except Agent3DError as error:
            assert "No space left" in str(error), error
            assert digest(folder) == digests[1], error
            assert set(folder.parent.iterdir()) == {folder, filler}
        failures += 1
        os.truncate(filler, filler.stat().st_size - 8192)
    assert failures > 10
    assert digest(folder) == digests[0]


if __name__ == "__main__":
    day, source, place = sys.argv[1], *map(Path, sys.argv[2:])
    if day == "fill":
        fill(source, place / "map")
    else:
        for can_exchange in (True, False):
            kill(source, place / str(can_exchange) / "map", can_exchange)
