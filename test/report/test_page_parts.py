"""What a report is made of, with no browser."""

import pytest

from agent3d_ros import load_map
from agent3d_ros.report import photos
from agent3d_ros.report.earlier_page import EarlierPage
from agent3d_ros.report.map_report import render_report
from agent3d_ros.scene.objects import Crop
from support.stored import FORMAT_1


def test_the_best_views_of_objects_come_first_and_the_rest_are_spread_evenly():
    crops = {number: [Crop(view, (0, 0, 1, 1))] for number, view in enumerate([3, 3, 8])}
    assert photos.chosen_views(10, crops, 1) == [3]
    assert photos.chosen_views(10, crops, 4) == [0, 3, 8, 9]
    assert photos.chosen_views(10, crops, 20) == list(range(10))


def test_a_report_takes_its_unchanged_pictures_from_the_last(monkeypatch):
    stored = load_map(FORMAT_1)
    first = render_report(stored)
    monkeypatch.setattr(photos, "data_url", lambda *arguments: pytest.fail("A picture is drawn again."))
    assert render_report(stored, earlier=first) == first


@pytest.mark.parametrize("page", ["", "<html>", '<script id="data" type="application/json">{"photos": [1]}'])
def test_a_page_of_another_kind_gives_no_pictures(page):
    assert (EarlierPage(page).photos, EarlierPage(page).thumbnails) == ({}, {})
