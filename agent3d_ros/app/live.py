"""Live mapping: geometry keeps up with the camera on one thread while labelling runs on another."""

import logging
import threading
import time
from collections import deque
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from agent3d_ros.core.errors import Agent3DError, BudgetError, InputError, explain
from agent3d_ros.core.progress import Stopwatch
from agent3d_ros.core.surfaces import floor_and_walls
from agent3d_ros.mapping.label_fusion import Semantics, fuse_semantics
from agent3d_ros.mapping.mapper import MapBuilder
from agent3d_ros.mapping.occupancy import build_occupancy
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.perception.observation import Observation
from agent3d_ros.perception.observer import Observer, models_used
from agent3d_ros.report.map_report import render_report
from agent3d_ros.scene.semantic_map import Provenance, SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.recording import Capture, Drops, Unusable
from agent3d_ros.storage.store import load_map, save_map
from agent3d_ros.viewpoints.bev import Bev
from agent3d_ros.viewpoints.grid_picture import draw_grid_picture
from agent3d_ros.vlm.client import Vlm

log = logging.getLogger(__name__)
BURST = 3  # frames that may wait however alike they are, since DDS delivers in bursts
MAX_BACKLOG = 30
RETRY_S = 10.0


class _Session:
    """All that a reset or a load replaces. Work in flight finishes on the old session and is lost with it."""

    def __init__(self, settings: Settings, start: SemanticMap | None = None) -> None:
        self.start = start
        self.builder = MapBuilder(settings.max_depth_m, start)
        self.labels = start.label_set if start else load_labels(settings.labels)
        # The observations that the semantics were fused from: objects index them.
        self.labelled: tuple[Semantics, list[Observation]] = (
            (start.semantics, list(start.observations)) if start else (Semantics(), [])
        )
        self.watch = Stopwatch()


