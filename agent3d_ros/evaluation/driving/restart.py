"""A restart anywhere: how often a robot that wakes in a mapped place is found, refused, or placed wrongly."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from agent3d_ros.app.assembly.opening import open_for_mapping
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.live.fit_trial import FitTrial
from agent3d_ros.app.map import mapped
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.evaluation.metrics import proportion
from agent3d_ros.evaluation.running import Figures, over_flats
from agent3d_ros.evaluation.truth.drives import BASE_FROM_CAMERA
from agent3d_ros.evaluation.truth.flat_tours import FlatTour, SimulatedDrive, short_drive
from agent3d_ros.evaluation.truth.rearranging import rearranged
from agent3d_ros.settings import Settings
from agent3d_ros.simulators.scene_truth import truth_of
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.recording import Capture, Drops
from agent3d_ros.sources.scans.scan import Scan

CAMERA = Intrinsics.from_fov(256, 192, 70)
DRIVE_M = 4.0
SEARCHES = 2  # in each start, evenly spread over its frames
FOUND = (0.15, math.radians(5))  # metres and radians
PIECE_FRAMES = 15  # of a recording, for each start
OUTCOMES = ("found", "refused", "misplaced")


@dataclass(frozen=True, eq=False)
class RestartFrames:
    """The `captures` are posed in the robot's new frame. `true_cameras` are their poses in the map."""

    captures: Sequence[Capture]
    true_cameras: Sequence[Array]


def evaluate_restarts(flats: int, starts: int, settings: Settings) -> Figures:
    """In each rearranged flat, half the starts turn on the spot and half drive. Half as many are in another flat."""
    outcomes = over_flats(partial(_in_flat, starts), flats, settings.changed(labeller="none"))
    places = ("same flat", "another flat")
    pooled = {place: _scores([row for flat in outcomes.results.values() for row in flat[place]]) for place in places}
    return pooled | {"failed": outcomes.failed}


def evaluate_halves(source: Path, starts: int, settings: Settings) -> Figures:
    """Each half of a recording is mapped. Pieces of the other half, and then all of it, are looked for in that map."""
    settings = settings.changed(labeller="none")
    opened = open_for_mapping(source, settings)
    captures = [] if isinstance(opened, Scan) else list(opened.captures(Drops()))
    half = len(captures) // 2
    if half < PIECE_FRAMES:
        raise InputError(f"{source} is no recording of {2 * PIECE_FRAMES} frames or more. Give one, or demo.")
    rng = np.random.default_rng(settings.seed)
    pieces, halves = [], []
    for earlier, later in ((captures[:half], captures[half:]), (captures[half:], captures[:half])):
        mapper = Parts(settings).mapper()
        for capture in earlier:
            mapper.integrate(capture.frame())
        trial = FitTrial(mapper.snapshot(), source, True, mapper)
        for first in np.linspace(0, len(later) - PIECE_FRAMES, starts).astype(int):
            pieces.append(_restart(trial, _elsewhere(later[first : first + PIECE_FRAMES], rng), settings))
        halves.append(_restart(trial, _elsewhere(later, rng), settings))
    return {f"{PIECE_FRAMES} frames": _scores(pieces), "a whole half": _scores(halves)}


def _elsewhere(captures: Sequence[Capture], rng: np.random.Generator) -> RestartFrames:
    move = poses.from_euler([*rng.uniform(-10, 10, 2), 0], yaw=rng.uniform(0, math.tau))
    return RestartFrames([each.moved(move) for each in captures], [each.map_from_camera for each in captures])


def _in_flat(starts: int, seed: int, settings: Settings) -> dict[str, list[Figures]]:
    """The robot believes that it is where the map's own drive began, as when SLAM has started anew."""
    flat = generate_flat(seed)
    tour = FlatTour(flat, seed, 0, settings, CAMERA)
    stored = mapped(lambda: tour, "day 0", settings)
    trial = FitTrial(stored, Path("map"), False, Parts(settings).mapper())
    rng = np.random.default_rng(seed)
    rows: dict[str, list[Figures]] = {}
    for name, place in (("same flat", rearranged(flat, rng)[0]), ("another flat", generate_flat(seed + 1))):
        truth = truth_of(Scan(place.mesh, np.eye(4)), settings)
        rows[name] = []
        for number in range(starts if name == "same flat" else math.ceil(starts / 2)):
            bases = short_drive(truth.occupancy, settings.shape.radius_m, DRIVE_M * (number % 2), rng)
            drive = SimulatedDrive(truth, bases, settings, int(rng.integers(2**31)), 1, CAMERA)
            captures = [each.moved(tour.bases[0] @ poses.invert(bases[0])) for each in drive.captures(Drops())]
            frames = RestartFrames(captures, [stored.map_from_source @ base @ BASE_FROM_CAMERA for base in bases])
            row = _restart(trial, frames, settings)
            is_misplaced = name == "another flat" and row["outcome"] != "refused"
            rows[name].append({"outcome": "misplaced"} if is_misplaced else row)
    return rows


def _restart(like: FitTrial, frames: RestartFrames, settings: Settings) -> Figures:
    """The live mapper's own trial. Its first verdict counts, and the error is the camera's at that frame."""
    apart = Parts(settings).mapper()
    trial = like.again(apart)
    trial.check_pause = 0
    for first, end in pairwise(np.linspace(0, len(frames.captures), SEARCHES + 1).astype(int)):
        for capture in frames.captures[first:end]:
            apart.integrate(trial.placed(capture).frame())
        started_s = time.process_time()
        trial.check_as_given()
        trial.search()
        if trial.map_from_apart is not None:
            camera = trial.map_from_apart @ frames.captures[end - 1].map_from_camera
            metres, radians = poses.separation(camera, frames.true_cameras[end - 1])
            outcome = "found" if metres <= FOUND[0] and radians <= FOUND[1] else "misplaced"
            search_s = time.process_time() - started_s
            return {"outcome": outcome, "error_m": metres, "error_deg": math.degrees(radians), "search_s": search_s}
    return {"outcome": "refused"}


def _scores(rows: Sequence[Figures]) -> Figures:
    counts = Counter(row["outcome"] for row in rows)
    figures: Figures = {"starts": len(rows)} | {outcome: counts[outcome] for outcome in OUTCOMES}
    if placed := [row for row in rows if "error_m" in row]:
        figures["share_found"] = proportion(counts["found"], len(rows))
        for name in ("error_m", "error_deg", "search_s"):
            values = [row[name] for row in placed]
            figures[name] = {"median": float(np.median(values)), "most": float(max(values))}
    return figures
