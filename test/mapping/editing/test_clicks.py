import json
from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import Edit, InputError, MapEditor, Queries, load_map, load_settings, map_history, undo_map
from agent3d_ros.app.revising import save_map
from agent3d_ros.mapping.editing.clicks import resolved
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.storage.loading import MapFolder
from support.clicking import ByColor, fused, with_a_box
from support.two_rooms import BOX, FURNISHED, by_color, first_day, next_day, the

pytestmark = pytest.mark.slow
ON_THE_BOX = (1.0, 3.4, 1.1)


def clicked(built, *arguments, **options):
    return edited(built, [resolved(Edit(*arguments, **options), built, ByColor)])


@pytest.mark.parametrize("label", ["bed", "box"])
def test_a_click_brings_back_a_whole_thing_and_the_next_visit_keeps_it(label):
    true = the(label, with_a_box())
    lacking = edited(with_a_box(), [Edit("remove", true.id)])
    built = clicked(lacking, "add", text="exhibit", points=(*true.center[:2], true.top_z))
    added = the("exhibit", built)
    assert added.id == lacking.next_id == built.next_id - 1
    assert added.center == pytest.approx(true.center, abs=0.08)
    assert added.size == pytest.approx(true.size, abs=0.15)
    assert added.is_confirmed and added.crops and added.room == true.room
    assert built.sightings(added.id)
    later = next_day((*FURNISHED, BOX), start=built)
    assert [thing.id for thing in later.objects] == [thing.id for thing in built.objects]
    assert later.changes == []


def test_a_split_is_not_fused_again():
    whole = the("dresser", fused())
    built = clicked(fused(), "split", whole.id, "crate", points=ON_THE_BOX)
    for each in (built, next_day((*FURNISHED, BOX), start=built)):
        assert the("crate", each).size[2] == pytest.approx(0.35, abs=0.1)
        assert the("crate", each).on == whole.id
        assert the("dresser", each).top_z == pytest.approx(0.9, abs=0.08)


def test_only_a_persons_word_on_a_thing_makes_it_certain_even_after_it_moves():
    whole = the("dresser", fused())
    built = clicked(clicked(fused(), "confirm", whole.id), "split", whole.id, points=ON_THE_BOX)
    moved = next_day((*FURNISHED, ("box", 5.0, 3.4, 0)), start=built)
    assert "moved" in [change.kind for change in moved.changes]
    for each in (built, moved):
        assert [thing.id for thing in each.objects if thing.is_confirmed] == [whole.id]


def test_a_logged_confirm_holds_the_label_that_the_person_saw():
    bed = the("bed", first_day())
    logged = resolved(Edit("confirm", bed.id), first_day(), ByColor)
    assert the("bed", edited(first_day(), [Edit("label", bed.id, "table"), logged])).is_confirmed


def test_a_running_mapper_takes_a_click():
    mapper = Mapper(load_settings(), fused().model_labels, by_color, start=fused())
    mapper.edit(resolved(Edit("add", text="crate", points=ON_THE_BOX), mapper.snapshot(), ByColor))
    mapper.label_anew()
    assert the("crate", mapper.snapshot()).size[2] == pytest.approx(0.35, abs=0.1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"points": (50, 50, 1)}, "No photo shows"),
        ({"points": (np.nan, 0, 1)}, "X,Y,Z"),
        ({"points": (320, 240), "view": 0}, "shares of the photo"),
        ({"points": (0.5, 0.5), "view": 999}, "no view 999"),
        ({"points": ON_THE_BOX, "choice": 7}, "no choice 7"),
        ({"points": ON_THE_BOX, "text": "wall"}, "part of the building"),
    ],
)
def test_a_bad_click_names_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        clicked(fused(), "add", **{"text": "crate"} | options)


def test_a_click_needs_photos_and_does_not_swallow_what_a_person_confirmed():
    with pytest.raises(InputError, match="stores no photos"):
        clicked(fused().without_photos(), "add", text="crate", points=ON_THE_BOX)
    once = clicked(fused(), "add", text="crate", points=ON_THE_BOX)
    with pytest.raises(InputError, match=r"\(crate\) already"):
        clicked(once, "add", text="crate", points=ON_THE_BOX)


def test_an_editor_journals_undoes_and_flushes_and_its_log_needs_no_model(tmp_path):
    folder = tmp_path / "map"
    save_map(fused(), folder)

    def listed():
        return [entry["label"] for entry in json.loads((folder / "objects.json").read_text())]

    with MapEditor(folder, models=ByColor()) as editor:
        (number,) = editor.edit(Edit("add", text="crate", points=ON_THE_BOX)).added
        assert editor.edit(Edit("label", number, "parcel")).changed == (number,)
        assert editor.edit(Edit("remove", number)).removed == (number,)
        assert editor.undo().added == (number,)
        assert load_map(folder).objects == editor.current().objects
    assert "parcel" in listed() and not (folder / "journal").exists()
    first, *later = map_history(folder)
    again = edited(MapFolder(folder).open(first.number), [edit for each in later[:2] for edit in each.edits])
    assert again.objects == load_map(folder).objects
    undo_map(folder)
    assert "crate" in listed()
    undo_map(folder)
    assert editor.current().objects == fused().objects


@pytest.mark.parametrize(
    ("first", "second", "counts"),
    [
        ("basket", "laundry basket", {"baskets": 2, "laundry baskets": 1}),
        ("basket", "wicker basket", {"baskets": 2, "wicker baskets": 1}),
        ("bed", "dog bed", {"beds": 1, "dog beds": 1}),
        ("sofa", "couch", {"sofas": 3, "couches": 3}),
    ],
)
def test_a_persons_word_stays_and_its_kind_counts_it(first, second, counts):
    ids = [the(label, first_day()).id for label in ("bed", "dresser")]
    built = edited(first_day(), [Edit("label", ids[0], first), Edit("label", ids[1], second)])
    assert the(second, built).id == ids[1]
    assert {words: len(Queries(built).find(words).sure) for words in counts} == counts


def test_a_confirmed_thing_is_counted_even_within_another():
    sofa = the("sofa", first_day())
    twin = replace(sofa, id=99, confidence=1.0, corrected=True)
    built = edited(first_day(), [Edit("confirm", sofa.id)])
    assert the("sofa", built).is_confirmed
    assert len(Queries(replace(built, objects=[*built.objects, twin])).find("sofas").sure) == 2


def test_a_click_on_a_wall_is_refused_and_a_large_thing_keeps_the_things_on_it():
    class Wide(ByColor):
        def masks(self, view, prompt):
            return np.array([view.depth_mm > 0]), np.array([0.9])

    built = with_a_box()
    view = the("box", built).crops[0].view
    with pytest.raises(InputError, match="wall, floor or ceiling"):
        resolved(Edit("add", text="exhibit", view=view, points=(0.5, 0.1)), built, Wide)
    drawn = edited(built, [resolved(Edit("add", text="exhibit", view=view, points=(0, 0, 1, 1)), built, Wide)])
    assert max(the("exhibit", drawn).size) > 1.5
    assert the("box", drawn).size == the("box", built).size
