"""Writing results into a folder where users may have files of their own."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.atomic import drafting

LEDGER = ".agent3d-written.json"  # the checksums of what we wrote, by name


class OwnFiles:
    """A file is replaced or removed only if we wrote it, and nobody has changed it since."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def check(self, names: Iterable[str]) -> None:
        for name in self._not_ours(names):
            raise self._refusal(name)

    def holds(self, name: str) -> bool:
        """Whether we wrote a file of this name, and it is still as we left it."""
        return self._written().get(name) == self._checksum(name)

    def write(self, contents: Mapping[str, bytes], outdated: tuple[str, ...] = (), must: bool = False) -> None:
        """All of them, or none. Our other files whose names start with one of `outdated` are removed.

        Where we `must` write, a file that is not ours gets another name, and is not refused.
        """
        checksums = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
        self._folder.mkdir(parents=True, exist_ok=True)
        with drafting(self._folder) as draft:
            for name in self._not_ours(name for name in contents if self._checksum(name) != checksums[name]):
                if not must:
                    raise self._refusal(name)
                draft.set_aside(name)
            written = self._written()
            for name in [name for name in written if name.startswith(outdated) and name not in contents]:
                if written.pop(name) == self._checksum(name):
                    draft.remove(name)
            for name, content in contents.items():
                draft.write(name, content)
            draft.write(LEDGER, json.dumps(written | checksums, indent=1).encode())

    def _not_ours(self, names: Iterable[str]) -> list[str]:
        written = self._written()
        return [name for name in names if (self._folder / name).exists() and self._checksum(name) != written.get(name)]

    def _refusal(self, name: str) -> InputError:
        return InputError(
            f"{self._folder / name} is left as it is: this release did not write it, or it was changed since. "
            "Remove it, or choose another name."
        )

    def _written(self) -> dict[str, str]:
        with suppress(OSError, ValueError, TypeError):  # absent or damaged
            return dict(json.loads((self._folder / LEDGER).read_bytes()))
        return {}

    def _checksum(self, name: str) -> str:
        path = self._folder / name
        return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def write_own(path: Path, content: bytes) -> None:
    OwnFiles(path.parent).write({path.name: content})
