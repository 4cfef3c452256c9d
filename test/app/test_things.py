"""Teaching by a folder of photos, through whole jobs."""

import math
from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import Edit, InputError, export_things, load_settings
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.find import search_with
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.core.geometry.pictures import to_jpeg
from agent3d_ros.evaluation.teaching.staging import staged_flat
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.mapping.semantics.label_fusion import fuse_labels, voted
from agent3d_ros.mapping.teaching.recognition import ThingLook
from agent3d_ros.mapping.teaching.renaming import recogniser_of_map, renamed_map, taught_candidates
from agent3d_ros.perception.teaching.folder import photos_in
from agent3d_ros.sources.demo.small_things import remote_control, vase
from support.commands import contents, run
from support.gadgets import FIRST, GADGETS, STRANGER, TWIN, at, first_visit, photos_of, room_with
from support.truth import true_models

pytestmark = pytest.mark.slow


def corrected():
    ids = [at(place, first_visit()).id for place in (FIRST, STRANGER)]
    return edited(first_visit(), [Edit("label", ids[0], "3/4 valve"), Edit("name", ids[1], "Ann's")])


def test_an_export_holds_what_people_said_and_follows_a_new_label(tmp_path):
    export_things(corrected(), tmp_path)
    photos = photos_in(tmp_path)
    assert {each.label for each in photos} == {"3/4 valve", "Ann's"}
    assert not any(f"-{at(TWIN, corrected()).id}-" in each.path.name for each in photos)
    assert photos[0].read()[1].size_m == pytest.approx(0.25, abs=0.05)
    export_things(edited(corrected(), [Edit("label", at(FIRST, corrected()).id, "tap")]), tmp_path)
    assert {each.label for each in photos_in(tmp_path)} == {"tap", "Ann's"}


def test_an_export_replaces_nothing_of_a_users_and_needs_photos(tmp_path):
    export_things(corrected(), tmp_path)[0].write_bytes(b"mine")
    before = contents(tmp_path)
    for built, cause in (
        (corrected(), "left as it is"),
        (corrected().without_photos(), "holds no photos"),
        (first_visit(), "Nobody has labelled"),
    ):
        with pytest.raises(InputError, match=cause):
            export_things(built, tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("command", [("map", "nowhere.ply"), ("find", "nowhere.ply", "the drill")])
def test_a_bad_folder_is_told_before_the_source_is_read(tmp_path, command):
    result = run(*command, "-o", tmp_path / "out", "--things", tmp_path / "things", expect=2)
    assert "no folder of things" in " ".join(result.output.split())


def test_what_the_models_would_leave_out_becomes_an_object():
    built = renamed_map(first_visit(), photos_of("flange", "part 7"))
    floor = Parts(load_settings()).mapper(built).floors()[0]
    fused = fuse_labels(built.geometry, built.observations, built.model_labels, floor, voted).candidates
    doubtful = [replace(each, named=0.1, thing=0.1) for each in fused if each.is_small]
    taught, labels = taught_candidates(doubtful, built.geometry, built.model_labels, recogniser_of_map(built))
    assert [labels.names[each.label] for each in taught if each.score] == ["part 7"] * 2


@pytest.mark.parametrize("gadgets", [GADGETS[::2], GADGETS[2:]])
def test_a_search_finds_the_taught_thing_and_no_stranger(monkeypatch, gadgets):
    monkeypatch.setattr(Parts, "examples", photos_of("flange", "zorp"))
    scan, truth = room_with(gadgets)
    settings = load_settings(start="2.5,1.6,1.2")
    with true_models(truth):
        result = search_with(RobotRun(mesh_robot(scan, settings), settings), "find the zorp")
    assert result.found == (GADGETS[0] in gadgets)
    assert not result.found or math.dist(result.position[:2], FIRST) < 0.3


@pytest.mark.models
def test_the_real_models_know_a_thing_by_its_photos_and_embed_each_once(tmp_path, monkeypatch):

    rng = np.random.default_rng(0)
    flat = staged_flat(0, {"vase": vase(rng).mesh, "remote": remote_control(rng).mesh})
    for thing in flat.things:
        (tmp_path / thing.label).mkdir()
        for number, photo in enumerate(flat.photos_of(thing, 2)):
            (tmp_path / thing.label / f"{number}.jpg").write_bytes(to_jpeg(photo))
    examples = Parts(load_settings(things=tmp_path)).examples
    known = {each.label: each.photo for each in examples}.values()
    recogniser = recogniser_of_map(
        renamed_map(replace(first_visit(), objects=[]), [e for e in examples if e.photo in known])
    )
    others = [each for each in examples if each.photo not in known][1::4]
    found = recogniser.recognise([ThingLook(each.descriptor, each.embedding) for each in others])
    assert [(each.label, each.chance > 0.5) for each in found] == [("remote", True), ("vase", True)]
    monkeypatch.setattr(Parts, "photo_models", None)
    assert np.array_equal(Parts(load_settings(things=tmp_path)).examples[0].descriptor, examples[0].descriptor)
