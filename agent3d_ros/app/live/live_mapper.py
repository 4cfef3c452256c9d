"""Live mapping: a LiveMap with a thread each for geometry, labels, rooms and saving."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module

from agent3d_ros.app.live.live_map import LiveMap
from agent3d_ros.app.live.runs import MappingRun
from agent3d_ros.core.errors import explain
from agent3d_ros.settings import Settings
from agent3d_ros.sources.recording import Capture, Unusable

log = logging.getLogger(__name__)
POLL_S = 0.1
IDLE_S = 1.0  # with no frame for this long, the camera has stopped
RETRY_S = 10.0  # after labelling has failed
ROUND_S = 1800.0  # after this long, the objects become established, and new frames check them
# Slow work leaves the CPU to the frames. It pauses for some seconds at least, and for a multiple of its own duration.
FUSE_LABELS_S = 5.0
FUSE_LABELS_PAUSE = 3.0
SURVEY_S = 3.0
SURVEY_PAUSE = 10.0


class LiveMapper(LiveMap):
    def __init__(self, settings: Settings) -> None:
        if settings.chosen_labeller != "none":
            # SciPy fails in every other thread while torch is half imported, and a lost /tf_static never comes again.
            import_module("torch")
        super().__init__(settings)
        self.fused_stamp_s = 0.0  # of the newest frame in the geometry
        self.settled_stamp_s = 0.0  # of the newest frame with no label pending
        self._problems: dict[str, str] = {}
        self._stopping = threading.Event()
        loops: list[Callable[[], None]] = [self._keep_fusing, self._keep_surveying]
        if self._parts.is_labelling:
            loops.append(self._keep_labelling)
        if self._autosave:
            loops.append(self._keep_saving)
        self._threads = [threading.Thread(target=loop, daemon=True) for loop in loops]
        for thread in self._threads:
            thread.start()

    @property
    def revision(self) -> tuple[object, ...]:
        """Changes whenever the snapshot would."""
        run = self._run
        return run, run.shown, run.shown.revision, self.fused_stamp_s, self.is_aligning

    @property
    def problems(self) -> dict[str, str]:
        problems = self._problems.copy()
        if self._parts.has_spent_budget:
            problems["budget"] = "The token budget is spent, so the local models name the regions from now on."
        trial = self._run.trial
        if trial and trial.is_in_doubt:
            problems["aligning"] = trial.problem
        return problems

    def submit(self, capture: Capture) -> None:
        """Never blocks."""
        self._backlog.put(capture)

    def stop(self) -> None:
        """Stop the threads, without waiting out a slow request or download."""
        self._stopping.set()
        for thread in self._threads:
            thread.join(2)

    def close(self) -> None:
        self.stop()
        super().close()

    def _keep_fusing(self) -> None:
        while not self._stopping.is_set():
            taken = self._backlog.take(IDLE_S, lambda: self._run)
            started_s = time.monotonic()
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
                self._stopping.wait(1 / self.settings.max_rate_hz - (time.monotonic() - started_s))

    def _integrate(self, capture: Capture, run: MappingRun) -> None:
        with self._parts.watch.stage("geometry"):
            frame = (run.trial.placed(capture) if run.trial else capture).frame()
            (run.apart or run.mapper).integrate(frame)
        self._end_trial_if_passed(run, frame)
        self.fused_stamp_s = capture.stamp_s
        if not self._parts.is_labelling or "labelling" in self._problems:
            self.settled_stamp_s = capture.stamp_s

    def _keep_labelling(self) -> None:
        fusion_due_s = 0.0
        while not self._stopping.is_set():
            if self.models.are_reserved:
                self._stopping.wait(POLL_S)
                continue
            run = self._run
            stamp_s = self.fused_stamp_s
            try:
                has_labelled = self._label_a_view(run)
                # Fusing costs about as much as a view, so under a backlog it is done only now and then.
                started_s = time.monotonic()
                if started_s >= fusion_due_s:
                    with self._parts.watch.stage("fuse"):
                        self._write_objects(run.mapper.fuse_labels)
                    fusion_due_s = time.monotonic() + _pause_s(started_s, FUSE_LABELS_S, FUSE_LABELS_PAUSE)
                if not has_labelled:
                    self._settle_labels(run, stamp_s)
                    self._stopping.wait(POLL_S)
            except Exception as error:
                self._problems["labelling"] = f"Labelling has failed, and geometry goes on. {explain(error)}"
                log.warning("%s", self._problems["labelling"])
                self._stopping.wait(RETRY_S)

    def _label_a_view(self, run: MappingRun) -> bool:
        """False if none is waiting."""
        with self.models.lock:
            _ = self._parts.observer  # loaded before the first frame needs it
            view = None if run.apart else run.mapper.view_to_label()
            if view:
                run.newest = run.mapper.observe(view)
        self._problems.pop("labelling", None)
        return view is not None

    def _settle_labels(self, run: MappingRun, stamp_s: float) -> None:
        """All views until `stamp_s` are labelled, unless checking the known objects asks for more."""
        self._write_objects(run.mapper.fuse_labels, only_new_views=True)
        if not run.apart and run.mapper.views_of_changes():
            return
        self.settled_stamp_s = stamp_s
        if run.round_length_s > ROUND_S and not run.apart:
            self._write_objects(run.mapper.close_round)

    def _keep_surveying(self) -> None:
        surveyed = self.revision
        pause_s = SURVEY_S
        while not self._stopping.wait(pause_s):
            run = self._run
            revision = self.revision
            started_s = time.monotonic()
            with self._reporting("rooms", "Rooms are not being found, and mapping goes on."):
                if revision != surveyed:
                    self._survey(run)
                surveyed = revision
            pause_s = _pause_s(started_s, SURVEY_S, 1 if run.apart else SURVEY_PAUSE)

    def _survey(self, run: MappingRun) -> None:
        """Slow work on the whole map: finding the robot's place in a stored map, or else the rooms."""
        if run.trial and run.apart:
            run.trial.search()
        elif len(run.mapper.geometry):
            self._check_probation(run)
            if not self._parts.is_labelling:
                self._write_objects(run.mapper.fuse_labels)
            self._write_objects(run.mapper.retire_views)
            self._find_rooms(run)

    def _keep_saving(self) -> None:
        while not self._stopping.wait(self.settings.save_period_s):
            with self._reporting("saving", "The map is not being saved, and mapping goes on."), self._saving:
                self._save_changes(self._run)

    @contextmanager
    def _reporting(self, problem: str, consequence: str) -> Iterator[None]:
        """A failure is among the `problems` until the same work succeeds: a full disk may have room again."""
        try:
            yield
            self._problems.pop(problem, None)
        except Exception as error:
            self._problems[problem] = f"{consequence} {explain(error)}"


def _pause_s(started_s: float, least_s: float, multiple: float) -> float:
    return max(least_s, multiple * (time.monotonic() - started_s))
