from dataclasses import replace

import pytest

from agent3d_ros import load_settings
from agent3d_ros.app.assembly import parts as parts_module
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.settings import FusionSettings, PlanningSettings, ReadingSettings
from support.two_rooms import first_day


def test_each_stage_gets_only_its_own_settings(monkeypatch):
    monkeypatch.setattr(parts_module, "Mapper", lambda settings, *others: settings)
    parts = Parts(load_settings(views=5, max_depth_m=3))
    assert parts.mapper() == FusionSettings(max_depth_m=3)
    assert parts.reading == ReadingSettings(max_depth_m=3)
    assert parts.planning == PlanningSettings(views=5)


def test_only_the_models_that_run_are_named():
    def jobs(**options):
        return list(Parts(load_settings(**options)).models(planned_by_vlm=False))

    assert jobs() == ["regions", "embeddings", "descriptors", "detector"]
    assert jobs(detector_model="none") == jobs(mode="paper", labeller="embedding") == jobs()[:-1]
    assert jobs(descriptor_model="none") == ["regions", "embeddings", "detector"]
    assert jobs(labeller="none") == []


def test_people_are_blurred_only_where_a_detector_runs():
    assert Parts(load_settings()).blurs_people
    for options in ({"blur_people": False}, {"detector_model": "none"}, {"labeller": "none"}):
        assert not Parts(load_settings(**options)).blurs_people


@pytest.mark.parametrize(
    ("options", "is_named_anew"),
    [({}, False), ({"views": 30}, True), ({"preset": "fast"}, True), ({"sam_model": "other"}, True)],
)
def test_a_stored_place_is_named_anew_only_by_other_models_or_on_request(options, is_named_anew):
    usual = Parts(load_settings())
    provenance = replace(first_day().provenance, settings=usual.settings.public(), models=usual.models(False))
    stored = replace(first_day(), provenance=provenance)
    views = [each.view for each in stored.observations]
    assert Parts(load_settings(**options)).mapper(stored).focused(views) == (views if is_named_anew else [])
