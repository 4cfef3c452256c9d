import pytest

from support.commands import run, run_json
from support.measures import write_scannet_room
from support.paths import DATA, needs_data


@needs_data
@pytest.mark.models
def test_the_scanned_flats_furniture_is_whole_and_single():
    scores = run_json("eval", "segmentation", DATA / "scannet" / "scene0000_00", "--views", 12)["instances"]
    assert min(scores["scene0000_00"][key] for key in ("precision", "recall")) >= 0.5


@needs_data
@pytest.mark.models
def test_six_views_map_and_label_the_meeting_room():
    room = run_json("eval", "segmentation", DATA / "scannet" / "scene0470_00", "--views", 6)["rooms"]["scene0470_00"]
    assert room["miou"] > 50
    assert room["mapped"] > 90


@pytest.mark.slow
def test_true_regions_score_well_and_a_second_run_resumes(tmp_path, true_room, small_renders):
    for name in ("scene0001_00", "scene0002_00"):
        write_scannet_room(tmp_path / "scans", name)
    command = ("eval", "segmentation", tmp_path / "scans", "--views", 3, "-o", tmp_path / "out")
    result = run_json(*command)
    assert list(result["classes"]) == ["wall", "floor", "sofa"]
    assert result["miou"] > 50
    assert (result["instances"]["pooled"]["true"], result["instances"]["pooled"]["named_recall"]) == (2, 1)
    assert run_json(*command) == result  # with the same seconds
    assert "8.7" in run(*command).stdout


@pytest.mark.slow
def test_the_ceiling_of_a_demo_flat_counts_its_tokens(true_demo, small_renders):
    result = run_json("eval", "segmentation", "demo", "--count", 1, "--views", 2, "--ceiling")
    assert result["ceiling"]
    assert result["rooms"]["flat-0"]["tokens"] > 0
    assert result["classes"]["floor"] > 10
