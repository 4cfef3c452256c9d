"""Places and zones of a stored map, from the command line to the exports."""

import math
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
import yaml

from agent3d_ros import load_map, load_settings
from agent3d_ros.app.revising import save_map
from agent3d_ros.core.geometry import poses
from agent3d_ros.mapping.reframing import reframed
from support.commands import contents, run, run_json
from support.two_rooms import first_day, next_day, the

SQUARE = ("2,1.8", "2.6,1.8", "2.6,2.4", "2,2.4")


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "ma carte"
    save_map(first_day(), folder)
    run("edit", folder, "place", "dock", "5.4,2.5,-1.57")
    run("edit", folder, "zone", "wet floor", *SQUARE, "--keep-out")
    return folder


def test_they_are_listed_routed_to_replaced_removed_and_brought_back(folder):
    run("edit", folder, "zone", "<b>nook</b>", "-0.5,-.5", "(3, -0.5)", "3,1.5", "-0.5,1.5")
    listed = run_json("rooms", folder)
    assert [(each["name"], each["x"], each["y"], each["yaw"]) for each in listed["places"]] == [
        ("dock", 5.4, 2.5, -1.57)
    ]
    assert [(each["keep_out"], each["area_m2"]) for each in listed["zones"]] == [(True, 0.36), (False, 7.0)]
    assert math.dist(run_json("route", folder, "<b>nook</b>", "Dock")["path"][-1], (5.4, 2.5)) < 0.2
    assert "<b>nook" not in (folder / "report.html").read_text()

    assert run_json("edit", folder, "zone", "Wet Floor", *SQUARE)["warnings"] == [
        "'Wet Floor' was a keep-out, and is none now."
    ]
    run("undo", folder)
    run("edit", folder, "remove-place", "dock")
    assert (load_map(folder).places, [zone.keep_out for zone in load_map(folder).zones]) == ([], [True, False])


@pytest.mark.parametrize(
    ("words", "warning"),
    [
        (("place", "post", "2.3,2.1,0"), "lies in the keep-out 'wet floor'"),
        (("place", "post", "1.6,0.5,0"), "not on floor that the map knows to be free"),
        (("zone", "yard", "200,180", "260,180", "260,240"), "outside all that is mapped"),
    ],
)
def test_what_is_likely_a_slip_is_made_with_a_warning(folder, words, warning):
    (said,) = run_json("edit", folder, *words)["warnings"]
    assert warning in said


def test_a_wrong_edit_says_what_to_do_and_changes_nothing(folder):
    before = contents(folder)
    for words, advice in [
        (("place", "post", "1,1"), "NAME X,Y,YAW"),
        (("place", "front", "door", "1,1,0"), "in quotes"),
        (("place", "post", "1,5,2,5,0"), "NAME X,Y,YAW"),
        (("place", "post", "1,1,0", "--keep-out"), "Only a zone"),
        (("place", "post", "1,1,0", "--storey", "1"), "no storey 1"),
        (("place", " ", "1,1,0"), "needs a name"),
        (("place", "wet floor", "1,1,0"), "already the name of a zone"),
        (("zone", "pool", *SQUARE, "--keepout"), "no option --keepout"),
        (("zone", "pool", *SQUARE[:2]), "X,Y X,Y X,Y"),
        (("name", the("sofa", first_day()).id, "dock"), "already the name of a place"),
        (("name-room", load_map(folder).zones[0].id, "hall"), "is the zone"),
        (("remove-zone", "pool"), "Its zones are: wet floor"),
    ]:
        assert advice in " ".join(run("edit", folder, *words, expect=2).stderr.split())
    assert contents(folder) == before


def test_they_outlast_a_visit_and_move_with_the_maps_frame(folder):
    drawn = load_map(folder)
    later = next_day(start=drawn)
    assert (later.places, later.zones) == (drawn.places, drawn.zones)
    turned = reframed(later, poses.from_euler([10, 0, 0], yaw=math.pi / 2), load_settings())
    (dock,), (zone,) = turned.places, turned.zones
    assert (dock.x, dock.y, dock.yaw) == pytest.approx((7.5, 5.4, 0), abs=0.01)
    assert zone.keep_out and zone.depth_m((7.9, 2.3)) == pytest.approx(0.3, abs=0.01)


def lethal_spots(file):
    """As Nav2's map_server reads a mask."""
    about = yaml.safe_load(file.read_text())
    picture = cv2.imread(str(file.with_name(about["image"])), cv2.IMREAD_GRAYSCALE)[::-1]
    darkness = 1 - picture / 255
    assert ((darkness > about["occupied_thresh"]) | (darkness < about["free_thresh"])).all()
    return (np.argwhere(darkness > about["occupied_thresh"])[:, ::-1] + 0.5) * about["resolution"] + about["origin"][:2]


def test_the_nav2_mask_holds_the_keep_outs_and_is_never_stale(folder, tmp_path):
    run("edit", folder, "zone", "nook", "0,0", "3,0", "3,1")
    run("export", folder, "--nav2", tmp_path / "nav.yaml", "--plan", tmp_path / "plan.svg")
    spots = lethal_spots(tmp_path / "nav-keepout.yaml")
    assert np.allclose([spots.min(axis=0), spots.max(axis=0)], [(2, 1.8), (2.6, 2.4)], atol=0.03)
    assert {"dock", "nook", "wet floor", "keep out"} <= set(
        ElementTree.parse(tmp_path / "plan.svg").getroot().itertext()
    )
    run("edit", folder, "remove-zone", "wet floor")
    run("export", folder, "--nav2", tmp_path / "nav.yaml")
    assert not len(lethal_spots(tmp_path / "nav-keepout.yaml"))
