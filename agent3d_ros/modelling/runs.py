"""A run as it is stored: the request, and every attempt at it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import numpy as np
from filelock import FileLock, Timeout
from pydantic import BaseModel

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.atomic import replace_file
from agent3d_ros.core.files.reading import read_text
from agent3d_ros.modelling.solids import UNPAINTED, Color, Facts, Solid

FORMAT = 1
_LOCK = ".run.lock"


class Attempt(BaseModel):
    """`origin` is 'kept' for the best model, scored again after feedback, and 'edited' for the user's best.scad."""

    number: int
    round: int
    origin: Literal["coder", "kept", "edited"] = "coder"
    base: int | None = None  # the attempt that it revises
    code: str = ""
    repaired: list[str] = []  # complaints that went back to the coder within the round
    complaints: list[str] = []  # those that remain
    facts: Facts | None = None  # none if nothing was built
    color: Color = UNPAINTED
    more_colors: list[Color] = []  # if there are any, the .colors file has each face's index into all colours
    perceived: str = ""  # what the mapping models take it for
    feedback: str = ""
    score: int | None = None
    wishes_heard: int = 0  # how many entries of user feedback there were at the time

    def file(self, folder: Path, suffix: str) -> Path:
        return folder / "attempts" / f"{self.number:03}{suffix}"

    def solid(self, folder: Path) -> Solid:
        try:
            solid = Solid.of_stl(self.file(folder, ".stl").read_bytes(), self.color)
            if not self.more_colors:
                return solid
            face_colors = np.frombuffer(self.file(folder, ".colors").read_bytes(), np.uint8)
            if len(face_colors) != len(solid.shape.faces) or face_colors.max() > len(self.more_colors):
                raise ValueError("the colours are of another solid")
            return Solid(solid.shape, (self.color, *self.more_colors), face_colors)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{self.file(folder, '.stl')} or its colours are missing or damaged. "
                "Restore it, or start again in a new folder."
            ) from error


class UserFeedback(BaseModel):
    after_round: int
    text: str


class ModellingRun(BaseModel):
    format: int = FORMAT
    request: str
    mode: Literal["grounded", "paper"]
    description: str = ""
    attempts: list[Attempt] = []
    wishes: list[UserFeedback] = []
    exported: str = ""  # what best.scad held when it was last written, to tell an edit by
    cut_short: str = ""  # why the last call ended before its rounds were done
    models: dict[str, str] = {}
    tokens: dict[str, int] = {}

    @property
    def rounds(self) -> int:
        return self.attempts[-1].round if self.attempts else 0

    @property
    def best(self) -> Attempt | None:
        """What the run returns. Scores from before the user's last feedback or edit do not count."""
        start = max((i for i, attempt in enumerate(self.attempts) if attempt.origin != "coder"), default=0)
        built = [attempt for attempt in self.attempts[start:] if attempt.facts]
        return max(built, key=(lambda attempt: attempt.number) if self.mode == "paper" else merit, default=None)

    def edit_in(self, folder: Path) -> str | None:
        """best.scad, if the user has changed it and no attempt has taken that up."""
        file = folder / "best.scad"
        code = read_text(file) if file.exists() else self.exported
        return None if code == self.exported or (self.best and code == self.best.code) else code

    def save(self, folder: Path) -> None:
        replace_file(folder / "run.json", self.model_dump_json(indent=1).encode())


def merit(attempt: Attempt) -> tuple[int, ...]:
    """Among equal scores the sounder solid wins, and then the later one, which has had more advice."""
    if not attempt.facts:
        return (-1, attempt.number)
    return (attempt.score or 0, -attempt.facts.flaws - bool(attempt.complaints), attempt.number)


def storable(text: str) -> str:
    """Text that UTF-8 can hold, and that reads back from a file as it was written."""
    return text.encode(errors="replace").decode().replace("\r", "").replace("\ufeff", "")


def load_run(folder: Path) -> ModellingRun:
    try:
        stored = json.loads((folder / "run.json").read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(f"{folder} was written by a later release (format {stored['format']}). Update agent3d.")
        return ModellingRun.model_validate(stored)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{folder} is not a run of agent3d model, or its run.json is damaged. It is left as it is. "
            "Name a new or empty folder."
        ) from error


@contextmanager
def open_run(folder: Path, request: str, mode: Literal["grounded", "paper"]) -> Iterator[ModellingRun]:
    """The run in `folder`, or a new one there, for this process alone. An empty request means the stored one."""
    request = " ".join(storable(request).split())
    _resumed(folder, request, mode)  # a folder that is not ours does not even get a lock
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another run is working in {folder}. Wait for it, or name another folder.") from None
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror}. Choose another place.") from error
    with lock:
        run = _resumed(folder, request, mode)
        run.save(folder)
        yield run


def _resumed(folder: Path, request: str, mode: Literal["grounded", "paper"]) -> ModellingRun:
    if not folder.exists() or (folder.is_dir() and all(path.name == _LOCK for path in folder.iterdir())):
        if not request:
            raise InputError(f'{folder} holds no run to resume. Say what to make: agent3d model "a desk lamp" -o DIR')
        return ModellingRun(request=request, mode=mode)
    run = load_run(folder)
    if (request or run.request, mode) == (run.request, run.mode):
        return run
    if not run.attempts:
        return ModellingRun(request=request or run.request, mode=mode)
    raise InputError(
        f"{folder} holds a run for '{run.request}' with --mode {run.mode}. To resume it, give the same, and ask for "
        "changes with --feedback. For another object, name a new folder."
    )
