import json
from dataclasses import replace

import pytest

from agent3d_ros import load_map
from agent3d_ros.app.revising import save_map
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.scene.edit import Edit
from support.commands import contents, run_json


@pytest.mark.slow
def test_the_scripted_reviewer_mends_a_wrong_name_on_a_copy(recorded_folder, tmp_path):
    built = load_map(recorded_folder)
    boxes = [{"label": thing.label, "center": thing.center, "size": thing.size} for thing in built.objects]
    document = {"objects": boxes, "aligned_from_world": built.map_from_source.tolist()}
    (tmp_path / "boxes.json").write_text(json.dumps(document))
    wrong = edited(built, [Edit("label", built.objects[0].id, "piano")])
    objects = [replace(thing, corrected=False, confidence=0.6) for thing in wrong.objects]
    save_map(replace(wrong, objects=objects), tmp_path / "map")
    before = contents(tmp_path / "map")
    arguments = ("--boxes", tmp_path / "boxes.json", "--map", tmp_path / "map", "--draws", 1, "--actions", 5)
    figures = run_json("eval", "review", recorded_folder.parent / "bag", *arguments)
    fresh, corrected = (figures["maps"][name] for name in ("fresh", "5 corrections"))
    assert (fresh["right"], fresh["wrong"]) == (len(boxes) - 1, 1)
    assert (corrected["found_and_named"], corrected["wrong"]) == (1, 0)
    assert (figures["corrections"]["all"], figures["gain_of_ten"]["in_order"]) == (1, 2)
    assert contents(tmp_path / "map") == before
