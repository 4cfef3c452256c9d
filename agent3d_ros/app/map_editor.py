"""A stored map that is kept open to be read and corrected, while others may save over it."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from agent3d_ros.app.revising import stored_at
from agent3d_ros.core.errors import InputError
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings, load_settings
from agent3d_ros.storage.format.manifest import FORMAT, read_manifest
from agent3d_ros.storage.loading import open_map, version_of
from agent3d_ros.storage.saving import RevisionStep

if TYPE_CHECKING:
    from agent3d_ros.mapping.editing.clicks import ClickMask, MaskModels

KEPT_MAPS = 100  # for quick undos. They share nearly all their memory.
MOST_TOLD = 12


@dataclass(frozen=True)
class Edited:
    """The `map` after an edit or an undo, and the ids of what is new, different or no longer there in it.

    `renamed` are those of the `changed` whose label or its chance followed from an example. `words` list them too,
    and the `warnings` about a new place or zone.
    """

    map: SemanticMap
    words: str
    added: tuple[int, ...]
    changed: tuple[int, ...]
    removed: tuple[int, ...]
    rooms: tuple[int, ...]
    renamed: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()

    @classmethod
    def between(cls, before: SemanticMap, after: SemanticMap, words: str) -> "Edited":
        from agent3d_ros.mapping.editing.places import place_warnings  # questions need none of mapping/

        old, new = ({thing.id: thing for thing in each.objects} for each in (before, after))
        changed = tuple(number for number, thing in new.items() if old.get(number, thing) != thing)
        rooms = tuple(sorted({room.id for room in set(before.rooms) ^ set(after.rooms)}))
        renamed = tuple(number for number in changed if _is_renamed(old[number], new[number]))
        if renamed:
            words = f"{words}. {renamed_in_words([new[number] for number in renamed])}"
        warnings = tuple(place_warnings(before, after))
        if warnings:
            words = f"{words}. {' '.join(warnings)}"
        added = tuple(sorted(new.keys() - old))
        return cls(after, words, added, changed, tuple(sorted(old.keys() - new)), rooms, renamed, warnings)


def _is_renamed(old: MapObject, new: MapObject) -> bool:
    is_by_example = (old.is_taught or new.is_taught) and not (old.is_confirmed or new.is_confirmed)
    return is_by_example and (old.label, old.confidence) != (new.label, new.confidence)


def renamed_in_words(things: Sequence[MapObject]) -> str:
    told = [f"{thing.id} is now {thing.label} ({thing.confidence:.0%})" for thing in things[:MOST_TOLD]]
    more = f", and {len(things) - MOST_TOLD} more" if len(things) > MOST_TOLD else ""
    return f"Look-alikes: {', '.join(told)}{more}."


class MapEditor(AbstractContextManager["MapEditor"]):
    """Any thread may call it. It holds the map's lock only while it writes.

    An edit goes into the map's journal, so it is on disk and all who open the map get it. `flush`, or the end of a
    `with` block, brings the report and the other files up to date.
    """

    def __init__(
        self, folder: str | Path, settings: Settings | None = None, models: "MaskModels | None" = None
    ) -> None:
        self._folder = Path(folder).expanduser().resolve()
        self._settings = settings
        self._given_models = models
        self._models: MaskModels | None = None
        self._lock = threading.RLock()
        self._version = version_of(self._folder)
        self._map = open_map(self._folder)
        self._earlier: dict[int, SemanticMap] = {}
        self._is_behind = False

    def __exit__(self, *error: object) -> None:
        self.flush()

    def current(self) -> SemanticMap:
        """The same object, until someone writes the map."""
        with self._lock:
            version = version_of(self._folder)
            if version != self._version:
                self._map = open_map(self._folder)
                self._version = version
                self._earlier = {}
                self._models = None  # the new map may have been made with others
            return self._map

    def load_models(self) -> "MaskModels":
        """The first click does this otherwise."""
        from agent3d_ros.app.assembly.embedders import with_embedder_of  # questions and most edits need no model
        from agent3d_ros.app.assembly.parts import Parts

        with self._lock:
            self._models = self._models or self._given_models
            if not self._models:
                settings = with_embedder_of(self._map, self._settings or load_settings())
                self._models = Parts(settings, self._map.model_labels).click_models
            return self._models

    def masks(self, edit: Edit) -> list["ClickMask"]:
        """What an add or a split may mean, in the order of its `choice`. Nothing is written."""
        from agent3d_ros.mapping.editing.clicks import click_masks

        with self._lock:
            return click_masks(edit, self.current(), self.load_models)

    def edit(self, *edits: Edit, is_whole: bool = False) -> Edited:
        """All of them, as one revision, or none. With `is_whole`, no `flush` is needed."""
        with self._lock, stored_at(self._folder) as store:
            before = self.current()
            built, made = _applied(before, edits, self.load_models)
            step = RevisionStep("edit", "; ".join(edit.words for edit in made), made)
            is_whole = is_whole or read_manifest(self._folder)["format"] < FORMAT
            write = partial(store.commit, built, step, before.revision)
            self._adopt(write() if is_whole else store.append(before, built, step), is_whole)
            self._earlier = dict([*self._earlier.items(), (before.revision, before)][-KEPT_MAPS:])
            return Edited.between(before, self._map, step.text)

    def undo(self, revision: int | None = None) -> Edited:
        """Take back the last write, whoever made it, or only if it is that `revision`. `words` say which it was."""
        with self._lock, stored_at(self._folder) as store:
            before = self.current()
            if revision not in (None, before.revision):
                raise InputError("Something else has changed the map since, so nothing is taken back.")
            built, left = store.undo(known=self._earlier, is_whole=False)
            self._adopt(built, is_whole=False)
            self._models = None
            return Edited.between(before, built, left.text or left.kind)

    def flush(self) -> None:
        with self._lock:
            if self._is_behind:
                with stored_at(self._folder) as store:
                    self._adopt(store.checkpoint(self.current()), is_whole=True)

    def _adopt(self, written: SemanticMap, is_whole: bool) -> None:
        """Call it with the map's lock held, so that no other write is taken for ours."""
        self._map = written
        self._version = version_of(self._folder)
        self._is_behind = not is_whole


def _applied(
    built: SemanticMap, edits: Sequence[Edit], models: Callable[[], "MaskModels"]
) -> tuple[SemanticMap, tuple[Edit, ...]]:
    """The map after the edits, and those as they are logged."""
    from agent3d_ros.mapping.editing.clicks import resolved  # Numba is slow to import, and questions need none
    from agent3d_ros.mapping.objects.edits import edited

    made = []
    for edit in edits:
        made.append(resolved(edit, built, models))
        built = edited(built, made[-1:])
    return built, tuple(made)
