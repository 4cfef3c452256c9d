import shutil
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from agent3d_ros import Answer, load_map
from agent3d_ros.navigation.search import SearchResult, SearchStep
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.report.answers import record_answers
from agent3d_ros.report.map_report import render_report
from agent3d_ros.report.search_report import render_search_report
from agent3d_ros.storage.store import save_map
from agent3d_ros.viewpoints.bev import Bev
from support.commands import run
from support.server import completion
from support.stored import FORMAT_1

MARKUP = "</script></title><img src=x onerror=\"document.title='run'\"><b>"


def drawn(page):
    return page.evaluate("new Promise(done => requestAnimationFrame(() => done(scene.toDataURL())))")


def test_the_report_opens_offline_and_responds(page, demo_folder):
    page.goto((demo_folder / "report.html").as_uri())
    stored, widths = (
        load_map(demo_folder),
        np.array(page.evaluate("[...document.images].map(each => each.naturalWidth)")),
    )
    expect(page.locator("#objects tbody tr")).to_have_count(len(stored.objects))
    assert np.sum(widths > 300) == len(stored.observations) + 1
    assert np.sum((widths > 20) & (widths < 100)) == len(stored.objects)
    pictures = [drawn(page)]
    page.mouse.move(300, 300)
    page.mouse.down()
    page.mouse.move(380, 320)
    page.mouse.up()
    pictures.append(drawn(page))
    page.select_option("#coloring", "photo")
    pictures.append(drawn(page))
    page.fill("#filter", "printer")
    page.locator("#objects tbody tr:visible td").first.click()
    expect(page.locator("#status")).to_contain_text("printer")
    assert len({*pictures, drawn(page)}) == 4
    assert min(map(len, pictures)) > 50_000


def test_markup_stays_text(page, tmp_path, server):
    (tmp_path / "labels.txt").write_text("".join(f"{MARKUP}{name}\n" for name in load_map(FORMAT_1).labels))
    loaded = replace(load_map(FORMAT_1), label_set=load_labels(str(tmp_path / "labels.txt")))
    loaded = replace(loaded, objects=[replace(thing, label=MARKUP + thing.label) for thing in loaded.objects])
    frames = {"used": 1, "dropped": {MARKUP: 1}}
    about = replace(loaded.provenance, source=MARKUP, warnings=[MARKUP], frames=frames, models={"vlm": MARKUP})
    save_map(marked_up := replace(loaded, provenance=about), folder := tmp_path / "map", render_report(marked_up))
    server.script = [completion(f"{MARKUP} said")]
    run("describe", folder, "--mode", "paper", *server.flags)
    server.script = [completion({"answers": [{"number": 1, "answer": f"{MARKUP} answered"}]})]
    run("ask", folder, f"{MARKUP} asked", "--mode", "paper", *server.flags)

    page.goto((folder / "report.html").as_uri())
    page.locator("#objects tbody td").first.click()
    for place in ("h1", ".warning", "#status", "#objects", "#timeline"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("#run td", has_text=MARKUP)).to_have_count(2)
    for word in ("said", "asked", "answered"):
        expect(page.locator("#answers")).to_contain_text(f"{MARKUP} {word}")
    assert page.locator("b").count() == 0
    assert page.title() == f"{MARKUP} · semantic map"


def test_markup_stays_text_in_a_searchs_report(page, tmp_path):
    stored = load_map(FORMAT_1)
    path, bev = stored.trajectory["position"][:, :2], Bev.of_storey(stored.geometry, [0.0], 0)
    step = SearchStep(path[0], 0.0, MARKUP, MARKUP, path[-1], (stored.observations[0].view,), 1)
    result = SearchResult("not found", MARKUP, None, path, 0, [step], bev)
    (tmp_path / "report.html").write_text(render_search_report(MARKUP, result), encoding="utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("h1, #outcome, #steps .selected td:not(:first-child)")).to_have_text([MARKUP] * 4)
    assert page.locator("b").count() == 0
    assert page.title() == f"{MARKUP} · search"


def test_a_recordings_report_has_a_timeline_and_plays_back(page, recorded_folder):
    page.goto((recorded_folder / "report.html").as_uri())
    expect(page.locator("#timeline")).to_contain_text("sofa")
    whole = drawn(page)
    page.locator("#time").fill("200")
    assert len(drawn(page)) < 0.8 * len(whole)
    expect(page.locator("#clock")).to_have_text("0.6 s")


def test_an_answer_appears_as_text_with_its_evidence(page, demo_folder, tmp_path):
    folder = shutil.copytree(demo_folder, tmp_path / "map")
    loaded = load_map(folder)
    sofa = next(thing for thing in loaded.objects if thing.label == "sofa")
    for text in ("<!--/answers--> \\1", MARKUP):
        record_answers(folder, loaded, [Answer(text, text, (sofa.id,), sofa.views[:2])])
    page.goto((folder / "report.html").as_uri())
    expect(page.locator("#answers p")).to_have_text([MARKUP, "<!--/answers--> \\1"])
    expect(page.locator("#answers img")).to_have_count(4)
    page.locator("#answers button").first.click()
    expect(page.locator("#status")).to_contain_text("sofa")
