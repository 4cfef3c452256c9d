import runpy

import pytest
from pydantic import ValidationError

from agent3d_ros import InputError, load_settings
from agent3d_ros.settings import EndpointSettings, PlanningSettings, all_cameras
from support.paths import ROOT


def test_the_parameter_file_is_the_schemas(capsys):
    runpy.run_path(str(ROOT / "scripts" / "write_parameter_file.py"))
    assert (ROOT / "config" / "agent3d.yaml").read_text() == capsys.readouterr().out


def test_a_stages_group_has_its_own_values_and_no_others():
    settings = load_settings(views=5, vlm_api_key="sk-secret")
    assert settings.only(PlanningSettings) == PlanningSettings(views=5)
    assert settings.only(EndpointSettings).vlm_api_key.get_secret_value() == "sk-secret"


def test_a_changed_value_is_checked():
    with pytest.raises(ValidationError):
        load_settings().changed(views=0)


@pytest.mark.parametrize("given", ["0.25,1.4,0.05", "0.25 1.4  0.05", [0.25, 1.4, 0.05]])
def test_several_numbers_come_as_text_or_as_a_list(given):
    assert load_settings(robot_shape=given).shape == (0.25, 1.4, 0.05)


def test_auto_is_the_vlm_if_one_is_named_and_paper_mode_needs_one():
    assert (load_settings().chosen_planner, load_settings().chosen_labeller) == ("coverage", "embedding")
    assert load_settings(vlm_model="m").chosen_planner == "vlm"
    assert load_settings(mode="paper", planner="random").chosen_planner == "random"
    with pytest.raises(InputError, match="--labeller embedding"):
        _ = load_settings(mode="paper").chosen_labeller


def test_what_is_stored_has_no_secret_and_no_folder():
    url = "http://me:secret@127.0.0.1:8000/v1?key=secret"
    public = load_settings(vlm_model="m", vlm_url=url, vlm_api_key="secret", labels="/home/me/things.txt").public()
    assert (public["vlm_url"], public["labels"]) == ("http://127.0.0.1:8000/v1", "things.txt")
    assert "secret" not in str(public)


def test_a_further_camera_has_the_main_ones_topics_under_its_own_name():
    settings = load_settings(color_topic="front/color/image", depth_topic="front/depth/image", more_cameras="rear")
    main, rear = all_cameras(settings)
    assert main is settings
    assert (rear.color_topic, rear.depth_topic) == ("rear/color/image", "rear/depth/image")
