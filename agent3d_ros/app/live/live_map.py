"""The map of a live camera, and all that a client may do with it. Any thread may call it."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.live.autosave import Autosave
from agent3d_ros.app.live.fit_trial import UNMOVED, FitTrial
from agent3d_ros.app.live.model_server import ModelServer
from agent3d_ros.app.live.runs import UNSAVED, MappingRun
from agent3d_ros.app.map_editor import Edited
from agent3d_ros.app.revising import save_map, with_grids
from agent3d_ros.core.errors import Agent3DError, InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.editing.clicks import resolved
from agent3d_ros.mapping.frame_queue import FrameQueue
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.mapping.reframing import reframed
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.rooms.layout import Zone
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.recording import Drops
from agent3d_ros.storage.format.manifest import MANIFEST
from agent3d_ros.storage.loading import load_map
from agent3d_ros.storage.saving import RevisionStep
from agent3d_ros.storage.updates import NO_MAP

log = logging.getLogger(__name__)


class LiveMap:
    """With `map_path` set, it carries on from the map that is there, and is that folder's only writer.

    It does nothing by itself. LiveMapper adds the threads that fuse, label and save.
    """

    def __init__(self, settings: Settings) -> None:
        self.drops = Drops()
        self._parts = Parts(settings, outlives_budget=True)
        self._parts.check_things()
        self.models = ModelServer(self._parts, self._observe_for_search)
        self._run = self._new_run()
        self._backlog = FrameQueue(self.drops)
        self._object_writer = ThreadPoolExecutor(1, "objects")  # the Mapper lets only one thread write objects
        self._saving = threading.RLock()  # from taking a snapshot until it is saved, so that none replaces a newer
        self._autosave: Autosave | None = None
        self._run.mapper.warm_up()
        if settings.map_path:
            self._keep(Path(settings.map_path).expanduser().resolve())

    @property
    def settings(self) -> Settings:
        return self._parts.settings

    @settings.setter
    def settings(self, changed: Settings) -> None:
        self._parts.settings = changed

    @property
    def mapper(self) -> Mapper:
        return self._run.shown

    @property
    def unplaced_zones(self) -> tuple[Zone, ...]:
        """Those of a stored map that may lie in another frame than the robot's."""
        run = self._run
        return run.mapper.layout.zones if run.trial and run.trial.is_in_doubt else ()

    @property
    def newest(self) -> Observation | None:
        return self._run.newest

    @property
    def is_aligning(self) -> bool:
        """Whether frames are kept apart from the stored map."""
        return self._run.apart is not None

    @property
    def map_from_robot(self) -> Array:
        """From the frame of the robot's poses to that of the snapshots."""
        return self._run.map_from_robot

    @property
    def is_found(self) -> bool:
        """Whether there is a stored map, and the robot's place in it is known."""
        run = self._run
        return run.trial is not None and run.apart is None

    @property
    def is_lost(self) -> bool:
        """Whether there is a stored map that is not served, since the robot is not found in it."""
        run = self._run
        return run.shown is not run.mapper

    def snapshot(self) -> SemanticMap:
        """The geometry as it is now, with the labels as they last were. Whoever walks by is an obstacle in it."""
        run = self._run
        return run.snapshot(run.shown, with_people=True)

    def served_snapshot(self, with_new_labels: bool) -> SemanticMap:
        """A snapshot for a client, which gets an error in place of an empty map."""
        run = self._filled_run()
        mapper = run.shown
        if with_new_labels:
            self._write_objects(mapper.fuse_labels, only_new_views=True)
        return run.snapshot(mapper, with_people=True)

    def save(self, folder: Path) -> SemanticMap:
        folder = folder.resolve()
        with self._saving:
            run = self._usable_run()
            self._write_objects(run.mapper.fuse_labels)
            self._find_rooms(run)
            if self._autosave and folder == self._autosave.folder:
                return self._autosave.save(run, is_whole=True)
            built = run.to_store(run.mapper, self._autosave.stored if self._autosave else NO_MAP)
            drawn = with_grids(built, self.settings.grid)
            run.revisions[folder] = save_map(drawn, folder, RevisionStep("mapper"), run.revisions.get(folder)).revision
            return built

    def load(self, folder: Path, align: bool = False) -> SemanticMap:
        """Carry on from a stored map, once frames are shown to fit it. With `align`, it is not served till then."""
        align = align or self.settings.poses == "estimate"  # estimated poses begin in a frame of their own
        with self._saving:
            stored = load_map(folder)
            folder = folder.resolve()
            start = self._with_own_labels(stored, folder)
            last = self._run.trial
            map_from_robot = last.map_from_robot if last and last.folder == folder else UNMOVED
            run = self._new_run(start, FitTrial(start, folder, align, self._new_mapper(), map_from_robot))
            run.revisions[folder] = stored.revision
            if self._autosave and folder == self._autosave.folder:
                self._autosave.carry_on(run, stored)
            self._run = run
        return start

    def guess_pose(self, map_from_base: Array) -> None:
        """Someone says that the base is about there in the stored map.

        If it has been found in another frame, it is looked for again: a localiser may now move that frame.
        """
        with self._saving:
            run = self._run
            if run.trial and not run.apart and run.map_from_robot is not UNMOVED:
                run = self._carried_on(run, run.trial.folder)
            if run.trial:
                run.trial.guess(map_from_base)

    def edit(self, edit: Edit) -> Edited:
        """With `map_path`, the folder's files show it when this returns."""
        with self._saving:
            run = self._usable_run()
            self._save_changes(run, is_whole=True)
            edit, outcome = self._object_writer.submit(self._edit, run.mapper, edit).result()
            run.edits.append(edit)
            try:
                self._save_changes(run, is_whole=True, edit=edit)
            except Agent3DError as error:
                raise Agent3DError(f"The edit is made in the mapper's memory, and is not saved yet. {error}") from error
            return outcome

    def close_round(self) -> None:
        """As between two visits. What differs from now on is a change."""
        run = self._usable_run()
        if not run.apart:
            self._write_objects(run.mapper.fuse_labels)
            self._write_objects(run.mapper.close_round)

    def undo(self) -> SemanticMap:
        """Take back the last revision of `map_path`, and carry on from what that leaves."""
        with self._saving:
            autosave = self._saved_folder()
            if autosave.run is self._run:  # else a reset or a load has not reached the folder, and is what is undone
                autosave.store.undo(check=lambda earlier: self._with_own_labels(earlier, autosave.folder))
            return self.load(autosave.folder)

    def remove_photos(self) -> SemanticMap:
        with self._saving:
            autosave = self._saved_folder()
            autosave.store.rewrite_all(SemanticMap.without_photos)
            return self.load(autosave.folder)

    def reset(self) -> None:
        with self._backlog.cleared():
            self._run = self._new_run()

    def forget_frames(self) -> None:
        """Go back to the stored map that this began with, if any, since the frames since then were wrongly posed."""
        with self._saving, self._backlog.cleared():
            old = self._run
            trial = old.trial.again(self._new_mapper()) if old.trial else None
            if old.apart:
                old.trial = trial
                return
            start, kept_edits = _with_edits_that_fit(trial.stored if trial else NO_MAP, old.edits)
            run = self._new_run(start, trial)
            run.edits = kept_edits
            if len(kept_edits) < len(old.edits):
                where = " agent3d history lists the revision that holds them." if self._autosave else ""
                log.warning("Some edits were of objects that only the wrongly posed frames showed.%s", where)
            else:
                run.revisions = old.revisions
                if self._autosave and self._autosave.run is old:
                    self._autosave.run = run
            self._run = run

    def save_at_end(self) -> list[Path]:
        """The folders that were written. Frames that were never shown to fit the map become a map beside it."""
        autosave = self._autosave
        if not autosave:
            return []
        self._check_probation(self._run)
        run = self._run
        self._end_trial_if_passed(run, None, has_ended=True)
        folders = []
        has_news = run.mapper.frames_used or run.mapper.revision != run.saved_revision or autosave.has_journal
        if has_news and run.shown is run.mapper and len(run.mapper.geometry):
            self.save(autosave.folder)
            folders.append(autosave.folder)
        apart = run.apart
        if run.trial and apart and len(apart.keyframes) > 1:
            beside = autosave.folder.with_name(f"{autosave.folder.name}.apart")
            save_map(run.to_store(apart, autosave.stored), beside, RevisionStep("mapper"))
            log.warning("%s What the camera showed is in %s.", run.trial.problem, beside)
            folders.append(beside)
        return folders

    def close(self) -> None:
        with self._saving:
            if self._autosave:
                self._autosave.close()
            self._autosave = None

    def _keep(self, folder: Path) -> None:
        self._autosave = Autosave(folder, self.settings.grid)
        try:
            if (folder / MANIFEST).exists():
                self.load(folder, self.settings.align)
        except BaseException:
            self._autosave.close()
            raise

    def _carried_on(self, old: MappingRun, folder: Path) -> MappingRun:
        """Begin a run that must find the robot in all that the old one has mapped."""
        self._save_changes(old)
        start = old.to_store(old.mapper, self._autosave.stored if self._autosave else NO_MAP)
        run = self._new_run(start, FitTrial(start, folder, True, self._new_mapper()))
        run.revisions = old.revisions
        if self._autosave and self._autosave.run is old:
            self._autosave.carry_on(run, self._autosave.stored)
        self._run = run
        return run

    def _new_mapper(self, start: SemanticMap | None = None) -> Mapper:
        return self._parts.mapper(start, screen=self.models.screened)

    def _new_run(self, start: SemanticMap = NO_MAP, trial: FitTrial | None = None) -> MappingRun:
        return MappingRun(self._parts, self.drops, self._new_mapper(start if trial else None), start, trial)

    def _filled_run(self) -> MappingRun:
        run = self._run
        if not len(run.shown.geometry):
            raise Agent3DError("The map is empty. /diagnostics says why no frame was fused.")
        return run

    def _usable_run(self) -> MappingRun:
        trial = self._run.trial
        if trial and trial.is_contradicted:
            raise Agent3DError(trial.problem)
        return self._filled_run()

    def _with_own_labels(self, stored: SemanticMap, folder: Path) -> SemanticMap:
        """Raises unless this mapper names things as the stored map does. It may know more labels."""
        labels = self._parts.labels
        if not self._parts.is_labelling:
            return stored
        if not stored.is_labelled:
            return replace(stored, label_set=labels)
        model = stored.provenance.models.get("embeddings")
        is_extended = labels.names[: len(stored.model_labels.names)] == stored.model_labels.names
        if not is_extended or model != self.settings.chosen_embedder:
            raise InputError(
                f"{folder} was made with labels {stored.provenance.settings.get('labels')} and embedding_model "
                f"or embedder {model}. Start the mapper with the same to carry on from it."
            )
        descriptor_model = stored.provenance.models.get("descriptors", self.settings.descriptor_model)
        if descriptor_model != self.settings.descriptor_model:
            raise InputError(
                f"{folder} was made with descriptor_model {descriptor_model}. "
                "Start the mapper with the same to carry on from it."
            )
        return stored.with_more_labels(labels)

    def _edit(self, mapper: Mapper, edit: Edit) -> tuple[Edit, Edited]:
        """In the thread that writes objects, so that no id or view changes between a click and its edit."""
        before = mapper.snapshot()
        edit = resolved(edit, before, lambda: self._parts.click_models)
        mapper.edit(edit)
        return edit, Edited.between(before, mapper.snapshot(), edit.words)

    def _write_objects(self, work: Callable[..., None], **options: object) -> None:
        self._object_writer.submit(work, **options).result()

    def _find_rooms(self, run: MappingRun) -> None:
        """No model is loaded for this alone."""
        run.mapper.find_rooms(self._parts.room_embeddings if run.newest else None)

    def _observe_for_search(self, view: View) -> Observation:
        run = self._run
        if run.apart:
            return self._parts.observe(view)
        run.newest = run.mapper.observe(view)
        return run.newest

    def _end_trial_if_passed(self, run: MappingRun, newest: Frame | None, has_ended: bool = False) -> None:
        """The frames are moved into the stored map's frame, or with `move_map` that map into theirs."""
        trial = run.trial
        if not (trial and trial.apart):
            return
        trial.check_as_given(has_ended)
        move = trial.map_from_apart
        if move is None:
            return
        with self._saving:
            if run.trial is not trial or not trial.apart:  # another thread was first
                return
            if move is not UNMOVED and self.settings.move_map:
                run.start = reframed(edited(trial.stored, run.edits), poses.invert(move), self._parts.fusion)
                run.mapper = self._new_mapper(run.start)
                run.saved_revision = UNSAVED
                move = UNMOVED
                log.warning("The stored map was not in the robot's frame. The robot is found, and the map is moved.")
            elif move is not UNMOVED:
                log.warning("The robot is found in the stored map, whose frame is '%s'.", self.settings.stored_frame)
            trial.admit_frames(run.mapper, newest, move)

    def _check_probation(self, run: MappingRun) -> None:
        doubt = run.trial.check_probation(run.mapper) if run.trial else ""
        if not doubt:
            return
        with self._saving:
            if run is self._run:
                log.warning("The frames do not fit the stored map after all, and are taken out of it: %s.", doubt)
                self.forget_frames()
                self._save_changes(self._run)

    def _saved_folder(self) -> Autosave:
        if not self._autosave:
            raise InputError("This mapper keeps no stored map. Set map_path, or use the agent3d command on a map.")
        self._save_changes(self._run)
        return self._autosave

    def _save_changes(self, run: MappingRun, is_whole: bool = False, edit: Edit | None = None) -> None:
        """Call it with `_saving` held."""
        if not (self._autosave and len(run.mapper.geometry) and run.shown is run.mapper):
            return
        if run.mapper.revision != run.saved_revision or (is_whole and self._autosave.has_journal):
            self._autosave.save(run, is_whole, edit)


def _with_edits_that_fit(start: SemanticMap, edits: list[Edit]) -> tuple[SemanticMap, list[Edit]]:
    """The map, and those of the edits whose objects and rooms it has."""
    kept = []
    for edit in edits:
        with suppress(InputError):
            start = edited(start, [edit])
            kept.append(edit)
    return start, kept
