"""All that the review page asks for. Each reply brings the page up to date with the map."""

import logging
import threading
import time
from collections import Counter
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2

from agent3d_ros.app.map_editor import MapEditor
from agent3d_ros.core.errors import Agent3DError, InputError
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.editing.clicks import MaskModels
from agent3d_ros.mapping.editing.queue import QueueEntry, ReviewQueue
from agent3d_ros.report.answers import read_page, with_answers_of
from agent3d_ros.report.map_report import report_context
from agent3d_ros.report.page_data import view_data, words_for
from agent3d_ros.report.templates import TEMPLATES
from agent3d_ros.report.updates import page_update
from agent3d_ros.review.access import ReviewedMap
from agent3d_ros.review.pointing import Pointer, objects_in, photo_key
from agent3d_ros.review.requests import EditRequest, OwnStep, PageRequest, SkipRequest, UndoRequest
from agent3d_ros.scene.edit import CLICK_ACTIONS, ROOM_ACTIONS, Edit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.storage.loading import revisions_of
from agent3d_ros.storage.updates import NO_MAP

log = logging.getLogger(__name__)
Reply = dict[str, Any]
KEPT_VERSIONS = 16  # a page that shows an older one gets the whole map
LISTED = 400  # of the queue's entries
IDLE_S = 4.0  # after which the map's report and other files are written
IDLE_PER_FLUSH = 20  # an edit waits for a flush, so a map whose flush is slow is flushed seldom
_ASSETS = jinja2.FileSystemLoader([Path(__file__).parent / "assets", Path(__file__).parents[1] / "report" / "assets"])


