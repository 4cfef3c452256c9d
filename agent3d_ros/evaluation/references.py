"""Whether `locate` finds the thing that a person's phrase points at, and finds none that is not there."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, StringConstraints, TypeAdapter, ValidationError

from agent3d_ros.app.batch.scenes import absolute, map_once
from agent3d_ros.app.map import build_map
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_json
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.evaluation.boxes import TrueBox, checked_alignment, read_boxes
from agent3d_ros.evaluation.objects import same_kind
from agent3d_ros.evaluation.truth import kind_of
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.locating import locate_in
from agent3d_ros.scene.queries.kinds import word_lists
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings


class TrueReference(BaseModel):
    """`object` is the id of a true box."""

    phrase: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    object: int


def evaluate_references(
    phrases: Path, source: str, boxes_file: Path, output: Path | None, settings: Settings
) -> dict[str, Any]:
    boxes, aligned_from_source = read_boxes(boxes_file)
    references = read_references(phrases, boxes)
    built = map_once(absolute(source), output, settings) if output else build_map(source, None, settings)
    source_from_map = np.linalg.inv(built.map_from_source)
    aligned_from_source = checked_alignment(boxes, aligned_from_source, poses.apply(source_from_map, built.points))
    return judge(built, references, boxes, aligned_from_source @ source_from_map)


def read_references(path: Path, boxes: list[TrueBox]) -> list[TrueReference]:
    try:
        references = TypeAdapter(list[TrueReference]).validate_python(read_json(path))
    except ValidationError as error:
        problem = error.errors()[0]
        place = ", ".join(f"entry {at + 1}" if isinstance(at, int) else at for at in problem["loc"]) or "its top level"
        raise InputError(f"{path}, {place}: {problem['msg']}. It must be a list of phrase and object.") from error
    if not references:
        raise InputError(f"{path} holds no phrase.")
    ids = [box.id for box in boxes]
    if wrong := [each.object for each in references if ids.count(each.object) != 1]:
        raise InputError(f"{path} points at the object {wrong[0]}. Exactly one true box must have that id.")
    return references


def judge(
    built: SemanticMap, references: list[TrueReference], boxes: list[TrueBox], aligned_from_map: Array
) -> dict[str, Any]:
    """Only the phrases reach `locate`."""
    ground, by_id = Grounding(built), {box.id: box for box in boxes}
    rows: list[dict[str, Any]] = []
    for reference in references:
        matches = locate_in(ground, reference.phrase, 1)
        centers = poses.apply(aligned_from_map, np.reshape([match.object.center for match in matches], (-1, 3)))
        is_located = bool(by_id[reference.object].holds(centers).any())
        is_found, has_rivals = any(match.found for match in matches), any(match.rivals for match in matches)
        rows.append({"phrase": reference.phrase, "located": is_located, "found": is_found, "doubted": has_rivals})
    sure = [row["found"] and not row["doubted"] for row in rows]
    absent = absent_kinds(built, boxes)
    invented = [kind for kind in absent if any(match.found for match in locate_in(ground, f"the {kind}", 1))]
    summary = {
        "phrases": len(rows),
        "located": _percent([row["located"] for row in rows]),
        "found_but_wrong": _percent([row["found"] and not row["located"] for row in rows]),
        "sure": _percent(sure),
        "sure_but_wrong": _percent([is_sure and not row["located"] for is_sure, row in zip(sure, rows, strict=True)]),
        "absent_things": len(absent),
        "not_found": _percent([kind not in invented for kind in absent]),
    }
    return {"summary": summary, "phrases": rows, "absent_but_found": invented, "failed": {}}


def absent_kinds(built: SemanticMap, boxes: list[TrueBox]) -> list[str]:
    """The labels that no true box has, and words for large things that are no labels."""
    present = {kind_of(box.label) for box in boxes}
    kinds = [label.name for label in built.label_set.labels if not label.structure] + word_lists()["conspicuous"]
    return [kind for kind in kinds if not any(same_kind(kind, other) for other in present)]


def _percent(verdicts: list[bool]) -> float:
    return 100 * sum(verdicts) / max(len(verdicts), 1)
