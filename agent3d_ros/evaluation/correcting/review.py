"""What a number of actions at the review page makes of a map, and what the queue's order is worth."""

import random
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from agent3d_ros.app.map import build_map
from agent3d_ros.app.revising import save_map
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, unproject
from agent3d_ros.evaluation.accuracy.named_objects import judge_names, scored
from agent3d_ros.evaluation.accuracy.objects import judge_objects
from agent3d_ros.evaluation.correcting.page_client import PageClient
from agent3d_ros.evaluation.correcting.pointing import LEAST_PIXELS, lie_on
from agent3d_ros.evaluation.correcting.reviewer import Fields, Reviewer
from agent3d_ros.evaluation.running import Figures, open_recording
from agent3d_ros.evaluation.truth.boxes import BoxedScene, TrueBox, alignment_of
from agent3d_ros.review.access import StoredMap
from agent3d_ros.review.server import serving
from agent3d_ros.review.session import ReviewSession
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.recording import Drops
from agent3d_ros.storage.loading import load_map

FIRST_ACTIONS = 10
STRIDE = 2


def evaluate_review(
    source: Path, boxes_file: Path, known: Path | None, actions: int, draws: int, settings: Settings
) -> Figures:
    boxes, aligned_from_source = BoxedScene(str(source), settings.seed, boxes_file).truth()
    recording = open_recording(source, settings)
    built = load_map(known) if known else build_map(source, None, settings)
    aligned_from_map = alignment_of(built, boxes, aligned_from_source)
    frames = (capture.frame() for capture in recording.captures(Drops()))
    clouds = (
        unproject(f.depth_m[::STRIDE, ::STRIDE], f.intrinsics.strided(STRIDE), f.map_from_camera)[0] for f in frames
    )
    shown = _shown_by(clouds, scored(boxes), aligned_from_map @ built.map_from_source)
    if not shown:
        raise InputError(f"No frame of {source} shows any of the true boxes. Check that they are of this recording.")
    score = partial(_scores, shown, aligned_from_map)
    with tempfile.TemporaryDirectory() as scratch, _served(built, Path(scratch), settings) as (page, current):
        reviewer = Reviewer(page, current, shown, aligned_from_map)
        fresh = score(built)

        def outcome() -> Figures:
            """Its steps are then taken back, so each run starts on the fresh map."""
            figures = score(current())
            figures["gain"] = figures["right"] - fresh["right"] + fresh["wrong"] - figures["wrong"]
            while page.steps:
                page.undo()
            return figures

        def run(count: int, pick: Callable[[list[Fields]], Fields], kind: str = "") -> Figures:
            _answer_each(reviewer, count, pick, kind)
            return outcome()

        first = run(FIRST_ACTIONS, lambda entries: entries[0])
        chooser = random.Random(settings.seed)
        at_random = [run(FIRST_ACTIONS, chooser.choice)["gain"] for _ in range(draws)]
        objects_at_random = [run(FIRST_ACTIONS, chooser.choice, "name")["gain"] for _ in range(draws)]
        _answer_each(reviewer, actions, lambda entries: entries[0], "")
        every_key = score(current())
    # A map keeps only so many revisions, so the long runs are not taken back.
    with tempfile.TemporaryDirectory() as scratch, _served(built, Path(scratch), settings) as (page, current):
        reviewer = Reviewer(page, current, shown, aligned_from_map)
        entries_seen = _correct_all(reviewer, actions)
        corrected = score(current())
        made = Counter(step["text"].split()[0] for step in page.steps)
        lacking = [box.label for box in reviewer.lacking()]
    return {
        "maps": {"fresh": fresh, f"{actions} corrections": corrected, f"the first {actions} entries": every_key},
        "corrections": dict(made) | {"all": made.total(), "entries_seen": entries_seen},
        "gain_of_ten": {
            "in_order": first["gain"],
            "entries_at_random": float(np.mean(at_random)),
            "objects_at_random": float(np.mean(objects_at_random)),
        },
        "true_things": len(shown),
        "still_lacking": ", ".join(lacking),
    }


@contextmanager
def _served(
    built: SemanticMap, folder: Path, settings: Settings
) -> Iterator[tuple[PageClient, Callable[[], SemanticMap]]]:
    save_map(built, folder)
    stored = StoredMap(folder, settings)
    with ReviewSession(folder, stored, settings) as session, serving(session) as url:
        yield PageClient(url), stored.current


def _answer_each(reviewer: Reviewer, count: int, pick: Callable[[list[Fields]], Fields], kind: str) -> None:
    """Every entry costs an action, also one that is only confirmed or skipped."""
    seen = set()
    for _ in range(count):
        if entries := [each for each in reviewer.page.queue if each["key"] not in seen and kind in ("", each["kind"])]:
            entry = pick(entries)
            seen.add(entry["key"])
            reviewer.answer(entry, confirms=True)


def _correct_all(reviewer: Reviewer, actions: int) -> int:
    """Down the queue, passing over what is right, and then through the photos. Gives the number of entries seen."""
    page = reviewer.page
    seen: set[str] = set()
    while len(page.steps) < actions and (entry := next((e for e in page.queue if e["key"] not in seen), None)):
        seen.add(entry["key"])
        reviewer.answer(entry, confirms=False)
    for true in reviewer.lacking():
        if len(page.steps) < actions and true in reviewer.lacking():
            reviewer.add_from_photos(true)
    for entry in list(page.queue):  # an added thing may have left a rest of another
        if len(page.steps) < actions and entry["kind"] == "name":
            reviewer.answer(entry, confirms=False)
    return len(seen)


def _shown_by(clouds: Iterator[Array], boxes: Sequence[TrueBox], aligned_from_source: Array) -> list[TrueBox]:
    unseen = list(boxes)
    for cloud in clouds:
        points = poses.apply(aligned_from_source, cloud)
        unseen = [box for box in unseen if lie_on(box, points).sum() < LEAST_PIXELS]
    return [box for box in boxes if box not in unseen]


def _scores(boxes: Sequence[TrueBox], aligned_from_map: Array, built: SemanticMap) -> Figures:
    """`untold` are named objects of which the truth says nothing. `by_overlap` also asks for an IoU of 0.25."""
    verdicts = Counter(judge_names([thing for thing in built.objects if thing.is_named], boxes, aligned_from_map))
    return {
        "right": verdicts[True],
        "found_and_named": verdicts[True] / len(boxes),
        "by_overlap": judge_objects(built.objects, boxes, aligned_from_map, ())["named"] / len(boxes),
        "wrong": verdicts[False],
        "untold": verdicts[None],
    }
