import shutil

import pytest

from agent3d_ros import load_settings
from agent3d_ros.app.batch import scenes as batch
from agent3d_ros.evaluation.running import ResumableJob, over_flats
from support.paths import ROOT


def test_a_job_runs_again_only_if_what_decides_its_result_has_changed(tmp_path):
    seeds = []

    def work(settings):
        seeds.append(settings.seed)
        return len(seeds)

    def result(file=tmp_path / "result.json", **options):
        return ResumableJob(work, file, **options)(load_settings())

    assert [result(), result(), result(changes={"vlm_retries": 1})] == [1, 1, 1]
    assert [result(inputs="other"), result(inputs="other", changes={"seed": 4}), result(None), result(None)] == [
        2,
        3,
        4,
        5,
    ]
    assert seeds == [0, 0, 4, 0, 0]


def test_flats_count_from_the_seed_and_a_failed_one_costs_only_itself():
    outcomes = over_flats(lambda seed, settings: 12 // (seed - 4), 3, load_settings(seed=3))
    assert outcomes.results == {"flat-3": -12, "flat-5": 12}
    assert list(outcomes.failed) == ["flat-4"]


@pytest.mark.slow
@pytest.mark.parametrize("changed", ["mapping/mapper.py", "evaluation/metrics.py"])
def test_a_score_cached_by_other_code_is_not_used(tmp_path, monkeypatch, changed):
    copy = shutil.copytree(ROOT / "agent3d_ros", tmp_path / "package", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(batch, "__file__", str(copy / "app" / "batch" / "scenes.py"))
    monkeypatch.setattr(batch, "code_fingerprint", batch.code_fingerprint.__wrapped__)

    def score(value):
        return ResumableJob(lambda settings: value, tmp_path / "score.json")(load_settings())

    assert (score(1), score(2)) == (1, 1)
    (copy / changed).write_text("# other code")
    assert score(3) == 3
