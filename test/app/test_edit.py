"""Editing and relabelling a stored map."""

import shutil

import numpy as np
import pytest

from agent3d_ros import Agent3DError, Edit, MapEditor, edit_map, load_map, relabel_map
from agent3d_ros.app.revising import save_map
from agent3d_ros.perception.labels import load_labels
from support.commands import run
from support.frames import overlap
from support.stored import FORMAT_1
from support.two_rooms import BED, SOFA, first_day, next_day, the


@pytest.fixture
def folder(tmp_path):
    save_map(first_day(), tmp_path / "ma carte")
    return tmp_path / "ma carte"


@pytest.mark.slow
def test_relabel_keeps_ids_and_edits_and_goes_back(recorded_folder, true_room, tmp_path):
    folder = shutil.copytree(recorded_folder, tmp_path / "map")
    sofa, plant = (the(label, load_map(folder)) for label in ("sofa", "plant"))
    run("edit", folder, "label", plant.id, "Ficus")
    (labels := tmp_path / "mine.txt").write_text("wall\nfloor\ncouch\ntable\n")
    run("relabel", folder, "--labels", labels)
    relabelled = load_map(folder)
    assert relabelled.labels == ["wall", "floor", "couch", "table", "Ficus"]
    assert (the("couch", relabelled).id, the("Ficus", relabelled).id) == (sofa.id, plant.id)
    assert relabelled.labels[np.bincount(relabelled.point_labels + 1)[1:].argmax()] in ("wall", "floor")
    run("relabel", folder, "--labels", "indoor")
    assert load_map(folder).labels == [*load_labels("indoor").names, "Ficus"]
    assert the("sofa", load_map(folder)).id == sofa.id
    assert load_map(folder).changes == []


def test_a_released_map_can_be_edited(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "map")
    run("edit", folder, "name", 0, "Big Red")
    assert load_map(folder).objects[0].name == "Big Red"
    assert overlap(load_map(folder).points, load_map(FORMAT_1).points, 1e-6) == 1


@pytest.mark.parametrize("words", [("name", 0), ("remove", 0, "x"), ("merge", 0, "sofa"), ("paint", 0, "red")])
def test_an_edit_that_is_written_wrongly_says_how(folder, words):
    said = run("edit", folder, *words, expect=2).stderr
    assert "agent3d edit MAP" in said or "Use one of" in said


def test_a_save_on_a_revision_that_is_no_longer_the_head_is_refused(folder):
    stored = load_map(folder)
    save_map(next_day((SOFA, BED)), folder)
    with pytest.raises(Agent3DError, match="meanwhile"):
        save_map(stored, folder, parent=stored.revision)
    assert len(load_map(folder).changes) == 1


@pytest.mark.models
def test_the_real_text_model_names_a_released_maps_sofa_by_new_labels(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "map")
    (tmp_path / "mine.txt").write_text("wall\nfloor\ncouch\nrefrigerator\n")
    relabelled = relabel_map(folder, tmp_path / "mine.txt")
    assert [(thing.id, thing.likeliest_label) for thing in relabelled.objects] == [(0, "couch")]


def test_a_long_running_reader_sees_what_another_program_saves(folder):
    stored = MapEditor(folder)
    assert stored.current() is stored.current()
    edit_map(folder, Edit("name", 0, "Theirs"))
    assert stored.current().objects[0].name == "Theirs"
    assert stored.edit(Edit("name", 0, "Ours")).map.objects[0].name == "Ours"
