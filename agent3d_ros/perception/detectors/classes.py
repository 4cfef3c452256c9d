"""Which of a detector's classes become labels of the map."""

import logging
import re
from collections.abc import Sequence

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.limits import MAX_LABELS
from agent3d_ros.core.process.progress import note
from agent3d_ros.perception.detectors.detector import COCO_LABELS, labels_meant
from agent3d_ros.perception.labels import Label, LabelSet, label_named

log = logging.getLogger(__name__)
# With those of COCO_LABELS, these are all of COCO's classes. The last row has those with no examples in it.
_OTHER_COCO = (
    *("airplane", "baseball bat", "baseball glove", "bear", "bird", "boat", "broccoli", "bus", "cake", "car", "carrot"),
    *("cow", "donut", "elephant", "fire hydrant", "frisbee", "giraffe", "horse", "hot dog", "kite", "motorcycle"),
    *("parking meter", "pizza", "sandwich", "sheep", "skateboard", "skis", "snowboard", "stop sign", "surfboard"),
    *("tennis racket", "tie", "traffic light", "train", "truck", "zebra"),
    *(
        "blender",
        "desk",
        "door",
        "eye glasses",
        "hair brush",
        "hat",
        "mirror",
        "plate",
        "shoe",
        "street sign",
        "window",
    ),
)
LEAST_COCO_SHARE = 0.8  # a detector that has so many of COCO_LABELS was trained on COCO
_PLACEHOLDER = re.compile(r"n/a|none|background|no object|label \d+|")


def class_name(text: str) -> str:
    return " ".join(text.casefold().replace("_", " ").split())


def own_classes(classes: Sequence[str]) -> list[str]:
    """Those that somebody chose to train it on. COCO's come as one lot, giraffes and all."""
    is_of_coco = len(COCO_LABELS.keys() & set(classes)) >= LEAST_COCO_SHARE * len(COCO_LABELS)
    lot = {*COCO_LABELS, *_OTHER_COCO} if is_of_coco else set()
    return [kind for kind in classes if kind not in lot and not _PLACEHOLDER.fullmatch(kind)]


def with_classes(labels: LabelSet, classes: Sequence[str]) -> LabelSet:
    """The labels, and after them the detector's own classes that none of them stands for."""
    own = own_classes(classes)
    lacking = [kind for kind in dict.fromkeys(classes) if not labels_meant(kind, labels)]
    added = [kind for kind in lacking if kind in own]
    left_out = [kind for kind in lacking if kind not in own and not _PLACEHOLDER.fullmatch(kind)]
    if len(labels.labels) + len(added) > MAX_LABELS:
        raise InputError(f"With the detector's classes there are over {MAX_LABELS} labels. Give it fewer classes.")
    if left_out:
        log.warning(
            "These COCO classes of the detector name nothing, unless --labels has them: %s.", ", ".join(left_out)
        )
    if added:
        note(f"The detector adds the labels: {', '.join(added)}.")
    return LabelSet((*labels.labels, *map(_label, added))) if added else labels


def _label(kind: str) -> Label:
    """With the hints of the indoor label of that name, if there is one."""
    known = label_named(kind)
    return known if known and known.name == kind else Label(name=kind)