class LiveMapper:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._vlm = settings, Vlm.connect(settings)
        self._session = _Session(settings)
        self._labelling = settings.chosen_labeller != "none"
        self._backlog: deque[Capture] = deque()
        self._arrived, self._stopping = threading.Condition(), threading.Event()
        self._fusing_labels = threading.Lock()
        self.drops = Drops()
        self.fused_stamp_s = self.settled_stamp_s = (
            0.0  # the newest frame in the geometry, and the newest with no label pending
        )
        self.labelling_problem = ""
        self.newest: Observation | None = None
        self._threads = [
            threading.Thread(target=work, daemon=True) for work in (self._fuse, self._label)[: 1 + self._labelling]
        ]
        for thread in self._threads:
            thread.start()

    @property
    def builder(self) -> MapBuilder:
        return self._session.builder

    @property
    def revision(self) -> tuple[object, ...]:
        """Changes whenever the snapshot would."""
        return self._session, self.builder.frames_used, self._session.labelled[0], self.fused_stamp_s

    def submit(self, capture: Capture) -> None:
        """Never blocks. When frames come faster than they are fused, those most like the one before are skipped."""
        with self._arrived:
            self._backlog.append(capture)
            if len(self._backlog) > BURST:
                steps = np.abs(np.diff([waiting.map_from_camera for waiting in self._backlog], axis=0)).max(axis=(1, 2))
                if steps.min() < 0.1 or len(self._backlog) > MAX_BACKLOG:
                    del self._backlog[int(steps.argmin())]
                    self.drops.add("a newer frame shows the same")
            self._arrived.notify()

    def snapshot(self) -> SemanticMap:
        """The geometry as it is now, with the labels as they last were."""
        session = self._session
        builder, (semantics, observations) = session.builder, session.labelled
        geometry, keyframes = builder.geometry, builder.keyframes.kept
        floor_z = floor_and_walls(geometry.points)[0]
        # Until the floor is in view, a table top is the lowest level surface.
        lowest = float(np.percentile(geometry.points[:, 2], 2)) if len(geometry) else 0.0
        floor_z = lowest if lowest < floor_z - 0.25 else floor_z
        occupancy = build_occupancy(geometry.points, floor_z, [keyframe.sightlines(floor_z) for keyframe in keyframes])
        earlier = session.start.provenance if session.start else Provenance()
        provenance = Provenance(
            "live map",
            self._settings.public(),
            earlier.models | models_used(self._settings.model_copy(update={"planner": "coverage"}), self._vlm),
            dict(session.watch.seconds),
            asdict(self._vlm.usage),
            {"used": earlier.frames["used"] + builder.frames_used, "dropped": dict(self.drops.counts)},
            start_s=builder.start_s,
        )
        return SemanticMap(
            geometry,
            semantics.on(geometry),
            session.labels,
            observations if semantics.views else [k.observation or Observation.unlabelled(k.view) for k in keyframes],
            occupancy,
            session.start.map_from_source if session.start else np.eye(4),
            provenance,
            transcript=list(self._vlm.transcript),
            trajectory=builder.trajectory,
        )

    def whole(self) -> SemanticMap:
        """A snapshot with every labelled view fused into it."""
        if not len(self.builder.geometry):
            raise Agent3DError("The map is empty. /diagnostics says why no frame was fused.")
        if self._labelling:
            self._fuse_labels(self._session)
        return self.snapshot()

    def save(self, folder: Path) -> SemanticMap:
        built = self.whole()
        bev = Bev.of_points(built.points, built.colors, built.occupancy.floor_z)
        built = replace(
            built,
            grid_picture=draw_grid_picture(
                bev, self._settings.grid, [o.view.map_from_camera for o in built.observations]
            ),
        )
        save_map(built, folder, render_report(built))
        return built

    def load(self, folder: Path) -> SemanticMap:
        """Carry on from a stored map."""
        stored, own = load_map(folder), self._settings
        if self._labelling and any(len(observation.scores) for observation in stored.observations):
            made = Settings.model_construct(**stored.provenance.settings)
            alike = (made.chosen_labeller, made.embedding_model) == (own.chosen_labeller, own.embedding_model)
            if not alike or stored.labels != self._session.labels.names:
                raise InputError(
                    f"{folder} was made with labeller {made.chosen_labeller}, labels {made.labels} and embedding_model "
                    f"{made.embedding_model}. Start the mapper with the same to carry on from it."
                )
        elif self._labelling:
            stored = replace(stored, label_set=self._session.labels)
        self._session = _Session(own, stored)
        return stored

    def reset(self) -> None:
        with self._arrived:
            self._backlog.clear()
            self._session, self.newest = _Session(self._settings), None

    def close(self) -> None:
        """Stop the threads, without waiting out a slow request or download."""
        self._stopping.set()
        for thread in self._threads:
            thread.join(2)

    def _fuse(self) -> None:
        while not self._stopping.is_set():
            with self._arrived:
                if not self._arrived.wait_for(lambda: self._backlog, 0.2):
                    continue
                capture, session, started = self._backlog.popleft(), self._session, time.monotonic()
            try:
                with session.watch.stage("geometry"):
                    session.builder.add(capture)
                self.fused_stamp_s = capture.stamp_s
                if not self._labelling or self.labelling_problem:
                    self.settled_stamp_s = capture.stamp_s
            except Unusable as problem:
                self.drops.add(problem.reason, problem.fix)
            except Exception as error:  # a robot's map must outlive any one frame
                self.drops.add("unexpected error", f"{error!r}. Please report it.")
            if len(self._backlog) <= BURST:
                self._stopping.wait(1 / self._settings.max_rate_hz - (time.monotonic() - started))

    def _label(self) -> None:
        observer, fused, fused_at = None, None, 0.0
        while not self._stopping.is_set():
            try:
                session, stamp_s = self._session, self.fused_stamp_s
                observer = observer or Observer(self._settings, session.labels, self._vlm)
                keyframes = session.builder.keyframes
                if waiting := keyframes.worth_labelling():
                    self.newest = waiting[0].observation = observer.observe(waiting[0].view, session.watch)
                    self.labelling_problem, fused = "", None
                # Fusing costs about as much as a view, so under a backlog it is done only now and then.
                state = (keyframes, len(session.builder.geometry) // 2000)
                if state != fused and (time.monotonic() - fused_at > 5 or (fused is None and len(waiting) < 2)):
                    self._fuse_labels(session)
                    fused, fused_at = state, time.monotonic()
                if not waiting and fused is not None:
                    self.settled_stamp_s = stamp_s
                if not waiting:
                    self._stopping.wait(0.1)
            except Exception as error:
                self.labelling_problem = explain(error)
                log.warning("Labelling failed, and geometry goes on. %s", self.labelling_problem)
                self._stopping.wait(None if isinstance(error, BudgetError) else RETRY_S)

    def _fuse_labels(self, session: _Session) -> None:
        with self._fusing_labels, session.watch.stage("fuse"):
            observations = [keyframe.observation for keyframe in session.builder.keyframes.kept if keyframe.observation]
            session.labelled = (
                fuse_semantics(session.builder.geometry, observations, session.labels, self._settings),
                observations,
            )
