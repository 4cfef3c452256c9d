import json
import re
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from agent3d_ros.perception.labellers.mark_namer import Marks
from agent3d_ros.vlm.structured import parse, strict_schema


class Count(BaseModel):
    count: int


@pytest.mark.parametrize(
    "text", ['```json\n{"count": 3}\n```', 'Sure {ok}: {"count": "3"} Bye.', '<think>{"count": 1}</think>{"count": 3}']
)
def test_wrapped_json_needs_no_repair(text):
    assert parse(text, Count).count == 3


class Thing(BaseModel):
    name: str
    size: float | None = None
    kind: Literal["box"] = "box"


PIECES = ['"', "\\", "\\ud83d", "\n", "{", "}", "[" * 5000, "NaN", "1e999", "9" * 5000, "<think>", "</think>", "é", ""]


@pytest.mark.slow
@settings(max_examples=500)
@given(st.lists(st.tuples(st.integers(0, 28), st.integers(0, 3), st.sampled_from(PIECES)), max_size=3))
def test_a_damaged_reply_gives_text_and_finite_numbers_or_is_refused_in_words(edits):
    text = '{"name": "sofa", "size": 2.5}'
    for at, length, piece in edits:
        text = text[:at] + piece + text[at + length :]
    try:
        thing = parse(text, Thing)
    except ValueError as error:
        assert edits
        assert re.search("JSON|name|size", str(error))
    else:
        json.dumps(thing.model_dump(), allow_nan=False, ensure_ascii=False).encode()
        assert edits or thing == Thing(name="sofa", size=2.5)


def test_a_bare_line_break_and_half_an_emoji_are_taken_and_nan_is_not():
    assert parse('{"name": "a\nb \\ud83d"}', Thing).name == "a\nb ?"
    with pytest.raises(ValueError, match="malformed"):
        parse('{"name": "a", "size": NaN}', Thing)


def test_optional_and_fixed_fields_get_the_types_that_a_strict_schema_needs():
    fields = strict_schema(Thing, {"size": [1, 2]})["properties"]
    assert fields["size"] == {"anyOf": [{"type": "number", "minimum": 1, "maximum": 2}, {"type": "null"}]}
    assert fields["kind"] == {"type": "string", "enum": ["box"]}


def test_numbers_are_limited_by_a_range_and_never_by_an_enum():
    entry = strict_schema(Marks, {"mark": range(1, 8), "label": ["a"]})["properties"]["marks"]["items"]["properties"]
    assert entry["mark"] == {"type": "integer", "minimum": 1, "maximum": 7}
    assert entry["label"]["enum"] == ["a"]
