import pytest

from agent3d_ros import InputError
from agent3d_ros.language.parsing.instructions import read_request
from agent3d_ros.navigation.recognition.target import target_of
from agent3d_ros.perception.labels import load_labels
from support.instructions import ASKER

PRINTER = "Bring me the document from the printer in the south-east corner."


def target_in(request):
    return target_of(read_request(request, ASKER)[-1].place, load_labels("indoor"))


@pytest.mark.parametrize(
    ("request_", "name", "color", "bearing"),
    [
        (PRINTER, "printer", "", (1, -1)),
        ("Couch", "sofa", "", (0, 0)),
        ("go to the red chair by the NORTHWEST window", "chair", "red", (-1, 1)),
        ("Fetch a mug from the kitchen", "cup", "", (0, 0)),
        ("the northernmost bed", "bed", "", (0, 1)),
        ("find teddy bear", "teddy bear", "", (0, 0)),
        ("where is the picture on the east wall?", "picture", "", (1, 0)),
    ],
)
def test_a_request_gives_its_target_and_its_side(request_, name, color, bearing):
    target = target_in(request_)
    assert (target.name, target.color, tuple(target.bearing)) == (name, color, bearing)
    assert name in [target.labels.names[kind] for kind in target.kinds]


def test_an_armchair_is_a_chair_but_a_chair_is_no_hair():
    chair, hair = (target_in(text) for text in ("a chair", "some hair"))
    assert [[t.labels.names[kind] for kind in t.kinds] for t in (chair, hair)] == [["chair", "armchair"], ["hair"]]
    with pytest.raises(InputError, match="names nothing to find"):
        target_in("the wall")
