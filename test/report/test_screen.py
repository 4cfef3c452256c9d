"""The report's first screen, used as a person would."""

import shutil
from itertools import combinations

import pytest
from playwright.sync_api import expect

from agent3d_ros import Answer, load_map
from agent3d_ros.report.answers import record_answers
from agent3d_ros.report.map_report import render_report
from support.pages import drawn, listed, objects_drawn

MARKUP = "</script></title><img src=x onerror=\"document.title='run'\"><b>"


@pytest.fixture(scope="module")
def demo(true_demo_folder):
    return load_map(true_demo_folder)


@pytest.fixture(scope="module")
def report_file(demo, tmp_path_factory):
    file = tmp_path_factory.mktemp("report") / "report.html"
    file.write_text(render_report(demo), encoding="utf-8")
    return file


@pytest.fixture
def report(page, report_file):
    page.goto(report_file.as_uri())
    return page


def ids_of(demo, *labels):
    found = {thing.id for thing in demo.objects if thing.likeliest_label in labels}
    assert found
    return found


def test_the_report_opens_offline_and_responds(report, demo):
    expect(report.locator("#objects tbody tr")).to_have_count(len(demo.objects))
    widths = report.locator("#objects img").evaluate_all("all => all.map(each => each.naturalWidth)")
    assert sum(width > 20 for width in widths) == len(demo.objects)
    expect(report.locator("#gallery image")).to_have_count(len(demo.observations))
    pictures = [drawn(report)]
    report.mouse.move(600, 620)
    report.mouse.down()
    report.mouse.move(680, 640)
    report.mouse.up()
    pictures.append(drawn(report))
    report.select_option("#coloring", "photo")
    assert len({*pictures, drawn(report)}) == 3
    assert min(map(len, pictures)) > 50_000


def test_a_chosen_thing_comes_into_view_beside_its_marked_photo_and_its_facts(report, demo):
    (printer,) = (thing for thing in demo.objects if thing.label == "printer")
    before = objects_drawn(report).get(printer.id, 0)
    report.click(f"#objects [data-id='{printer.id}']")
    assert objects_drawn(report)[printer.id] > max(5000, 10 * before)
    expect(report.locator("#details > figure .mark")).to_be_in_viewport(ratio=1)
    expect(report.locator("#details > figure")).to_contain_text(f"view {printer.crops[0].view}")
    expect(report.locator("#details .strip figure")).to_have_count(len(printer.crops))
    for fact in ("study", "confidence", "Visit 0", "size"):
        expect(report.locator("#details dl")).to_contain_text(fact)

    small = report.locator("#details > figure .photo").bounding_box()["width"]
    report.click("#details > figure")
    assert report.locator("#large .photo").bounding_box()["width"] > 2 * small
    report.check("#outlines")
    expect(report.locator("#large text", has_text="printer").first).to_be_visible()
    texts = report.locator("#large text").evaluate_all("all => all.map(text => text.getBoundingClientRect().toJSON())")
    for a, b in combinations(texts, 2):
        assert a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
    report.keyboard.press("Escape")
    expect(report.locator("#large")).to_be_hidden()
    expect(report.locator("#status")).to_have_text(f"printer {printer.id}")
    assert report.evaluate("scrollY") == 0


def test_the_list_sorts_by_confidence_both_ways_and_photos_name_their_visit(report, demo):
    def confidences():
        ids = report.locator("#objects tbody tr").evaluate_all("rows => rows.map(row => +row.dataset.id)")
        return [next(thing.confidence for thing in demo.objects if thing.id == number) for number in ids]

    rising = sorted(thing.confidence for thing in demo.objects)
    assert confidences() == rising[::-1] != rising
    report.click("[data-sort=confidence] button")
    assert confidences() == rising
    expect(report.locator("[data-sort=confidence]")).to_be_in_viewport(ratio=1)
    expect(report.locator("#gallery figcaption", has_text="visit 0, 20")).to_have_count(len(demo.observations))
    expect(report.locator("#review")).to_contain_text("agent3d review MAP")


