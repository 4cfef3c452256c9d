"""Live mapping: the Mapper, with a thread each for geometry, the models, the objects, rooms and saving."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.assembly.provenance import Spent, Visit, with_visit
from agent3d_ros.app.live.autosave import Autosave, with_grids
from agent3d_ros.app.live.model_server import ModelServer
from agent3d_ros.app.live.runs import FitTrial, Loaded, MappingRun, fit_of
from agent3d_ros.app.revising import save_map
from agent3d_ros.core.errors import Agent3DError, InputError, explain
from agent3d_ros.core.geometry.camera import Frame
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.frame_queue import FrameQueue
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.mapping.reframing import reframed
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.recording import Capture, Drops, Unusable
from agent3d_ros.storage.map_folder import load_map
from agent3d_ros.storage.store import RevisionStep
from agent3d_ros.storage.updates import NO_MAP

log = logging.getLogger(__name__)
RETRY_S = 10.0
IDLE_S = 1.0
FUSE_LABELS_S = 5.0
SURVEY_S, SURVEY_REST = 3.0, 10.0  # seconds between two searches for rooms, and times as long as the last one took
ROUND_S = 1800.0
SOURCE = "live map"


class LiveMapper:
    """With `map_path` set, it carries on from the map that is there, and is that folder's only writer."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self._parts = settings, Parts(settings, outlives_budget=True)
        if self._parts.is_labelling:
            # SciPy fails in every other thread while torch is half imported, and a lost /tf_static never comes again.
            import_module("torch")
        self.drops, self.models = Drops(), ModelServer(self._parts, self._observe_for_search)
        self._run = self._new_run()
        self._run.mapper.warm_up()
        self._backlog, self._stopping = FrameQueue(self.drops), threading.Event()
        self.fused_stamp_s = 0.0  # of the newest frame in the geometry
        self.settled_stamp_s = 0.0  # of the newest frame with no label pending
        self._problems: dict[str, str] = {}
        self._object_writer = ThreadPoolExecutor(1, "objects")
        self._saving = threading.RLock()  # from taking a snapshot until it is saved, so that none replaces a newer
        self._kept: Autosave | None = None
        if settings.map_path:
            self._keep(Path(settings.map_path).expanduser().resolve())
        work: list[Callable[[], None]] = [self._fuse, self._survey, *[self._label] * self._parts.is_labelling]
        work += [self._keep_saving] if self._kept else []
        self._threads = [threading.Thread(target=each, daemon=True) for each in work]
        for thread in self._threads:
            thread.start()

    @property
    def mapper(self) -> Mapper:
        return self._run.shown

    @property
    def newest(self) -> Observation | None:
        return self._run.newest

    @property
    def revision(self) -> tuple[object, ...]:
        """Changes whenever the snapshot would."""
        run = self._run
        return run, run.shown, run.shown.revision, self.fused_stamp_s

    @property
    def problems(self) -> dict[str, str]:
        spent = "The token budget is spent, so the local models name the regions from now on."
        problems = self._problems | ({"budget": spent} if self._parts.has_spent_budget else {})
        if (trial := self._run.trial) and (trial.is_contradicted or trial.mapper.frames_used):
            problems["aligning"] = trial.problem
        return problems

    @property
    def is_aligning(self) -> bool:
        """Whether frames are kept apart from the stored map."""
        return self._run.trial is not None

    def submit(self, capture: Capture) -> None:
        """Never blocks."""
        self._backlog.put(capture)

    def snapshot(self) -> SemanticMap:
        """The geometry as it is now, with the labels as they last were. Whoever walks by is an obstacle in it."""
        return self._snapshot(run := self._run, run.shown, with_people=True)

    def served_snapshot(self, with_new_labels: bool) -> SemanticMap:
        """A snapshot for a client, which gets an error in place of an empty map."""
        mapper = (run := self._filled_run()).shown
        if with_new_labels:
            self._write_objects(mapper.fuse_labels, True)
        return self._snapshot(run, mapper, with_people=True)

    def save(self, folder: Path) -> SemanticMap:
        with self._saving:
            run, folder = self._usable_run(), folder.resolve()
            self._write_objects(run.mapper.fuse_labels)
            self._find_rooms(run)
            revision, built = run.mapper.revision, self._to_store(run, run.mapper)
            if not self._kept or folder != self._kept.folder:
                drawn = with_grids(built, self.settings.grid)
                run.revisions[folder] = save_map(
                    drawn, folder, RevisionStep("mapper"), run.revisions.get(folder)
                ).revision
            else:
                self._kept.save(run, built, is_whole=True)
                run.saved_revision = revision
        return built

    def load(self, folder: Path, align: bool = False) -> SemanticMap:
        """Carry on from a stored map, once frames are shown to fit it. With `align`, it is not served till then."""
        align = align or self.settings.poses == "estimate"  # estimated poses begin in a frame of their own
        with self._saving:
            stored, folder = load_map(folder), folder.resolve()
            run = self._new_run(Loaded(self._fitted(stored, folder), folder, align))
            run.revisions[folder] = stored.revision
            if self._kept and folder == self._kept.folder:
                self._kept.holds(run, stored)
                run.saved_revision = run.mapper.revision
            self._run = run
        return run.start

    def edit(self, edit: Edit) -> None:
        """With `map_path`, the folder's files show it when this returns."""
        with self._saving:
            run = self._usable_run()
            self._save_changes(run, is_whole=True)
            self._write_objects(run.mapper.edit, edit)
            run.edits.append(edit)
            try:
                self._save_changes(run, is_whole=True, edit=edit)
            except Agent3DError as error:
                raise Agent3DError(f"The edit is made in the mapper's memory, and is not saved yet. {error}") from error

    def undo(self) -> SemanticMap:
        """Take back the last revision of `map_path`, and carry on from what that leaves."""
        with self._saving:
            kept = self._saved_map()
            if kept.is_of(self._run):  # else a reset or a load has not reached the folder yet, and is what is undone
                kept.store.undo(check=lambda earlier: self._fitted(earlier, kept.folder))
            return self.load(kept.folder)

    def remove_photos(self) -> SemanticMap:
        with self._saving:
            (kept := self._saved_map()).store.rewrite_all(SemanticMap.without_photos)
            return self.load(kept.folder)

    def reset(self) -> None:
        with self._backlog.cleared():
            self._run = self._new_run()

    def forget_frames(self) -> None:
        """Go back to the stored map that this began with, if any, since the frames since then were wrongly posed."""
        with self._saving, self._backlog.cleared():
            old = self._run
            if old.trial and old.loaded:
                old.trial = FitTrial(self._new_mapper(), old.loaded)
                return
            start, kept_edits = _with_edits_that_fit(old.loaded.map if old.loaded else NO_MAP, old.edits)
            run = self._new_run(old.loaded, start)
            run.edits = kept_edits
            if len(kept_edits) < len(old.edits):
                where = " agent3d history lists the revision that holds them." if self._kept else ""
                log.warning("Some edits were of objects that only the wrongly posed frames showed.%s", where)
            else:
                run.revisions = old.revisions
                if self._kept:
                    self._kept.hand_over(old, run)
            self._run = run

    def stop(self) -> None:
        """Stop the threads, without waiting out a slow request or download."""
        self._stopping.set()
        for thread in self._threads:
            thread.join(2)

    def save_at_end(self) -> list[Path]:
        """The folders that were written. Frames that were never shown to fit the map become a map beside it."""
        if not self._kept:
            return []
        self._check_probation(self._run)
        run, folders = self._run, []
        if run.trial:
            run.trial.check_as_given(has_ended=True)
            self._end_trial_if_passed(run, None)
        has_news = run.mapper.frames_used or run.mapper.revision != run.saved_revision or self._kept.has_journal
        if has_news and run.shown is run.mapper and len(run.mapper.geometry):
            self.save(self._kept.folder)
            folders.append(self._kept.folder)
        if run.trial and len(run.trial.mapper.keyframes) > 1:
            folders.append(apart := self._kept.folder.with_name(f"{self._kept.folder.name}.apart"))
            save_map(self._to_store(run, run.trial.mapper), apart, RevisionStep("mapper"))
            log.warning("%s What the camera showed is in %s.", run.trial.problem, apart)
        return folders

    def close(self) -> None:
        self.stop()
        with self._saving:
            if self._kept:
                self._kept.close()
            self._kept = None

    def _keep(self, folder: Path) -> None:
        self._kept = Autosave(folder, self.settings.grid)
        try:
            if (folder / "manifest.json").exists():
                self.load(folder, self.settings.align)
        except BaseException:
            self._kept.close()
            raise

    def _new_mapper(self, start: SemanticMap | None = None) -> Mapper:
        return self._parts.mapper(start, screen=self._screened)

    def _new_run(self, loaded: Loaded | None = None, start: SemanticMap | None = None) -> MappingRun:
        """`start` is what has been made of the loaded map."""
        start = start or (loaded.map if loaded else NO_MAP)
        mapper = self._new_mapper(start if loaded else None)
        trial = FitTrial(self._new_mapper(), loaded) if loaded else None
        return MappingRun(mapper, start, Spent.by(self._parts), self.drops.counts.copy(), loaded, trial)

    def _write_objects(self, work: Callable[..., None], *arguments: object) -> None:
        self._object_writer.submit(work, *arguments).result()

    def _screened(self, view: View) -> View:
        with self.models.lock:
            return self._parts.screened(view)

    def _saved_map(self) -> Autosave:
        if not self._kept:
            raise InputError("This mapper keeps no stored map. Set map_path, or use the agent3d command on a map.")
        self._save_changes(self._run)
        return self._kept

    def _fitted(self, stored: SemanticMap, folder: Path) -> SemanticMap:
        if not self._parts.is_labelling:
            return stored
        if not stored.is_labelled:
            return replace(stored, label_set=self._parts.labels)
        model = stored.provenance.models.get("embeddings")
        is_extended = self._parts.labels.names[: len(stored.model_labels.names)] == stored.model_labels.names
        if not is_extended or model != self.settings.embedding_model:
            raise InputError(
                f"{folder} was made with labels {stored.provenance.settings.get('labels')} and embedding_model "
                f"{model}. Start the mapper with the same to carry on from it."
            )
        return stored.with_more_labels(self._parts.labels)

    def _filled_run(self) -> MappingRun:
        if not len((run := self._run).shown.geometry):
            raise Agent3DError("The map is empty. /diagnostics says why no frame was fused.")
        return run

    def _usable_run(self) -> MappingRun:
        if (trial := self._run.trial) and trial.is_contradicted:
            raise Agent3DError(trial.problem)
        return self._filled_run()

    def _snapshot(self, run: MappingRun, mapper: Mapper, with_people: bool) -> SemanticMap:
        visit = Visit(
            SOURCE,
            mapper.first_stamp_s,
            frames_used=mapper.frames_used,
            dropped=self.drops.counts - run.dropped_before,
            poses="estimated" if self.settings.poses == "estimate" else "given",
        )
        start = run.start if mapper is run.mapper else NO_MAP
        return with_visit(mapper.snapshot(with_people), start, visit, self.settings, self._parts, run.spent_before)

    def _to_store(self, run: MappingRun, mapper: Mapper) -> SemanticMap:
        """Until the detector has looked at a new photo, it is not stored."""
        built = self._snapshot(run, mapper, with_people=False)
        if self._kept and not self._kept.takes_photos:
            return built.without_photos()
        if built.is_labelled or not self._parts.blurs_people:
            return built
        stored = {each.view.stored_depth for each in run.start.observations}
        views = (each.view for each in built.observations)
        observations = [Observation(view if view.stored_depth in stored else view.without_photo()) for view in views]
        return replace(built, observations=observations)

    def _fuse(self) -> None:
        while not self._stopping.is_set():
            taken, started = self._backlog.take(IDLE_S, lambda: self._run), time.monotonic()
            try:
                if taken:
                    self._integrate(*taken)
                else:
                    self._run.shown.settle()
                    self._end_trial_if_passed(self._run, None)
            except Unusable as problem:
                self.drops.add(problem.reason, problem.fix)
            except Exception as error:  # a robot's map must outlive any one frame
                self.drops.add("unexpected error", f"{error!r}. Please report it.")
            if taken and not self._backlog.is_behind:
                self._stopping.wait(1 / self.settings.max_rate_hz - (time.monotonic() - started))

    def _integrate(self, capture: Capture, run: MappingRun) -> None:
        with self._parts.watch.stage("geometry"):
            frame = capture.frame()
            (trial.mapper if (trial := run.trial) else run.mapper).integrate(frame)
        self._end_trial_if_passed(run, frame)
        self.fused_stamp_s = capture.stamp_s
        if not self._parts.is_labelling or "labelling" in self._problems:
            self.settled_stamp_s = capture.stamp_s

    def _end_trial_if_passed(self, run: MappingRun, newest: Frame | None) -> None:
        """A stored map in another frame is moved into the robot's, since all that the robot does is in that."""
        if not (trial := run.trial):
            return
        trial.check_as_given()
        if trial.robot_from_map is None:
            return
        with self._saving:
            if run.trial is not trial:
                return
            if not np.array_equal(trial.robot_from_map, np.eye(4)):
                run.start = reframed(edited(trial.loaded.map, run.edits), trial.robot_from_map, self.settings)
                run.mapper, run.saved_revision = self._new_mapper(run.start), -1
                log.warning("The stored map was not in the robot's frame. The robot is found, and the map is moved.")
            trial.hand_frames_to(run.mapper, newest)
            run.trial, run.is_on_probation = None, not trial.is_certain

    def _check_probation(self, run: MappingRun) -> None:
        """Frames that were let in before they showed their place go on being checked, until they do."""
        if not (run.is_on_probation and run.loaded) or (fit := fit_of(run.mapper, run.loaded.map)) is None:
            return
        run.is_on_probation = not fit.is_shown
        with self._saving:
            if run is self._run and run.is_on_probation and fit.has_overlap and not fit.agrees:
                log.warning("The frames do not fit the stored map after all, and are taken out of it: %s.", fit.doubt)
                run.loaded = replace(run.loaded, needs_proof=True)
                self.forget_frames()
                self._save_changes(self._run)

    def _observe_for_search(self, view: View) -> Observation:
        if (run := self._run).trial:
            return self._parts.observe(view)
        run.newest = run.mapper.observe(view)
        return run.newest

    def _label(self) -> None:
        due_s = 0.0
        while not self._stopping.is_set():
            try:
                run, stamp_s = self._run, self.fused_stamp_s
                if self.models.are_reserved:
                    self._stopping.wait(0.1)
                    continue
                with self.models.lock:
                    _ = self._parts.observer  # loaded before the first frame needs it
                    if view := None if run.trial else run.mapper.view_to_label():
                        run.newest = run.mapper.observe(view)
                self._problems.pop("labelling", None)
                # Fusing costs about as much as a view, so under a backlog it is done only now and then.
                if (started_s := time.monotonic()) >= due_s:
                    with self._parts.watch.stage("fuse"):
                        self._write_objects(run.mapper.fuse_labels)
                    due_s = time.monotonic() + max(FUSE_LABELS_S, 3 * (time.monotonic() - started_s))
                if view is None:
                    self._write_objects(run.mapper.fuse_labels, True)
                    self.settled_stamp_s = stamp_s
                    if run.mapper.round_length_s > ROUND_S and not run.trial:
                        self._write_objects(run.mapper.close_round)
                    self._stopping.wait(0.1)
            except Exception as error:
                self._problems["labelling"] = f"Labelling has failed, and geometry goes on. {explain(error)}"
                log.warning("%s", self._problems["labelling"])
                self._stopping.wait(RETRY_S)

    def _survey(self) -> None:
        """Slow work on the whole map, with long rests: finding the rooms, or the robot's place in a stored map."""
        done, rest_s = self.revision, SURVEY_S
        while not self._stopping.wait(rest_s):
            run, revision, started_s = self._run, self.revision, time.monotonic()
            try:
                if revision != done and (trial := run.trial):
                    trial.search()
                elif revision != done and len(run.mapper.geometry):
                    self._check_probation(run)
                    if not self._parts.is_labelling:
                        self._write_objects(run.mapper.fuse_labels)
                    self._write_objects(run.mapper.retire_views)
                    self._find_rooms(run)
                self._problems.pop("rooms", None)
                done = revision
            except Exception as error:
                self._problems["rooms"] = f"Rooms are not being found, and mapping goes on. {explain(error)}"
            rest_s = max(SURVEY_S, (1 if run.trial else SURVEY_REST) * (time.monotonic() - started_s))

    def _find_rooms(self, run: MappingRun) -> None:
        """No model is loaded for this alone."""
        run.mapper.find_rooms(self._parts.room_embeddings if run.newest else None)

    def _keep_saving(self) -> None:
        while not self._stopping.wait(self.settings.save_period_s):
            try:
                with self._saving:
                    self._save_changes(self._run)
                self._problems.pop("saving", None)
            except Exception as error:  # a full disk may have room again next time
                self._problems["saving"] = f"The map is not being saved, and mapping goes on. {explain(error)}"

    def _save_changes(self, run: MappingRun, is_whole: bool = False, edit: Edit | None = None) -> None:
        """With `_saving` held."""
        if not (self._kept and len(run.mapper.geometry) and run.shown is run.mapper):
            return
        if (revision := run.mapper.revision) != run.saved_revision or (is_whole and self._kept.has_journal):
            self._kept.save(run, self._to_store(run, run.mapper), is_whole, edit)
            run.saved_revision = revision


def _with_edits_that_fit(start: SemanticMap, edits: list[Edit]) -> tuple[SemanticMap, list[Edit]]:
    """The map, and those of the edits whose objects and rooms it has."""
    kept = []
    for edit in edits:
        try:
            start = edited(start, [edit])
        except InputError:
            continue
        kept.append(edit)
    return start, kept
