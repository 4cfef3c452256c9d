import numpy as np

from agent3d_ros.evaluation.accuracy.presence import ask_for_each, presence_scores, true_counts
from agent3d_ros.evaluation.truth.boxes import TrueBox
from support.commands import run_json
from support.flats import FURNITURE, made_up_map


def test_a_thing_that_is_denied_and_a_count_that_is_too_low_are_both_counted():
    unmapped = [("piano", (5, 6), (0, 1), (0, 1), None), ("chair", (5, 5.4), (3, 3.4), (0, 1), None)]
    boxes = [TrueBox(label, np.transpose(ranges)) for label, *ranges, _ in (*FURNITURE, *unmapped)]
    truths = true_counts(made_up_map(), boxes, np.eye(4))
    rows = ask_for_each(made_up_map(), [each for each in truths if each.label in ("piano", "chair", "bed")])
    assert [row["question"] for row in rows if row["true"] and row["is"] == "no"] == [
        "Is there a piano?",
        "Is there a piano in room 1?",
    ]
    scores = {name: (share["count"], share["of"]) for name, share in presence_scores(rows).items()}
    assert scores["present: no"] == (2, 5)
    assert scores["absent: no"] == (4, 4)
    assert scores["exact counts: too low"] == (2, 3)


def test_in_a_flat_that_was_mapped_by_its_truth_nothing_is_wrongly_denied(mapped_flat):
    result = run_json("eval", "presence", "demo", "--count", 1)
    assert result["wrongly_denied"] == []
    assert result["whole_places"]["absent: no"]["share"] > 0.6
    assert result["rooms"]["exact counts: too low"]["count"] == 0
