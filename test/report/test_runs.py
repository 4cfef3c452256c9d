"""The pages of searches, and what a map's page says of its visits."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from agent3d_ros import find, load_map, load_settings
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.core.geometry.pictures import data_url
from agent3d_ros.navigation.search.loop import SearchResult, SearchStep
from agent3d_ros.perception.people import with_people_blurred
from agent3d_ros.report.search_report import render_search_report
from agent3d_ros.report.visits import key_of, visits_of_views
from agent3d_ros.scene.history import time_in_words
from agent3d_ros.viewpoints.bev import Bev
from agent3d_ros.vlm.client import Vlm
from support.pages import show
from support.server import completion, parts
from support.stored import FORMAT_1
from support.two_rooms import SOFA, first_day, next_day

pytestmark = pytest.mark.slow


def test_a_long_playback_fits_the_screen_and_its_list_follows(page, tmp_path):
    stored = load_map(FORMAT_1)
    path = stored.trajectory["position"][:, :2]
    views = tuple(each.view for each in stored.observations)
    stops = [SearchStep(path[0], 0.0, "explore", f"Reason {i}. " * 12, None, views, 1) for i in range(60)]
    stops[-1] = replace(stops[-1], views=(), points=stored.points_of(stored.objects[0]))
    result = SearchResult("found", "Found.", path[0], path, 0, stops, Bev.of_storey(stored.geometry, [0.0], 0))
    (tmp_path / "report.html").write_text(render_search_report("the sofa", result), encoding="utf-8")
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".stop:visible .find")).to_be_in_viewport(ratio=0.99)
    for stop in (0, 31, 59):
        page.locator("#step").fill(str(stop))
        expect(page.locator(".stop:visible > p")).to_contain_text(f"Reason {stop}.")
        for part in ("#plan", "#play", ".stop:visible > p", ".seen:visible img", "#steps .selected"):
            expect(page.locator(part).first).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("scrollY") == 0
    page.click(".seen:visible img")
    assert page.locator(".stop:visible img").bounding_box()["height"] > 700


@pytest.mark.parametrize("store_photos", [True, False])
def test_a_search_shows_its_tokens_and_the_pictures_that_it_sent(
    page, tmp_path, server, true_demo, store_photos, monkeypatch
):
    screened = []
    monkeypatch.setattr(Parts, "screened", lambda parts, view: screened.append(view) or view)
    server.script = [completion({"ways": [{"way": way, "reason": "a study", "chance": 9} for way in range(1, 5)]})]
    options = {"vlm_model": "m", "vlm_url": server.url, "labeller": "embedding", "max_steps": 1}
    find("demo", "the piano", tmp_path, load_settings(store_photos=store_photos, **options))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#tokens")).to_contain_text(f"VLM calls: {len(server.requests)},")
    page.locator("#exchanges summary").first.click()
    sent = len(parts(server.requests[0], "image_url"))
    expect(page.locator("#exchanges img:visible")).to_have_count(sent if store_photos else 0)
    assert sum(view.stamp_s is None for view in screened) == page.locator("#exchanges img").count()


def test_a_picture_gets_into_a_transcript_only_through_the_screen(server):
    server.script = [completion("a room")]
    vlm = Vlm.connect(load_settings(vlm_model="m", vlm_url=server.url))
    view = load_map(FORMAT_1).observations[0].view
    vlm.text("What is it?", [view.color])
    assert "sent" not in vlm.transcript[0]
    blurred = with_people_blurred(view, [(0, 0, 1, 1)]).color
    vlm.attach_pictures(lambda picture: blurred)
    assert vlm.transcript[0]["sent"] == [data_url(blurred, 70)]


def test_a_chosen_change_shows_its_pictures_with_their_dates(page, tmp_path):
    later = next_day((SOFA, ("dresser", 5.0, 3.6)))
    (moved,) = (change for change in later.changes if change.kind == "moved")
    before = time_in_words(first_day().sightings(moved.object)[-1].last)
    show(page, later, tmp_path)
    page.click("role=tab[name='Changes']")
    page.locator("#changes tr", has_text="moved").click()
    captions = [f"before: last seen there in visit 0, {before}", f"after: visit 1, {time_in_words(moved.time)}"]
    expect(page.locator("#details figcaption")).to_have_text(captions)
    expect(page.locator("#details img:visible")).to_have_count(2)


def test_a_photos_visit_is_not_guessed_where_clocks_begin_anew():
    def visits_in(built):
        return [words.split(",")[0] for words in visits_of_views(built)]

    old = {key_of(each.view) for each in first_day().observations}
    later = next_day((SOFA,))
    keys = [key_of(each.view) for each in later.observations]
    true = ["visit 0" if key in old else "visit 1" for key in keys]
    assert visits_in(later) == true != [true[0]] * len(true)

    again = next_day((SOFA,), start_s=1e9)
    assert set(visits_in(again)) == {"visit 0 or 1"}
    keys = [key_of(each.view) for each in again.observations]
    first, second = again.provenance.visits
    about = replace(again.provenance, visits=[first, second | {"views": [key for key in keys if key not in old]}])
    assert visits_in(replace(again, provenance=about)) == ["visit 0" if key in old else "visit 1" for key in keys]
