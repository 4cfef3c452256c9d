from dataclasses import replace

import cv2
import numpy as np
import pytest

from agent3d_ros.evaluation.changes import ids_kept, judge_changes
from agent3d_ros.evaluation.rearranging import LEAST_MOVE_M, TrueChange, rearranged
from agent3d_ros.scene.history import Change, History
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.demo.things import DemoThing
from support.commands import run, run_json
from support.two_rooms import first_day


def chair_at(x):
    return DemoThing.of("chair", shapes.box((x - 0.25, x + 0.25), (0, 0.5), (0, 0.9), (1, 1, 1)))


@pytest.mark.parametrize(
    ("reports", "right"),
    [
        ([("moved", 0, 3)], 1),
        ([("moved", 0, 3)] * 2, 1),
        ([("moved", 0, 4)], 0),
        ([("gone", 0, None), ("new", None, 3)], 0),
    ],
)
def test_a_change_is_right_once_and_only_with_its_kind_and_places(reports, right):
    changes = [
        Change(kind, 50, "chair", 1, 0.0, *(None if x is None else (x, 0.25, 0.4) for x in xs)) for kind, *xs in reports
    ]
    counts = judge_changes(replace(first_day(), history=History(changes)), [TrueChange(chair_at(0), chair_at(3))])
    assert counts["furniture"] == {"true": 1, "reported": len(reports), "right": right, "named": right}


def test_an_id_on_another_thing_is_not_kept():
    a, b, c = first_day().objects
    swapped = replace(first_day(), objects=[replace(a, id=b.id), replace(b, id=a.id), c])
    assert ids_kept(first_day(), swapped) == pytest.approx(1 / 3)


@pytest.mark.parametrize("seed", range(3))
def test_the_true_changes_are_all_that_differs_in_a_rearranged_flat(seed):
    flat = generate_flat(seed)
    changed, truth = rearranged(flat, np.random.default_rng(seed))
    assert set(flat.things) - set(changed.things) == {change.before for change in truth} - {None}
    assert set(changed.things) - set(flat.things) == {change.after for change in truth} - {None}
    assert {change.kind for change in truth} == {"new", "moved", "gone"}
    for change in (change for change in truth if change.kind == "moved"):
        assert np.linalg.norm(change.before.bounds.mean(axis=0) - change.after.bounds.mean(axis=0)) > LEAST_MOVE_M


def test_eval_rooms_reads_plans_and_scores_them(tmp_path):
    assert "no floor plan" in run("eval", "rooms", tmp_path, expect=2).stderr
    rooms = np.zeros((90, 150), np.uint8)
    rooms[10:80, 10:70] = rooms[10:50, 73:140] = 255
    walls, furnished = rooms.copy(), rooms.copy()
    walls[20:38, 70:73] = furnished[20:38, 70:73] = 255
    furnished[55:70, 20:55] = 0
    for kind, picture in (("walls", walls), ("furnished", furnished), ("rooms", rooms)):
        cv2.imwrite(str(tmp_path / f"two.{kind}.png"), picture)
    result = run_json("eval", "rooms", tmp_path, "--views", "12")
    assert result["places"]["two"]["rooms"] == result["places"]["two"]["true"] == 2
    assert min(result["summary"].values()) > 0.9
