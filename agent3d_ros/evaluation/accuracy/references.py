"""Whether `locate` finds the thing that a person's phrase points at, and finds none that is not there."""

from pathlib import Path

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.metrics import percent
from agent3d_ros.evaluation.running import Figures, map_of
from agent3d_ros.evaluation.truth.boxes import TrueBox, alignment_of, read_boxes
from agent3d_ros.evaluation.truth.objects import kind_of, same_kind
from agent3d_ros.evaluation.truth.question_files import read_references
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.locating import doubt_of, locate_in
from agent3d_ros.scene.queries.kinds import word_lists
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings


def evaluate_references(phrases: Path, source: str, truth: Path, output: Path | None, settings: Settings) -> Figures:
    """Only the phrases reach `locate`."""
    boxes, aligned_from_source = read_boxes(truth)
    references = read_references(phrases, [box.id for box in boxes])
    built = map_of(source, output, settings)
    aligned_from_map = alignment_of(built, boxes, aligned_from_source)
    grounding = Grounding(built)
    rows: list[Figures] = []
    for reference in references:
        box = next(box for box in boxes if box.id == reference.object)
        matches = locate_in(grounding, reference.phrase, 1)
        is_located = any(box.holds(poses.apply(aligned_from_map, np.array(match.object.center))) for match in matches)
        is_found = any(match.found for match in matches)
        is_doubted = bool(doubt_of(matches))
        rows.append({"phrase": reference.phrase, "located": is_located, "found": is_found, "doubted": is_doubted})
    absent = _absent_kinds(built, boxes)
    invented = [kind for kind in absent if any(match.found for match in locate_in(grounding, f"the {kind}", 1))]
    summary = {
        "phrases": len(rows),
        "located": percent(row["located"] for row in rows),
        "found_but_wrong": percent(row["found"] and not row["located"] for row in rows),
        "sure": percent(row["found"] and not row["doubted"] for row in rows),
        "sure_but_wrong": percent(row["found"] and not row["doubted"] and not row["located"] for row in rows),
        "absent_things": len(absent),
        "not_found": percent(kind not in invented for kind in absent),
    }
    return {"summary": summary, "phrases": rows, "absent_but_found": invented, "failed": {}}


def _absent_kinds(built: SemanticMap, boxes: list[TrueBox]) -> list[str]:
    """The labels that no true box has, and words for large things that are no labels."""
    present = {kind_of(box.label) for box in boxes}
    kinds = [label.name for label in built.label_set.labels if not label.structure] + word_lists()["conspicuous"]
    return [kind for kind in kinds if not any(same_kind(kind, other) for other in present)]
