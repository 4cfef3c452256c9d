import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from agent3d_ros import build_map, load_map, load_settings
from agent3d_ros.app.revising import save_map
from agent3d_ros.core.geometry import poses
from agent3d_ros.navigation.search.loop import SearchResult, SearchStep
from agent3d_ros.navigation.tasks.instruction_runner import StepResult
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.report.search_report import render_search_report
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.viewpoints.bev import Bev
from support.commands import run
from support.pages import drawn, heights_drawn, listed, pixels_of, show
from support.scenes import as_trimesh, room_mesh
from support.server import completion
from support.stored import FORMAT_1

CAMERA_PINK = (255, 79, 216)
MARKUP = "</script></title><img src=x onerror=\"document.title='run'\"><b>"


def test_markup_stays_text(page, tmp_path, server):
    (tmp_path / "labels.txt").write_text("".join(f"{MARKUP}{name}\n" for name in load_map(FORMAT_1).labels))
    loaded = replace(load_map(FORMAT_1), label_set=load_labels(str(tmp_path / "labels.txt")))
    loaded = replace(loaded, objects=[replace(thing, label=MARKUP + thing.label) for thing in loaded.objects])
    frames = {"used": 1, "dropped": {MARKUP: 1}}
    about = replace(loaded.provenance, source=MARKUP, warnings=[MARKUP], frames=frames, models={"vlm": MARKUP})
    exchange = {"prompt": MARKUP, "pictures": 1, "reply": f"{MARKUP} replied", "cached": False}
    marked_up = replace(loaded, provenance=about, transcript=[exchange])
    save_map(marked_up, folder := tmp_path / "map")
    server.script = [completion(f"{MARKUP} said")]
    run("describe", folder, "--mode", "paper", *server.flags)
    server.script = [completion({"answers": [{"number": 1, "answer": f"{MARKUP} answered"}]})]
    run("ask", folder, f"{MARKUP} asked", "--mode", "paper", *server.flags)

    page.goto((folder / "report.html").as_uri())
    page.locator("#objects tbody td").first.click()
    for place in ("h1", ".warning", "#status", "#objects", "#timeline"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    page.click("#exchanges summary")
    expect(page.locator("#exchanges pre:visible")).to_have_text([MARKUP, f"{MARKUP} replied"])
    expect(page.locator("#run td", has_text=MARKUP)).to_have_count(2)
    for word in ("said", "asked", "answered"):
        expect(page.locator("#answers")).to_contain_text(f"{MARKUP} {word}")
    page.click("role=tab[name=/Answers/]")
    page.locator("#answers strong").first.click()
    expect(page.locator("#details")).to_contain_text(f"{MARKUP} answered")
    assert page.locator("b").count() == 0
    assert page.title() == f"{MARKUP} · semantic map"


def test_markup_stays_text_in_a_searchs_report(page, tmp_path):
    stored = load_map(FORMAT_1)
    path = stored.trajectory["position"][:, :2]
    bev = Bev.of_storey(stored.geometry, [0.0], 0)
    step = SearchStep(path[0], 0.0, MARKUP, MARKUP, path[-1], (stored.observations[0].view,), 1)
    result = SearchResult("not found", MARKUP, None, path, 0, [step], bev)
    steps = [StepResult(1, "go_to", MARKUP, True, MARKUP), StepResult(2, "return", "come back")]
    (tmp_path / "report.html").write_text(render_search_report(MARKUP, result, steps), encoding="utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("h1, #outcome, .stop > p, #steps .selected small")).to_have_text([MARKUP] * 4)
    expect(page.locator(".stop h2")).to_have_text(f"Stop 1: {MARKUP}")
    expect(page.locator("#errands tbody tr").first.locator("td")).to_have_text(["1", MARKUP * 2, "yes"])
    expect(page.locator("#errands .failed")).to_contain_text("It was not begun.")
    assert page.locator("b").count() == 0
    assert page.title() == f"{MARKUP} · instruction"


def test_a_search_that_failed_before_its_first_stop_says_why(page, tmp_path):
    result = SearchResult("stale sensors", "The camera is silent.", None, np.zeros((1, 2)), 0, [], None)
    (tmp_path / "report.html").write_text(render_search_report("the sofa", result), encoding="utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#outcome.warning")).to_have_text("The camera is silent.")
    expect(page.locator("#play")).to_have_count(0)


def test_a_replay_shows_what_was_known_at_each_time(page, recorded_folder):
    page.goto((recorded_folder / "report.html").as_uri())
    expect(page.locator("#timeline")).to_contain_text("sofa")
    whole = drawn(page)
    objects = load_map(recorded_folder).objects
    page.locator("#time").fill("200")
    assert len(drawn(page)) < 0.8 * len(whole)
    expect(page.locator("#clock")).to_have_text("0.6 s")
    assert pixels_of(page, CAMERA_PINK) > 20
    now_s = page.evaluate("state.now")
    assert listed(page) == {thing.id for thing in objects if thing.first_seen_s <= now_s} != {o.id for o in objects}

    page.locator("#time").fill("700")
    expect(page.locator("#details .photo")).to_be_visible()
    page.click("#play")
    expect(page.locator("#play")).to_have_text("Pause")
    expect(page.locator("#time")).to_have_value("1000", timeout=60_000)
    expect(page.locator("#play")).to_have_text("Play")
    assert listed(page) == {thing.id for thing in objects}
    assert pixels_of(page, CAMERA_PINK) == 0


@pytest.mark.parametrize(("dropped", "total"), [({}, 0), ({"no pose": 5, "a wild pose": 2}, 7)])
def test_dropped_frames_are_counted_even_if_there_are_none(page, tmp_path, dropped, total):
    stored = load_map(FORMAT_1)
    about = replace(stored.provenance, frames={"used": 9, "dropped": dropped})
    show(page, replace(stored, provenance=about), tmp_path)
    expect(page.locator("#run")).to_contain_text(f"used 9, dropped {total}")
    expect(page.locator("#run tr", has_text="dropped:")).to_have_text([f"dropped: {k}{n}" for k, n in dropped.items()])


def test_with_over_200_views_each_object_still_has_its_best_photo(page, tmp_path):
    stored = load_map(FORMAT_1)
    objects = [replace(thing, views=tuple(view + 210 for view in thing.views)) for thing in stored.objects]
    many = replace(stored, observations=[stored.observations[0]] * 210 + list(stored.observations), objects=objects)
    show(page, many, tmp_path)
    expect(page.locator("#gallery figure")).to_have_count(200)
    expect(page.locator("#views")).to_contain_text(f"200 of {len(many.observations)}")
    for thing in objects:
        page.click(f"#objects [data-id='{thing.id}']")
        expect(page.locator("#details > figure")).to_contain_text(re.compile(r"in view 2[1-9]\d"))


def test_many_warnings_take_one_line_until_they_are_opened(page, tmp_path):
    stored = load_map(FORMAT_1)
    about = replace(stored.provenance, warnings=[f"Texture {i} is missing. " * 20 for i in range(19)])
    show(page, replace(stored, provenance=about), tmp_path)
    assert page.locator(".warning").bounding_box()["height"] < 50
    expect(page.locator("#scene")).to_be_in_viewport(ratio=1)
    page.click("text=19 warnings")
    expect(page.locator(".warning li:visible")).to_have_count(19)


def test_each_storey_is_shown_alone_and_a_room_brings_its_storey(page, tmp_path):
    upstairs = room_mesh(sofa=False).moved(poses.from_euler([0, 0, 2.7]))
    as_trimesh(merge([room_mesh(), upstairs])).export(tmp_path / "house.ply")
    built = build_map(tmp_path / "house.ply", settings=load_settings(labeller="none", views=12))
    show(page, built, tmp_path)
    for storey in (0, 1):
        page.select_option("#storey", str(storey))
        heights_m = heights_drawn(page)
        assert 2.7 * storey - 0.2 < min(heights_m) < 2.7 * storey + 0.1
        assert max(heights_m) < 2.7 * storey + 2.5
    below = next(room for room in built.rooms if room.storey == 0)
    page.locator(f"button[data-room='{below.id}']").click()
    expect(page.locator("#storey")).to_have_value("0")
    expect(page.locator("#details dl")).to_contain_text("storey0")
