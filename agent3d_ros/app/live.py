"""Live mapping: the Mapper, with a thread each for geometry, labels, rooms and saving."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from importlib import import_module
from pathlib import Path

import numpy as np

from agent3d_ros.app.lent_models import LentModels
from agent3d_ros.app.map import origin_of_poses, visit
from agent3d_ros.app.parts import Parts
from agent3d_ros.core.camera import Array
from agent3d_ros.core.errors import Agent3DError, InputError, explain
from agent3d_ros.core.pictures import to_jpeg
from agent3d_ros.core.view import View
from agent3d_ros.mapping.alignment import DoesNotFit, register
from agent3d_ros.mapping.backlog import Backlog
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.reframing import reframed
from agent3d_ros.perception.observation import Observation
from agent3d_ros.report.map_report import MAX_VIEWS, render_report
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.semantic_map import Provenance, SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.recording import Capture, Drops, Unusable
from agent3d_ros.storage.autosave import Autosave
from agent3d_ros.storage.store import check_destination, load_map, save_map
from agent3d_ros.viewpoints.grid_picture import draw_storeys

log = logging.getLogger(__name__)
RETRY_S = 10.0
IDLE_S = 1.0
FUSE_LABELS_S = 5.0
SURVEY_S, SURVEY_REST = 3.0, 10.0  # seconds between two searches for rooms, and times as long as the last one took
ROUND_S = 1800.0
AUTOSAVED_VIEWS = 12  # in the report; drawing more would hold up the next save
SOURCE = "live map"


@dataclass(eq=False)
class _Run:
    """All that a reset or a load replaces. Work in flight finishes on the old run, and never touches the new one."""

    mapper: Mapper
    earlier: Provenance = field(default_factory=Provenance)
    map_from_source: Array = field(default_factory=lambda: np.eye(4))
    first_stamp_s: float | None = None
    newest: Observation | None = None
    saved_revision: int = 0
    awaited: tuple[SemanticMap, Path] | None = None  # a stored map that these frames are to be found in
    began_with: tuple[SemanticMap, Path] | None = None
    misfit: str = "the camera has shown too little"


class LiveMapper:
    """With `map_path` set, it carries on from the map that is there, and keeps that folder up to date."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self._parts = settings, Parts(settings, outlives_budget=True)
        if self._parts.is_labelling:
            # SciPy fails in every other thread while torch is half imported, and a lost /tf_static never comes again.
            import_module("torch")
        self._run = _Run(self._parts.mapper())
        self._run.mapper.warm_up()
        self.drops, self.models = Drops(), LentModels(self._parts, self._observe_for_search)
        self._backlog, self._stopping = Backlog(self.drops), threading.Event()
        self.fused_stamp_s = 0.0  # of the newest frame in the geometry
        self.settled_stamp_s = 0.0  # of the newest frame with no label pending
        self._problems: dict[str, str] = {}
        self._autosave = Autosave(Path(settings.map_path).expanduser().resolve()) if settings.map_path else None
        self._saving = self._autosave.lock if self._autosave else threading.RLock()
        if self._autosave:
            check_destination(self._autosave.folder)
            if (self._autosave.folder / "manifest.json").exists():
                self.load(self._autosave.folder, settings.align)
        work: list[Callable[[], None]] = [self._fuse, self._survey, *[self._label] * self._parts.is_labelling]
        work += [self._keep_saving] if self._autosave else []
        self._threads = [threading.Thread(target=each, daemon=True) for each in work]
        for thread in self._threads:
            thread.start()

    @property
    def mapper(self) -> Mapper:
        return self._run.mapper

    @property
    def newest(self) -> Observation | None:
        return self._run.newest

    @property
    def revision(self) -> tuple[object, ...]:
        """Changes whenever the snapshot would."""
        run = self._run
        return run, run.mapper.revision, self.fused_stamp_s

    @property
    def problems(self) -> dict[str, str]:
        spent = "The token budget is spent, so the local models name the regions from now on."
        problems = self._problems | ({"budget": spent} if self._parts.has_spent_budget else {})
        return problems | ({"aligning": _waiting(self._run)} if self.is_aligning else {})

    @property
    def is_aligning(self) -> bool:
        return self._run.awaited is not None

    def submit(self, capture: Capture) -> None:
        """Never blocks."""
        self._backlog.put(capture)

    def snapshot(self) -> SemanticMap:
        """The geometry as it is now, with the labels as they last were. Whoever walks by is an obstacle in it."""
        return self._snapshot(self._run, with_people=True)

    def served_snapshot(self, with_new_labels: bool) -> SemanticMap:
        """A snapshot for a client, which gets an error in place of an empty map."""
        run = self._filled_run()
        if with_new_labels:
            run.mapper.fuse_labels(only_new_views=True)
        return self._snapshot(run, with_people=True)

    def save(self, folder: Path) -> SemanticMap:
        run = self._filled_run()
        with self._saving:
            if run.awaited:
                raise Agent3DError(_waiting(run))
            run.mapper.fuse_labels()
            self._find_rooms(run)
            built = self._snapshot(run, with_people=False)
            if self._autosave and folder.resolve() == self._autosave.folder:
                self._autosave.rewrite(run, built, self._write)
            else:
                self._write(built, folder)
        return built

    def load(self, folder: Path, align: bool = False) -> SemanticMap:
        """Carry on from a stored map. With `align`, only once the new frames show where the robot is in it."""
        align = align or self.settings.poses == "estimate"  # estimated poses begin in a frame of their own
        with self._saving:
            stored = self._fitted(load_map(folder), folder)
            self._run = (
                _Run(self._parts.mapper(), awaited=(stored, folder)) if align else self._run_from(stored, folder)
            )
        return stored

    def edit(self, edit: Edit) -> None:
        if (run := self._filled_run()).awaited:
            raise Agent3DError(_waiting(run))
        run.mapper.edit(edit)

    def reset(self) -> None:
        with self._backlog.cleared():
            self._run = _Run(self._parts.mapper())

    def forget_frames(self) -> None:
        """Go back to the stored map that this began with, if any, since the frames since then were wrongly posed."""
        with self._saving, self._backlog.cleared():
            old = self._run
            run = _Run(self._parts.mapper(), awaited=old.awaited, began_with=old.began_with)
            if old.began_with:
                stored = old.began_with[0]
                run = replace(run, mapper=self._parts.mapper(stored), earlier=stored.provenance, saved_revision=-1)
                run.map_from_source = stored.map_from_source
            if self._autosave:
                self._autosave.replaces(old, run)
            self._run = run

    def close(self) -> None:
        """Stop the threads, without waiting out a slow request or download."""
        self._stopping.set()
        for thread in self._threads:
            thread.join(2)

    def _run_from(self, stored: SemanticMap, folder: Path, held: SemanticMap | None = None) -> _Run:
        """`held` is what the folder holds, if that is not `stored`."""
        run = _Run(self._parts.mapper(stored), stored.provenance, stored.map_from_source, saved_revision=-1)
        run.began_with = stored, folder
        if self._autosave and folder.resolve() == self._autosave.folder:
            self._autosave.holds(run, held or stored)
            run.saved_revision = -1 if held else run.mapper.revision
        return run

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

    def _filled_run(self) -> _Run:
        if not len((run := self._run).mapper.geometry):
            raise Agent3DError("The map is empty. /diagnostics says why no frame was fused.")
        return run

    def _snapshot(self, run: _Run, with_people: bool) -> SemanticMap:
        built, earlier, parts = run.mapper.snapshot(with_people), run.earlier, self._parts
        is_estimated = self.settings.poses == "estimate"
        visits = [] if run.first_stamp_s is None else [visit(SOURCE, run.first_stamp_s, np.eye(4).tolist())]
        provenance = replace(
            built.provenance,
            source=SOURCE,
            settings=self.settings.public(),
            models=earlier.models | parts.models(planned_by_vlm=False),
            timings=dict(parts.watch.seconds),
            tokens=asdict(parts.vlm.usage),
            frames={"used": earlier.frames["used"] + run.mapper.frames_used, "dropped": dict(self.drops.counts)},
            poses=origin_of_poses(earlier.poses, built.provenance.poses, "estimated" if is_estimated else "given"),
            visits=[*earlier.visits, *visits],
        )
        transcript = list(parts.vlm.transcript)
        return replace(built, map_from_source=run.map_from_source, provenance=provenance, transcript=transcript)

    def _write(self, built: SemanticMap, folder: Path, report_views: int = MAX_VIEWS) -> None:
        built = replace(built, grid_pictures=list(map(to_jpeg, draw_storeys(built, self.settings.grid))))
        save_map(built, folder, render_report(built, report_views))

    def _fuse(self) -> None:
        while not self._stopping.is_set():
            if (taken := self._backlog.take(IDLE_S, lambda: self._run)) is None:
                self._run.mapper.settle()
                continue
            (capture, run), started = taken, time.monotonic()
            try:
                with self._parts.watch.stage("geometry"):
                    run.mapper.integrate(capture.frame())
                run.first_stamp_s = capture.stamp_s if run.first_stamp_s is None else run.first_stamp_s
                self.fused_stamp_s = capture.stamp_s
                if not self._parts.is_labelling or "labelling" in self._problems:
                    self.settled_stamp_s = capture.stamp_s
            except Unusable as problem:
                self.drops.add(problem.reason, problem.fix)
            except Exception as error:  # a robot's map must outlive any one frame
                self.drops.add("unexpected error", f"{error!r}. Please report it.")
            if not self._backlog.is_behind:
                self._stopping.wait(1 / self.settings.max_rate_hz - (time.monotonic() - started))

    def _observe_for_search(self, view: View) -> Observation:
        if (run := self._run).awaited:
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
                    if view := None if run.awaited else run.mapper.view_to_label():
                        run.newest = run.mapper.observe(view)
                self._problems.pop("labelling", None)
                # Fusing costs about as much as a view, so under a backlog it is done only now and then.
                if (started_s := time.monotonic()) >= due_s:
                    with self._parts.watch.stage("fuse"):
                        run.mapper.fuse_labels()
                    due_s = time.monotonic() + max(FUSE_LABELS_S, 3 * (time.monotonic() - started_s))
                if view is None:
                    run.mapper.fuse_labels(only_new_views=True)
                    self.settled_stamp_s = stamp_s
                    if run.mapper.round_length_s > ROUND_S and not run.awaited:
                        run.mapper.close_round()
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
                if revision != done and run.awaited:
                    self._try_to_align(run)
                elif revision != done and len(run.mapper.geometry):
                    if not self._parts.is_labelling:
                        run.mapper.fuse_labels()
                    run.mapper.retire_views()
                    self._find_rooms(run)
                self._problems.pop("rooms", None)
                done = revision
            except Exception as error:
                self._problems["rooms"] = f"Rooms are not being found, and mapping goes on. {explain(error)}"
            rest_s = max(SURVEY_S, (1 if run.awaited else SURVEY_REST) * (time.monotonic() - started_s))

    def _find_rooms(self, run: _Run) -> None:
        """No model is loaded for this alone."""
        run.mapper.find_rooms(self._parts.room_embeddings if run.newest else None)

    def _try_to_align(self, run: _Run) -> None:
        """The stored map is moved into the robot's frame, since all that the robot does is in that."""
        assert run.awaited
        if not len(run.mapper.geometry):
            return
        stored, folder = run.awaited
        try:
            robot_from_map = np.linalg.inv(register(run.mapper.snapshot(), stored))
        except DoesNotFit as error:
            run.misfit = str(error)
            return
        moved = reframed(stored, robot_from_map, self.settings)
        with self._saving:
            if self._run is not run:
                return
            aligned = self._run_from(moved, folder, held=stored)
            for keyframe in run.mapper.keyframes:
                with suppress(Unusable):
                    aligned.mapper.integrate(keyframe.view.whole_frame())
            aligned.first_stamp_s, self._run = run.first_stamp_s, aligned
        log.info("The robot is found in %s, and that map is moved into the robot's frame.", folder)

    def _keep_saving(self) -> None:
        while not self._stopping.wait(self.settings.save_period_s):
            try:
                self._save_changes()
                self._problems.pop("saving", None)
            except Exception as error:  # a full disk may have room again next time
                self._problems["saving"] = f"The map is not being saved, and mapping goes on. {explain(error)}"

    def _save_changes(self) -> None:
        assert self._autosave
        with self._saving:
            run = self._run
            revision = run.mapper.revision
            if revision != run.saved_revision and len(run.mapper.geometry) and not run.awaited:
                built = self._snapshot(run, with_people=False)
                self._autosave.add(run, built, lambda built, folder: self._write(built, folder, AUTOSAVED_VIEWS))
                run.saved_revision = revision


def _waiting(run: _Run) -> str:
    assert run.awaited
    return f"The robot is not found in {run.awaited[1]} yet, so that map is neither used nor changed: {run.misfit}."