def test_every_name_tag_chooses_its_own_thing(report, demo):
    drawn(report)
    tags = report.locator("#tags button").evaluate_all("all => all.map(each => [+each.dataset.id, each.textContent])")
    assert len(tags) > 14
    for number, text in tags:
        box = report.locator(f"#tags [data-id='{number}']").bounding_box()
        report.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        expect(report.locator("#status")).to_have_text(f"{text} {number}")
        report.click("#home")
        drawn(report)


def test_the_zoom_has_limits_and_a_scale_and_the_first_view_comes_back(report):
    first = drawn(report)
    scale = report.locator("#scale").text_content()
    for button in ("#nearer", "#further"):
        report.locator(button).evaluate("button => { for (let i = 0; i < 40; i++) button.click(); }")
        limit = drawn(report)
        assert report.locator("#scale").text_content() != scale
        report.click(button)
        assert drawn(report) == limit
    assert len(objects_drawn(report)) > 10
    report.click("#home")
    assert drawn(report) == first


def test_the_wheel_scrolls_the_page_unless_ctrl_is_held(report):
    first = drawn(report)
    report.mouse.move(640, 400)
    report.keyboard.down("Control")
    report.mouse.wheel(0, -100)
    report.keyboard.up("Control")
    report.wait_for_function("() => camera.distance < firstView().distance")
    assert (zoomed := drawn(report)) != first
    report.mouse.wheel(0, 200)
    report.wait_for_function("() => scrollY > 100")
    assert drawn(report) == zoomed


def test_the_filter_takes_other_names_plurals_ids_and_rooms_and_says_when_nothing_fits(report, demo):
    (kitchen,) = (room.id for room in demo.rooms if room.label == "kitchen")
    in_kitchen = {thing.id for thing in demo.objects if thing.room == kitchen}
    expected = {
        "Fridge": ids_of(demo, "refrigerator"),
        "couch ": ids_of(demo, "sofa"),
        "prin": ids_of(demo, "printer"),
        "#39": {39},
        "3": {3},
        "kitchen chairs": ids_of(demo, "chair") & in_kitchen,
        "piano": set(),
    }
    report.fill("#filter", "chairs")
    assert ids_of(demo, "chair") <= listed(report) <= ids_of(demo, "chair", "armchair", "stool")
    for typed, ids in expected.items():
        report.fill("#filter", typed)
        assert listed(report) == ids, typed
    expect(report.locator("#matches")).to_have_text("No object for “piano”.")
    report.fill("#filter", "")
    report.click(f"#room-list [data-room='{kitchen}']")
    assert listed(report) == in_kitchen
    expect(report.locator("#details")).to_contain_text("m²")


def test_an_answer_appears_as_text_and_highlights_all_its_evidence_in_place(page, demo, true_demo_folder, tmp_path):
    folder = shutil.copytree(true_demo_folder, tmp_path / "map")
    evidence = [thing for thing in demo.objects if thing.label in ("sofa", "printer", "bed")]
    ids = tuple(thing.id for thing in evidence)
    views = tuple({thing.crops[0].view for thing in evidence})
    for text in ("<!--/answers--> \\1", MARKUP):
        record_answers(folder, demo, [Answer(text, text, ids, views)])
    page.goto((folder / "report.html").as_uri())
    page.click("role=tab[name=/Answers/]")
    expect(page.locator("#answers p")).to_have_text([MARKUP, "<!--/answers--> \\1"])
    page.locator("#answers strong").first.click()
    assert min(objects_drawn(page).get(number, 0) for number in ids) > 100
    expect(page.locator("#tags .selected")).to_have_count(len(ids))
    expect(page.locator("#details .strip figure")).to_have_count(len(ids))
    expect(page.locator("#details > figure:has(.mark)")).to_have_count(len(views))
    assert page.evaluate("scrollY") == 0
    page.locator("#answers button").first.click()
    expect(page.locator("#status")).to_have_text(f"{evidence[0].label} {ids[0]}")