class ReviewSession(AbstractContextManager["ReviewSession"]):
    """Any thread may call it, and any number of pages may use it."""

    def __init__(
        self, folder: Path, reviewed: ReviewedMap, settings: Settings, models: MaskModels | None = None
    ) -> None:
        self._folder = folder
        self._reviewed = reviewed
        # An editor of its own loads the models, so that no edit waits for that.
        self._pointer = Pointer(lambda: models or MapEditor(folder, settings).load_models())
        self._lock = threading.RLock()
        self._versions = {0: reviewed.current()}
        self._queue = ReviewQueue()
        self._entries: list[QueueEntry] | None = None
        self._skipped: set[str] = set()
        self._flusher: threading.Timer | None = None
        self._flush_s = 0.0

    def __exit__(self, *error: object) -> None:
        if self._flusher:
            self._flusher.cancel()
        self._reviewed.flush()
        self._pointer.close()

    def page(self, token: str) -> str:
        with self._lock:
            version, built = self._refreshed()
        earlier = read_page(self._folder)
        template = TEMPLATES.overlay(loader=_ASSETS).get_template("review.html")
        start = {"token": token, "version": version, "live": self._reviewed.is_live, "photos": _photos_of(built)}
        context = report_context(built, earlier)
        context["data"]["words"] = words_for(built, set(built.labels))  # an object may get any of them
        return with_answers_of(earlier, template.render(context, token=token, start=start))

    def state(self, request: PageRequest) -> Reply:
        with self._lock:
            version, built = self._refreshed()
            if self._entries is None:
                self._entries = self._queue.of(built)
            earlier = self._versions.get(request.since, NO_MAP)
            entries = [entry for entry in self._entries if entry.key not in self._skipped]
        reply = {
            "version": version,
            "queue": [
                vars(each) | {"key": each.key, "crop": each.crop and asdict(each.crop)} for each in entries[:LISTED]
            ],
            "left": Counter(entry.kind for entry in entries),
        }
        if earlier is not built:
            reply["update"] = page_update(earlier, built) | {"is_whole": earlier is NO_MAP}
        if earlier.observations is not built.observations:
            reply["views"] = view_data(built) | {"photos": _photos_of(built)}
        return reply

    def edit(self, request: EditRequest) -> Reply:
        """Its reply has the `step` with which the page can take it back."""
        edit = request.edit
        if edit.action in CLICK_ACTIONS:
            edit = self._pointer.chosen(edit, self._checked(request))
        with self._lock:
            self._checked(request)
            words = self._reviewed.edit(edit)
            self._flush_when_idle()
            revisions = reversed(revisions_of(self._folder)[0])
            made = next((r for r in revisions if any(_is_logged_as(edit, each) for each in r.edits)), None)
            return self.state(request) | {"words": words, "step": made and {"parent": made.parent, "text": made.text}}

    def undo(self, request: UndoRequest) -> Reply:
        """Only the page's own step, and only while it is the last write."""
        with self._lock:
            revisions, number = revisions_of(self._folder)
            head = next(each for each in revisions if each.number == number)
            if not head.edits or OwnStep(parent=head.parent, text=head.text) != request.step:
                raise InputError(
                    f"The last change of the map is not this page's ({head.text or head.kind}), so nothing is taken "
                    "back. Correct the thing again, or see agent3d history and agent3d undo."
                )
            self._reviewed.undo(number)
            self._flush_when_idle()
            return self.state(request) | {"words": f"Taken back: {head.text}"}

    def skip(self, request: SkipRequest) -> Reply:
        """The entry stays out of the queue while this runs. The map is not changed."""
        with self._lock:
            (self._skipped.add if request.is_skipped else self._skipped.discard)(request.key)
            return self.state(request)

    def masks(self, request: EditRequest) -> Reply:
        if request.action not in CLICK_ACTIONS:
            raise InputError("Only add and split have masks.")
        return {"masks": self._pointer.offer(request.edit, self._checked(request))}

    def look(self, number: int) -> Reply:
        """The page shows this photo, so a click in it may come soon."""
        built = self._latest
        view = _view_of(built, number)
        if built.is_labelled:
            self._pointer.prepare(view, built)
        return {"objects": objects_in(view, built)}

    def view(self, number: int) -> View:
        return _view_of(self._latest, number)

    @property
    def _latest(self) -> SemanticMap:
        versions = self._versions
        return versions[max(versions)]

    def _refreshed(self) -> tuple[int, SemanticMap]:
        built = self._reviewed.current()
        if built is not self._latest:
            self._versions = dict([*self._versions.items(), (max(self._versions) + 1, built)][-KEPT_VERSIONS:])
            self._entries = None
        return max(self._versions), built

    def _checked(self, request: EditRequest) -> SemanticMap:
        """The map, unless what the page showed of it has changed."""
        with self._lock:
            _, built = self._refreshed()
        if request.action in CLICK_ACTIONS:
            view = _view_of(built, request.view)
            if request.photo not in (None, photo_key(view)):
                raise InputError("The map's photos have changed meanwhile. Click the thing again.")
        for thing in built.objects if request.action not in ROOM_ACTIONS else ():
            if thing.id == request.target and request.shown not in (None, thing.likeliest_label):
                raise InputError(f"Object {thing.id} has become {thing.likeliest_label} meanwhile. Look at it again.")
        return built

    def _flush_when_idle(self) -> None:
        if self._flusher:
            self._flusher.cancel()
        self._flusher = threading.Timer(max(IDLE_S, IDLE_PER_FLUSH * self._flush_s), self._flush)
        self._flusher.start()

    def _flush(self) -> None:
        start_s = time.monotonic()
        try:
            self._reviewed.flush()
        except Agent3DError as error:
            log.warning("The corrections are saved, but the map's report does not show them yet. %s", error)
        self._flush_s = time.monotonic() - start_s


def _view_of(built: SemanticMap, number: int | None) -> View:
    if number is None or not (0 <= number < len(built.observations) and built.observations[number].view.has_photo):
        raise InputError(f"The map holds no photo of view {number}.")
    return built.observations[number].view


def _photos_of(built: SemanticMap) -> dict[int, Reply]:
    views = {number: each.view for number, each in enumerate(built.observations) if each.view.has_photo}
    return {
        i: {"id": photo_key(each), "size": (each.intrinsics.width, each.intrinsics.height)} for i, each in views.items()
    }


def _is_logged_as(edit: Edit, logged: Edit) -> bool:
    """A confirmation has no text, and is logged with the label that it confirmed."""
    return (edit.action, edit.target) == (logged.action, logged.target) and edit.text in ("", logged.text)
