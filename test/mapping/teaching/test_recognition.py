import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros.mapping.teaching.recognition import Recognition, ThingLook, ThingRecogniser
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.scene.examples import Example, with_photos
from agent3d_ros.scene.history import History
from agent3d_ros.scene.objects import ObjectNaming

A, B = np.eye(2)
LABELS = LabelSet(tuple(Label(name=name) for name in ("stool", "soup", "beans")))


def recognised(look, *examples):
    recogniser = ThingRecogniser.of(examples, [], LABELS, History(added_labels=["soup", "beans"]))
    return recogniser.recognise([look])[0]


def test_a_twin_is_recognised_and_never_for_certain():
    assert recognised(ThingLook(A, A, 0.1), Example("soup", A, A, 0.1)) == ("soup", 0.95, True)


@pytest.mark.parametrize("look", [ThingLook(B, B, 0.1), ThingLook(np.zeros(0), B, 0.1), ThingLook(A, B, 0.1)])
def test_a_stranger_is_not(look):
    assert recognised(look, Example("soup", A, A, 0.1), Example("beans", A, A, photo="1")) is None


def test_a_thing_with_no_descriptor_gets_no_label():
    assert recognised(ThingLook(np.zeros(0), A, 0.1), Example("soup", A, A, 0.1)).chance < 0.5


def test_another_size_counts_against_it():
    assert recognised(ThingLook(A, A, 2.0), Example("soup", A, A, 0.1)).chance < 0.7


def test_two_labels_with_one_look_name_nothing():
    found = recognised(ThingLook(A, A), Example("soup", A, A), Example("beans", A, A))
    assert found.renaming(ObjectNaming("can", 0.6, False)) is None


def test_one_photo_of_the_wrong_thing_names_nothing():
    photos = [Example("soup", look, look, photo=str(i)) for i, look in enumerate((A, A, B))]
    assert recognised(ThingLook(B, B), *photos) is None


def test_a_correction_overrules_no_label_that_the_models_could_have_given_and_photos_do():
    sure = ObjectNaming("chair", 0.9, True)
    assert recognised(ThingLook(A, A, 0.4), Example("stool", A, A, 0.4)).renaming(sure) is None
    assert recognised(ThingLook(A, A, 1.0), Example("soup", A, A, 1.0)).renaming(sure) is None
    assert recognised(ThingLook(A, A, 0.4), Example("stool", A, A, photo="1")).renaming(sure).label == "stool"


@given(st.floats(0, 0.95), st.floats(0, 1), st.booleans())
def test_a_taught_naming_is_likely_and_its_chances_are_at_most_one(chance, own, may_overrule):
    naming = ObjectNaming("can", own, own >= 0.5, (("can", own), ("soup", 1 - own)))
    taught = Recognition("soup", chance, may_overrule).renaming(naming)
    assert taught is None or (taught.confidence >= 0.5 and sum(dict(taught.chances).values()) <= 1.001)


def test_new_photos_replace_those_of_their_label_and_no_others():
    soup, beans, moved = (Example(label, A, A, photo=photo) for label, photo in ("s1", "b2", "b3"))
    corrected = Example("s", A, A, object=4)
    new = Example("s", B, B, photo="3")
    assert with_photos([soup, beans, moved, corrected], [new]) == (beans, corrected, new)
