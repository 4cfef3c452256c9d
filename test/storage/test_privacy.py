import shutil

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from agent3d_ros import Edit, InputError, Queries, Reasoner, edit_map, load_map, load_settings, undo_map
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.revising import revise, save_map
from agent3d_ros.core.geometry.camera import Frame, Intrinsics
from agent3d_ros.core.geometry.pictures import from_jpeg
from agent3d_ros.mapping.alignment import fit_as_given
from agent3d_ros.storage.format.archives import unpacked
from agent3d_ros.storage.saving import RevisionStep
from support.commands import contents, run, run_json
from support.paths import DATA, needs_data
from support.server import name_every_mark
from support.stored import FORMAT_2_VISITS
from support.two_rooms import BED, DRESSER, KINDS, SOFA, first_day, next_day, the, told

pytestmark = pytest.mark.slow


def files_with_photos(folder):
    def has_photo(content):
        if content.startswith(b"PK"):
            return any(name.endswith(("jpeg", ".jpg")) and len(array) for name, array in unpacked(content).items())
        return content.startswith(b"\xff\xd8\xff") or b"data:image/jpeg" in content

    return [name for name, content in contents(folder).items() if has_photo(content)]


def test_a_map_without_its_photos_is_still_a_map_in_every_revision(tmp_path, page):
    folder = shutil.copytree(FORMAT_2_VISITS, tmp_path / "map")
    edit_map(folder, Edit("name", 2, "Nest"))
    before = revise(folder, lambda stored: next_day((SOFA, DRESSER), stored), RevisionStep("update"))
    assert {name.parts[0] for name in files_with_photos(folder)} == {"views", "changes", "revisions", "report.html"}
    run("remove-photos", folder)
    assert files_with_photos(folder) == []
    stored = load_map(folder)
    assert (stored.objects, told(stored)) == (before.objects, told(before))
    assert run_json("ask", folder, "Where is Big Red?")["answers"][0]["objects"] == [0]
    assert Queries(stored).look(stored.objects[0]) == []
    with pytest.raises(InputError, match="holds none"):
        Reasoner(stored, load_settings(mode="paper")).describe()
    run("export", folder, "--mcap", tmp_path / "map.mcap")
    page.goto((folder / "report.html").as_uri())
    page.locator("#objects tbody td").first.click()
    expect(page.locator("#details")).to_contain_text("holds no photos")

    assert the("futon", undo_map(folder)).name == "Nest"
    assert the("futon", undo_map(folder)).name is None
    assert files_with_photos(folder) == []


def test_a_later_visit_to_a_map_without_photos_fits_and_finds_the_same_changes():
    bare = first_day().without_photos()
    things = (SOFA, BED, ("refrigerator", 6.6, 3.5))
    later = next_day(things, bare)
    assert told(later) == told(next_day(things)) == [("gone", "dresser"), ("new", "refrigerator")]
    views = [each.view for each in later.observations if each.view.has_photo]
    assert fit_as_given(views, later.floors_z, bare).is_shown


def test_no_photo_is_stored_when_that_is_asked_nor_by_a_later_visit(room_ply, tmp_path):
    quick = ("--labeller", "none", "--views", "4")
    run("map", room_ply, "-o", tmp_path / "map", "--no-store-photos", *quick)
    run("update", tmp_path / "map", room_ply, *quick)
    assert len(load_map(tmp_path / "map").provenance.visits) == 2
    assert files_with_photos(tmp_path / "map") == []


def test_each_change_keeps_a_picture_from_before_and_from_after(tmp_path, page):
    things = (SOFA, ("dresser", 5.0, 3.6), ("refrigerator", 0.6, 2.0))
    folder = tmp_path / "map"
    save_map(next_day(things), folder)
    stored = revise(folder, lambda stored: next_day(things, stored), RevisionStep("update"))
    assert told(stored) == [("gone", "bed"), ("moved", "dresser"), ("new", "refrigerator")]
    shown = {"gone": [True, False], "moved": [True, True], "new": [False, True]}
    for change in run_json("changes", folder)["changes"]:
        pictures = [from_jpeg((folder / name).read_bytes()).astype(int) for name in change["pictures"]]
        is_lit = [picture > 2 * picture.min(axis=2, keepdims=True) + 20 for picture in pictures]
        shares = [(each == KINDS[change["label"]][0]).all(axis=2).mean() for each in is_lit]
        assert [share > 0.03 for share in shares] == shown[change["kind"]]
    page.goto((folder / "report.html").as_uri())
    page.click("role=tab[name='Changes']")
    expect(page.locator("#changes img:visible")).to_have_count(6)


def test_the_pictures_sent_to_a_vlm_are_shown_and_go_with_the_photos(room_ply, tmp_path, server, true_room, page):
    server.script = [lambda request, _: name_every_mark(request, "piano")]
    folder = tmp_path / "map"
    run("map", room_ply, "-o", folder, "--views", 2, "--planner", "coverage", "--labeller", "vlm", *server.flags)
    run("update", folder, room_ply, "--views", 3, "--planner", "coverage", "--trust-frame")
    page.goto((folder / "report.html").as_uri())
    page.locator("#exchanges summary").first.click()
    expect(page.locator("#exchanges img:visible").first).to_be_visible()
    expect(page.locator("#gallery")).to_contain_text("visit 1, ")
    expect(page.locator("#gallery")).not_to_contain_text(" or ")
    run("remove-photos", folder)
    assert files_with_photos(folder) == []


def detail(color, mask):
    """At the scale of eyes and mouths, and not of a JPEG's noise."""
    fine, coarse = (cv2.GaussianBlur(color.astype(np.float32), (0, 0), sigma) for sigma in (1, 3))
    return np.abs(fine - coarse)[mask].mean()


@pytest.mark.models
@pytest.mark.parametrize("blur_people", [True, False])
@needs_data
def test_the_person_that_the_real_detector_finds_is_blurred_in_the_stored_photo(tmp_path, blur_people):
    color = from_jpeg(next((DATA / "gallery" / "rgb").glob("073.*")).read_bytes())
    truth = cv2.imread(str(DATA / "gallery" / "label40" / "073.png"), cv2.IMREAD_UNCHANGED)
    person = cv2.resize(truth, color.shape[1::-1], interpolation=cv2.INTER_NEAREST) == 31
    away = cv2.dilate(person.astype(np.uint8), np.ones((301, 301), np.uint8)) == 0
    height, width = color.shape[:2]
    camera = Intrinsics.from_fov(width, height, 60)
    frame = Frame(color, np.full((height, width), 2, np.float32), camera, np.eye(4))
    parts = Parts(load_settings(preset="fast", **({} if blur_people else {"blur_people": False})))
    view = (mapper := parts.mapper(floors_z=[0.0])).integrate(frame).view
    mapper.observe(view)
    save_map(mapper.snapshot(), tmp_path / "map")
    for stored in (from_jpeg((tmp_path / "map" / "views" / "000.jpg").read_bytes()), parts.screened(view).color):
        assert (detail(stored, person) < 0.25 * detail(color, person)) == blur_people
        assert detail(stored, away) > 0.8 * detail(color, away)
