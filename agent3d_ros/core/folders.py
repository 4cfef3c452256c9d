"""Replacing a folder whole or not at all."""

import ctypes
import errno
import glob
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@contextmanager
def replacing(folder: Path, own: Collection[str]) -> Iterator[Path]:
    """Yield an empty draft that takes the folder's place when the block succeeds.

    Entries of the old folder that are not named in `own` belong to the user, and are carried over.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    recover(folder)
    workspace = Path(tempfile.mkdtemp(prefix=_prefix(folder), dir=folder.parent))
    draft = workspace / "new"
    try:
        with FileLock(workspace / "lock"):
            draft.mkdir()
            yield draft
            if folder.exists():
                shutil.copytree(
                    folder,
                    draft,
                    symlinks=True,
                    dirs_exist_ok=True,
                    ignore=lambda at, _: own if Path(at) == folder else (),
                )
            for path in (*draft.rglob("*"), draft):
                _sync(path)
            if not folder.exists():
                draft.rename(folder)
            elif not _exchange(draft, folder):
                folder.rename(workspace / "old")
                draft.rename(folder)
            _sync(folder.parent)
    finally:
        _discard(workspace, folder)


def recover(folder: Path) -> None:
    """Clear up after writers that died, and put the folder back if one died between its two renames.

    A lock tells the dead from the living. A process id would not: a restarted container has the same one.
    """
    for workspace in folder.parent.glob(f"{glob.escape(_prefix(folder))}*"):
        with suppress(OSError), FileLock(workspace / "lock", timeout=0):
            _discard(workspace, folder)


def _prefix(folder: Path) -> str:
    return f".{folder.name}.writing-"


def _discard(workspace: Path, folder: Path) -> None:
    # While "new" is there the swap is unfinished, and "old" is whole.
    if (workspace / "old").exists() and (workspace / "new").exists() and not folder.exists():
        (workspace / "old").rename(folder)
    shutil.rmtree(workspace, ignore_errors=True)


def _sync(path: Path) -> None:
    if not path.is_symlink():
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _exchange(a: Path, b: Path) -> bool:
    """Swap two folders in one step. False where the system or the file system cannot."""
    rename = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)
    if rename is None:
        return False
    if rename(_AT_FDCWD, bytes(a), _AT_FDCWD, bytes(b), _RENAME_EXCHANGE) == 0:
        return True
    if (code := ctypes.get_errno()) in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        return False
    raise OSError(code, os.strerror(code), str(b))
