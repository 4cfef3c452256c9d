"""The one lock of a stored map. Commands take turns, and a mapper holds it for as long as it runs."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.atomic import lock_folder
from agent3d_ros.core.process.progress import note

MAPPER_MARK = ".kept-by-a-mapper"  # an empty folder. It counts only while the lock is held.
POLL_S = 0.05


@contextmanager
def locked(folder: Path, is_for_long: bool = False) -> Iterator[None]:
    """The lock is on the folder itself, so it holds for all users and containers. A kill frees it.

    While one that `is_for_long` is held, others are refused, and do not wait.
    """
    is_new = not folder.exists()
    descriptor = _acquire(folder)
    try:
        with suppress(OSError):
            (folder / MAPPER_MARK).rmdir()
        if is_for_long:
            (folder / MAPPER_MARK).mkdir()
        yield
    finally:
        with suppress(OSError):
            (folder / MAPPER_MARK).rmdir()
        if is_new:
            with suppress(OSError):  # it stays if anything was saved in it
                folder.rmdir()
        os.close(descriptor)


def check_not_kept(folder: Path) -> None:
    """Raises if a mapper holds the lock. For use before slow work whose result could not be saved."""
    if (folder / MAPPER_MARK).exists():
        with locked(folder):
            pass


def _acquire(folder: Path) -> int:
    has_told = False
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = lock_folder(folder, waits=False)
        if descriptor is not None:
            return descriptor
        was_kept = (folder / MAPPER_MARK).exists()
        time.sleep(POLL_S)  # in which a new owner removes the mark of a dead mapper
        if was_kept and (folder / MAPPER_MARK).exists():
            raise InputError(
                f"A running mapper keeps {folder}, so it is left as it is. Use the mapper's services, such as "
                "agent3d/edit_map and agent3d/undo, or stop it first."
            )
        if not has_told:
            note(f"Waiting for another command that changes {folder}.")
            has_told = True
