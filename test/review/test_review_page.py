"""The review page in a browser."""

import shutil

import pytest

from agent3d_ros import Edit, edit_map, load_map
from support.clicking import lacking_the_box, with_a_box
from support.pages import objects_drawn
from support.two_rooms import first_day, the

pytestmark = pytest.mark.slow
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def opened(serve):
    from playwright.sync_api import sync_playwright

    def open_page(built):
        response = page.goto(serve(built))
        assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
        settled(page)
        return page

    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 1280, "height": 800})
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        yield open_page
        assert problems == []


def settled(page):
    page.wait_for_function("() => !isBusy && (!task.click || task.click.masks)")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key) if key[0].isupper() or len(key) == 1 else page.keyboard.type(key)
        settled(page)


def test_keys_answer_the_queue_and_take_the_answers_back(opened, folder):
    page = opened(lacking_the_box())
    bottom = page.locator("#undo").bounding_box()
    assert bottom["y"] + bottom["height"] <= 800
    assert page.inner_text("#asked") == "Missed: box?"
    assert page.locator("#sheet .mask").count() == 1
    press(page, "Space")
    assert page.inner_text("#asked") != "Missed: box?"
    press(page, "u", "1")
    added = the("box", load_map(folder))
    assert added.is_confirmed

    (first,) = page.evaluate("task.objects")
    press(page, "Enter")
    (second,) = page.evaluate("task.objects")
    press(page, "x")
    assert {each.id: each.is_confirmed for each in load_map(folder).objects if each.id in (first, second)} == {
        first: True
    }
    page.click("#home")
    assert second not in objects_drawn(page) and added.id in objects_drawn(page)
    press(page, "u", "l", MARKUP, "Enter")
    assert the(MARKUP, load_map(folder)).id == second
    assert MARKUP in page.text_content("#objects") and MARKUP in page.inner_text("#said")
    page.reload()
    settled(page)
    press(page, "u", "u", "u")
    assert load_map(folder).objects == lacking_the_box().objects
    assert page.is_disabled("#undo")


def test_things_and_rooms_are_merged_split_and_named_and_other_writers_show(opened, folder):
    page = opened(with_a_box())
    dresser, box = (the(label, with_a_box()) for label in ("dresser", "box"))
    page.click("[aria-controls=object-list]")
    page.click(f'#objects [data-id="{box.id}"]')
    mark = page.locator("#sheet .mark").first.bounding_box()
    press(page, "m", "1", "s")
    assert dresser.id not in [each.id for each in load_map(folder).objects]
    page.mouse.click(mark["x"] + mark["width"] / 2, mark["y"] + mark["height"] / 2)
    press(page, "l", "crate", "Enter")
    assert the("crate", load_map(folder)).size[2] == pytest.approx(0.35, abs=0.1)

    page.click("#room-list button")
    room = page.locator("#sheet .selected").bounding_box()
    page.mouse.move(room["x"] + 5, room["y"] + room["height"] / 4)
    page.mouse.down()
    page.mouse.move(room["x"] + room["width"] - 5, room["y"] + room["height"] / 4)
    page.mouse.up()
    press(page, "Shift", "n", MARKUP, "Enter")
    assert len(load_map(folder).rooms) == page.locator("#room-list button").count() == 3
    assert page.inner_text("#asked") == MARKUP
    press(page, "m", "1")
    assert len(load_map(folder).rooms) == 2
    edit_map(folder, Edit("name", box.id, "Parcel"))
    page.wait_for_function("() => document.querySelector('#objects').textContent.includes('Parcel')")


def test_a_map_without_photos_takes_the_other_corrections(opened, folder):
    page = opened(lacking_the_box().without_photos())
    assert "holds no photos" in page.inner_text("#sheet")
    press(page, "ArrowRight", "s", "Enter")
    assert sum(each.is_confirmed for each in load_map(folder).objects) == 1


def test_places_and_keep_outs_are_drawn_on_the_plan_changed_and_taken_back(opened, folder):
    def pixel(x, y):
        script = "([x, y]) => { const p = new DOMPoint(x, -y).matrixTransform(document.querySelector('#sheet svg').getScreenCTM()); return [p.x, p.y]; }"  # noqa: E501
        return page.evaluate(script, [x, y])

    def drag(start, end):
        page.mouse.move(*pixel(*start))
        page.mouse.down()
        page.mouse.move(*pixel(*end), steps=3)
        page.mouse.up()

    page = opened(first_day())
    press(page, "p", "k")
    drag((2, 1.5), (3, 2.5))
    press(page, MARKUP, "Enter", "a")
    drag((5, 2), (5, 3))
    press(page, "dock", "Enter", "z")
    for corner in ((0.2, 0.2), (3, 0.2), (0.2, 1.5)):
        page.mouse.click(*pixel(*corner))
    press(page, "Enter", "nook", "Enter")
    (dock,), (pool, nook) = load_map(folder).places, load_map(folder).zones
    assert (dock.x, dock.y, dock.yaw) == pytest.approx((5, 2, 1.57), abs=0.05)
    assert [(zone.name, zone.keep_out) for zone in (pool, nook)] == [(MARKUP, True), ("nook", False)]
    assert (*pool.center, pool.area_m2, nook.area_m2) == pytest.approx((2.5, 2, 1, 1.82), abs=0.08)

    page.mouse.click(*pixel(2.5, 2))
    assert page.inner_text("#asked") == MARKUP
    press(page, "x")
    assert load_map(folder).zones == [nook]
    press(page, "u")
    assert load_map(folder).zones == [pool, nook]
