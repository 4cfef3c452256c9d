"""Patrols through two small rooms, and what they choose to look at."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from agent3d_ros import Edit, edit_map, load_map, load_settings
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.do import do_with
from agent3d_ros.app.revising import save_map, undo_map
from agent3d_ros.app.robot.patrol_visit import PatrolVisit
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.run_folder import RunFolder
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.core.geometry.view import View
from agent3d_ros.evaluation.driving.patrols import draw_keep_out
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.navigation.patrol.checklist import Checklist, times_seen_s
from agent3d_ros.navigation.patrol.patrolling import NO_ROOMS, Patrol
from agent3d_ros.navigation.patrol.vantage import visible
from agent3d_ros.navigation.robot import Cancelled
from agent3d_ros.navigation.search.loop import NavigationGoal
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.storage.updates import NO_MAP
from support.places import DOORWAY, with_keep_out
from support.robots import CELLS, OPEN, navigator_at
from support.truth import true_models
from support.two_rooms import BED, BEDROOM_STOP, SOFA, by_color, first_day, frames_of, mesh_of, next_day, the, told


@pytest.fixture
def run_in(monkeypatch):
    def make(things, known, **options):
        settings = load_settings(start="2.3,2.1,0", **options)
        return RobotRun(mesh_robot(Scan(mesh_of(things), np.eye(4)), settings), settings, known)

    with true_models(None), monkeypatch.context() as patch:
        patch.setattr(Parts, "observer", SimpleNamespace(observe=by_color))
        yield make


def room_of(label, built):
    return built.layout.room(the(label, built).room)


@pytest.mark.slow
def test_it_tells_what_has_changed_and_what_it_could_not_reach_and_updates_the_map(run_in, tmp_path):
    folder = tmp_path / "run" / "map"
    with_charger = edited(first_day(), [Edit("place", text="charger", points=(2.3, 2.1, 1))])
    known = save_map(with_keep_out(with_charger, DOORWAY), folder)
    run = run_in((SOFA, ("washing machine", 3.4, 3.5), BED), known, known_map=str(folder))
    output = RunFolder(folder.parent, "do.json")
    edit_map(folder, Edit("place", text="door", points=(2, 2, 0)))  # as if during the run
    calls = []
    skills = {"dock": lambda call: calls.append(call) or True}
    done = do_with(run, "Patrol all the rooms, then go charge yourself", skills)
    findings = done.steps[0].findings

    assert done.done and [(call.thing, call.yaw) for call in calls] == [("charger", 1)]
    assert sorted((each.kind, each.label) for each in findings.changes) == [
        ("gone", "dresser"),
        ("new", "washing machine"),
    ]
    assert {each.id: each.reached for each in findings.rooms} == {
        room_of("sofa", known).id: True,
        room_of("bed", known).id: False,
    }
    assert "Patrolled 1 of 2 rooms. 2 changes" in done.message and "A keep-out or a ban shuts" in done.message
    assert max(map(known.zones[0].depth_m, done.path)) < -0.18

    output.write("patrol", {}, done.navigation, run, done.steps)
    changes = (folder.parent / "report.html").read_text().split('id="changes"')[1]
    assert changes.count("data:image/jpeg") == 4
    updated = load_map(folder)
    assert told(updated) == [("gone", "dresser"), ("new", "washing machine")]
    assert (len(updated.places), updated.zones, the("bed", updated).id) == (2, known.zones, the("bed", known).id)
    assert told(undo_map(folder)) == []


def test_a_correction_that_is_made_meanwhile_is_not_written_over(run_in, tmp_path):
    known = save_map(first_day(), tmp_path / "map")
    run = run_in((SOFA,), known, known_map=str(tmp_path / "map"))
    edit_map(tmp_path / "map", Edit("name", the("sofa", known).id, "Chesterfield"))
    assert "is not updated. Something else has changed it" in PatrolVisit(run)._store(known)
    assert the("sofa", load_map(tmp_path / "map")).name == "Chesterfield"


def scripted_patrol(navigator, begin):
    sight = SimpleNamespace(is_labelling=False)
    return Patrol(NavigationGoal(navigator, 9, lambda stop: None), sight, begin, pytest.fail)


def test_with_no_rooms_or_when_it_is_cancelled_it_moves_nothing_and_reports_nothing():
    def cancel():
        raise Cancelled

    navigator = navigator_at(1, 2)
    ending, findings = scripted_patrol(navigator, lambda: NO_MAP).run()
    assert (ending.outcome, ending.message, findings) == ("not found", NO_ROOMS, None)
    ending, findings = scripted_patrol(navigator, cancel).run()
    assert (ending.outcome, findings, navigator.robot.paths) == ("cancelled", None, [])


def test_the_room_that_was_seen_longest_ago_comes_first_though_it_is_farther():
    known = next_day(stops=(BEDROOM_STOP,))
    old, fresh = (Checklist(room_of(label, known), known, times_seen_s(known)) for label in ("sofa", "bed"))
    patrol = scripted_patrol(navigator_at(5.3, 2.5), None)
    assert old.staleness > fresh.staleness + 0.3
    assert patrol._urgency(old) > patrol._urgency(fresh)


def test_a_doubted_thing_needs_more_looks_and_a_hidden_one_is_not_ticked_off():
    known = first_day()
    sofa = the("sofa", known)
    doubted = replace(known, objects=[replace(sofa, confidence=0.4)])
    lists = [Checklist(room_of("sofa", known), each, times_seen_s(known)) for each in (known, doubted)]
    assert [set(each.spots["looks"][each.spots["thing"] == sofa.id]) for each in lists] == [{1}, {2}]

    bedroom = Checklist(room_of("bed", known), known, times_seen_s(known))
    views = list(map(View.of, frames_of()))
    on_bed = bedroom.spots[bedroom.spots["thing"] >= 0]
    behind_wall, before_it = visible(on_bed, np.array([(3.4, 0.6), BEDROOM_STOP]), views[0], known.geometry, 0.0)
    assert before_it.any() and not behind_wall.any()
    bedroom.notice([views[5]])  # which faces away from the door
    assert (bedroom.unseen_things, bedroom.seen_share) == ([the("bed", known)], 0)
    bedroom.notice([views[5], *views[10:]])
    assert bedroom.was_entered and not bedroom.unseen_things


@pytest.mark.parametrize("seed", range(3))
def test_the_measures_keep_out_is_clear_of_the_start_and_lies_on_free_floor(seed):
    flat = SimpleNamespace(floors={"all": SimpleNamespace(bounds=np.array([(0, 0, 0), (6, 5, 0)]))})
    start = np.array([1.0, 1.0])
    low, high = draw_keep_out(flat, OPEN, start, 0.18, np.random.default_rng(seed))
    is_in = ((low < CELLS) & (high > CELLS)).all(axis=-1)
    assert is_in.sum() > 300 and np.linalg.norm(CELLS[is_in] - start, axis=1).min() > 0.9
