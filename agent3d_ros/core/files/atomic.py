"""Changing one file, or several files of a folder, all or not at all. No other file is touched."""

import fcntl
import json
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

log = logging.getLogger(__name__)
WORKSPACE = ".agent3d-writing"
_READY = "ready.json"  # lists what is to be removed. Once it exists, the change counts as made.


def replace_file(path: Path, content: bytes) -> None:
    """Readers see the old content or the new, never a part. Unlike `drafting` it takes no lock, so no writer waits."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
            _write_to_disk(Path(folder, path.name), content)
            Path(folder, path.name).replace(path)
    except OSError as error:  # a full disk names no file, and the other faults name the temporary one
        raise OSError(error.errno, error.strerror, str(path)) from error


class Draft:
    """Names are relative to `folder`. A file keeps its permissions, and a new one gets those of the file `like`."""

    def __init__(self, folder: Path, like: str | None) -> None:
        self.folder = folder
        self._like = like
        self._new = folder / WORKSPACE / "new"
        self.removed: set[str] = set()

    def write(self, name: str, content: bytes) -> None:
        _write_to_disk(self._place_for(name), content)
        self._keep_permissions(name)

    def link(self, name: str, source: str) -> None:
        """Give `name` the content that the folder's file `source` has now, or else the draft's."""
        path = self.folder / source if (self.folder / source).exists() else self._new / source
        try:
            os.link(path, self._place_for(name))
        except OSError:  # FAT and some shared folders have no hard links
            self.write(name, path.read_bytes())

    def set_aside(self, name: str) -> None:
        """Keep a file that someone has changed, before it is replaced."""
        aside = f"{name}.changed-{round(time.time())}"
        self.link(aside, name)
        log.warning("%s had been changed. It is kept as %s.", self.folder / name, aside)

    def remove(self, name: str) -> None:
        (self._new / name).unlink(missing_ok=True)
        self.removed.add(name)

    def size(self, name: str) -> int:
        """In bytes, as the file will be."""
        for place in (self._new, self.folder):
            with suppress(FileNotFoundError):
                return os.stat(f"{place}/{name}").st_size
        return 0

    def _place_for(self, name: str) -> Path:
        path = self._new / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _keep_permissions(self, name: str) -> None:
        earlier = self.folder / (name if (self.folder / name).exists() else self._like or name)
        with suppress(OSError):  # there is no such file, or this user may not give the file away
            shutil.copymode(earlier, self._new / name)
            os.chown(self._new / name, earlier.stat().st_uid if os.geteuid() == 0 else -1, earlier.stat().st_gid)


@contextmanager
def drafting(folder: Path, like: str | None = None) -> Iterator[Draft]:
    """One at a time in a folder. The draft takes effect if the block succeeds, even if the process is then killed."""
    with _workspace(folder) as workspace:
        draft = Draft(folder, like)
        yield draft
        for place, _, _ in os.walk(workspace):
            _sync(Path(place))
        _write_to_disk(workspace / "removed", json.dumps(sorted(draft.removed)).encode())
        (workspace / "removed").rename(workspace / _READY)
        _sync(workspace)


def settle(folder: Path) -> None:
    """Before reading: wait for a change that is being moved in, or finish that of a writer that died."""
    if (folder / WORKSPACE / _READY).exists():
        with _workspace(folder):
            pass


@contextmanager
def _workspace(folder: Path) -> Iterator[Path]:
    workspace = folder / WORKSPACE
    descriptor = _locked(workspace)
    try:
        _clear(workspace)
        try:
            yield workspace
        finally:
            _clear(workspace)
            workspace.rmdir()
    finally:
        os.close(descriptor)


def _locked(workspace: Path) -> int:
    while True:
        workspace.mkdir(exist_ok=True)
        descriptor = lock_folder(workspace, waits=True)
        if descriptor is not None:
            return descriptor


def lock_folder(folder: Path, waits: bool) -> int | None:
    """A descriptor that holds the lock until it is closed. None if another holds it, or has removed the folder.

    A lock ends with its process. A stored process id would not do, since a restarted container has the same one.
    """
    with suppress(BlockingIOError, FileNotFoundError), ExitStack() as closing:
        descriptor = os.open(folder, os.O_RDONLY)
        closing.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX if waits else fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(descriptor), folder.stat()):
            closing.pop_all()
            return descriptor
    return None


def _clear(workspace: Path) -> None:
    """Moves a finished draft in, and discards any other. After a kill, each step can safely be done again."""
    if (workspace / _READY).exists():
        _move_in(workspace / "new", workspace.parent, json.loads((workspace / _READY).read_bytes()))
        (workspace / _READY).unlink()
    (workspace / "removed").unlink(missing_ok=True)
    shutil.rmtree(workspace / "new", ignore_errors=True)


def _move_in(new: Path, folder: Path, removed: list[str]) -> None:
    places = {folder}
    for place, _, names in os.walk(new, topdown=False):
        target = folder / Path(place).relative_to(new)
        places.add(target)
        if not target.exists():
            target.mkdir(folder.stat().st_mode & 0o777, parents=True)
        for name in names:
            os.replace(Path(place, name), target / name)
    for name in filter(is_inside, removed):
        (folder / name).unlink(missing_ok=True)
    for target in places:
        _sync(target)
    for emptied in {(folder / name).parent for name in filter(is_inside, removed)} - {folder}:
        with suppress(OSError):
            emptied.rmdir()


def is_inside(name: str) -> bool:
    """Whether a name that was read from a folder stays in it."""
    return not name.startswith("/") and ".." not in name.split("/")


def _write_to_disk(new_file: Path, content: bytes) -> None:
    with new_file.open("xb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
