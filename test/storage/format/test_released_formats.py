"""What users have stored with a release still opens."""

import json
import re
import shutil
from dataclasses import asdict

import numpy as np
import pytest

from agent3d_ros import Edit, InputError, edit_map, load_map, undo_map
from agent3d_ros.app.revising import save_map
from agent3d_ros.report.map_report import render_report
from support.commands import contents
from support.frames import overlap
from support.same_maps import assert_same
from support.stored import FORMAT_1, FORMAT_2, FORMAT_2_VISITS


def test_a_map_of_format_1_opens_whole():
    stored = load_map(FORMAT_1)
    (sofa,) = stored.objects
    assert stored.labels == ["wall", "floor", "sofa", "plant"]
    assert stored.label_set.index_of("couch") == 2
    assert np.bincount(stored.point_labels).tolist() == [341, 663, 992]
    assert np.array_equal(stored.point_instances == sofa.id, stored.point_labels == 2)
    assert stored.points.mean(axis=0) == pytest.approx((3.4365, 0.4999, 0.2848), abs=1e-3)
    assert (sofa.label, sofa.views, sofa.last_seen_s) == ("sofa", (1, 0), 0.4)
    assert sofa.center == pytest.approx((3.03, 0.48, 0.42), abs=0.05)
    red, green, _ = stored.colors[stored.point_labels == 2].mean(axis=0)
    assert red > 2 * green
    assert stored.embeddings[sofa.id].shape == (768,)
    assert set(stored.occupancy.cells.ravel()) == {-1, 0, 100}
    assert len(stored.trajectory) == 3
    assert stored.provenance.frames == {"used": 3, "dropped": {}}
    assert len(stored.observations) == 2
    for observation in stored.observations:
        assert observation.view.color.shape == (96, 128, 3)
        assert overlap(observation.view.points()[0], stored.points) > 0.5
        assert observation.probabilities.shape == (observation.regions.max() + 1, 4) == (len(observation.embeddings), 4)
    assert sofa.is_named
    assert np.allclose(sorted(sofa.box.footprint), sorted(sofa.footprint), atol=0.005)
    assert "sofa" in render_report(stored)


def files_of(folder):
    names = (path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*.*")))
    return [
        (folder, name)
        for name in names
        if name not in ("report.html", "answers.json") and not re.match(r"views/0(0[2-9]|1)", name)
    ]


@pytest.mark.parametrize(
    ("fixture", "name"), files_of(FORMAT_1) + files_of(FORMAT_2_VISITS), ids=lambda each: str(each)[-17:]
)
def test_any_file_with_a_third_zeroed_is_refused(tmp_path, fixture, name):
    file = shutil.copytree(fixture, tmp_path / "map") / name
    content = bytearray(file.read_bytes())
    third = max(1, file.stat().st_size // 3)
    content[third : 2 * third] = bytes(third)
    file.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        load_map(tmp_path / "map")


def test_format_1_keeps_its_objects_and_points_through_a_save(tmp_path):
    save_map(old := load_map(FORMAT_1), tmp_path / "map")
    assert_same(load_map(tmp_path / "map"), old)
    (written,) = json.loads((FORMAT_1 / "objects.json").read_text())
    opened = json.loads(json.dumps(asdict(old.objects[0])))
    in_the_scene = {"room": 0, "on": None, "inside": None, "name": None, "corrected": False, "description": None}
    in_the_scene |= {"untaught": None, "codes": []}
    assert (
        opened
        == written | {"storey": 0, "crops": [], "guess": None, "chances": [], "box": opened["box"]} | in_the_scene
    )
    bodies = [(folder / "map.ply").read_bytes() for folder in (FORMAT_1, tmp_path / "map")]
    assert bodies[0] == bodies[1]


def test_a_users_file_in_a_format_1_map_is_not_overwritten_by_a_new_name(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "map")
    (folder / "trajectory.txt").write_text("mine")
    with pytest.raises(InputError, match="Rename it"):
        save_map(load_map(folder), folder)
    assert (folder / "trajectory.txt").read_text() == "mine"


def assert_is_the_released_map(stored):
    things = [(thing.id, thing.label, thing.name, thing.room, thing.corrected) for thing in stored.objects]
    assert things == [(0, "sofa", "Big Red", 0, False), (2, "futon", None, 1, True), (4, "dresser", None, 0, True)]
    assert [(room.id, room.name) for room in stored.rooms] == [(0, None), (1, "den")]
    assert [(change.kind, change.object, change.visit) for change in stored.changes] == [("gone", 3, 1)]
    assert [visit["source"] for visit in stored.provenance.visits] == ["test", "test", "live map"]
    assert (stored.history.merged, list(stored.history.removed)) == ({5: 4}, [1])
    assert (len(stored.points), len(stored.observations)) == (44202, 19)
    assert stored.points.sum(dtype=float) == pytest.approx(273066.1456, abs=1e-3)


def test_a_released_map_of_format_2_opens_whole_takes_an_edit_and_goes_back(tmp_path):
    folder = shutil.copytree(FORMAT_2_VISITS, tmp_path / "map")
    assert_is_the_released_map(load_map(folder))
    assert contents(folder) == contents(FORMAT_2_VISITS)
    edit_map(folder, Edit("name", 0, "Big Red"))
    assert_is_the_released_map(load_map(folder))
    assert_same(load_map(folder), load_map(FORMAT_2_VISITS))
    (answer,) = json.loads((folder / "answers.json").read_text())
    assert (answer["question"], answer["outdated"], len(answer["views"])) == ("Where is Big Red?", True, 1)
    undo_map(folder)
    released = contents(FORMAT_2_VISITS).items()
    assert [name.name for name, content in released if (folder / name).read_bytes() != content] == ["answers.json"]


def test_a_journal_that_no_release_wrote_is_refused(tmp_path):
    with pytest.raises(InputError, match="damaged"):
        load_map(FORMAT_2)
    stored = load_map(shutil.copytree(FORMAT_2, tmp_path / "map", ignore=shutil.ignore_patterns("journal")))
    assert [(thing.id, thing.label, thing.storey) for thing in stored.objects] == [(0, "sofa", 0)]
