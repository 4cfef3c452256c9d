from pathlib import Path

from agent3d_ros import load_settings
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.assembly.provenance import Spent, Visit, with_visit
from agent3d_ros.storage.updates import NO_MAP


def parts_that_took(seconds, **options):
    parts = Parts(load_settings(labeller="none", **options))
    parts.watch.seconds["read"] = seconds
    return parts


def test_visits_add_up_and_the_least_certain_poses_count():
    first = with_visit(
        NO_MAP, NO_MAP, Visit("a", 1, frames_used=3, dropped={"x": 1}, poses="estimated"), parts_that_took(2)
    )
    about = with_visit(NO_MAP, first, Visit("b", 9, frames_used=4, dropped={"x": 2}), parts_that_took(5)).provenance
    assert (about.source, about.poses) == ("a", "estimated")
    assert about.frames == {"used": 7, "dropped": {"x": 3}}
    assert about.timings == {"read": 7}
    assert [(visit["source"], visit["time"]) for visit in about.visits] == [("a", 1), ("b", 9)]


def test_what_was_spent_on_other_maps_is_left_out_and_a_run_with_no_frame_is_no_visit():
    about = with_visit(NO_MAP, NO_MAP, Visit("a"), parts_that_took(5), Spent({"read": 4})).provenance
    assert (about.timings, about.visits) == ({"read": 1}, [])


def test_a_warning_is_kept_once_and_names_no_home_folder():
    visit = Visit("a", warnings=[f"{Path.home()}/scan.ply is odd"] * 2)
    assert with_visit(NO_MAP, NO_MAP, visit, parts_that_took(0)).provenance.warnings == ["~/scan.ply is odd"]


def test_a_map_that_was_made_without_photos_gets_none_later():
    first = with_visit(NO_MAP, NO_MAP, Visit("a"), parts_that_took(0, store_photos=False))
    assert not with_visit(NO_MAP, first, Visit("b"), parts_that_took(0)).provenance.has_photos
