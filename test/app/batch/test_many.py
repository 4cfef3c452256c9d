import shutil

import pytest

from agent3d_ros import Agent3DError, load_map, load_settings
from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.batch.scenes import fingerprint, json_cached
from agent3d_ros.perception.labels import shipped_labels
from agent3d_ros.sources.scans.placing import ModelPlacement, parse_placements
from support.commands import run_json


@pytest.mark.slow
def test_many_sources_resume_and_one_bad_scan_costs_only_itself(tmp_path, room_ply):
    good = shutil.copy(room_ply, tmp_path / "good.ply")
    bad = tmp_path / "bad.ply"
    bad.write_bytes(room_ply.read_bytes()[:5000])
    arguments = ("map", bad, good, "-o", tmp_path / "maps", "--labeller", "none", "--views")
    assert "cut off" in run_json(*arguments, 2, expect=1)["failed"]["bad"]
    made = (tmp_path / "maps/good/map.ply").stat().st_mtime_ns
    shutil.copy(room_ply, bad)
    assert list(run_json(*arguments, 2)["maps"]) == ["bad", "good"]
    assert (tmp_path / "maps/good/map.ply").stat().st_mtime_ns == made
    run_json(*arguments, 3)
    assert len(load_map(tmp_path / "maps/good").observations) == 3


def test_a_placed_model_is_found_from_any_folder_and_a_change_to_it_is_noticed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chair.stl").write_text("one")
    given = run_jobs({"job": lambda settings: settings}, load_settings(place="chair.stl@1,2,0.5")).results["job"]
    assert parse_placements(given.place) == [ModelPlacement(tmp_path / "chair.stl", 1, 2, 0, 0.5)]
    before = fingerprint("demo", given)
    (tmp_path / "chair.stl").write_text("another")
    assert fingerprint("demo", given) != before


def test_a_note_of_finished_work_that_a_crash_emptied_means_not_done(tmp_path):
    (tmp_path / "note.json").touch()
    assert [json_cached(tmp_path / "note.json", "key", lambda n=n: n) for n in (1, 2)] == [1, 1]


def test_jobs_get_a_shipped_set_by_name_and_a_file_by_its_whole_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own").mkdir()
    for name in (*shipped_labels(), "own/indoor"):
        (tmp_path / name).write_text("sofa")
        given = run_jobs({"job": lambda settings: settings.labels}, load_settings(labels=name)).results["job"]
        assert given == (name if name in shipped_labels() else str(tmp_path / name))


def test_a_failed_job_is_left_out_unless_all_fail():
    def failing(settings):
        raise Agent3DError("no such scene")

    outcomes = run_jobs({"bad": failing, "good": lambda settings: 1}, load_settings())
    assert (outcomes.results, outcomes.failed) == ({"good": 1}, {"bad": "no such scene"})
    with pytest.raises(Agent3DError, match="no such scene"):
        run_jobs({"bad": failing, "worse": failing}, load_settings())


@pytest.mark.parametrize("setting", ["sam_model", "detector_model", "embedding_model", "local_vlm"])
def test_a_models_folder_is_found_from_any_folder(tmp_path, monkeypatch, setting):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights").mkdir()
    given = run_jobs({"job": lambda settings: settings}, load_settings(**{setting: "weights"})).results["job"]
    assert getattr(given, setting) == str(tmp_path / "weights")
