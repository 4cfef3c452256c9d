"""Reading the writing in a picture, with Tesseract."""

import shutil
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

import cv2

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array

LONGEST_SIDE_PX = 1200  # Tesseract wants letters of 20 pixels or more
MOST_ENLARGED = 3.0
LEAST_SCORE = 80  # of 100, for a word. Edges and textures are read as words with less.
OPTIONS = "--psm 11 -c thresholding_method=2"  # scattered text, and a local threshold, since rooms are unevenly lit
FOR_BOLD = "-c thresholding_window_size=1"  # the default window hollows out thick strokes


class Writing(NamedTuple):
    """`score` is Tesseract's own, from 0 to 1."""

    text: str
    score: float


def tesseract_version() -> str:
    if not shutil.which("tesseract"):
        raise InputError("Reading writing needs Tesseract. On Debian or Ubuntu: sudo apt-get install tesseract-ocr")
    import pytesseract

    return str(pytesseract.get_tesseract_version(cached=True))


def read_writing(picture: Array) -> Writing | None:
    """The words of an RGB picture, from top to bottom."""
    tesseract_version()
    scale = min(MOST_ENLARGED, LONGEST_SIDE_PX / max(picture.shape))
    gray = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    gray = cv2.resize(gray, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    readings = []
    for shown in (gray, 255 - gray):
        if writing := _dark_writing(shown, OPTIONS):
            readings += [writing, _dark_writing(shown, f"{OPTIONS} {FOR_BOLD}")]
    return fullest(filter(None, readings))


def fullest(readings: Iterable[Writing]) -> Writing | None:
    return max(readings, key=lambda writing: len(writing.text) * writing.score, default=None)


def _dark_writing(gray: Array, options: str) -> Writing | None:
    import pytesseract

    found = pytesseract.image_to_data(gray, config=options, output_type=pytesseract.Output.DICT)
    scores = zip(found["text"], found["conf"], strict=True)
    words = [(word, score) for word, score in scores if score >= LEAST_SCORE and any(map(str.isalnum, word))]
    if not any(sum(map(str.isalnum, word)) > 1 for word, _ in words):  # any edge may be an "I"
        return None
    return Writing(" ".join(word for word, _ in words), fmean(score for _, score in words) / 100)
