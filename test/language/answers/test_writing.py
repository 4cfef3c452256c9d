"""Real Tesseract, on a sign in a rendered room."""

import shutil

import cv2
import numpy as np
import pytest

from agent3d_ros import Reasoner
from agent3d_ros.core.geometry import poses
from agent3d_ros.language.agent.tools import ReadTool
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.perception.writing import read_writing
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.renderer import Renderer
from support import two_rooms
from support.coded_rooms import CAMERA
from support.printed_codes import photo_of

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("tesseract"), reason="Install tesseract-ocr.")]


@pytest.fixture(scope="module")
def laundry():
    paper = np.full((120, 440, 3), 255, np.uint8)
    cv2.putText(paper, "ROOM 42", (30, 85), cv2.FONT_HERSHEY_DUPLEX, 2.4, (0, 0, 0), 5, cv2.LINE_AA)
    offsets = (np.indices((2, 2)).transpose(1, 2, 0) - 0.5) @ np.array([(0.44, 0, 0), (0, 0, 0.12)])
    sign = shapes.sheet(np.add(offsets, (1.0, 3.198, 0.55)), (1, 1, 1), shapes.WHOLE_PICTURE, paper)
    renderer = Renderer(merge([two_rooms.mesh_of([("washing machine", 1.0, 3.5)]), sign], needs_light=False))
    stops = [(1.0 + aside_m, 2.1, 1.1) for aside_m in (-0.35, 0, 0.35)]
    return two_rooms.drive([photo_of(renderer, poses.look(stop, np.pi / 2, 0.45), CAMERA) for stop in stops])


def test_a_sign_is_read_where_two_views_agree(laundry):
    said = Reasoner(laundry).ask(["What is written on the washing machine?", "What does the washing machine say?"])
    assert {(each.answer, each.basis) for each in said} == {("ROOM 42", "seen")}
    assert "ROOM 42" in ReadTool(place="washing machine").run(Grounding(laundry), 0.4).data["readings"]


def test_a_thing_with_no_writing_gets_none(true_map):
    (said,) = Reasoner(true_map).ask("What is written on the sofa?")
    assert (said.answer, said.guess) == ("can't tell: no writing can be read in the pictures of the sofa", None)
    assert read_writing(np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)) is None


def test_with_no_tesseract_the_answer_says_how_to_get_it(laundry, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "apt-get install tesseract-ocr" in Reasoner(laundry).ask("What does the washing machine say?")[0].answer
