import numpy as np
import pytest

from agent3d_ros import load_map
from agent3d_ros.scene.graph import relations_of
from agent3d_ros.storage.exports import messages, scene_messages
from support.stored import FORMAT_2_VISITS

HEAD = messages.header("map", 12.25)


@pytest.fixture(scope="module")
def built():
    return load_map(FORMAT_2_VISITS)


def test_nanoseconds_never_round_up_to_a_second():
    assert HEAD["stamp"] == {"sec": 12, "nanosec": 250_000_000}
    assert messages.time(0.9999999999) == {"sec": 0, "nanosec": 999_999_999}


def test_a_cloud_has_its_colours_packed_as_pcl_does(built):
    cloud = messages.cloud(HEAD, built.geometry.rows)
    rows = cloud["data"].reshape(cloud["width"], cloud["point_step"])
    assert [field["datatype"] for field in cloud["fields"]] == [7, 7, 7, 7, 5, 5, 7]
    assert np.array_equal(rows[:, [14, 13, 12]], built.colors)


def test_markers_clear_the_last_ones_and_give_each_object_a_box_and_a_name(built):
    clear, *shown = messages.markers(HEAD, built.objects, built.labels)["markers"]
    assert clear["action"] == 3
    assert [(each["id"], each["type"]) for each in shown] == [(number, kind) for number in (0, 2, 4) for kind in (1, 9)]
    assert [each["text"] for each in shown[1::2]] == [thing.title for thing in built.objects]


def test_a_rooms_outline_is_a_closed_line(built):
    shown = scene_messages.scene_markers(HEAD, built, relations_of(built))["markers"]
    outlines = [each for each in shown if each.get("ns") == "rooms"]
    assert [(each["id"], each["type"]) for each in outlines] == [(0, 4), (1, 4)]
    assert all(each["points"][0] == each["points"][-1] for each in outlines)
