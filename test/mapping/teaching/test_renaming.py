import pytest

from agent3d_ros import Edit, InputError, MapEditor, Queries, load_map, load_settings, map_history
from agent3d_ros.app.revising import save_map
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.mapping.teaching.renaming import renamed_map
from support.commands import run, run_json
from support.gadgets import FIRST, GADGETS, STRANGER, TWIN, at, first_visit, photos_of, visit

pytestmark = pytest.mark.slow


def labelling(label="part 7"):
    return Edit("label", at(FIRST, first_visit()).id, label)


def test_a_correction_renames_the_twin_and_says_so_and_undo_takes_it_back(tmp_path):
    before = save_map(first_visit(), tmp_path / "map")
    editor = MapEditor(tmp_path / "map")
    outcome = editor.edit(labelling())
    twin = at(TWIN, load_map(tmp_path / "map"))
    assert (twin.label, twin.is_taught, twin.is_confirmed) == ("part 7", True, False)
    assert twin == at(TWIN, outcome.map)
    assert outcome.renamed == (twin.id,)
    assert set(outcome.changed) == {twin.id, labelling().target}
    assert f"{twin.id} is now part 7" in outcome.words
    assert set(outcome.map.point_labels[outcome.map.point_instances == twin.id]) == {outcome.map.labels.index("part 7")}
    assert at(STRANGER, outcome.map) == at(STRANGER, before)
    assert edited(before, map_history(tmp_path / "map")[-1].edits).objects == outcome.map.objects
    assert editor.undo().map.objects == before.objects


def test_the_command_says_which(tmp_path):
    save_map(first_visit(), tmp_path / "map")
    twin = at(TWIN, first_visit()).id
    told = run_json("edit", tmp_path / "map", "label", labelling().target, "part 7")
    assert [(each["id"], each["label"]) for each in told["renamed"]] == [(twin, "part 7")]
    assert f"Object {twin} has lost its example" in run("edit", tmp_path / "map", "remove", labelling().target).output


def test_the_twin_follows_its_example_and_goes_back_without_it():
    taught = edited(first_visit(), [labelling()])
    assert at(TWIN, edited(taught, [labelling("part 8")])).label == "part 8"
    assert at(TWIN, edited(taught, [Edit("remove", labelling().target)])) == at(TWIN, first_visit())


def test_a_name_does_not_spread_and_a_persons_label_stays():
    named = edited(first_visit(), [Edit("name", labelling().target, "Ann's")])
    assert at(TWIN, named) == at(TWIN, first_visit())
    built = edited(first_visit(), [Edit("label", at(TWIN, first_visit()).id, "spare"), labelling()])
    assert at(TWIN, renamed_map(built, photos_of("flange", "other"))).label == "spare"


def test_a_running_mapper_renames_as_a_stored_map_does():
    mapper = Mapper(load_settings(), first_visit().model_labels, start=first_visit())
    mapper.edit(labelling())
    twin, stored = (at(TWIN, each) for each in (mapper.snapshot(), edited(first_visit(), [labelling()])))
    assert (twin.naming, twin.untaught) == (stored.naming, stored.untaught)


def test_an_example_outlives_its_object(tmp_path):
    alone = visit(GADGETS[:1])
    gone = visit((("vase", STRANGER),), edited(alone, [Edit("label", at(FIRST, alone).id, "part 7")]))
    save_map(gone, tmp_path / "map")
    later = visit((("flange", TWIN), ("flange", (1.6, 2.8)), GADGETS[2]), load_map(tmp_path / "map"))
    assert [each.label for each in gone.examples] == ["part 7"]
    assert [thing.label for thing in later.objects].count("part 7") == 2


def test_photos_stay_with_the_map_and_name_what_comes_later(tmp_path):
    taught = renamed_map(visit(GADGETS[2:]), photos_of("flange", "Schlüssel_7"))
    save_map(taught.with_model_labels(taught.model_labels, taught.observations), tmp_path / "map")
    later = visit(GADGETS, load_map(tmp_path / "map"))
    assert {thing.id for thing in Queries(later).find("schlüssel 7").sure} == {at(FIRST, later).id, at(TWIN, later).id}
    assert not at(STRANGER, later).is_taught


def test_a_taught_thing_may_still_be_what_the_models_named_it():
    built = renamed_map(first_visit(), photos_of("vase", "Ming"))
    found = Queries(built).find("vase")
    assert (at(STRANGER, built).label, found.sure) == ("Ming", ())
    assert at(STRANGER, built) in found.maybe


def test_a_part_of_the_building_cannot_be_taught():
    with pytest.raises(InputError, match="Rename that folder"):
        renamed_map(first_visit(), photos_of("flange", "wall"))
