"""The one lock of a stored map. Commands take turns, and a mapper holds it for as long as it runs."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.process.progress import note

KEPT = ".kept-by-a-mapper"  # an empty folder. It counts only while the lock is held.
POLL_S = 0.05


@contextmanager
def owning(folder: Path, is_for_long: bool = False) -> Iterator[None]:
    """The lock is on the folder itself, so it holds for all users and containers. A kill frees it."""
    is_new = not folder.exists()
    descriptor = _take_turn(folder)
    try:
        with suppress(OSError):
            (folder / KEPT).rmdir()
        if is_for_long:
            (folder / KEPT).mkdir()
        yield
    finally:
        for place in (folder / KEPT, folder) if is_new else (folder / KEPT,):
            with suppress(OSError):
                place.rmdir()
        os.close(descriptor)


def check_not_kept(folder: Path) -> None:
    """Before slow work whose result could not be saved."""
    if (folder / KEPT).exists():
        with owning(folder):
            pass


def _take_turn(folder: Path) -> int:
    has_told = False
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(descriptor), folder.stat()):
                return descriptor
        os.close(descriptor)
        was_kept = (folder / KEPT).exists()
        time.sleep(POLL_S)  # in which a new owner removes the mark of a dead mapper
        if was_kept and (folder / KEPT).exists():
            raise InputError(
                f"A running mapper keeps {folder}, so it is left as it is. Use the mapper's services, such as "
                "agent3d/edit_map and agent3d/undo, or stop it first."
            )
        if not has_told:
            note(f"Waiting for another command that changes {folder}.")
            has_told = True
